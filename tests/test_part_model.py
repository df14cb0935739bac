import itertools

import numpy as np
import pytest
from PIL import Image
from skimage import data as photos

from bodyseg.datasets import read_people
from bodyseg.detectors.parts import load_part_model
from bodyseg.detectors.parts.features import CHANNELS, CONTEXT, WINDOW, CellGrid, box_cell_sizes
from bodyseg.detectors.parts.hog import CELL, hog
from bodyseg.detectors.parts.inference import IMPOSSIBLE, Edges, Parse, Tree, padded_size
from bodyseg.errors import BodysegError
from bodyseg.evaluation import measures
from bodyseg.model.labels import LEG_JOINTS, Keypoint

PARENT = np.array([0, 0, 1, 1])
SHAPE_OF = np.array([0, 0, 1])
REACH = 2


def random_problem(seed, shape):
    """Scores of any sign, with some pairs and offsets ruled out."""
    rng = np.random.default_rng(seed)
    bias = rng.normal(size=(4, 3, 3)).astype(np.float32)
    bias[rng.random(bias.shape) < 0.25] = IMPOSSIBLE
    springs = rng.normal(size=(4, 2, 2, 2, 2 * REACH + 1)).astype(np.float32)
    springs[rng.random(springs.shape) < 0.25] = IMPOSSIBLE
    scores = rng.normal(size=(4, 3, padded_size(shape))).astype(np.float32)
    return Edges(bias, springs), scores


def every_total(edges, scores, shape):
    """The score of every placement, with an axis for each part's state."""
    states = list(itertools.product(range(3), range(shape[0]), range(shape[1])))
    totals = np.zeros((len(states),) * 4)
    index = np.indices(totals.shape, sparse=True)
    for part in range(4):
        totals += np.array([scores[part, m, y * shape[1] + x] for m, y, x in states])[index[part]]
    for part in range(1, 4):
        pair = np.full((len(states), len(states)), -1e9)
        for (i, (m, y, x)), (j, (n, v, u)) in itertools.product(enumerate(states), repeat=2):
            if max(abs(u - x), abs(v - y)) <= REACH:
                spring = edges.springs[part, SHAPE_OF[m], SHAPE_OF[n]].astype(float)
                stretch = spring[0, u - x + REACH] + spring[1, v - y + REACH]
                pair[i, j] = edges.bias[part, m, n] + stretch
        totals += pair[index[PARENT[part]], index[part]]
    return totals


@pytest.mark.parametrize(
    ("seed", "shape"), list(enumerate([(3, 4), (4, 3), (2, 5), (1, 6), (6, 1)]))
)
def test_inference_equals_brute_force(seed, shape):
    edges, scores = random_problem(seed, shape)
    totals = every_total(edges, scores, shape)
    parse = Parse(Tree(PARENT, SHAPE_OF, edges), scores, shape)

    def total_of(placement):
        return totals[tuple(np.ravel_multi_index(placement[:, [0, 2, 1]].T, (3, *shape)))]

    score, best = parse.best()
    assert score == pytest.approx(totals.max(), abs=1e-4)
    assert total_of(best) == pytest.approx(totals.max(), abs=1e-4)
    for part, found in enumerate(parse.max_marginals()):
        expected = totals.max(tuple({0, 1, 2, 3} - {part})).reshape(found.shape)
        np.testing.assert_allclose(np.maximum(found, -99), np.maximum(expected, -99), atol=1e-4)
        for mixture, y, x in np.argwhere(expected > -99):
            placement = parse.through(part, (mixture, x, y))
            assert tuple(placement[part]) == (mixture, x, y)
            assert total_of(placement) == pytest.approx(expected[mixture, y, x], abs=1e-4)


@pytest.mark.parametrize(("degrees", "direction"), [(0, 0), (40, 2), (180, 9), (300, 15)])
def test_hog_of_a_ramp_is_the_worked_example(degrees, direction):
    # One direction holds all the energy, so all four blocks clip it at 0.2.
    y, x = np.mgrid[: 5 * CELL, : 5 * CELL] - 2 * CELL
    ramp = 128 + 6 * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    pixels = np.zeros((*ramp.shape, 3), np.uint8)
    pixels[..., 2] = np.rint(ramp)
    expected = np.zeros(31)
    expected[[direction, 18 + direction % 9]] = 4 * 0.2 / 2
    expected[27:] = 0.2 / np.sqrt(18)
    np.testing.assert_allclose(hog(pixels)[2, 2], expected, atol=1e-6)


def test_hog_ignores_contrast():
    pixels = np.random.default_rng(0).integers(0, 120, (30, 40, 3), np.uint8)
    np.testing.assert_allclose(hog(pixels), hog(pixels * 2), atol=1e-3)


def test_patches_of_a_crop_are_the_windows_around_its_cells():
    rng = np.random.default_rng(0)
    appearance = rng.integers(-99, 99, (10, 9, CHANNELS), np.int8)
    context = rng.integers(-99, 99, (6, 5, CONTEXT), np.int8)
    grid = CellGrid(appearance, context, np.zeros(2, int), np.array([2.0, 3.0]))
    crop = grid.crop(np.array([1, 2]), np.array([9, 5]))
    assert crop.shape == (3, 4)
    expected = [*appearance[3 : 3 + WINDOW, 3 : 3 + WINDOW].ravel(), *context[3, 3]]
    assert crop.patches()[1 * 4 + 2].tolist() == expected
    assert crop.to_pixels(np.array([2, 1])).tolist() == [7, 10.5]


