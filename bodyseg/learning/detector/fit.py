"""From a folder of labelled people to a part model's file."""

import hashlib
import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bodyseg.core.storage import PathLike
from bodyseg.datasets import Person, read_backgrounds, read_people
from bodyseg.datasets.occlusion import Cutout, can_occlude, cut_out
from bodyseg.detectors.parts.features import Encoder
from bodyseg.detectors.parts.model import MODEL_FILE, PartModel
from bodyseg.errors import BodysegError
from bodyseg.learning.detector import bodies, clusters, examples
from bodyseg.learning.detector.calibration import UNCALIBRATED, calibrate, zero_at_backgrounds
from bodyseg.learning.detector.encoder import fit_encoder
from bodyseg.learning.detector.recipe import Recipe
from bodyseg.learning.detector.training import Training, check_checkpoint
from bodyseg.learning.facing import fit_facing
from bodyseg.learning.holdout import is_held_out

CHECKPOINT_FILE = "detector-checkpoint.npz"
PEOPLE_A_MIXTURE = 5
_CALIBRATING_ONE_IN = 25
_CALIBRATING_BACKGROUND_ONE_IN = 12
_CALIBRATION_VIEWS = 6
_MOST_CUTOUTS = 1000
_BACKGROUNDS_A_PERSON = 0.15  # pieces of background for each example of a person


def fit_detector(data: PathLike, out: PathLike, *, recipe: Recipe | None = None) -> Path:
    """Train the occlusion-aware part model.

    A run that was stopped goes on from its checkpoint in `out`, with the same result.

    Parameters
    ----------
    data : a folder of labelled people, with person-free photos in backgrounds/train.
    out : the folder for detector.npz and facing.npz, which `priors=out` then uses.
    recipe : the mixtures and the training's settings; by default those of the shipped model.

    Returns
    -------
    The model's file.
    """
    recipe = recipe or Recipe()
    rng = np.random.default_rng(recipe.seed)
    everyone = [person for person in read_people(data, "train") if not is_held_out(person)]
    everyone = [everyone[number] for number in rng.permutation(len(everyone))]
    people = [person for person in everyone if examples.is_usable(person)][: recipe.people]
    occluders = [person for person in everyone if can_occlude(person)][:_MOST_CUTOUTS]
    _check_enough(people, occluders, recipe)
    backgrounds = read_backgrounds(data, "train")
    if not backgrounds:
        raise BodysegError(
            f"{data} has no photos without people; a folder keeps them in backgrounds/train"
        )
    try:
        Path(out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BodysegError(f"cannot make the folder {out}: {error.strerror}") from None
    checkpoint, signature = Path(out, CHECKPOINT_FILE), _signature(recipe, people, backgrounds)
    check_checkpoint(checkpoint, signature)

    aside = math.ceil(len(people) / _CALIBRATING_ONE_IN)
    calibrating, people = people[:aside], people[aside:]
    cutouts = [cut_out(person.read_image(), person.read_labels("mask")) for person in occluders]
    encoder = fit_encoder(people)
    positives = _positives(people, cutouts, encoder, recipe)
    truths = [example.truth for example in positives if example.truth]
    grids = [example.grids[example.truth.level] for example in positives if example.truth]
    assigned = clusters.assign_mixtures(truths, recipe.mixtures, rng)
    averages = clusters.average(truths, grids, assigned, recipe.mixtures)
    del grids  # so that `Training` can free them as it pools them
    count = math.ceil(_BACKGROUNDS_A_PERSON * len(positives))
    negatives = _negatives(backgrounds, count + 1, encoder, recipe)
    aside = math.ceil(len(negatives) / _CALIBRATING_BACKGROUND_ONE_IN)
    scorer = Training(positives + negatives[aside:], assigned, recipe).run(checkpoint, signature)
    scorer = zero_at_backgrounds(scorer, negatives[:aside])

    rng = np.random.default_rng(recipe.seed)
    streams = (examples.views(person, cutouts, recipe, rng) for person in calibrating)
    views = [view for stream in streams for view in itertools.islice(stream, _CALIBRATION_VIEWS)]
    model = calibrate(PartModel(encoder, scorer, averages, UNCALIBRATED), views)
    model.save(Path(out, MODEL_FILE))
    fit_facing(everyone[: recipe.people], out)
    checkpoint.unlink(missing_ok=True)
    return Path(out, MODEL_FILE)


def _check_enough(people: Sequence[Person], occluders: Sequence[Person], recipe: Recipe) -> None:
    needed = PEOPLE_A_MIXTURE * recipe.mixtures.count
    if len(people) < needed:
        raise BodysegError(
            f"the training set is too small: {recipe.mixtures.count} mixtures a part need at least "
            f"{needed} train people with a mask and most of their keypoints, and it has "
            f"{len(people)}. Add people or ask for fewer mixtures"
        )
    if recipe.synthetic and not occluders:
        raise BodysegError(
            "synthetic occlusion needs upright train people with masks labelled by people, and "
            "there are none. Add some or set synthetic to 0"
        )


def _signature(recipe: Recipe, people: Sequence[Person], backgrounds: Sequence[Path]) -> str:
    labels = [(p.id, p.box, np.asarray(p.keypoints).tolist()) for p in people]
    return hashlib.sha256(
        repr((recipe, labels, [b.name for b in backgrounds])).encode()
    ).hexdigest()


def _positives(
    people: Sequence[Person], cutouts: Sequence[Cutout], encoder: Encoder, recipe: Recipe
) -> list[examples.Example]:
    """People cut off above the ankles teach fewer parts, and get fewer variants."""
    made = []
    for number, person in enumerate(tqdm(people, "Making examples", unit="person", disable=None)):
        assert person.keypoints is not None
        rng = np.random.default_rng([recipe.seed, number])
        count = (
            recipe.variants if bodies.is_whole(person.keypoints) else math.ceil(recipe.variants / 3)
        )
        for view in itertools.islice(examples.views(person, cutouts, recipe, rng), count):
            made.append(examples.person_example(view, encoder, rng))
    return [example for example in made if example is not None]


def _negatives(
    photos: Sequence[Path], count: int, encoder: Encoder, recipe: Recipe
) -> list[examples.Example]:
    # Without mislabelled positives, only boxed backgrounds can teach where parts lie in a box.
    boxed = 0 if recipe.mislabelled else 0.5
    rng = np.random.default_rng(recipe.seed)
    shares = np.bincount(rng.permutation(max(count, len(photos)))[:count] % len(photos))
    return [
        example
        for number in tqdm(np.flatnonzero(shares), "Cutting backgrounds", disable=None)
        for example in examples.background_examples(
            photos[number], shares[number], boxed, encoder, rng
        )
    ]
