"""A first look at one person: their window, and what the network sees in it."""

import functools

import numpy as np

from bodyseg.detectors.network import load_network
from bodyseg.detectors.network.person import Look
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.images import Photo, Window, window_around
from bodyseg.model.labels import Box, Keypoint
from bodyseg.settings import Settings

MOST_LOOKS = 4
GROWTH = 0.3  # of the box's longer side, past where a person runs out of their window
TOO_LOOSE = 1.3  # a box this many times as long as the person wastes the network's pixels
NOT_WORTH_FOLLOWING = 0.2  # a score
SPECK = 0.004  # of the mask's area: rows or columns at its ends with less in all are left out


def network_look(
    picture: np.ndarray, box: Box, settings: Settings, hints: Hints, guessed: bool
) -> Look:
    network = load_network(settings.priors, settings.network_size, settings.threads)
    return Look(network.session, picture, box, hints, guessed)


class Glance:
    """The window round a box. With `guessed`, the box is one that the person may leave."""

    def __init__(
        self,
        photo: Photo,
        box: Box,
        settings: Settings,
        hints: Hints = NO_HINTS,
        guessed: bool = False,
    ) -> None:
        self.box, self.hints, self.guessed, self._settings = box, hints, guessed, settings
        self.window: Window = window_around(
            photo.size, box_around(box, hints.on_person), settings.working_size
        )
        self.picture = photo.picture(self.window)

    @functools.cached_property
    def look(self) -> Look:
        box, hints = self.window.box_in_picture(self.box), self.hints.mapped(self.window.to_picture)
        return network_look(self.picture, box, self._settings, hints, self.guessed)

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """The network's own mask, which covers the window."""
        return np.asarray(self.look.evidence().figure) > 0

    @property
    def grid(self) -> Window:
        """Where the pixels of `mask` lie in the photo."""
        return self.window.with_shape(self.mask.shape)

    @property
    def cell(self) -> np.ndarray:
        """The width and height in the photo of a pixel of `mask`."""
        return 1 / self.grid.zoom

    @property
    def area(self) -> float:
        return float(np.count_nonzero(self.mask) * self.cell.prod())

    @functools.cached_property
    def tight_box(self) -> Box:
        """The box round the mask; with no mask, the box that was given."""
        return self._box_round(self.mask)

    def box_with(self, dissent: np.ndarray) -> Box:
        """`tight_box`, once these log-odds are added to the mask's."""
        return self._box_round(self.look.evidence().figure + dissent > 0)

    def _box_round(self, mask: np.ndarray) -> Box:
        if not mask.any():
            return self.box
        shares = (mask.sum(axis).cumsum() / np.count_nonzero(mask) for axis in (0, 1))
        ends = np.transpose([s.searchsorted((SPECK / 2, 1 - SPECK / 2)) for s in shares])
        corners = self.window[:2] + (ends + np.array([[0], [1]])) * self.cell
        return box_around(tuple(corners.ravel()), self.hints.marked_on_person)

    @property
    def neck(self) -> np.ndarray:
        """Its likeliest place in the photo."""
        scores = np.asarray(self.look.evidence().keypoints)[Keypoint.NECK]
        y, x = np.unravel_index(scores.argmax(), scores.shape)
        return self.window.with_shape(scores.shape).to_photo(np.array([x, y]) + 0.5)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (n, 2) points of the photo is in the mask."""
        cells = np.floor((points - self.window[:2]) / self.cell).clip(-1, self.mask.shape[::-1])
        x, y = cells.astype(int).T + 1
        return np.pad(self.mask, 1)[y, x]

    @functools.cached_property
    def points(self) -> np.ndarray:
        """A few hundred points of the photo, spread evenly over the mask."""
        cells = np.argwhere(self.mask[1::3, 1::3])[:, ::-1]
        return self.window[:2] + (3 * cells + 1.5) * self.cell


def box_around(box: Box | np.ndarray, points: np.ndarray) -> Box:
    """The box, grown to hold these (n, 2) points."""
    corners = np.concatenate([np.reshape(box, (2, 2)), points])
    x0, y0, x1, y1 = np.concatenate([corners.min(axis=0), corners.max(axis=0)]).tolist()
    return x0, y0, x1, y1


def follow(photo: Photo, guess: Box, settings: Settings, hints: Hints = NO_HINTS) -> Glance:
    """Move a guessed box until its window holds the whole person, and little else."""
    for _ in range(MOST_LOOKS):
        glance = Glance(photo, guess, settings, hints, guessed=True)
        if glance.look.score < NOT_WORTH_FOLLOWING or not glance.mask.any():
            break
        tight, frame = np.array(glance.tight_box), np.array([0, 0, *photo.size])
        size = (tight[2:] - tight[:2]).max()
        # The margin is 12%, so a person who has used half of it may well go on past it.
        runs_out = np.abs(tight - glance.window[:4]) < 0.05 * size
        runs_out &= glance.window[:4] != frame
        if not runs_out.any() and np.subtract(guess[2:], guess[:2]).max() < TOO_LOOSE * size:
            break
        at_edge = runs_out & (np.abs(tight - glance.window[:4]) < 0.02 * size)
        grown = tight + GROWTH * size * at_edge * (-1, -1, 1, 1)
        guess = tuple(grown.clip(0, np.tile(photo.size, 2)).tolist())
    return glance
