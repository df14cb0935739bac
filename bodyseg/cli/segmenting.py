"""`bodyseg segment`, `demo` and `view`."""

import importlib.resources
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bodyseg.cli.options import FILE, FILE_OR_FOLDER, FOLDER, Method, counted, method_options, say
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
@click.option("--trace", is_flag=True, help="Also write the chains, for `bodyseg view`.")
@method_options
def segment(
    inputs: tuple[Path, ...],
    out: Path,
    box: "tuple[Box, ...]",
    boxes: Path | None,
    trace: bool,
    method: Method,
) -> None:
    """Segment the people in photos and folders of photos.

    Without boxes, people are searched for. Running again finishes what is missing, and redoes what
    was made from another photo or with other settings. A photo that cannot be read is named and
    skipped, and the exit status is then 1.
    """
    from bodyseg.batch import Batch, find_photos
    from bodyseg.datasets.spreadsheets import read_boxes

    if box and boxes:
        raise click.UsageError("give --box or --boxes, not both")
    photos = find_photos(inputs)
    given: dict[Path, Any] = dict.fromkeys(photos, box) if box else {}
    if boxes:
        given = read_boxes(boxes, list(photos))
        if others := len(photos) - len(given):
            say(f"{boxes} leaves out {counted(others, 'photo', 'photos')}, which will be searched")
    _report(Batch(out, method.settings, method.seed, trace).run(photos, given, method.workers), out)


@click.command()
@click.option("--out", type=FOLDER, default="bodyseg-demo", help="Gets the results.")
@method_options
def demo(out: Path, method: Method) -> None:
    """Segment a photo that scikit-image ships. Needs no connection."""
    from bodyseg.batch import Batch, find_photos

    photos = find_photos([str(importlib.resources.files("skimage") / "data" / "astronaut.png")])
    batch = Batch(out, method.settings, method.seed, trace=True)
    (outcome,) = batch.run(photos, workers=method.workers)
    _report([outcome], out)
    say(f"Look at {outcome.folder / 'overlay.png'}")
    if outcome.people:
        import shlex

        trace, page = str(outcome.folder / "trace-1.npz"), str(out / "chains.html")
        say(f"To watch the chains: {shlex.join(['bodyseg', 'view', trace, '--out', page])}")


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
