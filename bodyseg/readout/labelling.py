"""The final cut: from the samples' soft maps to a label for every pixel of the picture."""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.cut.expansion import contrast_weights, multilabel_cut
from bodyseg.grids import Shape, argmax, resample, sigmoid, softmax
from bodyseg.likelihood.colours import palette_indices
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.weights import Weights
from bodyseg.model.labels import LIMB_OF_PART, Clothing, Limb
from bodyseg.readout.linear import Features, Readout, class_biases
from bodyseg.readout.local_colours import CELLS, colour_evidence
from bodyseg.readout.silhouettes import Silhouettes

SHAPE_FLOOR = 0.01
WIDE_BLUR = 4.0
RULED_OUT = 4.5  # the cut may not give a pixel a label this far behind, which makes it quick
CERTAIN = 12.0  # log-odds against the person where somebody else is known to be

_IN_LIMB = (np.arange(1, len(Limb))[:, None] == LIMB_OF_PART[1:]).astype(np.float32)
# Whether a limb can show a class of clothing.
_CAN_WEAR = np.array(
    [  # none, hair, face, upper, arms, lower, legs, shoes
        [0, 1, 1, 0, 0, 0, 0, 0],  # head
        [0, 0, 0, 1, 0, 1, 0, 0],  # torso
        [0, 0, 0, 1, 1, 0, 0, 0],  # upper arm
        [0, 0, 0, 1, 1, 0, 0, 0],  # lower arm
        [0, 0, 0, 0, 0, 1, 1, 0],  # upper leg
        [0, 0, 0, 0, 0, 1, 1, 1],  # lower leg
    ],
    np.float32,
)


class Labels(NamedTuple):
    """Maps of the picture. `clothing` and `parts` have a class outside the mask too."""

    mask: np.ndarray
    probability: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    occluder: np.ndarray


def label_pixels(
    observation: Observation, drawn: Silhouettes, weights: Weights, readout: Readout
) -> Labels:
    shape = observation.shape
    figure, classes, colour = _scores(observation, drawn, readout)
    # Smoothing averages out the noise in colour, so the cut can trust it more than one pixel can.
    for_cut = figure + weights.cut_colour * colour
    if observation.covered is not None:
        figure[observation.covered] = for_cut[observation.covered] = -CERTAIN
    best = argmax(classes) + 1
    labels = _cut(observation.lab, for_cut, classes, best, weights)
    mask = labels > 0
    clothing = np.where(mask, labels, best)

    softened = resample(mask, shape, 3.0)
    features = {"score": figure, "cut": softened, "bias": np.ones((1, 1), np.float32)}
    probability = sigmoid(readout("probability", features, shape))
    hidden = drawn.hidden
    for _, log_odds in observation.maps("occluder"):
        body = drawn.hidden + drawn.clothing.sum(axis=0)
        hidden = np.maximum(hidden, body * sigmoid(resample(log_odds, body.shape)))
    occluder = (resample(hidden, shape) > 0.5) & ~mask
    if observation.covered is not None:
        occluder |= observation.covered & (resample(drawn.clothing.sum(axis=0), shape) > 0.5)
    return Labels(
        mask, probability, clothing, _parts(observation, drawn, clothing, readout), occluder
    )


