"""`bodyseg fit weights`: the likelihood's weights, the cut's, and the calibration.

All are fitted on the train people that the detectors never saw, starting from the shipped ones.
"""

import collections
import dataclasses
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bodyseg.core.storage import PathLike, model_file
from bodyseg.datasets import Person, read_people
from bodyseg.errors import BodysegError
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import write_occluded
from bodyseg.evaluation.people import noisy_box
from bodyseg.images import open_photo
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.readouts import Examples, examples_for, fit_readout
from bodyseg.likelihood.weights import FILE_NAME, Weights, read_weights, write_weights
from bodyseg.model.labels import LIMB_JOINTS
from bodyseg.pipeline.observing import Subject, look_at
from bodyseg.pipeline.person import infer
from bodyseg.readout.linear import Features, Readout
from bodyseg.result import Result
from bodyseg.settings import Settings, make_settings
from bodyseg.workers import Workers

# The paper's weights are fitted on rendered labels: with a cut for each step it would take hours.
CONFIGURATIONS = {
    "generative": make_settings(network=False, detector=False, chains=4, warmup=1000),
    "parts": make_settings(network=False, chains=4, warmup=1000),
    "network": make_settings(),
    "paper": make_settings("paper", likelihood="rendered", chains=4),
}
LEAST_PEOPLE = 10
OCCLUDED_ONE_IN = 4
BATCH = 48
PROBE = 0.35  # each trial multiplies or divides every weight by exp(PROBE)
BOX_NOISE = 0.03  # for every third person, since users' boxes are loose
TEMPERATURES = (0.8, 1.1, 1.5)
_OWN = ["doubt", "colour", "skin", "outline", "seams", "box", "area", "outside", "occluder"]
_OWN += ["smoothness", "class_sharpness", "cut_colour"]


def fit_weights(
    data: PathLike, out: PathLike, *, rounds: int = 20, jobs: int | None = None
) -> None:
    """Write weights.json to `out`, for the models there and, failing those, the shipped ones."""
    people = [person for person in read_people(data, "train") if is_held_out(person)]
    if len(people) < LEAST_PEOPLE:
        raise BodysegError(
            f"{data} has {len(people)} train people that are held out from the detectors, "
            f"and the weights need {LEAST_PEOPLE}"
        )
    Path(out).mkdir(parents=True, exist_ok=True)
    fitted = dict(read_weights(model_file(FILE_NAME, out)))
    write_weights(Path(out) / FILE_NAME, fitted)
    with tempfile.TemporaryDirectory() as scratch:
        people += occluded_copies(people, Path(scratch))
        for name, settings in CONFIGURATIONS.items():
            settings = dataclasses.replace(settings, priors=out, threads=1)
            fitted[name] = Fitter(people, settings, Workers(jobs)).fit(fitted[name], rounds)
            write_weights(Path(out) / FILE_NAME, fitted)


def occluded_copies(people: Sequence[Person], folder: Path) -> list[Person]:
    """Some of the upright people again, each behind another, since few real ones are."""
    subjects = [p for p in people if p.upright and p.mask and p.keypoints is not None]
    write_occluded(subjects[::OCCLUDED_ONE_IN], people, folder, seed=0)
    return read_people(folder, "val") if (folder / "people.jsonl").stat().st_size else []


class Fitter:
    """Fits one configuration."""

    def __init__(self, people: Sequence[Person], settings: Settings, workers: Workers) -> None:
        # Colour and edges alone find upright people; the others would mostly add noise.
        keep = (p.upright or settings.network or i % 5 == 0 for i, p in enumerate(people))
        self.people = [person for person, kept in zip(people, keep, strict=True) if kept]
        self.settings, self.workers = settings, workers

    def fit(self, weights: Weights, rounds: int) -> Weights:
        weights = self.tune(self.fit_readouts(weights), rounds)
        if self.settings.network:
            weights = self.calibrate(weights)
        return self.fit_readouts(self.fit_readouts(weights))

    def tune(self, weights: Weights, rounds: int, seed: int = 0) -> Weights:
        """Climb the measures by simultaneous perturbation: each person probes one direction."""
        generator, names = np.random.default_rng(seed), _tunable(weights)
        judges = [p for p in self.people if any(map(p.labelled_by_people, ("mask", "keypoints")))]
        for turn in range(rounds if judges else 0):
            signs = generator.choice((-1.0, 1.0), (BATCH, len(names)))
            people = generator.choice(len(judges), BATCH)
            trials = [
                (judges[index], [_scaled(weights, names, s * PROBE * row) for s in (1, -1)])
                for index, row in zip(people, signs, strict=True)
            ]
            compare = functools.partial(_compare, self.settings, seed * rounds + turn)
            gains = np.array(list(self.workers.map(compare, trials, "person")))
            gains = gains.clip(*np.quantile(np.abs(gains), 0.9) * np.array([-1, 1]))
            evidence = gains @ signs / (np.linalg.norm(gains) + 1e-12)
            weights = _scaled(weights, names, 0.11 * (1 - turn / rounds) * evidence)
        return weights

    def calibrate(self, weights: Weights) -> Weights:
        """Set the temperature at which the 50% and 90% circles hold that share of the joints."""
        people = [person for person in self.people if person.labelled_by_people("keypoints")]
        if not people:
            return weights
        options = [
            dataclasses.replace(weights, temperature=weights.temperature * t) for t in TEMPERATURES
        ]
        cover = functools.partial(_coverages, self.settings, options)
        tallies = np.sum(list(self.workers.map(cover, people, "person")), axis=0)
        surplus = (tallies[..., 0] / tallies[..., 1] - (0.5, 0.9)).sum(axis=1)
        factor = np.interp(0, np.maximum.accumulate(surplus), TEMPERATURES)
        return dataclasses.replace(
            weights, temperature=round(weights.temperature * float(factor), 3)
        )

    def fit_readouts(self, weights: Weights) -> Weights:
        """One pass over all the readouts. Later ones feed on earlier ones, so repeat it."""
        batches = collections.defaultdict(list)
        collect = functools.partial(_collect, self.settings, weights)
        for examples in self.workers.map(collect, list(enumerate(self.people)), "person"):
            for model, batch in examples.items():
                batches[model].append(batch)
        fitted = {model: fit_readout(model, batch) for model, batch in batches.items()}
        return dataclasses.replace(weights, readouts={**weights.readouts, **fitted})


