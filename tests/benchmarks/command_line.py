"""`bodyseg segment` from start to exit, with no boxes and every file written.

The photos are scikit-image's astronaut, who fills the frame: as she is, and at 12 megapixels with
sensor noise. Peak memory is that of the largest process. It needs Linux.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time

import click
from photo_sizes import make_photo
from PIL import Image
from skimage import data


def timed(command, **environment):
    """Wall seconds, CPU seconds and peak megabytes."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise click.ClickException(f"{' '.join(command)} failed:\n{log.read()}")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run(python, photos, **environment):
    with tempfile.TemporaryDirectory() as out:
        return timed([python, "-m", "bodyseg", "segment", photos, "--out", out], **environment)


@click.command(help=__doc__)
@click.option("--beside", metavar="PYTHON", help="Also time the bodyseg of this interpreter.")
@click.option("--photos", default=24, help="In the folder; 0 leaves it out.")
@click.option("--repeats", default=3, help="The quickest of this many runs counts.")
@click.option("--first-run/--no-first-run", default=True, help="Time a run that has to compile.")
def main(beside, photos, repeats, first_run):
    pythons = {"this": sys.executable} | ({"other": os.path.abspath(beside)} if beside else {})
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Image.fromarray(data.astronaut()).save("small.jpg", quality=90)
        make_photo("large.jpg", 12, 1)
        os.mkdir("folder")
        for number in range(photos):
            shutil.copy("large.jpg", f"folder/{number}.jpg")
        cases = [("0.3 megapixels", "small.jpg", repeats), ("12 megapixels", "large.jpg", repeats)]
        cases += [(f"{photos} × 12 megapixels", "folder", 1)] * bool(photos)
        click.echo("| run | bodyseg | wall, s | CPU, s | peak, MB |\n|---|---|---|---|---|")
        row = "| {} | {} | {:.2f} | {:.2f} | {:.0f} |".format
        for which, python in pythons.items():
            if first_run:
                fresh = run(python, "small.jpg", NUMBA_CACHE_DIR=os.path.abspath(which))
                click.echo(row("first run", which, *fresh))
            run(python, "large.jpg")
        for name, path, times in cases:
            for which, python in pythons.items():
                click.echo(row(name, which, *min(run(python, path) for _ in range(times))))


if __name__ == "__main__":
    main()
