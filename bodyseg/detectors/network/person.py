"""The person network: from a window, a box and hints to `Evidence`."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.detectors.evidence import MAPS, Evidence
from bodyseg.detectors.network.canvas import (
    CANVASES,
    CELL,
    box_guide,
    hinted_points,
    known_facts,
    nearest_canvas,
    place,
    window_size,
)
from bodyseg.detectors.network.sessions import Session, network_file, open_session
from bodyseg.detectors.turning import turned_back, turned_points, turned_view
from bodyseg.errors import BodysegError
from bodyseg.grids import resample, sigmoid
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.model.labels import MIRRORED_KEYPOINT, Box

Outputs = dict[str, np.ndarray]

MIXED = ("keypoints", "viewpoint", "turn")
CLASS_MAPS = ("clothing", "garments", "limbs")
# A small network's pass beside a large one's. With a guessed box it errs more about who is meant.
SMALL_SAY, SMALL_SAY_ON_A_GUESS = 0.6, 0.25
LEFT_TO_THE_LARGE = ("garments", "viewpoint")  # the small network is far worse at these
BY_KEYPOINT = ("keypoints", "visibility", "in_picture")
SURELY_TURNED = np.log(0.2)  # a person is tried upright if their being so is less likely than this


class Network(NamedTuple):
    session: Session

    def evidence(
        self, picture: np.ndarray, box: Box, mirror: bool = False, hints: Hints = NO_HINTS
    ) -> Evidence:
        """Maps of one person, which cover the picture exactly. See `Look`."""
        return Look(self.session, picture, box, hints).evidence([self.session] * mirror)


def load_network(
    priors: PathLike | None = None, size: str = "large", threads: int | None = 1
) -> Network:
    """The shipped person network of this size, or the one in the `priors` folder."""
    return Network(open_session(network_file("network", size, priors), "network", threads))


class Look:
    """What the network makes of one person. Each pass is run once, when it is first needed.

    Parameters
    ----------
    picture : (H, W, 3) uint8: the box and its margin, or less where the photo ends.
    box, hints : in the picture's pixels.
    guessed : whether the box is only a guess, which the person may leave.
    """

    def __init__(
        self,
        session: Session,
        picture: np.ndarray,
        box: Box,
        hints: Hints = NO_HINTS,
        guessed: bool = False,
    ) -> None:
        if not (np.isfinite(box).all() and box[2] > box[0] and box[3] > box[1] and picture.size):
            raise BodysegError(f"the box {list(box)} is empty or lies outside the picture")
        self._session, self._guessed = session, guessed
        self.picture, self.box, self.hints = picture, box, hints
        self._passes: dict[tuple[int, Session | None], Outputs] = {}

    @property
    def turn(self) -> int:
        """The anticlockwise quarter turns that stand the person upright."""
        return self._upright[0]

    @property
    def score(self) -> float:
        """The probability that the box holds a person."""
        return float(sigmoid(self._upright[1]["person"]))

    def evidence(self, mirrors: Sequence[Session] = ()) -> Evidence:
        """The mean of the first pass and of these networks' passes on the mirrored picture."""
        turn, outputs = self._upright
        if mirrors:
            small = SMALL_SAY_ON_A_GUESS if self._guessed else SMALL_SAY
            says = [small if each.size == "small" else 1 for each in (self._session, *mirrors)]
            outputs = averaged([outputs, *(self._opinion(turn, each) for each in mirrors)], says)
        fields = {name: value for name, value in outputs.items() if name != "turn"}
        return turned_back(Evidence(**fields), np.rot90(self.picture, turn).shape, turn)

    def passes_to_come(self, mirrors: Sequence[Session]) -> tuple[int, list[Callable[[], Outputs]]]:
        """The turn, and the passes that `evidence` has yet to run, which may run at once.

        Before the first pass this is a guess: that the person is upright.
        """
        turn = self.turn if self._passes else 0
        wanted = [(turn, mirror) for mirror in (None, *mirrors)]
        return turn, [functools.partial(self._pass, *k) for k in wanted if k not in self._passes]

    def _opinion(self, turn: int, mirror: Session) -> Outputs:
        unheard = LEFT_TO_THE_LARGE if mirror.size != self._session.size else ()
        return {k: value for k, value in self._pass(turn, mirror).items() if k not in unheard}

    def _pass(self, turn: int, mirror: Session | None = None) -> Outputs:
        # Not a `cached_property`, which in Python 3.11 has one lock for all instances.
        if (turn, mirror) not in self._passes:
            self._passes[turn, mirror] = self._run(mirror or self._session, turn, bool(mirror))
        return self._passes[turn, mirror]

    @property
    def _upright(self) -> tuple[int, Outputs]:
        first = self._pass(0)
        if "turn" in first and first["turn"][0] < SURELY_TURNED:
            second = self._pass(turn := int(first["turn"].argmax()))
            if second["turn"][0] > first["turn"][0]:
                return turn, second
        return 0, first

    def _run(self, session: Session, turn: int, mirrored: bool) -> Outputs:
        """One pass. Its maps cover the turned picture, and are mirrored back."""
        picture, turned_box = turned_view(self.picture, self.box, turn)
        box, shape = np.array(turned_box), np.array(picture.shape[1::-1])
        window = np.maximum(window_size(box), shape)
        canvas = nearest_canvas(window, CANVASES[session.size])
        # The picture takes up whole cells, so that the maps need cropping but no resampling.
        size = (CELL * np.rint(shape * canvas / window / CELL)).clip(CELL, canvas).astype(int)
        box *= np.tile(size / shape, 2)
        centred = CELL * np.rint((canvas - box[:2] - box[2:]) / 2 / CELL)
        corner = centred.clip(0, canvas - size).astype(int)
        box += np.tile(corner, 2)
        placed = place(picture, size, corner, canvas)
        hints = self.hints.mapped(
            lambda xy: turned_points(xy, self.picture.shape, turn) * size / shape + corner
        )
        if mirrored:
            box[::2] = canvas[0] - box[2::-2]
            placed, hints = placed[:, ::-1].copy(), hints.mirrored(canvas[0])
        outputs = session.run(
            picture=placed,
            guide=box_guide(box, canvas),
            points=hinted_points(hints),
            facts=known_facts(self._guessed, hints.viewpoint),
        )
        outputs = mirrored_back(outputs) if mirrored else outputs
        for name in outputs.keys() & MAPS:
            stride = canvas[0] // outputs[name].shape[-1]
            (x0, y0), (x1, y1) = corner // stride, (corner + size) // stride
            outputs[name] = np.ascontiguousarray(outputs[name][..., y0:y1, x0:x1])
        return outputs


