"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from bodyseg import __version__
from bodyseg.cli.editing import edit
from bodyseg.cli.fitting import fit
from bodyseg.cli.measuring import evaluate, viewpoints
from bodyseg.cli.options import printable
from bodyseg.cli.segmenting import demo, segment, view
from bodyseg.errors import BodysegError


class _Commands(click.Group):
    """Turns the errors that a user can mend into one line."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except BodysegError as error:
            raise click.ClickException(printable(error)) from None
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            raise click.ClickException(printable(cause)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[demo, segment, edit, view, evaluate, viewpoints, fit],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="bodyseg")
def main() -> None:
    """Body parts, clothing, pose, viewpoint and their uncertainty from one photo.

    Try `bodyseg demo`, then `bodyseg segment PHOTO --out results`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a file name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    # numba makes a great many objects, and collecting them on the way in and out is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
