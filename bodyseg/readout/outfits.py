"""Clothing and garments as one label, so that one cut decides both and they never disagree.

A pixel's code is 8 × its `Garment` + its `Clothing`.
"""

from typing import Any

import numpy as np

from bodyseg.grids import Shape, argmax, resample, softmax
from bodyseg.hints import ANY_CLOTHING
from bodyseg.likelihood.colours import PALETTE_SIZE
from bodyseg.likelihood.observation import Observation
from bodyseg.model.labels import Clothing, Garment, Keypoint, Limb
from bodyseg.readout.linear import Features, Readout, class_biases

WAIST = 0.25  # of the way from the hips to the neck
SPECK = 0.004  # of the person
ALIKE = 0.55  # the overlap of two histograms of colours
SKIN_SAY = 1.5
ARM_REACH = 0.3  # from an arm's bones, as a share of the torso's length
NEVER = -30.0


def code_of(clothing: Any, garment: Any) -> Any:
    return 8 * garment + clothing


CODES = 8 * len(Garment)
CLOTHING_OF_OUTFIT = (np.arange(CODES) % 8).astype(np.uint8)
GARMENT_OF_OUTFIT = (np.arange(CODES) // 8).astype(np.uint8)
DRESS, BAG = code_of(Clothing.UPPER, Garment.DRESS), code_of(Clothing.BACKGROUND, Garment.BAG)
_CHOICES = {
    Clothing.HAIR: [Garment.HAIR, Garment.HAT],
    Clothing.FACE: [Garment.SKIN],
    Clothing.UPPER: [Garment.TOP, Garment.SCARF],
    Clothing.ARMS: [Garment.SKIN],
    Clothing.LOWER: [Garment.TROUSERS, Garment.SKIRT],
    Clothing.LEGS: [Garment.SKIN],
    Clothing.SHOES: [Garment.SHOES],
}
OUTFITS = np.array(
    [code_of(worn, g) for worn, some in _CHOICES.items() for g in some] + [DRESS, BAG], np.uint8
)
"""The labels of the cut. A dress is one label there, and `split_at_waist` parts it afterwards."""

CAN_BE = np.array([[g in some for g in list(Garment)[1:]] for some in _CHOICES.values()], "f4")
"""(7, 10) whether each class of clothing can be each garment."""
CAN_BE[[Clothing.UPPER - 1, Clothing.LOWER - 1], Garment.DRESS - 1] = 1
_SEPARATES = np.array([Garment.TOP, Garment.SCARF, Garment.TROUSERS, Garment.SKIRT]) - 1
_CLOTH = np.array([*_SEPARATES + 1, Garment.DRESS])
_ARMS = [
    [Keypoint[f"{side}_{joint}"] for joint in bone]
    for side in ("LEFT", "RIGHT")
    for bone in (("SHOULDER", "ELBOW"), ("ELBOW", "WRIST"))
]
_ROW = {Garment(code // 8): row for row, code in enumerate(OUTFITS)}
_USUAL = ~np.isin(
    GARMENT_OF_OUTFIT[OUTFITS], [*_SEPARATES[1:] + 1, Garment.HAT, Garment.DRESS, Garment.BAG]
)
_CONFUSED = [
    [_ROW[one], _ROW[other]]
    for one, other in [
        (Garment.SKIRT, Garment.TROUSERS),
        (Garment.DRESS, Garment.SKIRT),
        (Garment.DRESS, Garment.TROUSERS),
        (Garment.DRESS, Garment.TOP),
    ]
]


def usual_garments(clothing: np.ndarray, skirt: bool) -> np.ndarray:
    """The commonest garment for each pixel's clothing, for when no detector tells them apart."""
    table = np.array([Garment.BACKGROUND, *(some[0] for some in _CHOICES.values())], np.uint8)
    table[Clothing.LOWER] = Garment.SKIRT if skirt else Garment.TROUSERS
    return table[clothing]


def garment_scores(
    observation: Observation,
    colours: np.ndarray,
    figure: np.ndarray,
    classes: np.ndarray,
    readout: Readout,
) -> np.ndarray | None:
    """(10, h, w) scores of the garments, if a detector gives any.

    A detector's own map wavers along a long garment, so each pixel also hears from the person's
    other pixels of its colour, and from the whole person.

    Parameters
    ----------
    colours : (H, W) palette indices.
    figure, classes : probabilities of the person and of each class of clothing, at half that size.
    """
    shape: Shape = figure.shape  # type: ignore[assignment]
    features: Features = {
        f"{name}.garments": resample(scores, shape) for name, scores in observation.maps("garments")
    }
    if not features:
        return None
    chances = softmax(sum(features.values()) / np.float32(len(features)))  # type: ignore[arg-type]
    colours, weighted = colours[::2, ::2], (chances * figure).reshape(len(chances), -1)
    counts = np.array([np.bincount(colours.ravel(), row, PALETTE_SIZE) for row in weighted], "f4")
    counts += 0.05
    features["alike"] = np.log(counts / counts.sum(axis=0)).take(colours, axis=1)
    features["overall"] = np.log(counts.sum(axis=1) / counts.sum() + 0.002)[:, None, None]
    worn = CAN_BE.T @ classes.reshape(len(classes), -1)
    worn[Garment.BAG - 1] = 1
    features["clothing"] = np.log(worn + 0.02).reshape(chances.shape)
    return readout("garments", features | class_biases(len(chances)), shape)


def outfit_leads(garments: np.ndarray) -> np.ndarray:
    """(outfits, h, w) what the garments' scores add to each outfit's score of clothing."""
    leads = np.zeros((len(OUTFITS), *garments.shape[1:]), np.float32)
    dress = garments[Garment.DRESS - 1] - garments[_SEPARATES].max(axis=0)
    for row, code in enumerate(OUTFITS[:-2]):
        garment, choices = GARMENT_OF_OUTFIT[code], _CHOICES[Clothing(code % 8)]
        if len(choices) > 1:
            other = choices[1 - choices.index(garment)]
            np.minimum(garments[garment - 1] - garments[other - 1], 0, out=leads[row])
        if garment - 1 in _SEPARATES:
            leads[row] -= np.maximum(dress, 0)
    leads[-2] = np.minimum(dress, 0)
    # The classes of clothing seldom saw a bare torso, so the garments' word on skin counts too.
    skin = garments[Garment.SKIN - 1] - garments[_CLOTH - 1].max(axis=0)
    leads[np.isin(GARMENT_OF_OUTFIT[OUTFITS], _CLOTH)] -= SKIN_SAY * skin.clip(0, 4)
    leads[-1] = garments[Garment.BAG - 1] - np.delete(garments, Garment.BAG - 1, 0).max(axis=0)
    return leads


def usual_leads(skirt: bool) -> np.ndarray:
    """`outfit_leads` that allow only the `usual_garments`."""
    usual = usual_garments(CLOTHING_OF_OUTFIT[OUTFITS], skirt) == GARMENT_OF_OUTFIT[OUTFITS]
    return np.where(usual, 0, NEVER).astype(np.float32)[:, None, None]


def clothing_scores(classes: np.ndarray, outfits: np.ndarray) -> np.ndarray:
    """The score of each outfit's clothing. A dress may be upper or lower, and a bag anything."""
    scores = classes[CLOTHING_OF_OUTFIT[outfits].astype(int) - 1]
    for row in np.flatnonzero(outfits == DRESS):
        np.maximum(scores[row], classes[Clothing.LOWER - 1], out=scores[row])
    for row in np.flatnonzero(outfits == BAG):
        classes.max(axis=0, out=scores[row])
    return scores


def worn_outfits(
    classes: np.ndarray, leads: np.ndarray, figure: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    """For each outfit, whether the person wears it. `colours` are palette indices.

    It must be the best on more than a speck of them. Of two that one piece of cloth may be taken
    for, only the larger stays if their colours are alike.
    """
    best = argmax(clothing_scores(classes, OUTFITS) + leads).astype(np.intp)
    cells = (best * PALETTE_SIZE + colours).ravel()
    counts = np.bincount(cells, figure.ravel(), len(OUTFITS) * PALETTE_SIZE).reshape(
        len(OUTFITS), -1
    )
    areas = counts.sum(axis=1)
    worn = areas >= np.minimum(np.where(_USUAL, 0.5, SPECK * areas.sum()), areas.max())
    shares = counts / (areas[:, None] + 1e-6)
    for pair in _CONFUSED:
        if worn[pair].all() and shares[pair].min(axis=0).sum() > ALIKE:
            worn[pair[areas[pair].argmin()]] = False
    return worn


def allowed_by_hints(codes: np.ndarray) -> np.ndarray:
    """(codes, labels) whether a pixel with each label of `Hints.pixels` may have each code."""
    allowed = CLOTHING_OF_OUTFIT[codes, None] == np.arange(ANY_CLOTHING + 1)
    allowed[codes == DRESS, Clothing.LOWER] = True
    allowed[:, [Clothing.BACKGROUND, ANY_CLOTHING]] = True
    return allowed


def as_hinted(codes: np.ndarray, clothing: np.ndarray) -> np.ndarray:
    """The codes with this clothing, each keeping its garment if the two go together."""
    garments = GARMENT_OF_OUTFIT[codes]
    fits = CAN_BE[clothing - 1, garments - 1] > 0
    return code_of(clothing, np.where(fits, garments, usual_garments(clothing, False)))


def split_at_waist(codes: np.ndarray, limbs: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Make a dress `LOWER` below a straight line through the waist, but for its sleeves."""
    y, x = np.nonzero(codes == DRESS)
    hips, up = _spine(keypoints)
    waist = hips + WAIST * up
    below = (x + 0.5 - waist[0]) * up[0] + (y + 0.5 - waist[1]) * up[1] < 0
    below &= (limbs[y, x] != Limb.UPPER_ARM) & (limbs[y, x] != Limb.LOWER_ARM)
    codes[y[below], x[below]] = code_of(Clothing.LOWER, Garment.DRESS)
    return codes


def bare_torso(codes: np.ndarray, limbs: np.ndarray, keypoints: np.ndarray) -> None:
    """Make skin on the torso `FACE`, unless it lies along an arm, as a shoulder or a hand does."""
    y, x = np.nonzero((limbs == Limb.TORSO) & (codes >> 3 == Garment.SKIN))
    starts, ends = keypoints[_ARMS].transpose(1, 0, 2)[:, :, None]
    offsets, bones = np.column_stack([x, y]) + 0.5 - starts, ends - starts
    along = (offsets * bones).sum(axis=2) / (np.square(bones).sum(axis=2) + 1e-6)
    distance = np.linalg.norm(offsets - along.clip(0, 1.4)[..., None] * bones, axis=2).min(axis=0)
    far = distance > ARM_REACH * np.linalg.norm(_spine(keypoints)[1])
    codes[y[far], x[far]] = code_of(Clothing.FACE, Garment.SKIN)


def _spine(keypoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the hips, and the way from there to the neck."""
    hips = keypoints[[Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP]].mean(axis=0)
    return hips, keypoints[Keypoint.NECK] - hips
