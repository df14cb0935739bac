"""The tree of parts, and how each part's mixtures are numbered."""

import functools
from dataclasses import dataclass

import numpy as np

from bodyseg.model.labels import Keypoint

# Each part's parent, and the keypoints whose mean is its centre. Parents come before children.
_TREE: dict[str, tuple[str, tuple[str, ...]]] = {
    "neck": ("neck", ("neck",)),
    "head": ("neck", ("neck", "head_top")),
    "head_top": ("head", ("head_top",)),
    "belly": ("neck", ("neck", "neck", "left_hip", "right_hip")),
    "pelvis": ("belly", ("left_hip", "right_hip")),
}
for _side in ("left", "right"):
    _TREE |= {
        f"{_side}_shoulder": ("neck", (f"{_side}_shoulder",)),
        f"{_side}_elbow": (f"{_side}_shoulder", (f"{_side}_elbow",)),
        f"{_side}_wrist": (f"{_side}_elbow", (f"{_side}_wrist",)),
        f"{_side}_hip": ("pelvis", (f"{_side}_hip",)),
        f"{_side}_thigh": (f"{_side}_hip", (f"{_side}_hip", f"{_side}_knee")),
        f"{_side}_knee": (f"{_side}_thigh", (f"{_side}_knee",)),
        f"{_side}_shin": (f"{_side}_knee", (f"{_side}_knee", f"{_side}_ankle")),
        f"{_side}_ankle": (f"{_side}_shin", (f"{_side}_ankle",)),
    }

PARTS = tuple(_TREE)
PARENT = np.array([PARTS.index(parent) for parent, _ in _TREE.values()])
"""The root, part 0, is its own parent."""

_KEYPOINTS = [keypoint.name.lower() for keypoint in Keypoint]
CENTRES = np.array([[of.count(name) / len(of) for name in _KEYPOINTS] for _, of in _TREE.values()])
"""(parts, 19): multiplies keypoints to give part centres."""

HAS_PART = np.array([name in _TREE for name in _KEYPOINTS])
OWNER = np.array([PARTS.index(name if name in _TREE else "head") for name in _KEYPOINTS])
"""The part from which each keypoint is placed."""


@dataclass(frozen=True)
class Mixtures:
    """The states of a part: every pose under every occlusion pattern, then the hidden states.

    Attributes
    ----------
    poses : clusters of the offsets to a part's neighbours.
    patterns : clusters of the occluder's outline near the part; pattern 0 is "no occluder".
    hidden : 2 for a self-occluded and a fully occluded state, 1 for one that is both, or 0.
    """

    poses: int = 10
    patterns: int = 3
    hidden: int = 2

    @property
    def visible(self) -> int:
        """How many mixtures show the part. They are numbered first."""
        return self.poses * self.patterns

    @property
    def count(self) -> int:
        return self.visible + self.hidden

    @property
    def shapes(self) -> int:
        """Mixtures of one shape share their springs. Each pose is one, as is each hidden state."""
        return self.poses + self.hidden

    @property
    def filters(self) -> int:
        """A filter for each shape, for each pattern and for being wholly covered."""
        return self.shapes + self.patterns + 1

    @functools.cached_property
    def shape_of(self) -> np.ndarray:
        visible = np.repeat(np.arange(self.poses), self.patterns)
        return np.concatenate([visible, self.poses + np.arange(self.hidden)])

    @functools.cached_property
    def pattern_of(self) -> np.ndarray:
        """Self-occlusion needs no occluder; full occlusion has a pattern of its own, the last."""
        hidden = np.array([0, self.patterns])[2 - self.hidden :]
        return np.concatenate([np.tile(np.arange(self.patterns), self.poses), hidden])
