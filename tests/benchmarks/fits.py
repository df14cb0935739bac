"""CPU time and peak memory of each `bodyseg fit`, on a few train people and on ten times as many.

The people are spread evenly over DATA's people.jsonl. It needs Linux and the `train` extra.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import click
from command_line import timed

FITS = {"priors": [], "weights": [], "detector": [], "network": ["--steps", "4"]}


def subset(data, folder, count):
    """A data folder that links to all of `data`, but lists only some of its people."""
    folder.mkdir()
    for path in data.iterdir():
        if path.name != "people.jsonl":
            os.symlink(path.resolve(), folder / path.name)
    lines = (data / "people.jsonl").read_text().splitlines(keepends=True)
    train = [line for line in lines if json.loads(line)["split"] == "train"]
    chosen = (train[number * len(train) // count] for number in range(count))
    (folder / "people.jsonl").write_text("".join(chosen))
    return folder


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--fit", "fits", type=click.Choice(FITS), multiple=True, help="Default: all.")
@click.option("--people", "counts", type=int, multiple=True, default=(150, 1500))
def main(data, fits, counts):
    click.echo("| fit | people | wall, s | CPU, s | peak, MB |\n|---|---|---|---|---|")
    for fit in fits or FITS:
        for count in counts:
            with tempfile.TemporaryDirectory() as scratch:
                few = subset(data, Path(scratch, "data"), count)
                words = ["fit", fit, str(few), "--out", f"{scratch}/out", *FITS[fit]]
                figures = timed([sys.executable, "-m", "bodyseg", *words])
            click.echo("| {} | {:,} | {:.0f} | {:.0f} | {:,.0f} |".format(fit, count, *figures))


if __name__ == "__main__":
    main()
