"""Accuracy against the number of steps, between the mean pose and the pose fitted to the labels.

This is the body paper's figure 4, for the generative model alone on CCP val.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from variants import (
    GENERATIVE,
    Variant,
    arguments,
    figure_of,
    measure,
    print_header,
    print_row,
    val_people,
)

from bodyseg.images import Window
from bodyseg.learning.body_fit import fit_body
from bodyseg.model.scene import Field, Scene
from bodyseg.pipeline.reading import read_out

STEPS = (
    25,
    100,
    400,
    1600,
    6400,
)  # of each of eight chains' warm-up, whose cold end gives the labels
NO_SEARCH = Variant(GENERATIVE, {"chains": 1, "warmup": 1, "steps": 1})


def from_one_scene(scene_for):
    """A predictor that cuts one given scene in place of the samples."""

    def predict(person, image, box):
        posterior, trace = NO_SEARCH.sample(image, box)
        window = Window(*trace.origin.window, *trace.picture.shape[1::-1])
        scene = scene_for(person, posterior.prior).transformed(
            window.zoom, window.to_picture(np.zeros(2))
        )
        for level in trace.levels:
            level.states[:] = scene.state
        return read_out(posterior, trace)

    return predict


def mean_pose(person, prior):
    state, (x0, y0, x1, y1) = np.zeros(Field.END), person.box
    prior.fill_shape(state, (0, int(prior.weights[0].argmax())))
    heights = Scene(state).points[:, 1]
    scale = (y1 - y0) / (np.ptp(heights) + 0.02)
    return Scene(state).transformed(scale, np.array([(x0 + x1) / 2, y0 - scale * heights.min()]))


if __name__ == "__main__":
    options = arguments(__doc__)
    runs = {"mean pose": from_one_scene(mean_pose)}
    runs |= {n: Variant(GENERATIVE, {"warmup": n, "steps": 8}) for n in STEPS}
    runs["fitted to the labels"] = from_one_scene(lambda person, prior: fit_body(person))
    print_header("steps a chain", "figure", "clothing")
    scores = []
    for name, predictor in runs.items():
        evaluation = measure(options, val_people(options, "ccp"), predictor)
        scores.append([figure_of(evaluation, "ccp", m) for m in ("figure", "clothing")])
        print_row(name, *scores[-1])

    figure, ax = plt.subplots(figsize=(5.5, 3.2), layout="constrained")
    for label, (first, *middle, last) in zip(
        ("figure", "clothing"), np.transpose(scores), strict=True
    ):
        (line,) = ax.semilogx(STEPS, middle, ".-", label=label)
        ax.plot(STEPS[0] / 3, first, "o", STEPS[-1] * 3, last, "*", color=line.get_color(), ms=9)
    ax.set(xlabel="steps a chain  (● mean pose, ★ fitted to the labels)", ylabel="IoU, %")
    ax.legend(frameon=False)
    figure.savefig(Path(options.out) / "sample-counts.png", dpi=110)
