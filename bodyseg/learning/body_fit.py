"""Fitting the body model to a person's labels: the sampler, with the labels as its evidence."""

import itertools

import numpy as np

from bodyseg.datasets import OTHER_PERSON, Person
from bodyseg.detectors.evidence import Evidence
from bodyseg.learning.skeletons import guess_state
from bodyseg.likelihood.colours import COLOUR_BINS
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.terms import Term
from bodyseg.likelihood.weights import Trust, Weights
from bodyseg.model.density import to_residual
from bodyseg.model.labels import Clothing, Limb
from bodyseg.model.prior import Block, Prior, draw_setting
from bodyseg.model.scene import SHAPE_SIZE, Field, Scene
from bodyseg.model.skeleton import IN_SUBTREE, JOINTS, LEVELS, Joint
from bodyseg.randomness import new_stream
from bodyseg.sampling.chain import Chain
from bodyseg.sampling.metropolis import Run
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.posterior import Level, Posterior

STEPS = 2500
SKIRT_GAIN = 8.0
_LEVEL = Level(parts=LEVELS - 1, size=80)
_TRUST = Trust(figure=0.7, clothing=0.5, limbs=0.25)
_WEIGHTS = Weights(
    colour=0, skin=0, outline=0, seams=0, box=0, area=0, outside=0, trust={"labels": _TRUST}
)
_FIXED = [Move.CROSSOVER, Move.VIEWPOINT, Move.BACKGROUND, Move.OCCLUDER, Move.ZOOM, Move.MARGINAL]
_FIXED += [Move.SWEEP]
_NO_COLOURS = np.zeros((len(Clothing) - 1, COLOUR_BINS**3), np.float32)


def _leeway() -> np.ndarray:
    """The covariance of a fitted shape about its first guess. Labelled joints may barely move."""
    joints = np.full(JOINTS, 0.008)
    joints[[Joint.LEFT_FINGERS, Joint.RIGHT_FINGERS, Joint.LEFT_TOES, Joint.RIGHT_TOES]] = 0.02
    joints[[Joint.ROOT, Joint.CHEST]] = 0.012
    bones_of_points = np.linalg.inv(IN_SUBTREE.T.astype(float))
    bones = bones_of_points @ np.diag(joints**2) @ bones_of_points.T
    spreads = np.full(SHAPE_SIZE, 0.5)
    spreads[Field.LOG_RADII.span] = 0.2
    spreads[[Field.SLEEVE, Field.TROUSER, Field.HEM, Field.SKIRT]] = 0.7, 0.6, 0.25, 0.15
    spreads[[Field.HAIR, Field.HAIRLINE, Field.GAZE]] = 0.4, 0.25, 0.45
    covariance = np.diag(spreads**2)
    covariance[: 2 * JOINTS, : 2 * JOINTS] = np.kron(bones, np.eye(2))
    return covariance[2:, 2:]


_LEEWAY = _leeway()


def _label_evidence(person: Person) -> Evidence:
    """Each label as a score of +1 or −1; unlabelled pixels and other people say nothing."""
    maps = {}
    for name, classes in (("clothing", Clothing), ("limbs", Limb)):
        if getattr(person, name):
            labels = person.read_labels(name)
            maps[name] = 2 * (labels == np.arange(1, len(classes))[:, None, None]).astype("f4")
    if person.mask:
        mask = person.read_labels("mask")
        maps["figure"] = (mask == 1) * 1.0 - (mask == 0) - 0.5 * (mask == OTHER_PERSON)
    return Evidence(**maps)


def _try_skirts(chain: Chain) -> np.ndarray:
    """A skirt is worn only where it fits clearly better than the trousers that were fitted."""
    best, to_beat = chain.state, chain.terms[Term.PIXELS] + SKIRT_GAIN
    for flare, reach in itertools.product((0.05, 0.3, 0.6), (-0.2, 0.0, 0.2)):
        state = best.copy()
        state[Field.SKIRT] = flare
        state[Field.TROUSER] += reach
        chain.place(state)
        if chain.terms[Term.PIXELS] > to_beat:
            best, to_beat = state, chain.terms[Term.PIXELS]
    return best


def fit_body(person: Person, seed: int = 0) -> Scene:
    """The scene, in the photo's pixels, that matches a person's keypoints and label maps."""
    guess, generator = guess_state(person), np.random.default_rng(seed)
    if person.mask is None:
        return Scene(guess)
    mean = np.empty(SHAPE_SIZE)
    to_residual(guess, np.zeros(SHAPE_SIZE), False, mean)
    near_guess = Block(
        np.arange(2, SHAPE_SIZE), np.ones((1, 1)), mean[None, None, 2:], _LEEWAY[None, None]
    )
    evidence = _label_evidence(person)
    assert evidence.figure is not None
    # The fit ignores colour, so a blank picture of the right size will do.
    blank = np.zeros((*evidence.figure.shape, 3), np.uint8)
    observation = Observation(blank, person.box, _NO_COLOURS, {"labels": evidence})
    posterior = Posterior(observation, Prior([near_guess], polar=False), _WEIGHTS)
    posterior.stage = posterior.stage._replace(min_scale=1.0, max_scale=1e5)

    state = draw_setting(posterior.stage, generator)
    state[: Field.VIEWPOINT], state[Field.OCCLUDED] = guess[: Field.VIEWPOINT], 0
    chain = Chain(posterior, new_stream(generator), without=_FIXED)
    chain.enter(_LEVEL)
    chain.place(state)
    chain.advance(Run(0, STEPS, STEPS, True))
    state = _try_skirts(chain)
    state[Field.VIEWPOINT] = guess[Field.VIEWPOINT]
    return Scene(state)
