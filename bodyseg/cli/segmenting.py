"""`bodyseg segment`, `demo` and `view`."""

import importlib.resources
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bodyseg.cli.options import (
    FILE,
    FILE_OR_FOLDER,
    FOLDER,
    Method,
    command_line,
    counted,
    method_options,
    say,
)
from bodyseg.errors import BodysegError

if TYPE_CHECKING:
    from bodyseg.batch import Outcome
    from bodyseg.model.labels import Box


class _BoxType(click.ParamType):
    name = "X0,Y0,X1,Y1"

    def convert(self, value: str, param: Any, ctx: Any) -> "Box":
        try:
            x0, y0, x1, y1 = map(float, value.strip("()[] ").replace(",", " ").split())
        except ValueError:
            self.fail(f"{value!r} is not four numbers, such as 40,10,180,400", param, ctx)
        return x0, y0, x1, y1


@click.command()
@click.argument(
    "inputs", metavar="PHOTO_OR_FOLDER...", nargs=-1, required=True, type=FILE_OR_FOLDER
)
@click.option("--out", type=FOLDER, required=True, help="Gets a folder for each photo.")
@click.option("--box", type=_BoxType(), multiple=True, help="A person's box; repeat for several.")
@click.option("--boxes", type=FILE, metavar="FILE.csv", help="Boxes, as file,x0,y0,x1,y1.")
@click.option(
    "--clear-corrections", is_flag=True, help="Drop the boxes and corrections of earlier runs."
)
@click.option(
    "--files",
    metavar="NAME,...",
    multiple=True,
    help="The files that each photo gets, such as overlay,people.png, or none.  [default: all]",
)
@click.option(
    "--cut-out",
    metavar="CLASS,...",
    multiple=True,
    help="What cutout.png shows, such as top,skirt.  [default: whole people]",
)
@click.option(
    "--categories",
    metavar="KIND,...",
    multiple=True,
    help="Add garments, parts or both to the whole folder's coco.json.",
)
@click.option("--trace", is_flag=True, help="Also write the chains, for `bodyseg view`.")
@method_options
def segment(
    inputs: tuple[Path, ...],
    out: Path,
    box: "tuple[Box, ...]",
    boxes: Path | None,
    clear_corrections: bool,
    files: tuple[str, ...],
    cut_out: tuple[str, ...],
    categories: tuple[str, ...],
    trace: bool,
    method: Method,
) -> None:
    """Segment the people in photos and folders of photos.

    Without boxes, people are searched for. Boxes, and corrections from `bodyseg edit`, are kept for
    later runs. Running again finishes what is missing, and redoes what was made from another photo
    or with other settings. A photo that cannot be read is named and skipped, and the exit status is
    then 1.
    """
    from bodyseg.batch import Batch, find_photos
    from bodyseg.exports.choices import FILES, Outputs

    if box and boxes:
        raise click.UsageError("give --box or --boxes, not both")
    outputs = Outputs(files or FILES, cut_out, trace, categories)
    photos = find_photos(inputs)
    given: dict[Path, Any] = dict.fromkeys(photos, box) if box else {}
    if boxes:
        from bodyseg.datasets.spreadsheets import read_boxes

        given = read_boxes(boxes, list(photos))
        if others := len(photos) - len(given):
            left_out = counted(others, "photo", "photos")
            say(f"{boxes} has no box for {left_out}, which will be searched unless corrected")
    batch = Batch(out, method.settings, method.seed, outputs)
    _report(batch.run(photos, given, method.workers, clear_corrections), out)


@click.command()
@click.option("--out", type=FOLDER, default="bodyseg-demo", help="Gets the results.")
@method_options
def demo(out: Path, method: Method) -> None:
    """Segment a photo that scikit-image ships. Needs no connection."""
    from bodyseg.batch import Batch, find_photos
    from bodyseg.exports.choices import Outputs

    photos = find_photos([str(importlib.resources.files("skimage") / "data" / "astronaut.png")])
    batch = Batch(out, method.settings, method.seed, Outputs(trace=True))
    (outcome,) = batch.run(photos, workers=method.workers)
    _report([outcome], out)
    say(f"Look at {outcome.folder / 'overlay.png'}")
    if outcome.people:
        trace, page = str(outcome.folder / "trace-1.npz"), str(out / "chains.html")
        say(f"To watch the chains: {command_line('bodyseg', 'view', trace, '--out', page)}")


@click.command()
@click.argument("trace", type=FILE)
@click.option("--out", type=FILE, required=True, metavar="FILE.html", help="The page to write.")
def view(trace: Path, out: Path) -> None:
    """Write a page that plays the chains of a TRACE, offline.

    `bodyseg segment --trace` writes the traces.
    """
    from bodyseg.plotting.viewer import write_viewer
    from bodyseg.sampling.trace import load_trace

    if out.suffix.lower() not in (".html", ".htm"):
        raise BodysegError(f"--out must name an .html file, not {out}")
    chains = load_trace(trace)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_viewer(chains, out)
    say(f"Open {out} in a browser")


def _report(outcomes: "Iterable[Outcome]", out: Path) -> None:
    done, skipped = [], 0
    for outcome in outcomes:
        for note in outcome.notes:
            say(note, err=True)
        if outcome.error:
            skipped += 1
            say(f"Skipped: {outcome.error}", err=True)
        else:
            done.append(outcome)
            if not outcome.people:
                say(f"Nobody found in {outcome.photo}")
    if done:
        people = counted(sum(outcome.people for outcome in done), "person", "people")
        reused = sum(outcome.reused for outcome in done)
        note = f" ({reused} already up to date)" if reused else ""
        where = done[0].folder if len(done) == 1 else out
        say(f"{people} in {counted(len(done), 'photo', 'photos')}{note}: {where}")
    if skipped:
        if skipped + len(done) > 1:
            say(f"{counted(skipped, 'photo', 'photos')} skipped", err=True)
        raise click.exceptions.Exit(1)
