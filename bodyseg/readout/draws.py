"""One plausible labelling for one scene, by perturbing the scores and cutting again.

The noise is a random field over place and colour together, so it moves whole things that look
alike, such as a bag or a neighbour's arm, and the cut ends them at the photo's edges.
"""

from typing import NamedTuple

import numpy as np

from bodyseg.cut import contrast_weights
from bodyseg.grids import resample
from bodyseg.likelihood.colours import to_lab
from bodyseg.readout.cutting import cut_figure
from bodyseg.readout.pinning import Pins

WAVES = 24
DOUBTFUL = 6.0  # a pixel with stronger log-odds than this is the same in every draw


class Noise(NamedTuple):
    """Standard deviations in log-odds, and the field's scales. Set on held-out train people."""

    overall: float = 0.6
    field: float = 1.4
    scene: float = 1.0  # the weight of the draw's own body, against the samples' mean
    place: float = 0.15  # of the box's longer side
    colour: float = 25.0  # in Lab
    smoothness: float = 1.0
    bias: float = 0.0


NOISE = Noise()


class Drawer:
    """What all the draws of one person share. `size` is the box's longer side in the picture."""

    def __init__(
        self,
        picture: np.ndarray,
        probability: np.ndarray,
        lead: np.ndarray,
        size: float,
        pins: Pins,
    ) -> None:
        chance = probability.astype(np.float32).clip(1e-4, 1 - 1e-4)
        self._odds, self._pins = np.log(chance / (1 - chance)), pins
        lab = to_lab(picture)
        self._links = contrast_weights(lab, NOISE.smoothness)
        self._open = np.abs(self._odds) < DOUBTFUL
        self._open |= (lead < DOUBTFUL) & (self._odds > 0)
        self._lead = np.where(self._open, lead, np.inf).astype(np.float32)
        self._lead[pins.y, pins.x] = np.inf
        colours = resample(lab, lead.shape, 2.0)[:, self._open] / NOISE.colour
        places = np.array(np.nonzero(self._open)) / (NOISE.place * size)
        self._points = np.vstack([colours, places]).astype(np.float32)

    def draw(
        self, surplus: np.ndarray, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mask, and where the second-best class is taken.

        `surplus` is this scene's silhouette less the samples' mean, at any resolution.
        """
        waves = generator.standard_normal((WAVES, len(self._points)), np.float32) @ self._points
        waves = np.cos(waves + generator.uniform(0, 2 * np.pi, (WAVES, 1)).astype(np.float32))
        fields = generator.standard_normal((2, WAVES), np.float32) @ waves * (2 / WAVES) ** 0.5
        fields = NOISE.field * fields + NOISE.overall * generator.standard_normal((2, 1))

        odds = self._odds + NOISE.scene * resample(surplus, self._odds.shape, 1.5) + NOISE.bias
        odds[self._open] += fields[0]
        self._pins.fix_figure(odds)
        lead = self._lead.copy()
        lead[self._open] += fields[1]
        return cut_figure(odds, self._links), resample(lead.clip(-4, 4), lead.shape, 2.0) < 0
