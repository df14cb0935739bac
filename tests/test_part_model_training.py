import dataclasses
import itertools
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.optimize import minimize

from bodyseg.datasets import HIDDEN, OTHER_PERSON, read_people
from bodyseg.datasets.occlusion import LabelledPicture, cut_out, occlude, tight_box
from bodyseg.detectors.parts import Mixtures, load_part_model
from bodyseg.detectors.parts.features import CHANNELS, CONTEXT, TEMPLATE, CellGrid
from bodyseg.detectors.parts.layout import PARENT, PARTS
from bodyseg.detectors.parts.scoring import Links, PartScorer, PartWeights
from bodyseg.errors import BodysegError
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import occluded_copy
from bodyseg.learning.detector import Recipe, examples, fit_detector, training
from bodyseg.learning.detector.placements import Pool, Structure, relocate, visit
from bodyseg.learning.detector.solver import Solver

MIXTURES = Mixtures(2, 2, 2)
RECIPE = Recipe(MIXTURES, variants=4, cost=0.01)


def draw_person(rng):
    """A stick figure with random limbs on noise: its picture, mask and keypoints."""
    points = np.zeros((19, 2))
    points[17] = 50, 32
    points[18] = points[17] - (0, 15)
    points[:5] = points[17] - (0, 8)
    bones = [(17, 18)]
    for side, sign in enumerate((1, -1)):
        for first, start, length, swing in ((5, (9, 4), 15, 1.5), (11, (5, 34), 22, 0.5)):
            joint = first + side
            points[joint] = points[17] + np.multiply(start, (sign, 1))
            for step in (joint, joint + 2):
                angle = sign * rng.uniform(0, swing)
                points[step + 2] = points[step] + length * np.array([np.sin(angle), np.cos(angle)])
            bones += [(17, joint), (joint, joint + 2), (joint + 2, joint + 4)]
    mask = Image.new("L", (100, 125))
    for bone in bones:
        ImageDraw.Draw(mask).line(points[list(bone)].ravel().tolist(), 1, 8)
    image = rng.integers(0, 60, (125, 100, 3), np.uint8)
    image[np.asarray(mask) == 1] = rng.integers(100, 256, 3)
    return image, np.asarray(mask), np.column_stack([points, np.full(19, 2)])


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder, rng, lines = tmp_path_factory.mktemp("figures"), np.random.default_rng(0), []
    for number in range(72):
        image, mask, keypoints = draw_person(rng)
        Image.fromarray(image).save(folder / f"{number}.png")
        Image.fromarray(mask).save(folder / f"{number}-mask.png")
        line = {
            "id": f"drawn/{number}",
            "source": "drawn",
            "split": "train" if number < 60 else "val",
            "image": f"{number}.png",
            "mask": f"{number}-mask.png",
            "box": tight_box(mask == 1),
            "keypoints": keypoints.tolist(),
            "upright": True,
        }
        lines.append(json.dumps(line))
    (folder / "people.jsonl").write_text("\n".join(lines))
    (folder / "backgrounds" / "train").mkdir(parents=True)
    for number in range(3):
        noise = Image.fromarray(rng.integers(0, 60, (200, 200, 3), np.uint8))
        noise.save(folder / "backgrounds" / "train" / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def trained(figures, tmp_path_factory):
    return fit_detector(figures, tmp_path_factory.mktemp("model"), recipe=RECIPE)


def test_a_cut_view_ends_on_the_frame_and_leaves_the_joints_below_it_unplaced(figures):
    person, rng = read_people(figures, "train")[0], np.random.default_rng(0)
    views = examples.views(person, [], Recipe(synthetic=0, cut_off=1), rng)
    heights = []
    for subject, labels, *_ in itertools.islice(views, 20):
        heights.append(len(subject.image))
        assert subject.box[3] == heights[-1] == len(labels)
        _, y, marks = subject.keypoints.T
        assert np.array_equal(marks == 0, y >= heights[-1])
    assert min(heights) < person.keypoints[13, 1] and max(heights) == person.box[3]


def test_people_whose_joints_are_all_marked_visible_are_not_trained_on(figures):
    person = read_people(figures, "train")[0]
    assert examples.is_usable(person)
    assert not examples.is_usable(dataclasses.replace(person, source="fashionista"))


def test_training_learns_to_place_the_limbs(figures, trained):
    model, people = load_part_model(trained.parent), read_people(figures, "val")
    mean_pose = np.mean([person.keypoints for person in read_people(figures, "train")], 0)
    found = [model.evidence(person.read_image(), person.box).poses[0] for person in people]
    learned, guessed = (
        np.mean([np.linalg.norm((k[:, :2] - p.keypoints[:, :2])[7:11], axis=1) for k, p in pairs])
        for pairs in (zip(found, people, strict=True), ((mean_pose, p) for p in people))
    )
    assert learned < 0.75 * guessed
    tallies = [measures.pck(k, p.keypoints, p.box) for k, p in zip(found, people, strict=True)]
    assert measures.estimate(tallies).value > 90


def test_a_stopped_run_goes_on_to_the_same_model(figures, trained, tmp_path, monkeypatch):
    learn, batches = training.Training._learn_from, []

    def stop_once(self, batch):
        batches.append(batch)
        if batches == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        learn(self, batch)

    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Training, "_learn_from", stop_once)
    with pytest.raises(KeyboardInterrupt):
        fit_detector(figures, tmp_path, recipe=RECIPE)
    with pytest.raises(BodysegError, match="other data or settings"):
        fit_detector(figures, tmp_path, recipe=dataclasses.replace(RECIPE, seed=1))
    resumed = fit_detector(figures, tmp_path, recipe=RECIPE)
    assert batches[4] == 3
    assert list(tmp_path.iterdir()) == [resumed]
    with np.load(resumed) as first, np.load(trained) as second:
        np.testing.assert_allclose(first["weights.filters"], second["weights.filters"], atol=1e-6)


