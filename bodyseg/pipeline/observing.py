"""From a photo and a box to all that the detectors see there."""

import dataclasses
import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodyseg.core.storage import cache_by_file, model_file
from bodyseg.core.threads import cores
from bodyseg.detectors.evidence import Evidence, checked
from bodyseg.detectors.network.person import Look, load_network
from bodyseg.detectors.network.sessions import Session, network_file
from bodyseg.detectors.turning import turned_back, turned_view
from bodyseg.grids import sigmoid
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.images import Photo, Window
from bodyseg.likelihood import colours, weights
from bodyseg.likelihood.observation import Observation
from bodyseg.model.labels import Box
from bodyseg.pipeline.glancing import Glance, box_around, network_look
from bodyseg.result import Result
from bodyseg.sampling.running import at_once
from bodyseg.sampling.trace import Origin, Trace
from bodyseg.settings import Settings

NOBODY = 0.15  # a given box that scores less is taken to be empty


class Subject(NamedTuple):
    """One boxed person in a photo, what the detectors saw of them, and the chance of there
    being anyone."""

    observation: Observation
    origin: Origin
    score: float = 1.0

    def scored(self, result: Result) -> Result:
        """The result with its score, and with no pixels if the network sees nobody."""
        is_empty = self.score < NOBODY and "network" in self.observation.evidence
        return (result.emptied() if is_empty else result).replaced(score=self.score)


def look_at(photo: Photo, box: Box, settings: Settings, hints: Hints = NO_HINTS) -> Subject:
    """The person in a box that the user gave. It grows to hold their marks on the person."""
    box = box_around(box, hints.marked_on_person)
    return look_closer(photo, Glance(photo, box, settings, hints), settings)


def look_closer(
    photo: Photo, glance: Glance, settings: Settings, dissent: np.ndarray | None = None
) -> Subject:
    """Add the other detectors to a first look, whose work is not done again."""
    window, look = glance.window, glance.look if settings.network else None
    box = glance.tight_box if glance.guessed else glance.box
    box = box if dissent is None else glance.box_with(dissent)
    hints = glance.hints.mapped(window.to_picture)
    observation = observe(glance.picture, window.box_in_picture(box), settings, hints, look)
    observation = dataclasses.replace(observation, dissent=dissent)
    origin = Origin(
        photo.name,
        photo.size,
        window[:4],
        box,
        settings.plain_values(),
        models_hash(settings),
        glance.hints,
        observation.turn,
        glance.box if glance.guessed else None,
    )
    return Subject(observation, origin, _score(observation))


def observe_again(trace: Trace, settings: Settings) -> Subject:
    """What `look_closer` gave for the run that left this trace."""
    origin, look = trace.origin, None
    window = Window(*origin.window, *trace.picture.shape[1::-1])  # type: ignore[call-arg]
    hints = origin.hints.mapped(window.to_picture)
    if settings.network:
        shown = window.box_in_picture(origin.guess or origin.box)
        look = network_look(trace.picture, shown, settings, hints, origin.guess is not None)
    observation = observe(trace.picture, window.box_in_picture(origin.box), settings, hints, look)
    covered = trace.covered if trace.covered.any() else None
    observation = dataclasses.replace(observation, covered=covered, dissent=trace.dissent)
    return Subject(observation, origin, _score(observation))


def observe(
    picture: np.ndarray,
    box: Box | None,
    settings: Settings,
    hints: Hints = NO_HINTS,
    look: Look | None = None,
) -> Observation:
    """Run the detectors on a window's picture. Without a box there is nothing to show them."""
    table = colours.load_colour_table(settings.model, settings.priors)
    if box is None:
        return Observation(picture, None, table)
    evidence, turn = {}, 0
    parts = functools.cache(lambda turn: _part_model_evidence(picture, box, turn, settings))
    if settings.network:
        look = look or network_look(picture, box, settings, hints, guessed=False)
        mirrors, threads = _mirrors(settings), cores(settings.threads)
        if threads > 1:
            turn, passes = look.passes_to_come(mirrors)
            at_once([*[functools.partial(parts, turn)] * settings.detector, *passes], threads)
        evidence["network"], turn = look.evidence(mirrors), look.turn
    if settings.detector:
        evidence |= parts(turn)
    for index, detector in enumerate(settings.detectors):
        name = f"detectors[{index}]"
        evidence[name] = checked(detector(picture.copy(), box), name)
    return Observation(picture, box, table, evidence, hints=hints, turn=turn)


def _mirrors(settings: Settings) -> list[Session]:
    """The networks that look at the mirrored picture. An ensemble needs a second network."""
    sizes = settings.network_size, *settings.mirror_sizes
    own, *others = (load_network(settings.priors, size, settings.threads).session for size in sizes)
    return [own] * settings.mirror + [session for session in others if session is not own]


def _score(observation: Observation) -> float:
    """By the best detector that there is. A user who marks a person settles that there is one."""
    judges = (observation.evidence.get(name) for name in ("network", "parts"))
    odds = next((judge.person for judge in judges if judge), None)
    return 1.0 if odds is None or len(observation.hints.on_person) else float(sigmoid(odds))


def _part_model_evidence(
    picture: np.ndarray, box: Box, turn: int, settings: Settings
) -> dict[str, Evidence]:
    # Imported here, so that a run without the part model does not wait for it.
    from bodyseg.detectors.facing import facing_evidence
    from bodyseg.detectors.parts import load_part_model

    upright, box = turned_view(picture, box, turn)
    parts = load_part_model(settings.priors).evidence(upright, box)
    return {
        "parts": turned_back(parts, upright.shape, turn),
        "facing": facing_evidence(upright, box, settings.priors),
    }


def models_hash(settings: Settings) -> str:
    """A digest of the fitted models that the posterior depends on."""
    names = [settings.body_model.prior_file, weights.FILE_NAME, colours.FILE_NAME]
    paths = [model_file(name, settings.priors) for name in names]
    if settings.network:
        sizes = settings.network_size, *settings.mirror_sizes
        paths += dict.fromkeys(network_file("network", size, settings.priors) for size in sizes)
    if settings.detector:
        paths += [model_file(name, settings.priors) for name in ("detector.npz", "facing.npz")]
    return hashlib.sha256(b"".join(map(_digest, paths))).hexdigest()


@cache_by_file
def _digest(path: Path) -> bytes:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
