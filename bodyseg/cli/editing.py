"""`bodyseg edit`."""

import dataclasses
import threading
import webbrowser
from pathlib import Path

import click
from click.core import ParameterSource

from bodyseg.cli.options import FILE_OR_FOLDER, FOLDER, Method, counted, method_options, say

_NOT_SETTINGS = {"inputs", "out", "port", "no_browser", "priors", "seed", "jobs", "scheduler"}


@click.command()
@click.argument(
    "inputs", metavar="PHOTO_OR_FOLDER...", nargs=-1, required=True, type=FILE_OR_FOLDER
)
@click.option("--out", type=FOLDER, required=True, help="Has, or gets, a folder for each photo.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@method_options
def edit(
    inputs: tuple[Path, ...], out: Path, port: int | None, no_browser: bool, method: Method
) -> None:
    """Correct results by clicking, in a browser.

    The least sure photos come first. Each correction is saved at once in the photo's hints.json,
    which `bodyseg segment` obeys. Photos that have no results yet get them meanwhile. Unless
    you give others, the settings and the seed are those that --out was last segmented with.
    """
    from bodyseg.batch import Album, Batch, find_photos
    from bodyseg.editor import Editor

    if method.workers.scheduler:
        raise click.UsageError("the editor runs on this machine, and takes no --scheduler")
    photos = find_photos(inputs)
    method = _continued(method, out)
    settings = method.workers.settings_for(method.settings, 1)
    editor = Editor(Album(Batch(out, settings, method.seed), photos), port or 0)
    say(
        f"Editing {counted(len(photos), 'photo', 'photos')} at {editor.address}",
        "Anyone on this machine who has that address can see them. Ctrl-C stops the editor.",
    )
    if not no_browser:  # a browser that runs in the terminal would not return
        threading.Thread(target=webbrowser.open, args=[editor.ticket], daemon=True).start()
    editor.serve()
    say("Your corrections are saved. Finishing their files…")
    editor.close()


def _continued(method: Method, out: Path) -> Method:
    """The method of the last run into `out`, in all that the command line does not speak of."""
    from bodyseg.batch import last_method

    context = click.get_current_context()
    given = {
        n for n in context.params if context.get_parameter_source(n) != ParameterSource.DEFAULT
    }
    settings, seed = last_method(out) or (method.settings, method.seed)
    return method._replace(
        settings=method.settings
        if given - _NOT_SETTINGS
        else dataclasses.replace(settings, priors=method.settings.priors),
        seed=method.seed if "seed" in given else seed,
    )
