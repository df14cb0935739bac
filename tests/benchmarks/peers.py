"""bodyseg's presets beside GrabCut, MediaPipe and SAM 2.1 tiny, on the same people in one run.

The first table gives a box to each method that takes one. The others give none: there both of
MediaPipe's models run and, if asked for, DETR ResNet-50 gives SAM the largest person's box.

Each method has a process of its own, with its default threads, and is warmed up before it is timed.
They take turns on blocks of people, so a busy spell of the machine slows them all. The peers need:

\b
    pip install opencv-python-headless                       # GrabCut, beside bodyseg
    python -m venv mp && mp/bin/pip install mediapipe==0.10.14
    python -m venv sam && sam/bin/pip install torch torchvision transformers timm
    python tests/benchmarks/peers.py DATA --out results --mediapipe mp --sam sam
"""

import contextlib
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from bodyseg.datasets import read_people
from bodyseg.evaluation import measures
from bodyseg.settings import PRESETS

OURS = (*PRESETS, "generative")  # the last is `balanced` with no network and no part model
TABLES = {"pennfudan": True, "fashionista": False, "portrait": False}  # whether the box is given
BLOCK = 10


def start(method, python, folder):
    script = Path(__file__).with_name("peer_methods.py")
    return subprocess.Popen(
        [python, script, method, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def ask(method, process, number):
    print(number, file=process.stdin, flush=True)
    if not (answer := process.stdout.readline()):
        raise click.ClickException(f"{method} failed; its own error is above")
    return json.loads(answer)


def race(people, pythons, folder, boxed):
    """Each method's timings and figure tally for each person."""
    for number, person in enumerate(people):
        np.savez(
            folder / f"{number}.npz", image=person.read_image(), box=person.box if boxed else ()
        )
    runs = {method: [] for method in pythons}
    with contextlib.ExitStack() as stack:
        processes = {}
        for method, python in pythons.items():
            processes[method] = stack.enter_context(start(method, python, folder))
            ask(method, processes[method], 0)
        for first in tqdm(range(0, len(people), BLOCK), unit="block", disable=None):
            block = range(first, min(first + BLOCK, len(people)))
            for method, process in processes.items():
                runs[method] += [ask(method, process, number) for number in block]
    for number, person in enumerate(people):
        truth = person.read_labels("mask")
        for method in runs:
            mask = np.load(folder / f"{method}-{number}.npy")
            runs[method][number]["tally"] = measures.figure(mask, truth)
    return runs


def summarise(runs):
    rows = {
        method: {
            "figure": measures.estimate([each["tally"] for each in run])._asdict(),
            "median_ms": float(np.median([each["ms"] for each in run])),
            "median_cpu_ms": float(np.median([each["cpu_ms"] for each in run])),
            "peak_mb": run[-1]["peak_mb"],
        }
        for method, run in runs.items()
    }
    peers = [method for method in rows if method not in OURS]
    for row in rows.values():
        row["time_over"] = {peer: row["median_ms"] / rows[peer]["median_ms"] for peer in peers}
    return rows


def as_markdown(rows):
    peers = next(iter(rows.values()))["time_over"]
    lines = [["method", "figure", "ms", "CPU ms", "peak MB", *(f"time ÷ {p}" for p in peers)]]
    lines.append(["---"] * len(lines[0]))
    for method, row in rows.items():
        costs = (f"{row[name]:,.0f}" for name in ("median_ms", "median_cpu_ms", "peak_mb"))
        ratios = (f"{ratio:.3g}" for ratio in row["time_over"].values())
        lines.append([method, str(measures.Estimate(**row["figure"])), *costs, *ratios])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(rows, title, path):
    figure = Figure(figsize=(6.4, 4.2), dpi=140, layout="constrained")
    ax = figure.subplots()
    for method, row in rows.items():
        value, low, high, _ = row["figure"].values()
        style = {"fmt": "o", "color": "#0072b2"} if method in OURS else {"fmt": "s", "color": "0.4"}
        ax.errorbar(
            row["median_ms"], value, [[max(value - low, 0)], [max(high - value, 0)]], **style
        )
        place = {"xytext": (6, 2), "textcoords": "offset points"}
        ax.annotate(method, (row["median_ms"], value), color=style["color"], fontsize=9, **place)
    ax.set(xscale="log", xlabel="median time per person (ms)", ylabel="figure IoU (%)", title=title)
    ax.margins(x=0.2, y=0.1)
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.grid(alpha=0.3)
    figure.savefig(path)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--preset", "presets", type=click.Choice(OURS), multiple=True, help="Default: all.")
@click.option("--source", "sources", type=click.Choice(TABLES), multiple=True, help="Default: all.")
@click.option("--mediapipe", type=click.Path(exists=True), help="A venv with MediaPipe.")
@click.option("--sam", type=click.Path(exists=True), help="A venv with torch and transformers.")
@click.option("--detr", is_flag=True, help="With no box, also run DETR with SAM, in that venv.")
@click.option("--limit", type=click.IntRange(min=1), help="Only this many people, evenly spread.")
def main(data, out, presets, sources, mediapipe, sam, detr, limit):
    out.mkdir(parents=True, exist_ok=True)
    for source in sources or TABLES:
        boxed = TABLES[source]
        people = [p for p in read_people(data, "val") if p.source == source and not p.hard]
        count = min(limit or len(people), len(people))
        people = [people[number * len(people) // count] for number in range(count)]
        ours = [preset for preset in presets or OURS if boxed or preset in ("fast", "balanced")]
        pythons = dict.fromkeys(ours + ["GrabCut"] * boxed, sys.executable)
        venvs = {"MediaPipe Pose": mediapipe}
        venvs |= (
            {"SAM": sam}
            if boxed
            else {"MediaPipe Selfie": mediapipe, "DETR with SAM": detr and sam}
        )
        pythons |= {method: Path(venv, "bin", "python") for method, venv in venvs.items() if venv}
        with tempfile.TemporaryDirectory() as folder:
            rows = summarise(race(people, pythons, Path(folder), boxed))
        title = f"{count} {source} people, {'box given' if boxed else 'no box'}, "
        title += f"{os.cpu_count()} {platform.machine()} cores"
        report = json.dumps({"run": title, "methods": rows}, indent=1)
        (out / f"{source}.json").write_text(report + "\n")
        plot(rows, title, out / f"{source}.png")
        click.echo(f"{title}\n\n{as_markdown(rows)}\n")


if __name__ == "__main__":
    main()