def _scores(
    observation: Observation, drawn: Silhouettes, readout: Readout
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's log-odds of the person, its class scores given that, and its colour's log-ratio.

    Shapes and detectors give a first guess; this picture's colours under that guess give the next.
    """
    shape, body = observation.shape, drawn.clothing.sum(axis=0)
    figure_features: Features = {
        "shape": _log_odds(resample(body, body.shape, 1.5)),
        "wide shape": _log_odds(resample(body, body.shape, WIDE_BLUR)),
        "hidden": drawn.hidden,
        "outside box": observation.outside_box(body.shape),
        "bias": np.ones((1, 1), np.float32),
        **_detected(observation, "figure"),
        **_detected(observation, "occluder"),
    }
    class_features = _shape_features(drawn.clothing) | _detected(observation, "clothing")
    if not observation.is_guided:
        class_features["learned colour"] = observation.class_colours
    half = _halved(shape)
    figure = readout("figure 0", figure_features, half)
    classes = readout("clothing 0", class_features, half)

    colours = palette_indices(observation.lab, observation.palette)
    last = 1 if observation.is_guided else 2
    for turn in range(1, last + 1):
        by_class, ratios = colour_evidence(
            colours, sigmoid(figure), softmax(classes), observation.size / CELLS
        )
        figure_features |= {"colour": ratios[0], "local colour": ratios[1]}
        class_features["colour"] = by_class
        figure = readout(f"figure {turn}", figure_features, shape if turn == last else half)
        classes = readout(f"clothing {turn}", class_features, shape if turn == last else half)
    return figure, classes, ratios[0]


def _cut(
    lab: np.ndarray, figure: np.ndarray, classes: np.ndarray, best: np.ndarray, weights: Weights
) -> np.ndarray:
    """`Clothing` labels, 0 for background, cut inside the rectangle where the person may be."""
    labels = np.zeros(figure.shape, np.uint8)
    rows, columns = (np.flatnonzero((figure > -1).any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return labels
    inside = np.s_[
        ..., max(rows[0] - 2, 0) : rows[-1] + 3, max(columns[0] - 2, 0) : columns[-1] + 3
    ]
    costs = np.empty((len(Clothing), *labels[inside].shape), np.float32)
    _fill_costs(
        figure[inside].copy(), classes[inside].copy(), float(weights.class_sharpness), costs
    )
    links = contrast_weights(lab[inside], weights.smoothness)
    labels[inside] = multilabel_cut(costs, links, best[inside] * (figure[inside] > 0), cycles=1)
    return labels


@lean_kernel
def _fill_costs(
    figure: np.ndarray, classes: np.ndarray, sharpness: float, costs: np.ndarray
) -> None:
    """Background costs the figure's log-odds, and a class its shortfall from the best class."""
    count, height, width = classes.shape
    never, gain = np.float32(np.inf), np.float32(sharpness)
    for y in range(height):
        odds, top = figure[y], costs[0, y]
        for x in range(width):
            top[x] = -never
        for label in range(count):
            for x in range(width):
                top[x] = max(top[x], classes[label, y, x])
        for label in range(count):
            for x in range(width):
                shortfall = top[x] - classes[label, y, x]
                possible = (shortfall < RULED_OUT) & (odds[x] > -RULED_OUT)
                costs[label + 1, y, x] = gain * shortfall if possible else never
        for x in range(width):
            top[x] = odds[x] if odds[x] < RULED_OUT else never


def _parts(
    observation: Observation, drawn: Silhouettes, clothing: np.ndarray, readout: Readout
) -> np.ndarray:
    """Each pixel's limb, in keeping with its clothing; the samples then choose the side."""
    shape, small = observation.shape, drawn.parts.shape[1:]
    limbs = (_IN_LIMB @ drawn.parts.reshape(len(drawn.parts), -1)).reshape(-1, *small)
    features = _shape_features(limbs) | _detected(observation, "limbs")
    features["wears"] = _CAN_WEAR.take(clothing, axis=1)
    limb = argmax(readout("limbs", features, shape))
    half = _halved(shape)
    nearness = resample(drawn.parts, half, WIDE_BLUR)
    members = (np.flatnonzero(row).astype(np.uint8) for row in _IN_LIMB)
    choices = np.array([1 + parts[argmax(nearness[parts])] for parts in members])
    return choices[limb, np.arange(shape[0])[:, None] // 2, np.arange(shape[1]) // 2]


def _halved(shape: Shape) -> Shape:
    return (shape[0] + 1) // 2, (shape[1] + 1) // 2


def _shape_features(shares: np.ndarray) -> Features:
    shape: Shape = shares.shape[1:]  # type: ignore[assignment]
    return {
        "shape": np.log(resample(shares, shape, 1.5) + SHAPE_FLOOR),
        "wide shape": np.log(resample(shares, shape, 2 * WIDE_BLUR) + SHAPE_FLOOR / 10),
        **class_biases(len(shares)),
    }


def _detected(observation: Observation, field: str) -> Features:
    return {f"{name}.{field}": np.clip(s, -15, 15) for name, s in observation.maps(field)}


def _log_odds(share: np.ndarray) -> np.ndarray:
    return np.log((share + SHAPE_FLOOR) / (1 + SHAPE_FLOOR - share))
