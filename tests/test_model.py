import numpy as np
import pytest
from scipy import stats
from skimage import color

from bodyseg import BodysegError, Clothing, Part
from bodyseg.grids import argmax, resample
from bodyseg.learning.skeletons import mirror_state
from bodyseg.likelihood.colours import CHROMA_GAIN, find_palette, palette_indices, to_lab
from bodyseg.model.adapting import loosened, turned
from bodyseg.model.labels import mirror_table
from bodyseg.model.layout import STATE_NAMES
from bodyseg.model.prior import load_prior
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, PART_OF_CODE, render
from bodyseg.model.scene import Field, Scene, Stage
from bodyseg.model.skeleton import PARENT, Joint
from bodyseg.model.split import DETAIL_ENTRIES, KEYPOINT_ENTRIES

STAGE = Stage(200.0, 240.0, 150.0, 250.0)
SHAPE = (240, 200)


def standing(view=0, model="default", **fields):
    state = np.zeros(Field.END)
    state[:2], state[Field.LOG_SCALE], state[Field.OCCLUDER + 4] = (100, 120), np.log(200), 20
    load_prior(model).fill_shape(state, (view, 0))
    for name, value in fields.items():
        state[Field[name.upper()]] = value
    return state


def area(state, clothing, stage=STAGE):
    return (CLOTHING_OF_CODE[render(Scene(state), stage, SHAPE)] == clothing).sum()


@pytest.mark.parametrize("seed", range(8))
def test_a_limb_is_the_pixels_in_its_two_discs_and_its_trapezoid(seed):
    random, state = np.random.default_rng(seed), standing()
    start, end = random.uniform(0, 200, (2, 2))
    radii = random.uniform(3, 25, 2)
    Scene(state).points[[Joint.LEFT_ELBOW, Joint.LEFT_WRIST]] = start, end
    state[Field.LOG_RADII - 1 + np.array([Joint.LEFT_ELBOW, Joint.LEFT_WRIST])] = np.log(radii)
    state[Field.DEPTHS + Part.LEFT_LOWER_ARM - 1] = 99
    pixels = np.indices(SHAPE)[::-1].transpose(1, 2, 0) + 0.5
    along = (pixels - start) @ (end - start) / np.sum((end - start) ** 2)
    across = np.linalg.norm(pixels - start - along[..., None] * (end - start), axis=-1)
    expected = (along >= 0) & (along <= 1) & (across < radii[0] + along * (radii[1] - radii[0]))
    for centre, radius in zip((start, end), radii, strict=True):
        expected |= np.linalg.norm(pixels - centre, axis=-1) < radius
    painted = PART_OF_CODE[render(Scene(state), STAGE, SHAPE)] == Part.LEFT_LOWER_ARM
    assert np.array_equal(painted, expected)


@pytest.mark.parametrize("view", range(8))
def test_a_mirrored_scene_renders_as_the_mirror_image(view):
    state = standing(view, hair=0.8)
    state[Field.DEPTHS : Field.LOG_SCALE] += np.linspace(0, 0.1, 14)  # no ties
    mirrored = Scene(mirror_state(state)).transformed(1.0, np.array([200, 0]))
    one, other = render(Scene(state), STAGE, SHAPE), render(mirrored, STAGE, SHAPE)[:, ::-1]
    assert np.array_equal(CLOTHING_OF_CODE[one], CLOTHING_OF_CODE[other])
    assert np.array_equal(mirror_table(Part)[PART_OF_CODE[one]], PART_OF_CODE[other])


def test_the_face_turns_with_the_gaze():
    def face(degrees):
        codes = render(Scene(standing(gaze=np.radians(degrees))), STAGE, SHAPE)
        return np.nonzero(CLOTHING_OF_CODE[codes] == Clothing.FACE)[1]

    assert face(270).mean() < face(0).mean() < face(90).mean()
    assert len(face(180)) < len(face(90)) < len(face(0))


@pytest.mark.parametrize(
    ("field", "less", "more", "clothing"),
    [
        ("sleeve", 0.5, 2.0, Clothing.UPPER),
        ("trouser", 0.5, 2.0, Clothing.LOWER),
        ("hem", 0.0, 0.8, Clothing.UPPER),
        ("skirt", -1.0, 0.5, Clothing.LOWER),
        ("hair", 0.0, 1.2, Clothing.HAIR),
    ],
)
def test_longer_clothes_cover_more(field, less, more, clothing):
    assert (
        area(standing(**{field: more}), clothing) > area(standing(**{field: less}), clothing) + 200
    )


def test_the_papers_wardrobe_has_three_sleeves_and_no_skirt():
    plain = STAGE._replace(plain=True)
    assert len({area(standing(sleeve=s), Clothing.ARMS, plain) for s in np.linspace(0, 3, 13)}) == 3
    assert area(standing(skirt=1), Clothing.LOWER, plain) == area(standing(), Clothing.LOWER, plain)


def test_the_occluder_hides_only_the_body():
    state = standing(occluded=1)
    state[Field.OCCLUDER :] = -50, 180, 250, 180, 20
    body = PART_OF_CODE[render(Scene(standing()), STAGE, SHAPE)] > 0
    body[:160] = body[200:] = False
    assert np.array_equal(IS_HIDDEN[render(Scene(state), STAGE, SHAPE)], body)


