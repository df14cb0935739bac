"""How soon the editor answers a click on 12 megapixels, and how soon it opens on 5,000 photos.

    python tests/benchmarks/editor.py [--preset fast] [--clicks 20] [--photos 5000]

Both run `bodyseg edit` and headless Chromium. A click is timed in the page, from the button's
release to the frame that shows the saved answer. Clicks come at uneven intervals, so that some
meet the writing of the last one's files.
"""

import argparse
import contextlib
import dataclasses
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from photo_sizes import make_photo
from playwright.sync_api import sync_playwright

from bodyseg.batch import find_photos
from bodyseg.batch.folders import OutFolder
from bodyseg.batch.stamps import STAMP, read_stamp, write_stamp

BODYSEG = [sys.executable, "-m", "bodyseg"]
IDLE = "main[aria-busy=false]"
STOPWATCH = """() => { window.lap = new Promise((resolve) => {
  let start;
  addEventListener("pointerup", (event) => (start = event.timeStamp), { once: true });
  const main = document.querySelector("main");
  const watcher = new MutationObserver(() => {
    if (!start || main.ariaBusy === "true") return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  watcher.observe(main, { attributes: true });
}); }"""


def segment(folder, preset):
    command = ["segment", folder / "photos", "--out", folder / "out", "--preset", preset]
    subprocess.run([*BODYSEG, *command], check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def editing(folder):
    command = ["edit", folder / "photos", "--out", folder / "out", "--no-browser"]
    with subprocess.Popen([*BODYSEG, *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            server.stdout.read()


def time_clicks(page, folder, preset, clicks):
    make_photo(folder / "photos" / "astronaut.jpg", 12, 1)
    segment(folder, preset)
    generator, laps = np.random.default_rng(0), []
    with editing(folder) as address:
        start = time.perf_counter()
        page.goto(address)
        page.wait_for_selector(IDLE)
        print(f"12 megapixels: the first answer shows after {time.perf_counter() - start:.2f} s")
        stage = page.locator("#canvas").bounding_box()
        for click in range(clicks):
            page.wait_for_timeout(generator.uniform(300, 2000))
            page.keyboard.press("kr"[click % 2])
            across = generator.uniform(*[(0.2, 0.45), (0.7, 0.9)][click % 2])
            page.evaluate(STOPWATCH)
            page.mouse.click(
                stage["x"] + across * stage["width"],
                stage["y"] + generator.uniform(0.5, 0.9) * stage["height"],
            )
            laps.append(page.evaluate("lap"))
        start = time.perf_counter()
        page.get_by_text("✓ Saved").wait_for()
        written = time.perf_counter() - start
    median, high, most = np.percentile(laps, [50, 90, 100])
    print(f"  a click: median {median:.0f} ms, 90% within {high:.0f} ms, at most {most:.0f} ms")
    print(f"  the last click's files are written {written:.1f} s later")


def time_opening(page, folder, preset, count):
    """One photo is segmented, and the others are links to it and to its files."""
    first = folder / "photos" / "first.jpg"
    make_photo(first, 0.3, 1)
    segment(folder, preset)
    for number in range(1, count):
        os.link(first, first.with_name(f"{number:05}.jpg"))
    source = folder / "out" / "first"
    stamp, qualities = read_stamp(source), iter(np.random.default_rng(0).random(count).tolist())
    for slot in OutFolder(folder / "out").assign(find_photos([first.parent])).values():
        if slot.folder != source:
            shutil.copytree(source, slot.folder, False, lambda *_: [STAMP], os.link)
            people = [row | {"quality": next(qualities)} for row in stamp.people[:1]]
            write_stamp(slot.folder, dataclasses.replace(stamp, source=slot.source, people=people))
    clock = [time.perf_counter()]
    with editing(folder) as address:
        clock.append(time.perf_counter())
        page.goto(address)
        page.wait_for_selector("#rows > div")
        clock.append(time.perf_counter())
        page.wait_for_selector(IDLE)
        clock.append(time.perf_counter())
    printed, listed, answered = np.subtract(clock[1:], clock[0])
    print(
        f"{count:,} photos: from the command, the address after {printed:.2f} s, "
        f"the list after {listed:.2f} s, the first answer after {answered:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--clicks", type=int, default=20)
    parser.add_argument("--photos", type=int, default=5000)
    options = parser.parse_args()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for measure, amount in ((time_clicks, options.clicks), (time_opening, options.photos)):
            with tempfile.TemporaryDirectory() as scratch, browser.new_page() as page:
                Path(scratch, "photos").mkdir()
                if amount:
                    measure(page, Path(scratch), options.preset, amount)
