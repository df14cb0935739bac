"""One plausible labelling for one scene, by perturbing the scores and cutting again.

The noise is a random field over place and colour together, so it moves whole things that look
alike, such as a bag or a neighbour's arm, and the cut ends them at the photo's edges.
"""

import statistics
from typing import NamedTuple

import numpy as np

from bodyseg.cut import contrast_weights
from bodyseg.grids import resample
from bodyseg.likelihood.colours import to_lab
from bodyseg.readout.cutting import cut_figure, log_odds_of
from bodyseg.readout.pinning import Pins

WAVES = 24
DOUBTFUL = 6.0  # a pixel with stronger log-odds than this is the same in every draw
_GOLDEN = (5**0.5 - 1) / 2


class Noise(NamedTuple):
    """Standard deviations in log-odds, and the field's scales. Set on held-out train people."""

    overall: float = 1.5  # of one shift for the whole person
    field: float = 1.0
    tail: float = 0.3  # of the log of the field's strength, from one draw to the next
    classes: float = 1.4
    scene: float = 0.5  # the weight of the draw's own body, against the samples' mean
    place: float = 0.2  # of the box's longer side
    colour: float = 50.0  # in Lab
    smoothness: float = 0.7
    blur: float = 8.0  # in pixels: doubt counts by how much of it there is this near


NOISE = Noise()


class Drawer:
    """What all the draws of one person share. `size` is the box's longer side in the picture."""

    def __init__(
        self,
        picture: np.ndarray,
        mask: np.ndarray,
        probability: np.ndarray,
        lead: np.ndarray,
        size: float,
        pins: Pins,
    ) -> None:
        self._odds, self._pins, lab = log_odds_of(mask, probability), pins, to_lab(picture)
        self._links = contrast_weights(lab, NOISE.smoothness)
        self._open = np.abs(self._odds) < DOUBTFUL
        self._open |= (lead < DOUBTFUL) & mask
        self._lead = np.where(self._open, lead, np.inf).astype(np.float32)
        self._lead[pins.y, pins.x] = np.inf
        colours = resample(lab, mask.shape, 2.0)[:, self._open] / NOISE.colour
        places = np.array(np.nonzero(self._open)) / (NOISE.place * size)
        self._points = np.vstack([colours, places]).astype(np.float32)
        # Errors along a crisp edge cancel out, while a wide doubtful patch is wrong as a whole.
        doubt = 8 * probability * (1 - probability)
        self._breadth = resample(doubt, mask.shape, NOISE.blur * size / 220)[self._open] + 0.06

    def draw(self, surplus: np.ndarray, seed: int, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The mask, and where the second-best class is taken.

        `surplus` is this scene's silhouette less the samples' mean, at any resolution. Each draw's
        noise is random, but one seed's draws spread it evenly, so that few of them cover the range.
        """
        generator, sign = np.random.default_rng([seed, 1 + number // 2]), 1 - 2 * (number % 2)
        waves = generator.standard_normal((WAVES, len(self._points)), np.float32) @ self._points
        waves = np.cos(waves + generator.uniform(0, 2 * np.pi, (WAVES, 1)).astype(np.float32))
        fields = (
            sign * generator.standard_normal((2, WAVES), np.float32) @ waves * (2 / WAVES) ** 0.5
        )
        quantile = (np.random.default_rng([seed, 0]).random() + number * _GOLDEN) % 1
        shift = NOISE.overall * statistics.NormalDist().inv_cdf(max(quantile, 1e-9))
        strength = NOISE.field * np.exp(NOISE.tail * generator.standard_normal())

        odds, lead = self._odds.copy(), self._lead.copy()
        own_body = NOISE.scene * resample(surplus, odds.shape, 1.5)[self._open]
        odds[self._open] += (shift + own_body) * self._breadth
        odds[self._open] += strength * self._breadth**0.7 * fields[0]
        self._pins.fix_figure(odds)
        lead[self._open] += NOISE.classes * fields[1]
        return cut_figure(odds, self._links), resample(lead.clip(-4, 4), lead.shape, 2.0) < 0
