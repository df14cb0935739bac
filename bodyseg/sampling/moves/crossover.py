"""Swapping left for right. Each swap undoes itself, so it is symmetric."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import Part
from bodyseg.model.scene import Field
from bodyseg.model.shapes import JOINT_OF_LIMB
from bodyseg.model.skeleton import IN_SUBTREE, JOINTS, MIRRORED_JOINT, PARTS, Joint
from bodyseg.randomness import choose, uniform

_TOPS = np.array(
    [Joint.ROOT] * 2
    + [Joint[f"LEFT_{name}"] for name in ("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE")]
)


@inner_kernel
def _swap(state: np.ndarray, a: int, b: int) -> None:
    state[a], state[b] = state[b], state[a]


@inner_kernel
def crossover(state: np.ndarray, stream: np.ndarray) -> float:
    """Swap two symmetric subtrees. Swapping the whole body also turns it front to back."""
    top = _TOPS[choose(stream, len(_TOPS))]
    for joint in range(JOINTS):
        twin = MIRRORED_JOINT[joint]
        if IN_SUBTREE[top, joint] and joint < twin:
            _swap(state, 2 * joint, 2 * twin)
            _swap(state, 2 * joint + 1, 2 * twin + 1)
            if joint <= PARTS:
                _swap(state, Field.LOG_RADII.value + joint - 1, Field.LOG_RADII.value + twin - 1)
    if uniform(stream) < 0.5:
        for limb in range(0, len(JOINT_OF_LIMB), 2):
            if IN_SUBTREE[top, JOINT_OF_LIMB[limb]]:
                depth = Field.DEPTHS.value + Part.LEFT_UPPER_ARM.value - 1 + limb
                _swap(state, depth, depth + 1)
    if top == Joint.ROOT.value:
        state[Field.VIEWPOINT.value] = (4 - int(state[Field.VIEWPOINT.value])) % 8
        state[Field.GAZE.value] = math.pi - state[Field.GAZE.value]
    return 0.0
