"""Wall times of the everyday operations that the other benchmarks leave out, small and large.

Run: python tests/benchmarks/everyday.py
"""

import os
import subprocess
import sys
import tempfile
import time

import matplotlib.pyplot as plt
import skimage.data
from PIL import Image

import bodyseg
from bodyseg.plotting.viewer import write_viewer


def report(name, action, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print(f"| {name} | {min(times):.2f} |", flush=True)


def command(*words, **environment):
    def run():
        words_in_full = [sys.executable, "-m", "bodyseg", *words]
        with tempfile.TemporaryDirectory() as out:
            words_in_full += ["--out", out] * (words[0] == "segment")
            subprocess.run(
                words_in_full, check=True, capture_output=True, env=os.environ | environment
            )

    return run


def main():
    small = Image.fromarray(skimage.data.astronaut())
    small.save("small.jpg")
    small.resize((3464, 3464), Image.Resampling.BICUBIC).save("large.jpg")
    print("| | seconds |\n|---|---|")
    report("`bodyseg --help`", command("--help"))
    first_run = command("segment", "small.jpg", NUMBA_CACHE_DIR=os.path.abspath("kernels"))
    report("`bodyseg segment`, first run", first_run, repeats=1)
    for name, size in (("small.jpg", "0.3 MP"), ("large.jpg", "12 MP")):
        report(f"`bodyseg segment`, {size}", command("segment", name))
        report(f"`segment_people`, {size}", lambda name=name: bodyseg.segment_people(name))
    for name, preset in (("small.jpg", "balanced"), ("large.jpg", "thorough")):
        result = bodyseg.segment(name, preset=preset)
        which = f"{preset}, {name[:-4]}"
        report(f"save and load, {which}", lambda r=result: (r.save("r.npz"), bodyseg.load("r.npz")))
        report(f"plot, {which}", lambda r=result: r.plot().figure.savefig("plot.png"))
        report(f"viewer, {which}", lambda r=result: write_viewer(r.trace, "chains.html"))
        plt.close("all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
