"""One hypothesis of the `paper` preset, beside the plain way to score it.

The plain way paints with numpy, takes scipy's distance transforms, and runs two cycles of
α-expansion over the full grid. Run: python tests/benchmarks/cuts.py DATA
"""

import sys
import time

import maxflow
import numpy as np
from scipy import ndimage

from bodyseg.cut import NEIGHBOURS, multilabel_cut
from bodyseg.datasets import read_people
from bodyseg.images import open_photo
from bodyseg.model.renderer import render
from bodyseg.model.shapes import ABSENT, SHAPE, SLOTS, build_shapes
from bodyseg.pipeline.observing import look_at
from bodyseg.pipeline.person import infer, posterior_for
from bodyseg.sampling.chain import Chain
from bodyseg.sampling.metropolis import Run
from bodyseg.sampling.posterior import Level
from bodyseg.settings import make_settings

SIZE = 128
FORBIDDEN = 1e4


def pairs(shape):
    """For each plane of weights, the slices of its first pixels and of their neighbours."""
    height, width = shape
    for dy, dx in NEIGHBOURS:
        first, stop = max(-dx, 0), width - max(dx, 0)
        yield np.s_[: height - dy, first:stop], np.s_[dy:, first + dx : stop + dx]


def energy(labels, costs, weights):
    total = np.take_along_axis(costs, labels[None].astype(int), 0).sum(dtype=float)
    for plane, (here, there) in zip(weights, pairs(labels.shape), strict=True):
        total += (plane[here] * (labels[here] != labels[there])).sum(dtype=float)
    return total


def plain_cut(costs, weights, start):
    costs, labels = np.minimum(costs, FORBIDDEN).astype(float), start.astype(int)
    for label in [*range(len(costs))] * 2:
        graph = maxflow.GraphFloat()
        nodes = graph.add_grid_nodes(labels.shape)
        switch = costs[label] - np.take_along_axis(costs, labels[None], 0)[0]
        for plane, (here, there) in zip(weights, pairs(labels.shape), strict=True):
            weight = plane[here]
            neither = weight * (labels[here] != labels[there])
            only_there, only_here = (
                weight * (labels[here] != label),
                weight * (labels[there] != label),
            )
            switch[here] += only_here - neither
            switch[there] -= only_here
            capacity = (only_there + only_here - neither).ravel()
            graph.add_edges(nodes[here].ravel(), nodes[there].ravel(), capacity, 0 * capacity)
        graph.add_grid_tedges(nodes, np.maximum(switch, 0), np.maximum(-switch, 0))
        graph.maxflow()
        labels[graph.get_grid_segments(nodes)] = label
    return labels


def plain_preparation(scene, stage, rendering, colours):
    """The work before and after a plain cut: a mask for each shape, two transforms a segment."""
    shapes = np.zeros(SLOTS, SHAPE)
    build_shapes(scene.state, stage, 5, shapes)
    ys, xs = (np.indices(rendering.shape) + 0.5) * stage.height / len(rendering)
    painted = np.zeros_like(rendering)
    for shape in shapes[shapes["kind"] != ABSENT]:
        dx, dy = shape["x1"] - shape["x0"], shape["y1"] - shape["y0"]
        along = (((xs - shape["x0"]) * dx + (ys - shape["y0"]) * dy) / (dx**2 + dy**2)).clip(0, 1)
        across = np.hypot(xs - shape["x0"] - along * dx, ys - shape["y0"] - along * dy)
        painted[across < shape["r0"] + along * (shape["r1"] - shape["r0"])] = shape["code"]
    for code in np.unique(rendering):
        segment = rendering == code
        histogram = np.bincount(colours[segment], minlength=64) + 0.1
        yield ndimage.distance_transform_edt(~segment) - np.log(histogram)[colours]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), 1000 * (time.process_time() - start)


def main(data):
    quick, paper = make_settings("paper", likelihood="rendered"), make_settings("paper")
    rows = []
    for person in [p for p in read_people(data, "val") if p.source == "pennfudan"][::8]:
        subject = look_at(open_photo(person.image), person.box, quick)
        scene, posterior = (
            infer(subject, quick, 0).trace.best,
            posterior_for(subject.observation, paper),
        )
        cutter = posterior.scorer(SIZE).cutter
        rendering = render(scene, posterior.stage, cutter.colours.shape)
        potentials = cutter.potentials(rendering)
        problem = (potentials.costs, cutter.weights, potentials.start)
        ours, our_cut = timed(multilabel_cut, *problem)
        plain, their_cut = timed(plain_cut, *problem)
        _, their_rest = timed(
            list, plain_preparation(scene, posterior.stage, rendering, cutter.colours)
        )
        chain = Chain(posterior, np.ones(1, np.uint64))
        chain.enter(Level(5, SIZE))
        chain.place(scene.state)
        _, our_whole = timed(chain.place, scene.state)
        _, our_steps = timed(chain.advance, Run(0, 100, 100, False))
        gap = energy(ours, *problem[:2]) / energy(plain, *problem[:2]) - 1
        rows.append(
            (our_cut, their_cut, our_whole, our_steps / 100, their_cut + their_rest, abs(gap))
        )
    our_cut, their_cut, our_whole, our_step, their_whole, _ = np.median(rows, axis=0)
    print(f"cut: {our_cut:.1f} ms, plain {their_cut:.1f} ms, {their_cut / our_cut:.1f}× faster")
    print(
        f"hypothesis: {our_whole:.1f} ms, plain {their_whole:.1f}, {their_whole / our_whole:.1f}×"
    )
    print(f"mean step of a chain: {our_step:.1f} ms, {their_whole / our_step:.1f}×")
    print(f"largest relative difference in energy: {np.max(rows, axis=0)[-1]:.1e}")


if __name__ == "__main__":
    main(sys.argv[1])
