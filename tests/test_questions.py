"""What follows from hints, from turns, and from users' own terms and moves."""

import _thread
import signal
import threading

import numpy as np
import pytest
import skimage.data

import bodyseg
from bodyseg import BodysegError, Evidence, Hints, Joint, Keypoint
from bodyseg.likelihood.colours import load_colour_table
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.terms import Term
from bodyseg.likelihood.weights import Weights
from bodyseg.model.prior import load_prior
from bodyseg.model.renderer import CLOTHING_OF_CODE, render
from bodyseg.model.scene import Field, Scene, keypoints_of
from bodyseg.sampling.levels import GUIDED_LADDER, Plan, search
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.posterior import Posterior

PHOTO, BOX = skimage.data.astronaut(), (20, 15, 365, 512)
QUICK = {"chains": 2, "warmup": 100, "steps": 60}
BOX_ONLY = Weights(colour=0, skin=0, outline=0, seams=0, box=0.3, area=0, outside=0)


@pytest.mark.parametrize("options", [{}, {"network": False}, {"preset": "paper"}])
def test_placed_joints_and_the_viewpoint_hold_in_every_sample(options, every_pose):
    placed = {"left_elbow": (340.3, 400.7), "nose": (224.0, 124.0)}
    hints = Hints(keypoints=placed, viewpoint=135)
    result = bodyseg.segment(PHOTO, BOX, hints=hints, **options, **QUICK)
    joints, wanted = [Keypoint.LEFT_ELBOW, Keypoint.NOSE], np.array(list(placed.values()))
    assert np.array_equal(result.keypoints[joints, :2], wanted)
    assert (result.keypoint_samples[:, joints] == wanted).all()
    assert np.abs(every_pose(result)[..., joints, :] - wanted).max() < 1e-3
    assert result.scene.keypoints[joints] == pytest.approx(wanted, abs=1e-3)
    assert (result.trace.samples.states[..., Field.VIEWPOINT] == 3).all()
    assert (result.viewpoint, result.scene.viewpoint, result.viewpoint_probabilities[3]) == (
        135,
        135,
        1,
    )
    assert result.keypoint_samples[:, Keypoint.LEFT_WRIST].std() > 1


def sampled(observation, steps=1500, chains=4):
    """States from a posterior with nothing to go by but the box and what is added."""
    posterior = Posterior(observation, load_prior(), BOX_ONLY)
    found = search(posterior, Plan(chains, 500, steps, GUIDED_LADDER), 0)
    return posterior, found.samples.thinned(400)


def blank(height=124, width=124, box=(42, 12, 82, 112), **fields):
    picture = np.zeros((height, width, 3), np.uint8)
    return Observation(picture, box, load_colour_table("default"), **fields)


def test_the_elbow_follows_a_placed_wrist():
    elbows = [
        keypoints_of(sampled(blank(hints=Hints(keypoints={"left_wrist": (x, 40)})))[1])
        for x in (42, 82)
    ]
    left, right = (each[:, Keypoint.LEFT_ELBOW, 0].mean() for each in elbows)
    assert right - left > 12


def test_the_body_follows_marks():
    def share_on_body(hints):
        posterior, states = sampled(blank(hints=hints))
        codes = [render(Scene(state), posterior.stage, (124, 124))[50, 50] for state in states]
        return np.mean(CLOTHING_OF_CODE[codes] > 0)

    off, free, on = (
        share_on_body(Hints(**{k: [(50, 50)]} if k else {})) for k in ("background", "", "person")
    )
    assert off < free - 0.1 and on > free + 0.1


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_turned_person_is_posed_like_an_upright_one(turn):
    marker = np.zeros((124, 124))
    marker[12, 62] = 1
    top = np.argwhere(np.rot90(marker, -turn))[0, ::-1]
    box = (42, 12, 82, 112) if turn == 2 else (12, 42, 112, 82)
    # Many chains, since one that starts in an odd pose stays there for long.
    heads = keypoints_of(sampled(blank(box=box, turn=turn), 400, 16)[1])[:, Keypoint.HEAD_TOP]
    assert np.hypot(*(np.median(heads, axis=0) - top)) < 20


def test_a_joint_that_is_not_in_the_picture_is_placed_beyond_it():
    maps = np.zeros((19, 31, 31))
    maps[[Keypoint.LEFT_ANKLE, Keypoint.RIGHT_ANKLE], 28, 15] = 8  # the best place, if any
    odds = np.full(19, 4.0)
    shares = []
    for belief in (4, -4):
        odds[[Keypoint.LEFT_ANKLE, Keypoint.RIGHT_ANKLE]] = belief
        evidence = {"mine": Evidence(keypoints=maps, in_picture=odds)}
        states = sampled(blank(box=(37, 12, 87, 124), evidence=evidence))[1]
        shares.append(np.mean(keypoints_of(states)[:, Keypoint.LEFT_ANKLE, 1] >= 124))
    assert shares[0] < 0.05 and shares[1] > 0.95


def nose_at_250(scene):
    return -0.5 * ((scene.keypoints[Keypoint.NOSE, 0] - 250) / 1.0) ** 2


def nudge_nose(scene, generator):
    scene.points[Joint.NOSE] += generator.normal(0, 2, 2)
    return scene, 0.0


def test_own_terms_and_moves_work_in_the_photos_pixels_and_resume():
    own = {"terms": [nose_at_250], "moves": [nudge_nose]}
    whole = bodyseg.segment(PHOTO, BOX, chains=2, warmup=500, steps=200, **own)
    assert whole.keypoint_samples[:, Keypoint.NOSE, 0].mean() == pytest.approx(250, abs=3)
    assert whole.trace.samples.tallies[:, 1, Move.OWN].all()
    assert -5 < whole.trace.samples.terms[..., Term.OWN].mean() < 0
    first = bodyseg.segment(PHOTO, BOX, chains=2, warmup=500, steps=150, **own).trace
    resumed = bodyseg.resume(first, 50, **own)
    assert resumed.keypoint_samples == pytest.approx(whole.keypoint_samples)
    with pytest.raises(BodysegError, match="1 terms of your own"):
        bodyseg.resume(first, 50)


def ruin(scene, generator):
    scene.points[Joint.NOSE] = np.nan
    return scene, 0.0


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"terms": nose_at_250}, "terms must be a list"),
        ({"terms": [lambda scene: np.nan]}, "must return a log-likelihood"),
        ({"terms": [lambda scene: scene.lengths]}, "must return a log-likelihood"),
        ({"terms": [lambda scene: -np.inf]}, "no scene that your terms allow"),
        ({"moves": [lambda scene, generator: (scene, np.nan)]}, "must return a Scene"),
        ({"moves": [ruin]}, "ruin went too far: a scene has points nose x = nan"),
    ],
)
def test_bad_terms_and_moves_are_named(own, cause):
    with pytest.raises(BodysegError, match=cause):
        bodyseg.segment(PHOTO, BOX, preset="fast", **own)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_an_endless_run(threads):
    posterior = Posterior(blank(), load_prior(), BOX_ONLY)
    search(posterior, Plan(2, 5, 5, GUIDED_LADDER), 0)
    handler, running = (
        signal.signal(signal.SIGINT, signal.default_int_handler),
        threading.active_count(),
    )
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            search(posterior, Plan(2, 5, 10**8, GUIDED_LADDER, threads=threads), 0)
    finally:
        signal.signal(signal.SIGINT, handler)
    timer.join()
    assert threading.active_count() <= running + 1  # tqdm keeps one
