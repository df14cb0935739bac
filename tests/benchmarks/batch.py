"""`bodyseg segment` on a folder with one worker and with two, start-up included."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from bodyseg.datasets import read_scenes


def run(photos, out, jobs):
    """The seconds taken, and the stamps, which hold the hash of every file written."""
    command = [sys.executable, "-m", "bodyseg", "segment", *photos, "--out", out]
    start = time.perf_counter()
    subprocess.run([*command, "--jobs", str(jobs)], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    return seconds, [stamp.read_bytes() for stamp in sorted(out.glob("*/.bodyseg.json"))]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.option("--limit", type=click.IntRange(min=2), help="Only the first this many val scenes.")
def main(data, limit):
    photos = [scene.image for scene in read_scenes(data, "val")][:limit]
    with tempfile.TemporaryDirectory() as folder:
        run(photos[:2], Path(folder, "compiling"), 2)
        (one, alone), (two, shared) = (run(photos, Path(folder, str(n)), n) for n in (1, 2))
    click.echo(f"{len(photos)} photos: {one:.1f} s with one worker, {two:.1f} s with two")
    click.echo(f"{one / two:.2f}× as fast; results {'identical' if alone == shared else 'DIFFER'}")


if __name__ == "__main__":
    main()
