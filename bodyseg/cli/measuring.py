"""`bodyseg evaluate` and `viewpoints`."""

from pathlib import Path
from typing import Any

import click

from bodyseg.cli.options import (
    COUNT,
    FILE,
    FILE_OR_FOLDER,
    FOLDER,
    Method,
    counted,
    method_options,
    say,
)
from bodyseg.errors import BodysegError

_split_option = click.option("--split", default="val", help="The split to measure on.")


@click.command()
@click.argument("data", type=FILE_OR_FOLDER)
@_split_option
@click.option("--source", "sources", multiple=True, help="Only this source; repeat for several.")
@click.option("--limit", type=COUNT, metavar="N", help="Only the first N of each source.")
@click.option(
    "--box-noise",
    type=click.FloatRange(0, 0.5),
    default=0.0,
    metavar="SHARE",
    help="Measure again with this share of the height, such as 0.03, as noise on each side.",
)
@click.option("--scenes/--no-scenes", default=True, help="Measure on the whole photos too.")
@click.option(
    "--json", "report", type=FILE, metavar="FILE.json", help="Also write the figures here."
)
@method_options
def evaluate(data: Path, report: Path | None, method: Method, **choices: Any) -> None:
    """Measure accuracy on labelled people, with bootstrap intervals.

    DATA is a folder with a people.jsonl, or a COCO keypoints file.
    """
    from bodyseg.evaluation.report import table_lines, write_report
    from bodyseg.evaluation.suite import TITLES, Suite

    if report:
        if report.suffix.lower() != ".json" or report.resolve() == data.resolve():
            raise BodysegError(f"--json must name a .json file other than DATA, not {report}")
        report.parent.mkdir(parents=True, exist_ok=True)
    tables = {}
    for name, summary in Suite(data, **choices).run(method.settings, method.workers, method.seed):
        say(TITLES[name], *table_lines(summary), "")
        tables[name] = summary
        if report:
            write_report(report, _describe(method, data=data, **choices), tables)


@click.command()
@click.argument("data", type=FILE_OR_FOLDER)
@click.option("--out", type=FOLDER, default="bodyseg-viewpoints", help="Gets the results.")
@_split_option
@click.option("--limit", type=COUNT, metavar="N", help="Only the first N photos.")
@click.option("--mirrors/--no-mirrors", default=True, help="Count each mirror image too.")
@method_options
def viewpoints(
    data: Path, out: Path, split: str, limit: int | None, mirrors: bool, method: Method
) -> None:
    """Write the viewpoint confusion matrix as PNG and CSV.

    DATA is a folder with a people.jsonl, or a CSV file with the columns file,viewpoint and
    optionally x0,y0,x1,y1. Viewpoints are in degrees: 0 faces the camera, 90 faces image right.
    """
    from bodyseg.evaluation.report import table_lines
    from bodyseg.evaluation.viewpoints import FILES, measure_viewpoints, read_views

    if data.resolve() in [(out / name).resolve() for name in FILES]:
        raise BodysegError(f"the results would overwrite {data}; choose another --out")
    views = read_views(data, split)[:limit]
    out.mkdir(parents=True, exist_ok=True)
    settings, seed, workers = method
    confusion = measure_viewpoints(views, settings, workers, mirrors=mirrors, seed=seed)
    confusion.write(out, _describe(method, data=data, split=split, limit=limit, mirrors=mirrors))
    if missed := sum(answer.nobody_found for answer in confusion.answers):
        say(f"Nobody found in {counted(missed, 'photo', 'photos')}: the whole photo was the box")
    say(*table_lines({"viewpoint": confusion.accuracies()}))
    say(f"Wrote {', '.join(FILES)} in {out}")


def _describe(method: Method, **choices: Any) -> dict[str, Any]:
    return {**choices, "seed": method.seed, "settings": vars(method.settings)}
