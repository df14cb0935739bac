"""`bodyseg fit`."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from bodyseg.cli.options import FILE_OR_FOLDER, FOLDER, say
from bodyseg.errors import BodysegError


@click.group()
def fit() -> None:
    """Fit a model on labelled people, for use with --priors.

    DATA is a folder with a people.jsonl, whose train split is used, or a COCO keypoints file.
    """


def _fit_command(function: Callable[..., None]) -> click.Command:
    out = click.option("--out", type=FOLDER, required=True, help="Gets the model's files.")
    return fit.command()(click.argument("data", type=FILE_OR_FOLDER)(out(function)))


@contextlib.contextmanager
def _fitting(data: Path, out: Path) -> Iterator[None]:
    if not data.exists():
        raise BodysegError(f"{data} does not exist")
    out.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except ModuleNotFoundError as error:
        raise BodysegError(
            f"fitting needs {error.name}: install bodyseg's `train` extra, "
            'with pip install ".[train]" in its source folder'
        ) from None
    say(f"Done. To use it, add --priors {out}")


@_fit_command
def priors(data: Path, out: Path) -> None:
    """The priors over pose, shape and colour."""
    with _fitting(data, out):
        from bodyseg.learning.priors import fit_priors

        fit_priors(data, out)


@_fit_command
def weights(data: Path, out: Path) -> None:
    """The weights of the likelihood and the cut."""
    with _fitting(data, out):
        from bodyseg.learning.weights import fit_weights

        fit_weights(data, out)


@_fit_command
def detector(data: Path, out: Path) -> None:
    """The occlusion-aware part model."""
    with _fitting(data, out):
        from bodyseg.learning.detector import fit_detector

        fit_detector(data, out)


@_fit_command
@click.option(
    "--steps", type=click.IntRange(1), help="Steps of training, in place of the recipe's."
)
@click.option(
    "--afresh",
    is_flag=True,
    help="Start from the published backbones, and not from bodyseg's networks. On a CPU it "
    "takes days.",
)
def network(data: Path, out: Path, steps: int | None, afresh: bool) -> None:
    """The networks, carried on from the shipped ones. Run it again to resume."""
    with _fitting(data, out):
        from bodyseg.learning.network import fit_network

        fit_network(data, out, steps=steps, afresh=afresh)


@_fit_command
@click.option(
    "--only",
    multiple=True,
    metavar="STAGE",
    help="Run just this stage: priors, detector, finder, network, network-small or weights. "
    "May be repeated.",
)
@click.option("--jobs", type=click.IntRange(1), help="Cores to use; all by default.")
def all_command(data: Path, out: Path, only: tuple[str, ...], jobs: int | None) -> None:
    """Every model, from scratch. Run it again to resume."""
    with _fitting(data, out):
        from bodyseg.learning.everything import fit_all

        fit_all(data, out, only=only, jobs=jobs)
