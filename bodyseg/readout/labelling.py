"""The final cuts: from the samples' soft maps to a label for every pixel of the picture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bodyseg.core.later import Patient, later_together
from bodyseg.core.threads import one_blas_thread
from bodyseg.cut import contrast_weights
from bodyseg.grids import Shape, argmax, resample, sigmoid, softmax
from bodyseg.hints import ANY_CLOTHING
from bodyseg.likelihood.colours import palette_indices
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.weights import Weights
from bodyseg.model.labels import Limb
from bodyseg.readout import outfits
from bodyseg.readout.cutting import (
    RULED_OUT,
    SOON_RULED_OUT,
    best_two,
    cut_classes,
    cut_figure,
    doubtful_area,
)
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


@dataclass(frozen=True, eq=False)
class Labels(Patient):
    """Maps of the picture, as `WindowMaps` describes them."""

    mask: np.ndarray
    probability: np.ndarray
    occluder: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    garments: np.ndarray
    rival: np.ndarray
    lead: np.ndarray


class _Guess(NamedTuple):
    """What the scores of the classes are made from. All but `colours` is at half the size."""

    colours: np.ndarray  # palette indices
    by_class: np.ndarray  # (7, colours) each colour's log-probability in each class
    figure: np.ndarray  # the probability of the person
    scores: np.ndarray  # (7, h, w) of each class, given the person
    chances: np.ndarray  # the same as probabilities
    features: Features  # all that those were made from
    readout: str  # which of the read-outs comes next


def label_pixels(
    observation: Observation, drawn: Silhouettes, weights: Weights, readout: Readout
) -> Labels:
    """`mask` and `probability` are made at once, and the other maps when one of them is read."""
    shape, (figure, colour, guess) = observation.shape, _figure(observation, drawn, readout)
    # Smoothing averages out the noise in colour, so the cut can trust it more than one pixel can.
    for_cut = figure + weights.cut_colour * colour
    bags = [resample(odds, shape) for _, odds in observation.maps("bag")]
    for bag in bags:
        np.maximum(for_cut, bag, out=for_cut)
    if observation.covered is not None:
        for_cut[observation.covered] = -CERTAIN
    pins, hinted = Pins.of(observation.hints, shape) if observation.hints else None, for_cut
    if pins:
        hinted = for_cut.copy()
        follow_pins(pins, lambda: observation.lab, observation.size, figure=hinted)
        pins.fix_figure(hinted)
    mask, links = np.zeros(shape, bool), None
    ruled_out = SOON_RULED_OUT if observation.is_guided else RULED_OUT
    if inside := doubtful_area(hinted):
        links = contrast_weights(observation.lab[inside], weights.smoothness)
        mask[inside] = cut_figure(hinted[inside], links, ruled_out)

    features = {"score": figure, "cut": resample(mask, shape, 3.0), "bias": _ONE}
    odds = readout("probability", features, shape)
    for bag in bags:
        np.maximum(odds, bag, out=odds, where=bag > 0)
    if observation.covered is not None:
        odds[observation.covered] = -CERTAIN
    probability = sigmoid(odds + (hinted - for_cut) if pins else odds)

    @one_blas_thread
    def the_rest() -> tuple[np.ndarray, ...]:
        outfit, scores = _outfit_scores(observation, drawn, guess, pins, readout)
        best, second, lead = best_two(scores)
        if links is not None:
            cut = cut_classes(
                mask[inside],
                scores[inside],
                best[inside],
                links,
                weights.class_sharpness,
                ruled_out,
            )
            moved = cut != best[inside]
            second[inside][moved], lead[inside][moved] = best[inside][moved], 0
            best[inside] = cut
        codes, parts = _with_parts(observation, drawn, outfit.take(best), pins, readout)
        occluder = _hidden(observation, drawn, probability, readout) & ~mask
        return occluder, codes % 8, parts, codes // 8, outfit.take(second), lead

    rest = the_rest() if readout.watch else later_together(the_rest, 6)
    return Labels(mask, probability, *rest)


def _figure(
    observation: Observation, drawn: Silhouettes, readout: Readout
) -> tuple[np.ndarray, np.ndarray, _Guess]:
    """The log-odds of the person, and the log-ratio of each pixel's colour alone.

    Shapes and detectors give a first guess; the picture's colours under it give the next.
    """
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
    if observation.dissent is not None:
        figure_features["dissent"] = observation.dissent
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
        shown, chances = sigmoid(figure), softmax(classes)
        by_class, ratios = colour_evidence(colours, shown, chances, observation.size / CELLS)
        figure_features |= {"colour": ratios[0], "local colour": ratios[1]}
        figure = readout(f"figure {turn}", figure_features, shape if turn == last else half)
        guess = _Guess(
            colours, by_class, shown, classes, chances, class_features, f"clothing {turn}"
        )
        if turn < last:
            classes = _class_scores(guess, half, readout)
    return figure, ratios[0], guess


def _class_scores(guess: _Guess, shape: Shape, readout: Readout) -> np.ndarray:
    colour = guess.by_class.take(guess.colours, axis=1)
    return readout(guess.readout, guess.features | {"colour": colour}, shape)


def _outfit_scores(
    observation: Observation,
    drawn: Silhouettes,
    guess: _Guess,
    pins: Pins | None,
    readout: Readout,
) -> tuple[np.ndarray, np.ndarray]:
    """The codes of the outfits that the person may wear, and a map of scores for each."""
    classes = _class_scores(guess, observation.shape, readout)
    carried = [sigmoid(resample(odds, guess.figure.shape)) for _, odds in observation.maps("bag")]
    shown = np.max([guess.figure, *carried], axis=0)
    garments = outfits.garment_scores(observation, guess.colours, shown, guess.chances, readout)
    if garments is None:
        leads = outfits.usual_leads(drawn.skirt)
        worn = leads.ravel() == 0
    else:
        leads = GARMENT_SHARPNESS * outfits.outfit_leads(garments)
        worn = outfits.worn_outfits(guess.scores, leads, shown, guess.colours[::2, ::2])
    if pins:
        follow_pins(pins, lambda: observation.lab, observation.size, classes=classes)
        asked_for = np.isin(outfits.CLOTHING_OF_OUTFIT[outfits.OUTFITS], pins.labels)
        worn |= asked_for & (outfits.OUTFITS != outfits.BAG)
    codes = outfits.OUTFITS[worn]
    scores = outfits.clothing_scores(classes, codes)
    for row, lead in zip(scores, leads[worn], strict=True):
        if lead.any():
            row += resample(lead, observation.shape)
    if pins:
        pins.fix_classes(scores, outfits.allowed_by_hints(codes))
    return codes, scores


def _with_parts(
    observation: Observation,
    drawn: Silhouettes,
    codes: np.ndarray,
    pins: Pins | None,
    readout: Readout,
) -> tuple[np.ndarray, np.ndarray]:
    """The outfit codes, brought into line with the limbs, and each pixel's `Part`."""
    limbs = _limbs(observation, drawn, codes % 8, readout)
    if (codes == outfits.DRESS).any():
        outfits.split_at_waist(codes, limbs, drawn.keypoints)
    outfits.bare_torso(codes, limbs, drawn.keypoints)
    if pins:  # both give way to hints
        worn = pins.labels % ANY_CLOTHING != 0
        codes[pins.where(worn)] = outfits.as_hinted(codes[pins.where(worn)], pins.labels[worn])
    return codes, with_sides(limbs, drawn.parts)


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
