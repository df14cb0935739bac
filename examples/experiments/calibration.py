"""`balanced` on val: reliability, keypoint circles beside the network's, accuracy by skin."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from variants import BALANCED, Variant, arguments, print_header, print_row, val_people

from bodyseg import Clothing
from bodyseg.datasets import IGNORE, VISIBLE
from bodyseg.evaluation import measures
from bodyseg.grids import softmax
from bodyseg.likelihood.colours import to_lab
from bodyseg.model.labels import LIMB_JOINTS
from bodyseg.pipeline.reading import read_out
from bodyseg.workers import Workers

BINS = 10
MASSES = np.arange(1, BINS) / BINS


def binned(chances, outcomes, weights=1.0):
    """(3, BINS): the weight, the sum of the chances and the sum of the outcomes in each bin."""
    bins, weights = (chances * BINS).astype(int).clip(0, BINS - 1), weights * np.ones(len(chances))
    return np.array([np.bincount(bins, weights * v, BINS) for v in (1, chances, outcomes)])


def heat_samples(heat, window, count=256):
    """Independent draws from each of the network's keypoint maps, in the photo's pixels."""
    random, chances = np.random.default_rng(0), softmax(heat.astype(float), axis=(1, 2))
    cells = np.array([random.choice(each.size, count, p=each.ravel()) for each in chances]).T
    points = np.stack(np.divmod(cells, heat.shape[2])[::-1], -1) + random.random((*cells.shape, 2))
    return window._replace(width=heat.shape[2], height=heat.shape[1]).to_photo(points)


def study(person):
    image = person.read_image()
    posterior, trace = Variant(BALANCED).sample(image, person.box)
    result, found = read_out(posterior, trace), {"source": person.source}
    if person.labelled_by_people("mask"):
        truth = person.read_labels("mask")
        found["pixels"] = binned(result.probability[truth != IGNORE], truth[truth != IGNORE] == 1)
    if person.labelled_by_people("viewpoint"):
        found["viewpoint"] = binned(
            result.viewpoint_probabilities, np.arange(8) * 45 == person.viewpoint
        )
    if person.labelled_by_people("keypoints"):
        truth = person.keypoints
        chances, flags = result.keypoints[LIMB_JOINTS, 2], truth[LIMB_JOINTS, 2]
        if person.source != "fashionista":  # whose joints are all marked visible
            found["visibility"] = binned(chances[flags > 0], flags[flags > 0] == VISIBLE)
        radii = [
            measures.circle_radii(result.keypoints, result.keypoint_samples, m) for m in MASSES
        ]
        found["circles"] = np.hstack([measures.coverage(result.keypoints, r, truth) for r in radii])
        heat = heat_samples(posterior.observation.evidence["network"].keypoints, result.maps.window)
        found["radii"] = [
            measures.relative_radii(
                measures.circle_radii(result.keypoints, s, m), truth, person.box
            )
            for m in (0.5, 0.9)
            for s in (result.keypoint_samples, heat)
        ]
    if person.source == "ccp":
        clothing = person.read_labels("clothing")
        skin = np.isin(clothing, (Clothing.FACE, Clothing.ARMS, Clothing.LEGS))
        found["lightness"] = np.median(to_lab(image)[0][skin])
        found["figure"] = measures.figure(result.mask, person.read_labels("mask"))
        found["clothing"] = measures.clothing(result.clothing, clothing)
    return found


def plot_reliability(total, path):
    figure, axes = plt.subplots(1, 4, figsize=(10, 2.8), sharey=True, layout="constrained")
    curves = {name: total(name) for name in ("pixels", "visibility", "viewpoint")}
    for ax, (title, bins) in zip(axes, curves.items(), strict=False):
        weight, chances, outcomes = bins[:, bins[0] > 0]
        ax.plot(chances / weight, outcomes / weight, "o-")
        ax.set(title=title, xlabel="stated probability")
    for source, style in (("coco", "o-"), ("lsp", "s--")):
        inside, placed = total("circles", source)
        axes[3].plot(MASSES, inside / placed, style, label=source.upper())
    axes[3].set(title="keypoint circles", xlabel="share of the samples")
    axes[3].legend(frameon=False)
    axes[0].set_ylabel("observed share")
    for ax in axes:
        ax.plot([0, 1], [0, 1], color="0.7", lw=1, zorder=0)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    options = arguments(__doc__)
    rows = list(Workers(options.jobs).map(study, val_people(options), "person"))

    def having(name, source=None):
        return [row[name] for row in rows if name in row and source in (None, row["source"])]

    plot_reliability(
        lambda *key: np.sum(having(*key), axis=0), Path(options.out) / "reliability.png"
    )
    print_header(
        "median radius", "50%, samples", "50%, heat maps", "90%, samples", "90%, heat maps"
    )
    for source in ("coco", "lsp"):
        print_row(source, *np.median(np.hstack(having("radii", source)), axis=1).tolist())
    print_header("skin lightness (L*)", "people", "figure", "clothing")
    dressed = sorted((row for row in rows if "lightness" in row), key=lambda row: row["lightness"])
    for third in filter(len, np.array_split(dressed, 3)):
        span = f"{third[0]['lightness']:.0f} to {third[-1]['lightness']:.0f}"
        scores = (
            measures.estimate([row[name] for row in third]) for name in ("figure", "clothing")
        )
        print_row(span, len(third), *scores)
