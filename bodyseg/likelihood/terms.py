"""The terms of the log-posterior, and the stage of a step in which each is judged."""

from enum import IntEnum

import numpy as np

EARLY, LATE = "before rendering", "after rendering"


class Term(IntEnum):
    """Members are numbered in order. Files store their names, so the order is free."""

    stage: str

    def __new__(cls, stage: str) -> "Term":
        term = int.__new__(cls, len(cls.__members__))
        term._value_, term.stage = int(term), stage
        return term

    PRIOR = EARLY
    KEYPOINTS = EARLY  # detectors' keypoint maps and viewpoint scores
    BOX = EARLY
    COLOUR = LATE
    PIXELS = LATE  # skin and other learned colours, detectors' per-pixel maps, and hints
    EDGES = LATE
    OWN = LATE  # the user's `terms`


TERMS = len(Term)
EARLY_TERMS, LATE_TERMS = (
    np.array([term for term in Term if term.stage == stage]) for stage in (EARLY, LATE)
)
