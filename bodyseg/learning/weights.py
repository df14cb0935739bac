"""`bodyseg fit weights`: the likelihood's weights, the cut's, and the calibration.

All are fitted on the train people that the detectors never saw.
"""

import collections
import dataclasses
import functools
import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.core.threads import one_blas_thread
from bodyseg.datasets import Person, read_people
from bodyseg.errors import BodysegError
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import write_occluded
from bodyseg.evaluation.people import noisy_box
from bodyseg.images import Window, open_photo
from bodyseg.learning.first_weights import FIRST_WEIGHTS
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.readouts import Examples, examples_of, fit_readout
from bodyseg.likelihood.weights import FILE_NAME, Weights, load_weights, read_weights, write_weights
from bodyseg.model.labels import LIMB_JOINTS
from bodyseg.pipeline.observing import Subject, look_at, models_hash
from bodyseg.pipeline.person import infer, sample
from bodyseg.readout.keypoints import modes_and_samples
from bodyseg.readout.linear import Features, Readout
from bodyseg.result import Result
from bodyseg.settings import Settings, holds_models, make_settings
from bodyseg.workers import Workers

# Shorter chains than the presets', but for `fast`, whose few samples are part of its calibration.
# The paper's weights are fitted on rendered labels: with a cut for each step it would take hours.
CONFIGURATIONS = {
    "generative": make_settings(network=False, detector=False, chains=4, warmup=1500),
    "parts": make_settings(network=False, chains=4, warmup=1500),
    "paper": make_settings("paper", likelihood="rendered", steps=2500),
    "network": make_settings(warmup=40, steps=120),
    "small": make_settings("fast"),
}
LEAST_PEOPLE = 10
OCCLUDED_ONE_IN = 3
BATCH = 48
PROBE = 0.35  # each trial multiplies or divides every weight by exp(PROBE)
BOX_NOISE = 0.03  # for every third person, since users' boxes are loose
CIRCLE = 0.9  # the share of the samples, and so of the true joints, in the circles that count
TEMPERATURES = (0.75, 1.0, 1.35)  # the factors that one round of calibration tries
CALIBRATION_ROUNDS = 3
_OWN = ["doubt", "apart", "smoothness", "class_sharpness", "cut_colour"]
_RENDERED = ["colour", "skin", "outline", "seams", "box", "area", "outside", "occluder"]


def fit_weights(
    data: PathLike, out: PathLike, *, rounds: int = 6, jobs: int | None = None, afresh: bool = False
) -> None:
    """Write weights.json to `out`, for the models there and, failing those, the shipped ones.

    Run again after an interruption, it keeps the configurations that were finished.

    Parameters
    ----------
    rounds : of tuning, for each configuration.
    afresh : start from `FIRST_WEIGHTS`, and not from the weights in `out` or the shipped ones.
    """
    people = [person for person in read_people(data, "train") if is_held_out(person)]
    if len(people) < LEAST_PEOPLE:
        raise BodysegError(
            f"{data} has {len(people)} train people that are held out from the detectors, "
            f"and the weights need {LEAST_PEOPLE}"
        )
    Path(out).mkdir(parents=True, exist_ok=True)
    priors, fitted = out if holds_models(out) else None, {}
    with tempfile.TemporaryDirectory() as scratch:
        copies = occluded_copies(people, Path(scratch))
        for name, settings in CONFIGURATIONS.items():
            settings = dataclasses.replace(settings, priors=priors, threads=1)
            first = FIRST_WEIGHTS[name] if afresh else load_weights(name, priors)
            recipe = repr((models_hash(settings), [p.id for p in people], first, rounds))
            done = Path(out) / f".weights-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.json"
            if not done.exists():
                fitter = Fitter(people, settings, Workers(jobs), copies)
                write_weights(done, {name: fitter.fit(first, rounds)})
            fitted[name] = read_weights(done)[name]
    write_weights(Path(out) / FILE_NAME, fitted)
    for done in Path(out).glob(".weights-*.json"):
        done.unlink()


def occluded_copies(people: Sequence[Person], folder: Path) -> list[Person]:
    """Some of the upright people again, each behind another, since few real ones are."""
    subjects = [p for p in people if p.upright and p.mask and p.keypoints is not None]
    write_occluded(subjects[::OCCLUDED_ONE_IN], people, folder, seed=0)
    return read_people(folder, "val") if (folder / "people.jsonl").stat().st_size else []


