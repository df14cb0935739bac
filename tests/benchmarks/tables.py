"""The output folder's bookkeeping on many photos: its tables, and the editor's list.

One photo's results are copied under many names, so nothing is timed but the bookkeeping.
"""

import dataclasses
import os
import tempfile
import time
from pathlib import Path

import click
from PIL import Image
from skimage import data

from bodyseg.batch import Album, Batch, find_photos, places
from bodyseg.batch.folders import OutFolder
from bodyseg.batch.stamps import read_stamp, write_stamp
from bodyseg.batch.tables import write_tables
from bodyseg.exports import Outputs
from bodyseg.settings import make_settings


def fill(root, count):
    photos, batch = root / "photos", Batch(root / "out", make_settings(), 0, Outputs(["none"]))
    photos.mkdir()
    Image.fromarray(data.astronaut()).save(photos / "0.jpg")
    (first,) = batch.run(find_photos([photos]))
    stamp = read_stamp(first.folder)
    for number in range(1, count):
        photo, folder = photos / f"{number}.jpg", batch.out / str(number)
        os.link(photos / "0.jpg", photo)
        folder.mkdir()
        for name in stamp.files:
            (folder / name).write_bytes((first.folder / name).read_bytes())
        source = stamp.source._replace(place=places.tag_of(photo), name=photo.name)
        write_stamp(folder, dataclasses.replace(stamp, source=source))
    return photos, batch


def timed(name, work):
    start = time.process_time()
    value = work()
    click.echo(f"  {name:36}{time.process_time() - start:6.2f} CPU s")
    return value


def measure(root, count):
    photos, batch = fill(root, count)
    click.echo(f"{count:,} photos")
    timed("both tables", lambda: write_tables(OutFolder(batch.out)))
    album = timed("opening an album", lambda: Album(batch, find_photos([photos])))
    timed("listing its photos", album.entries)
    timed("both tables again, from the album", album.write_tables)
    timed("a run with nothing to redo", lambda: list(batch.run(find_photos([photos]))))
    click.echo(f"  coco.json has {(batch.out / 'coco.json').stat().st_size / 1e6:.0f} MB")


@click.command(help=__doc__)
@click.argument("counts", type=click.IntRange(1, 60_000), nargs=-1)
def main(counts):
    for count in counts or (5_000, 50_000):
        with tempfile.TemporaryDirectory() as root:
            measure(Path(root).resolve(), count)


if __name__ == "__main__":
    main()
