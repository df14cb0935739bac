"""The final cut: from the samples' soft maps to a label for every pixel of the picture."""

from typing import NamedTuple

import numpy as np

from bodyseg.cut import contrast_weights
from bodyseg.grids import Shape, argmax, resample, sigmoid, softmax
from bodyseg.hints import ANY_CLOTHING
from bodyseg.likelihood.colours import palette_indices
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.weights import Weights
from bodyseg.model.labels import Limb
from bodyseg.readout import outfits
from bodyseg.readout.cutting import best_two, cut_labels, doubtful_area
from bodyseg.readout.linear import Features, Readout, class_biases
from bodyseg.readout.local_colours import CELLS, colour_evidence
from bodyseg.readout.parts import CAN_WEAR, IN_LIMB, with_sides
from bodyseg.readout.pinning import Pins, follow_pins
from bodyseg.readout.silhouettes import Silhouettes

SHAPE_FLOOR = 0.01
WIDE_BLUR = 4.0
CERTAIN = 12.0  # log-odds against the person where somebody else is known to be
GARMENT_SHARPNESS = 0.5  # below 1, a border between garments needs more of an edge in the photo
HIDDEN_ABOVE = -0.4  # in log-odds: an IoU is best served a little below even odds
_ONE = np.ones((1, 1), np.float32)


class Labels(NamedTuple):
    """Maps of the picture, as `WindowMaps` describes them."""

    mask: np.ndarray
    probability: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    occluder: np.ndarray
    garments: np.ndarray
    rival: np.ndarray
    lead: np.ndarray


class _Scores(NamedTuple):
    figure: np.ndarray  # log-odds of the person
    colour: np.ndarray  # the log-ratio of the pixel's colour alone
    classes: np.ndarray  # (7, H, W) given the person
    leads: np.ndarray  # see `outfit_leads`; at any size
    worn: np.ndarray  # see `worn_outfits`


