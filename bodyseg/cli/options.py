"""The options that several commands share, and printing."""

import functools
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

if TYPE_CHECKING:
    from bodyseg.settings import Settings
    from bodyseg.workers import Workers

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
FOLDER = click.Path(file_okay=False, readable=False, path_type=Path)
FILE_OR_FOLDER = click.Path(readable=False, path_type=Path)
COUNT = click.IntRange(min=1)

_METHOD_OPTIONS = (
    click.option(
        "--preset", default="balanced", metavar="NAME", help="fast, balanced, thorough or paper."
    ),
    click.option("--no-network", is_flag=True, help="Turn the network off."),
    click.option("--no-detector", is_flag=True, help="Turn the part model off."),
    click.option("--chains", type=int, help="The number of chains, in place of the preset's."),
    click.option("--warmup", type=int, help="Each chain's warm-up, in place of the preset's."),
    click.option("--steps", type=int, help="The steps of each chain, in place of the preset's."),
    click.option("--priors", type=FOLDER, help="Models that replace the shipped ones."),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="The random seed."
    ),
    click.option("--jobs", type=COUNT, metavar="N", help="Cores to use.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
)


class Method(NamedTuple):
    """What the shared options come to."""

    settings: "Settings"
    seed: int
    workers: "Workers"


def method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which it receives as one `method`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        from bodyseg.settings import make_settings
        from bodyseg.workers import Workers

        overrides = {name: given.pop(name) for name in ("chains", "warmup", "steps", "priors")}
        overrides = {name: value for name, value in overrides.items() if value is not None}
        overrides |= {name: False for name in ("network", "detector") if given.pop(f"no_{name}")}
        settings = make_settings(given.pop("preset"), **overrides)
        workers = Workers(given.pop("jobs"), given.pop("scheduler"))
        method = Method(settings, given.pop("seed"), workers)
        command(method=method, **given)

    for option in reversed(_METHOD_OPTIONS):
        option(run)
    return run


def printable(text: object) -> str:
    """One line, in which a file's name cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def say(*lines: object, err: bool = False) -> None:
    """Print lines without breaking a progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode():
        click.echo("\n".join(map(printable, lines)), err=err)


def command_line(*words: str, windows: bool = os.name == "nt") -> str:
    """A command for the user to paste: into cmd.exe or PowerShell on Windows, or else into sh."""
    if not windows:
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"' for word in words)


def counted(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
