"""Users' own terms and moves, which see scenes in the photo's pixels."""

import math
import numbers
import reprlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.model.layout import fault_in
from bodyseg.model.scene import STATE_SIZE, Field, Scene

OwnTerm = Callable[[Scene], float]
"""Takes a scene, and returns a log-likelihood."""
OwnMove = Callable[[Scene, np.random.Generator], tuple[Scene, float]]
"""Takes a scene, which it may edit, and returns the proposal and its log Hastings factor."""

IMPOSSIBLE = -1e9  # stands for minus infinity, so that a chain that starts there can walk out


class Own(NamedTuple):
    """`zoom` and `shift` take the picture's pixels to the photo's."""

    terms: Sequence[OwnTerm] = ()
    moves: Sequence[OwnMove] = ()
    zoom: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0

    def score(self, state: np.ndarray) -> float:
        total = 0.0
        for term in self.terms:
            value = term(Scene(state).transformed(self.zoom, self.shift))
            if not _is_log(value):
                raise BodysegError(
                    f"the term {_name(term)} must return a log-likelihood, which is one number "
                    f"below infinity, not {reprlib.repr(value)}"
                )
            total += float(value)
        return max(total, IMPOSSIBLE)

    def propose(self, state: np.ndarray, components: int, generator: np.random.Generator) -> float:
        """Edit `state` by one of the moves, and return the log Hastings factor."""
        move = self.moves[int(generator.integers(len(self.moves)))]
        returned = move(Scene(state).transformed(self.zoom, self.shift), generator)
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2
        scene, factor = returned if is_pair else (None, None)
        if not (
            isinstance(scene, Scene) and np.shape(scene.state) == (STATE_SIZE,) and _is_log(factor)
        ):
            raise BodysegError(
                f"the move {_name(move)} must return a Scene and its log Hastings factor, "
                f"not {reprlib.repr(returned)}"
            )
        if factor == -math.inf:
            return -math.inf
        if fault := fault_in(np.asarray(scene.state, float)):
            raise BodysegError(f"the move {_name(move)} went too far: {fault}")
        if scene.state[Field.COMPONENT] >= components:
            return -math.inf
        state[:] = scene.transformed(1 / self.zoom, -self.shift / self.zoom).state
        return float(factor)


def _is_log(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real) and float(value) < math.inf


def _name(function: object) -> str:
    return getattr(function, "__name__", None) or reprlib.repr(function)