def mirrored_back(outputs: Outputs) -> Outputs:
    restored = outputs | {name: outputs[name][..., ::-1] for name in outputs.keys() & MAPS}
    restored |= {name: restored[name][MIRRORED_KEYPOINT] for name in outputs.keys() & BY_KEYPOINT}
    return restored | {"viewpoint": np.roll(restored["viewpoint"][::-1], 1)}


def averaged(passes: Sequence[Outputs], says: Sequence[float]) -> Outputs:
    """The weighted mean of each output, at the resolution of the first pass that gives it.

    Joints and viewpoints are mixed, so that they keep both answers where two passes disagree.
    """
    outputs = {}
    for name in dict.fromkeys(name for each in passes for name in each):
        given = [number for number, each in enumerate(passes) if name in each]
        outputs[name] = _mean(name, [passes[n][name] for n in given], np.take(says, given))
    return outputs


def _mean(name: str, values: list[np.ndarray], says: np.ndarray) -> np.ndarray:
    shares = (says / says.sum()).astype(np.float32)
    if name in MIXED:
        # A finer map spreads the same mass over more cells.
        shares *= [value.size / values[0].size for value in values]
        values = [np.exp(value) for value in values]
    if name in MAPS:
        values = [resample(value, values[0].shape[-2:]) for value in values]  # type: ignore[arg-type]
    mean = functools.reduce(np.add, map(np.multiply, shares, values))
    if name in CLASS_MAPS:
        return mean - np.log(np.exp(mean).sum(axis=0))
    return np.log(mean) if name in MIXED else mean