def test_prior_density_is_the_gaussian_of_the_bones():
    prior, random = load_prior(), np.random.default_rng(0)

    def by_scipy(state):
        scale, points = np.exp(state[Field.LOG_SCALE]), Scene(state).points
        index = int(state[Field.VIEWPOINT]), int(state[Field.COMPONENT])
        shape = state[: Field.LOG_SCALE].copy()
        shape[: Field.LOG_RADII] = (points - points[PARENT]).ravel() / scale
        shape[Field.LOG_RADII : Field.SLEEVE] -= np.log(scale)
        (block,) = prior.blocks
        gaussian = stats.multivariate_normal(block.means[index], block.covariances[index])
        return gaussian.logpdf(shape[2:]) + np.log(prior.weights[index]) - 48 * np.log(scale)

    scenes = [prior.draw(STAGE, random) for _ in range(5)]
    for scene in scenes:
        scene.state[[Field.VERTICAL_BANDS, Field.OCCLUDED]] = 0
    gaps = [prior.log_density(scene, STAGE) - by_scipy(scene.state) for scene in scenes]
    assert np.ptp(gaps) < 1e-3


def test_the_papers_prior_has_six_mixtures_of_two_for_each_viewpoint():
    assert [block.weights.shape for block in load_prior("paper").blocks] == [(8, 2)] * 6 + [(8, 1)]


def test_a_scene_reads_as_lengths_widths_and_angles():
    scene = Scene(standing(sleeve=0.4, trouser=1.9))
    scene.points[[Joint.ROOT, Joint.CHEST, Joint.NECK]] = (0, 0), (0, -10), (3, -10)
    assert scene.lengths[:2].tolist() == [10, 3]
    assert scene.angles[:2].tolist() == [0, 90]
    assert (scene.sleeves, scene.trousers, len(scene.widths)) == ("short", "long", 19)
    with pytest.raises(BodysegError, match="viewpoint"):
        load_prior().draw(STAGE, np.random.default_rng(0), viewpoint=30)


def test_lab_and_palette_agree_with_plain_references():
    picture = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    lab = to_lab(picture)
    assert np.abs(lab - color.rgb2lab(picture).transpose(2, 0, 1)).max() < 0.1
    palette = find_palette(lab)
    offsets = (lab.T[..., None, :] - palette) * (1, CHROMA_GAIN, CHROMA_GAIN)
    assert np.mean(palette_indices(lab, palette) == (offsets**2).sum(-1).argmin(-1).T) > 0.995


@pytest.mark.parametrize("shape", [(7, 9), (50, 31), (20, 16)])
def test_resampling_agrees_with_pillow(shape):
    from PIL import Image

    maps = np.random.default_rng(0).random((2, 20, 16), np.float32)
    expected = [Image.fromarray(m).resize(shape[::-1], Image.Resampling.BILINEAR) for m in maps]
    assert resample(maps, shape) == pytest.approx(np.array(expected), abs=1e-5)
    assert np.array_equal(argmax(maps), maps.argmax(axis=0))


def test_a_fields_place_follows_from_the_fields_before_it():
    assert [field.span.stop for field in Field][:-1] == list(Field)[1:]
    assert STATE_NAMES[Field.POINTS + 2 * Joint.NOSE + 1] == "points nose y"
    assert len(set(STATE_NAMES)) == Field.END


def test_the_split_multiplies_back_to_the_prior():
    prior, random, gaps = load_prior(), np.random.default_rng(0), []
    for _ in range(5):
        state = prior.draw(STAGE, random).state
        state[[Field.VERTICAL_BANDS, Field.OCCLUDED]] = 0
        index, log_scale = (
            tuple(state[[Field.VIEWPOINT, Field.COMPONENT]].astype(int)),
            state[Field.LOG_SCALE],
        )
        log_weight, mean, precision, centre, slopes, root, _ = (a[index] for a in prior.split)
        scaled = Scene(state).transformed(np.exp(-log_scale)).state
        marked, details = scaled[KEYPOINT_ENTRIES], scaled[DETAIL_ENTRIES]
        given = stats.multivariate_normal(centre + slopes @ marked, root @ root.T).logpdf(details)
        marginal = log_weight - 0.5 * (marked - mean) @ precision @ (marked - mean)
        gaps.append(prior.log_density(Scene(state), STAGE) - (marginal + given - 48 * log_scale))
    assert np.ptp(gaps) < 1e-3


def test_slack_widens_the_keypoints_and_leaves_the_details_their_spread():
    tight, loose = load_prior().split, loosened(load_prior(), 3.0).split
    assert np.abs(9 * loose.precision - tight.precision).max() < 1e-3 * tight.precision.max()
    assert np.allclose(loose.root, tight.root, atol=1e-5)


@pytest.mark.parametrize("model", ["default", "paper"])
def test_the_turned_prior_gives_a_turned_scene_the_same_density(model):
    stage, prior = Stage(200.0, 200.0, 150.0, 250.0), load_prior(model)
    scene = prior.draw(stage, np.random.default_rng(0))
    upright = prior.log_density(scene, stage)
    for turn in (1, 2, 3):
        x, y = scene.points.T.copy()
        scene.points[:] = np.column_stack([200 - y, x])  # a quarter turn clockwise
        assert turned(prior, turn).log_density(scene, stage) == pytest.approx(upright, abs=1e-3)