ASTRONAUT_BOX = (10, 7, 182, 256)
ASTRONAUT_NOSE = (112, 63)


@pytest.fixture(scope="module")
def astronaut():
    return np.asarray(Image.fromarray(photos.astronaut()).reduce(2))


def at(picture_map, point, picture):
    x, y = (np.divide(point, picture.shape[1::-1]) * picture_map.shape[::-1]).astype(int)
    return picture_map[y, x]


def test_evidence_finds_the_astronaut(astronaut):
    evidence = load_part_model().evidence(astronaut, ASTRONAUT_BOX)
    pose = evidence.poses[0]
    assert np.linalg.norm(pose[Keypoint.NOSE] - ASTRONAUT_NOSE) < 25
    assert pose[Keypoint.LEFT_SHOULDER, 0] > pose[Keypoint.RIGHT_SHOULDER, 0]
    assert at(evidence.keypoints[Keypoint.NECK], pose[Keypoint.NECK], astronaut) > -2
    assert not evidence.keypoints[Keypoint.NOSE].any()
    assert at(evidence.figure, (100, 140), astronaut) > 0
    assert at(evidence.figure, (250, 10), astronaut) == 0
    assert evidence.visibility[Keypoint.NOSE] > 0 > evidence.visibility[Keypoint.LEFT_ANKLE]
    assert len(evidence.poses) > 1
    assert (np.abs(evidence.poses[1:] - pose).max((1, 2)) > 10).all()


def test_legs_below_the_frame_are_said_to_be_beyond_it(astronaut):
    model = load_part_model()
    odds = model.evidence(astronaut, ASTRONAUT_BOX).in_picture
    assert odds[LEG_JOINTS].max() < 0 < odds[[Keypoint.NECK, Keypoint.LEFT_SHOULDER]].min()
    assert model.evidence(astronaut, (10, 7, 182, 230)).in_picture is None


def test_a_narrow_box_on_the_frame_is_searched_for_part_of_a_body():
    """The upper half of a walker who is 240 pixels tall, and so has cells of 10."""
    box = (0, 0, 60, 120)
    assert max(box_cell_sizes(box, frame=120)) > 10 > 1.3 * max(box_cell_sizes(box, frame=140))


def test_detect_finds_the_cameraman_and_nobody_in_a_brick_wall():
    model = load_part_model()
    wall, photo = (np.dstack([grey] * 3) for grey in (photos.brick(), photos.camera()))
    assert model.detect(wall, smallest=200) == []
    person = model.detect(photo, smallest=300, threshold=-0.3)[0]
    x0, y0, x1, y1 = person.window
    assert person.labels.shape == (y1 - y0, x1 - x0)
    assert person.box[0] < 130 < person.box[2] and person.box[1] < 250 < person.box[3]


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (300, 2), (40, 40)])
def test_odd_pictures_give_finite_evidence(shape):
    picture = np.zeros((*shape, 3), np.uint8)
    evidence = load_part_model().evidence(picture, (0, 0, shape[1], shape[0]))
    for field in ("keypoints", "poses", "figure", "occluder", "visibility"):
        assert np.isfinite(getattr(evidence, field)).all()
    assert load_part_model().detect(picture) == []


def test_bad_input_names_its_cause(astronaut):
    model = load_part_model()
    with pytest.raises(BodysegError, match="uint8"):
        model.evidence(astronaut / 255, ASTRONAUT_BOX)
    for box in ((300, 0, 400, 99), (9, 9, 9, 99), (np.nan, 0, 9, 9)):
        with pytest.raises(BodysegError, match="empty or outside"):
            model.evidence(astronaut, box)
    with pytest.raises(BodysegError, match="too small"):
        model.evidence(astronaut, (0, 0, 2, 2))
    with pytest.raises(BodysegError, match="smallest must be at least"):
        model.detect(astronaut, smallest=1)


def test_a_saved_model_gives_the_same_evidence_and_a_damaged_one_is_named(astronaut, tmp_path):
    model, path = load_part_model(), tmp_path / "detector.npz"
    model.save(path)
    copy = load_part_model(tmp_path)
    assert copy is not model and copy is load_part_model(tmp_path)
    first, second = (each.evidence(astronaut, ASTRONAUT_BOX) for each in (model, copy))
    np.testing.assert_array_equal(first.poses, second.poses)
    np.savez(path, **dict(np.load(path)) | {"mixtures": (4, 2, 2)})
    with pytest.raises(BodysegError, match=r"detector\.npz is damaged"):
        load_part_model(tmp_path)


def test_shipped_model_is_far_better_than_the_mean_pose_on_lsp(data):
    people = [person for person in read_people(data, "val") if person.source == "lsp"][:60]
    poses = [load_part_model().evidence(p.read_image(), p.box).poses[0] for p in people]
    tallies = [measures.pck(k, p.keypoints, p.box) for k, p in zip(poses, people, strict=True)]
    assert measures.estimate(tallies).value > 65