def label_pixels(
    observation: Observation, drawn: Silhouettes, weights: Weights, readout: Readout
) -> Labels:
    shape, scores = observation.shape, _scores(observation, drawn, readout)
    figure = scores.figure
    # Smoothing averages out the noise in colour, so the cut can trust it more than one pixel can.
    for_cut = figure + weights.cut_colour * scores.colour
    for _, odds in observation.maps("bag"):
        np.maximum(for_cut, resample(odds, shape), out=for_cut)
    if observation.covered is not None:
        for_cut[observation.covered] = -CERTAIN
    pins, hinted = Pins.of(observation.hints, shape) if observation.hints else None, for_cut
    if pins:
        hinted = for_cut.copy()
        follow_pins(pins, lambda: observation.lab, observation.size, hinted, scores.classes)
        pins.fix_figure(hinted)
    mask, codes, rival, lead = _cut(observation, hinted, scores, pins, weights)

    features = {"score": figure, "cut": resample(mask, shape, 3.0), "bias": _ONE}
    odds = readout("probability", features, shape)
    if observation.covered is not None:
        odds[observation.covered] = -CERTAIN
    for _, bag in observation.maps("bag"):
        np.maximum(odds, resample(bag, shape), out=odds, where=codes == outfits.BAG)
    probability = sigmoid(odds + (hinted - for_cut) if pins else odds)

    limbs = _limbs(observation, drawn, codes % 8, readout)
    if (codes == outfits.DRESS).any():
        outfits.split_at_waist(codes, limbs, drawn.keypoints)
    outfits.bare_torso(codes, limbs, drawn.keypoints)
    if pins:  # both give way to hints
        worn = pins.labels % ANY_CLOTHING != 0
        codes[pins.where(worn)] = outfits.as_hinted(codes[pins.where(worn)], pins.labels[worn])
    occluder = _hidden(observation, drawn, probability, readout) & ~mask
    parts = with_sides(limbs, drawn.parts)
    return Labels(mask, probability, codes % 8, parts, occluder, codes // 8, rival, lead)


def _scores(observation: Observation, drawn: Silhouettes, readout: Readout) -> _Scores:
    """Shapes and detectors give a first guess; the picture's colours under it give the next."""
    shape, body = observation.shape, drawn.body
    figure_features: Features = {
        "shape": _log_odds(resample(body, body.shape, 1.5)),
        "wide shape": _log_odds(resample(body, body.shape, WIDE_BLUR)),
        "hidden": drawn.hidden,
        "outside box": observation.outside_box(body.shape),
        "bias": _ONE,
        **_detected(observation, "figure"),
        **_detected(observation, "occluder"),
    }
    class_features = class_biases(len(drawn.clothing)) | _detected(observation, "clothing")
    if not observation.is_guided:  # beside a network's clothes, these would add only time
        class_features |= _shape_features(drawn.clothing)
        class_features["learned colour"] = observation.class_colours
    half = _halved(shape)
    figure = readout("figure 0", figure_features, half)
    classes = readout("clothing 0", class_features, half)

    colours = palette_indices(observation.lab, observation.palette)
    last = 1 if observation.is_guided else 2
    for turn in range(1, last + 1):
        rough, chances = classes, (sigmoid(figure), softmax(classes))
        by_class, ratios = colour_evidence(colours, *chances, observation.size / CELLS)
        figure_features |= {"colour": ratios[0], "local colour": ratios[1]}
        class_features["colour"] = by_class
        figure = readout(f"figure {turn}", figure_features, shape if turn == last else half)
        classes = readout(f"clothing {turn}", class_features, shape if turn == last else half)

    carried = [sigmoid(resample(odds, half)) for _, odds in observation.maps("bag")]
    shown = np.max([chances[0], *carried], axis=0)
    garments = outfits.garment_scores(observation, colours, shown, chances[1], readout)
    if garments is None:
        leads = outfits.usual_leads(drawn.skirt)
        return _Scores(figure, ratios[0], classes, leads, leads.ravel() == 0)
    leads = outfits.outfit_leads(garments)
    worn = outfits.worn_outfits(rough, GARMENT_SHARPNESS * leads, shown, colours[::2, ::2])
    return _Scores(figure, ratios[0], classes, GARMENT_SHARPNESS * leads, worn)


def _cut(
    observation: Observation,
    figure: np.ndarray,
    scores: _Scores,
    pins: Pins | None,
    weights: Weights,
) -> tuple[np.ndarray, ...]:
    """The mask, each pixel's outfit code, its second-best code, and the lead over that."""
    worn = scores.worn
    if pins:
        asked_for = np.isin(outfits.CLOTHING_OF_OUTFIT[outfits.OUTFITS], pins.labels)
        worn = worn | (asked_for & (outfits.OUTFITS != outfits.BAG))
    codes = outfits.OUTFITS[worn]
    classes = outfits.clothing_scores(scores.classes, codes)
    for row, lead in zip(classes, scores.leads[worn], strict=True):
        if lead.any():
            row += resample(lead, observation.shape)
    if pins:
        pins.fix_classes(classes, outfits.allowed_by_hints(codes))
    best, second, lead = best_two(classes)
    mask, inside = np.zeros(figure.shape, bool), doubtful_area(figure)
    if inside:
        links = contrast_weights(observation.lab[inside], weights.smoothness)
        labels = cut_labels(
            figure[inside], classes[inside], best[inside], links, weights.class_sharpness
        )
        mask[inside] = labels > 0
        moved = mask[inside] & (labels - 1 != best[inside])
        second[inside][moved], lead[inside][moved] = best[inside][moved], 0
        best[inside][moved] = labels[moved] - 1
    return mask, codes.take(best), codes.take(second), lead


def _limbs(
    observation: Observation, drawn: Silhouettes, clothing: np.ndarray, readout: Readout
) -> np.ndarray:
    """Each pixel's `Limb`, in keeping with its clothing."""
    small = drawn.parts.shape[1:]
    limbs = (IN_LIMB @ drawn.parts.reshape(len(drawn.parts), -1)).reshape(-1, *small)
    features = _shape_features(limbs) | _detected(observation, "limbs")
    features["wears"] = CAN_WEAR.take(clothing, axis=1)
    return argmax(readout("limbs", features, observation.shape)) + np.uint8(Limb.HEAD)


def _hidden(
    observation: Observation, drawn: Silhouettes, probability: np.ndarray, readout: Readout
) -> np.ndarray:
    """Where the person would show if nothing stood in front."""
    small = drawn.hidden.shape
    body = resample(drawn.hidden + drawn.body, small, 1.5)
    in_front = [resample(drawn.hidden, small, 1.5) / (body + SHAPE_FLOOR)]
    in_front += [sigmoid(resample(odds, small)) for _, odds in observation.maps("occluder")]
    if observation.covered is not None:
        in_front.append(resample(observation.covered, small))
    wholes = [sigmoid(resample(odds, small)) for _, odds in observation.maps("whole")]
    features: Features = {
        "covered body": _log_odds(np.mean(wholes or [body], axis=0) * np.max(in_front, axis=0)),
        "body": _log_odds(body),
        "cover": _log_odds(np.max(in_front, axis=0)),
        "seen": resample(probability, small),
        "bias": _ONE,
        **_detected(observation, "whole"),
    }
    return readout("hidden", features, observation.shape) > HIDDEN_ABOVE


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
