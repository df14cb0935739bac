"""The result that was read from a run, as much of it as a trace carries for the viewer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bodyseg.masks.regions import Rectangle, Region

_STORED = ("probability", "clothing", "parts", "keypoints")


class Answer(NamedTuple):
    """The fields of the same names in a `Result` and its `maps`, which it shares and never copies.

    The maps have the size of the trace's picture; the rest is in the photo's pixels.
    """

    mask: np.ndarray
    probability: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    keypoints: np.ndarray
    outline: Region | None = None
    taken: Region | None = None

    def settled(self, window: tuple[int, ...]) -> "Answer":
        """The maps alone, under the outline and without what others took; 0 outside the mask."""
        rectangle: Rectangle = window[:4]  # type: ignore[assignment]
        outline, taken = (
            None if region is None else region.resampled(rectangle, self.mask.shape[::-1]).to_mask()
            for region in (self.outline, self.taken)
        )
        free = True if taken is None else ~taken
        mask = (self.mask if outline is None else outline) & free
        maps = self.probability * free, self.clothing * mask, self.parts * mask
        return Answer(mask, *maps, self.keypoints)

    def to_arrays(self, window: tuple[int, ...]) -> dict[str, np.ndarray]:
        answer = self.settled(window)
        answer = answer._replace(probability=answer.probability.astype(np.float16))
        return {f"answer_{name}": getattr(answer, name) for name in _STORED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Answer | None":
        """None for a trace that was saved without one."""
        if "answer_clothing" not in arrays:
            return None
        probability, clothing, parts, keypoints = (arrays[f"answer_{name}"] for name in _STORED)
        return cls(parts > 0, probability, clothing, parts, keypoints)
