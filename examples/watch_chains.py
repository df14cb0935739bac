"""Run the sampler on scikit-image's astronaut, judge the chains, carry them on, and draw them.

Usage: python examples/watch_chains.py OUT_FOLDER
"""

import argparse
from pathlib import Path

import skimage.data
from matplotlib.figure import Figure

import bodyseg
from bodyseg.plotting.bodies import plot_generated, plot_prior
from bodyseg.plotting.chains import plot_poses, plot_trace
from bodyseg.plotting.gif import save_gif
from bodyseg.plotting.potentials import plot_potentials
from bodyseg.plotting.viewer import write_viewer
from bodyseg.sampling.diagnostics import diagnose

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path, help="the folder to write to")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

trace = bodyseg.segment(skimage.data.astronaut(), box=(20, 15, 365, 512)).trace
diagnosis = diagnose(trace)
print(diagnosis)
if not diagnosis.converged:
    trace = bodyseg.resume(trace, steps=7200).trace
    print("", diagnose(trace), sep="\n")

trace.save(out / "trace.npz")
write_viewer(trace, out / "chains.html")
save_gif(trace, out / "chain.gif")

figure = Figure(figsize=(12, 13), layout="constrained")
axes = figure.subplot_mosaic("GGP;CCC;DDD;TTT", height_ratios=[4, 2.2, 4, 2.5])
plot_generated(trace, axes["G"])
plot_poses(trace, axes["P"])
plot_potentials(trace, axes["C"])
plot_prior(ax=axes["D"], draws=2)
plot_trace(trace, axes["T"])
figure.savefig(out / "figures.png")
print(f"\nOpen {out / 'chains.html'} in a browser")