class Fitter:
    """Fits one configuration."""

    def __init__(
        self,
        people: Sequence[Person],
        settings: Settings,
        workers: Workers,
        copies: Sequence[Person] = (),
    ) -> None:
        # Colour and edges alone find upright people; the others would mostly add noise.
        kept = [p for i, p in enumerate(people) if p.upright or settings.network or i % 5 == 0]
        originals = {person.id: person for person in people}
        self.people = [*kept, *copies]
        self.uncovered = [None] * len(kept) + [originals[copy.id] for copy in copies]
        self.posed = [person for person in people if person.labelled_by_people("keypoints")]
        self.settings, self.workers = settings, workers

    def fit(self, weights: Weights, rounds: int) -> Weights:
        # Later read-outs feed on earlier ones, so those are roughed out on a part of the people.
        weights = self.fit_readouts(self.fit_readouts(weights, every=5), every=3)
        return self.fit_readouts(self.calibrate(self.tune(weights, rounds)))

    def tune(self, weights: Weights, rounds: int, seed: int = 0) -> Weights:
        """Climb the measures by simultaneous perturbation: each person probes one direction."""
        generator, names = np.random.default_rng(seed), _tunable(weights, self.settings.network)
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
        """Set the temperature at which the 90% circles hold 90% of the joints."""
        for _ in range(CALIBRATION_ROUNDS if self.posed else 0):
            options = [weights.temperature * factor for factor in TEMPERATURES]
            cover = functools.partial(_coverages, self.settings, weights, options)
            inside, placed = np.sum(list(self.workers.map(cover, self.posed, "person")), axis=0).T
            shares = np.maximum.accumulate(inside / placed.clip(1))
            temperature = round(float(np.interp(CIRCLE, shares, options)), 3)
            weights = dataclasses.replace(weights, temperature=temperature)
            if shares[0] <= CIRCLE <= shares[-1]:
                break
        return weights

    def fit_readouts(self, weights: Weights, every: int = 1) -> Weights:
        """One pass over all the read-outs, on one in `every` of the people if they are many."""
        batches = collections.defaultdict(list)
        collect = functools.partial(_collect, self.settings, weights)
        items = list(zip(range(len(self.people)), self.people, self.uncovered, strict=True))
        every = min(every, max(len(items) // BATCH, 1))
        for examples in self.workers.map(collect, items[::every], "person"):
            for model, batch in examples.items():
                batches[model].append(batch)
        fitted = {model: fit_readout(model, batch) for model, batch in batches.items()}
        return dataclasses.replace(weights, readouts={**weights.readouts, **fitted})


def _tunable(weights: Weights, guided: bool) -> list[tuple[str, str]]:
    """(detector or "", weight) for each weight that is not switched off.

    Beside a network, the rendered terms keep their weights: more would slow the chains' mixing,
    which no measure of one result can see.
    """
    names = [("", name) for name in _OWN + _RENDERED * (not guided) if getattr(weights, name)]
    for detector, trust in weights.trust.items():
        tuned = ["keypoints"] if guided else ["keypoints", "figure", "occluder"]
        names += [(detector, name) for name in tuned if getattr(trust, name)]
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


@one_blas_thread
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


@one_blas_thread
def _coverages(
    settings: Settings, weights: Weights, temperatures: list[float], person: Person
) -> np.ndarray:
    """(temperatures, 2) true joints inside their circles, and joints placed."""
    assert person.keypoints is not None
    subject, tallies = _look(person, settings, 0), []
    window = Window(*subject.origin.window, *subject.observation.shape[::-1])  # type: ignore[call-arg]
    for temperature in temperatures:
        trial = dataclasses.replace(weights, temperature=temperature)
        found = modes_and_samples(*sample(subject, settings, 0, trial))
        modes, samples = map(window.to_photo, found)
        radii = measures.circle_radii(modes, samples, CIRCLE)
        tallies.append(measures.coverage(modes, radii, person.keypoints)[:, 0])
    return np.array(tallies)


@one_blas_thread
def _collect(
    settings: Settings, weights: Weights, item: tuple[int, Person, Person | None]
) -> dict[str, Examples]:
    seed, person, uncovered = item
    seen: dict[str, Features] = {}
    readout = Readout(
        weights.readouts, lambda model, features: seen.update({model: dict(features)})
    )
    result = infer(_look(person, settings, seed), settings, seed, weights, readout)
    return examples_of(result, seen, person, np.random.default_rng(seed), uncovered)