def test_a_set_too_small_for_its_mixtures_is_refused_before_training(figures, tmp_path):
    with pytest.raises(BodysegError, match="32 mixtures a part need at least 160"):
        fit_detector(figures, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def problem():
    """Random weights, the last bank of filters being the shared one, and a random grid."""
    rng, parts, count = np.random.default_rng(0), len(PARTS), MIXTURES.count
    shapes = [(parts + 1, MIXTURES.filters, TEMPLATE), (parts, 4, 4, 5), (parts, 3, 3)]
    shapes += [(parts, count, count), (1,)]
    weights = PartWeights(*(rng.normal(0, 0.01, shape).astype(np.float32) for shape in shapes))
    weights.filters[-1, : MIXTURES.shapes] = 0
    rest = rng.normal(size=(parts, 4, 4, 2)).astype(np.float32)
    appearance = rng.integers(-30, 30, (10, 9, CHANNELS), np.int8)
    context = rng.integers(-30, 30, (6, 5, CONTEXT), np.int8)
    grids = [CellGrid(appearance, context, np.zeros(2, int), np.ones(2))]
    structure = Structure(PARENT, MIXTURES.shape_of, MIXTURES.pattern_of, rest)
    return weights, structure, Pool.gather([grids]), grids[0]


def random_placements(count, seed=0):
    size = (count, len(PARTS), 3)
    return np.random.default_rng(seed).integers(0, (MIXTURES.count, 5, 6), size).astype(np.int16)


def test_trainer_and_detector_give_a_placement_the_same_score(problem):
    weights, structure, pool, grid = problem
    limits = np.broadcast_to([-3, 3], (*structure.rest.shape, 2))
    links = Links(np.ones(weights.pair_bias.shape, bool), structure.rest, limits)
    folded = weights._replace(filters=weights.filters[:-1] + weights.filters[-1])
    scorer = PartScorer(MIXTURES, links, folded)
    score, placement = scorer.parse(scorer.responses(grid), grid.shape).best()
    again = visit(weights, structure, pool, 0, placement.astype(np.int16), 0.0)
    assert again == pytest.approx(score, rel=1e-4)


def test_semi_latent_update_equals_brute_force(problem):
    weights, structure, pool, _ = problem
    first, second = random_placements(2)
    second[7:] = first[7:]
    choices, parts = np.stack([first, second], 1), np.arange(len(PARTS))

    def score(chosen):
        return visit(weights, structure, pool, 0, choices[parts, chosen], 0.0)

    best = max(score(number >> parts & 1) for number in range(2**7))
    assert score(relocate(weights, structure, pool, 0, choices)) == pytest.approx(best, rel=1e-5)


def test_solver_reaches_the_optimum_of_a_general_purpose_one(problem):
    weights, structure, pool, _ = problem
    placements, cost = random_placements(5), 0.002
    # Each row is a constraint's signs on the placements; then its margin and its slack.
    signs = np.array([[1, 0, 0, 0, 0], [0, -1, 0, 0, 0], [1, 0, -1, 0, 0], [1, 0, 0, -1, 0]])
    signs = np.vstack([signs, [0, 0, 0, 0, 1]])
    margins, slacks = np.array([1, 1, 3, 3.5, -9]), np.array([0, 1, 2, 2, 3])

    def scores(of):
        return np.array([visit(of, structure, pool, 0, each, 0.0) for each in placements])

    gram = []
    for placement in placements:
        direction = PartWeights(*map(np.zeros_like, weights))
        visit(direction, structure, pool, 0, placement, 1.0)
        gram.append(scores(direction))
    start, values, axes = scores(weights), *np.linalg.eigh(gram)
    features = axes * np.sqrt(values)
    primal = minimize(
        lambda z: (z[:5] @ z[:5] / 2 + cost * z[5:] @ z[5:]) * 1000,
        np.zeros(9),
        constraints={
            "type": "ineq",
            "fun": lambda z: signs @ (start + features @ z[:5]) - margins + z[5:][slacks],
        },
        tol=1e-10,
    )
    solver = Solver(weights, structure, pool, np.full(4, cost), len(signs))
    for row, margin, slack in zip(signs, margins, slacks, strict=True):
        sides = [(0, placements[row == sign][0]) if sign in row else None for sign in (1, -1)]
        solver.add(*sides, margin, slack)
    solver.ascend(np.tile(np.arange(len(signs)), 200))
    np.testing.assert_allclose(scores(weights), start + features @ primal.x[:5], atol=2e-3)


def test_occluders_stand_lower_and_are_larger_the_lower_they_stand():
    mask = np.zeros((400, 300), np.uint8)
    mask[50:150, 130:170] = 1
    subject = LabelledPicture(
        np.zeros((400, 300, 3), np.uint8), mask, np.zeros((19, 3)), (130, 50, 170, 150)
    )
    cutouts = [cut_out(np.full((50, 20, 3), 255, np.uint8), np.ones((50, 20)))]
    rng = np.random.default_rng(0)
    _, top, _, feet = np.transpose(
        [tight_box(occlude(subject, cutouts, rng)[1]) for _ in range(60)]
    )
    assert (feet > 150).all()
    assert np.corrcoef(feet, feet - top)[0, 1] > 0.6
    assert occlude(subject, cutouts, rng, cover=(1.1, 2)) is None


def test_occluded_copy_is_seeded_and_relabelled(figures, tmp_path):
    copies = [occluded_copy(figures, tmp_path / str(n), seed) for n, seed in enumerate((0, 0, 1))]
    first, again, other = ((copy / "people.jsonl").read_text() for copy in copies)
    assert first == again != other
    for before, after in zip(*(read_people(f, "val") for f in (figures, copies[0])), strict=True):
        figure, mask = before.read_labels("mask") == 1, after.read_labels("mask")
        assert 0.2 <= (mask[figure] == OTHER_PERSON).mean() <= 0.5
        assert after.box == tight_box(mask == 1)
        x, y = after.keypoints[:, :2].astype(int).T
        np.testing.assert_array_equal(after.keypoints[:, 2] == HIDDEN, mask[y, x] == OTHER_PERSON)
    with pytest.raises(BodysegError, match="not an empty folder"):
        occluded_copy(figures, figures)