def _tunable(weights: Weights) -> list[tuple[str, str]]:
    """(detector or "", weight) for each weight that is not switched off."""
    names = [("", name) for name in _OWN if getattr(weights, name)]
    names += [("", "slack")] * (weights.slack != 1)
    for detector, trust in weights.trust.items():
        names += [(detector, name) for name, value in vars(trust).items() if value]
    return names


def _scaled(weights: Weights, names: list[tuple[str, str]], log_factors: np.ndarray) -> Weights:
    changed: dict[str, dict] = collections.defaultdict(dict)
    for (owner, name), factor in zip(names, np.exp(log_factors), strict=True):
        value = getattr(weights.trust[owner] if owner else weights, name) * factor
        changed[owner][name] = float(f"{value:.3g}")
    trust = {k: dataclasses.replace(v, **changed[k]) for k, v in weights.trust.items()}
    return dataclasses.replace(weights, trust=trust, **changed[""])


def _look(person: Person, settings: Settings, seed: int) -> Subject:
    photo = open_photo(person.read_image())
    noise = BOX_NOISE * (np.random.default_rng([seed, *person.id.encode()]).random() < 1 / 3)
    return look_at(photo, photo.check_box(noisy_box(person, noise, seed)), settings)


def _compare(settings: Settings, seed: int, trial: tuple[Person, list[Weights]]) -> float:
    person, pair = trial
    subject = _look(person, settings, seed)
    up, down = (_merit(infer(subject, settings, seed, w), person) for w in pair)
    return up - down


def _merit(result: Result, person: Person) -> float:
    """The figure's IoU, with shares of the classes' IoU and of a smoothed PCK."""
    merit = 0.0
    for field, measure, share in (
        ("mask", measures.figure, 1.0),
        ("clothing", measures.clothing, 0.4),
        ("limbs", measures.limbs, 0.2),
    ):
        if person.labelled_by_people(field):
            overlap, union = measure(getattr(result, field), person.read_labels(field))
            merit += share * float(np.mean(overlap / (union + 10)))
    truth = person.keypoints if person.labelled_by_people("keypoints") else None
    if truth is not None and (placed := truth[LIMB_JOINTS, 2] > 0).any():
        size = max(person.box[2] - person.box[0], person.box[3] - person.box[1])
        misses = np.hypot(*(result.keypoints - truth)[LIMB_JOINTS, :2][placed].T) / size
        merit += 0.4 * float(np.mean(1 / (1 + (misses / 0.08) ** 3)))
        # A proper score, so that sharpening the posterior does not pass for improving it.
        offsets = (result.keypoint_samples - truth[:, :2])[:, LIMB_JOINTS][:, placed] / size
        density = np.exp(-0.5 * (offsets**2).sum(axis=-1) / 0.04**2).mean(axis=0)
        merit += 0.05 * float(np.log(density + 0.002).mean())
    return merit


def _coverages(settings: Settings, options: list[Weights], person: Person) -> np.ndarray:
    """(options, circles, 2) true joints inside each circle, and joints placed."""
    assert person.keypoints is not None
    subject, tallies = _look(person, settings, 0), []
    for weights in options:
        result = infer(subject, settings, 0, weights)
        for mass in (0.5, 0.9):
            radii = measures.circle_radii(result.keypoints, result.keypoint_samples, mass)
            tallies.append(measures.coverage(result.keypoints, radii, person.keypoints))
    return np.reshape(tallies, (len(options), 2, 2))


def _collect(settings: Settings, weights: Weights, item: tuple[int, Person]) -> dict[str, Examples]:
    seed, person = item
    seen: dict[str, Features] = {}
    readout = Readout(
        weights.readouts, lambda model, features: seen.update({model: dict(features)})
    )
    window = infer(_look(person, settings, seed), settings, seed, weights, readout).maps.window
    generator = np.random.default_rng(seed)
    examples = {
        m: examples_for(m, features, person, window, generator) for m, features in seen.items()
    }
    return {model: batch for model, batch in examples.items() if batch is not None}
