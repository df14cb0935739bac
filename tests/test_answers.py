"""Garments, hints, draws and quality, on a drawn doll whose labels are known."""

import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageDraw

import bodyseg
from bodyseg import BodysegError, Clothing, Evidence, Garment, Hints, Limb, Part
from bodyseg.exports import cut_out
from bodyseg.model.classes import checked_classes
from bodyseg.readout.cutting import best_two, cut_figure
from bodyseg.readout.lengths import cloth_lengths
from bodyseg.readout.quality import expected_iou

C, G, L = Clothing, Garment, Limb
BOX, SKIN, WALL = (60, 30, 240, 420), (225, 175, 145), (200, 205, 215)
DOLL = [  # rectangle, colour, clothing, garment, limb
    ((125, 30, 175, 50), (60, 40, 20), C.HAIR, G.HAIR, L.HEAD),
    ((125, 50, 175, 95), SKIN, C.FACE, G.SKIN, L.HEAD),
    ((110, 95, 190, 220), (180, 30, 60), C.UPPER, G.DRESS, L.TORSO),
    ((110, 220, 190, 310), (180, 30, 60), C.LOWER, G.DRESS, L.UPPER_LEG),
    *[((x, 95, x + 25, 165), SKIN, C.ARMS, G.SKIN, L.UPPER_ARM) for x in (85, 190)],
    *[((x, 165, x + 25, 240), SKIN, C.ARMS, G.SKIN, L.LOWER_ARM) for x in (80, 195)],
    *[((x, 310, x + 28, 400), SKIN, C.LEGS, G.SKIN, L.LOWER_LEG) for x in (115, 157)],
    *[((x, 400, x + 28, 420), (20, 20, 20), C.SHOES, G.SHOES, L.LOWER_LEG) for x in (115, 157)],
]
BAG, DOUBTFUL = (195, 240, 240, 290), (60, 240, 105, 290)


def painted(column, mode="L", ground=0):
    picture = Image.new(mode, (300, 450), ground)
    for (x0, y0, x1, y1), *values in DOLL:
        ImageDraw.Draw(picture).rectangle((x0, y0, x1 - 1, y1 - 1), values[column])
    return np.array(picture)


def inside(rectangle):
    return np.s_[rectangle[1] : rectangle[3], rectangle[0] : rectangle[2]]


PHOTO, CLOTHING, GARMENTS, LIMBS = painted(0, "RGB", WALL), painted(1), painted(2), painted(3)
PHOTO[inside(BAG)], GARMENTS[inside(BAG)], PHOTO[inside(DOUBTFUL)] = (30, 60, 160), G.BAG, 90
PHOTO = (PHOTO + np.random.default_rng(0).normal(0, 12, PHOTO.shape)).clip(0, 255).astype(np.uint8)


def detector(picture, box):
    """Sure of the doll, unsure of the thing in its hand, and wavering along its dress."""
    x0, y0, x1, y1 = bodyseg.images.window_around((300, 450), BOX)[:4]
    figure = np.where(CLOTHING > 0, 16.0, -16.0)
    figure[inside(DOUBTFUL)] = 0
    clothing, garments, limbs = (
        12.0 * (labels == np.arange(1, len(kind))[:, None, None])
        for labels, kind in ((CLOTHING, C), (GARMENTS, G), (LIMBS, L))
    )
    garments[G.TOP - 1, 130:150, 130:170] = garments[G.SKIRT - 1, 260:280, 130:170] = 13
    clothing[C.LOWER - 1, 110:130, 130:170] = 30
    maps = {"figure": figure, "clothing": clothing, "garments": garments, "limbs": limbs}
    maps["bag"] = np.where(GARMENTS == G.BAG, 8.0, -8.0)
    return Evidence(**{name: each[..., y0:y1, x0:x1] for name, each in maps.items()})


def segment(**settings):
    quick = {"network": False, "detector": False, "chains": 2, "warmup": 600, "steps": 40}
    return bodyseg.segment(PHOTO, BOX, **{"detectors": [detector], **quick, **settings})


@pytest.fixture(scope="module")
def doll():
    return segment()


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_a_dress_is_one_garment_parted_once_at_the_waist(doll):
    garments, clothing = doll.garments, doll.clothing
    assert overlap(garments == G.DRESS, GARMENTS == G.DRESS) > 0.97
    down_the_middle = clothing[100:305, 150]
    assert down_the_middle[[0, -1]].tolist() == [C.UPPER, C.LOWER]
    assert np.count_nonzero(np.diff(down_the_middle)) == 1
    assert (doll.sleeves, doll.trousers) == ("short", "medium")


def test_a_bag_is_a_bag_and_never_clothing(doll):
    assert overlap(doll.garments == G.BAG, GARMENTS == G.BAG) > 0.9
    assert not doll.clothing[doll.garments == G.BAG].any()
    assert np.array_equal(doll.mask, doll.garments > 0)


def test_a_cut_out_of_some_classes_holds_those_alone(doll):
    for classes, truth in [
        ("dress", GARMENTS == G.DRESS),
        ([" Hair", "face,shoes"], np.isin(CLOTHING, [C.HAIR, C.FACE, C.SHOES])),
        ([L.HEAD, G.BAG], (LIMBS == L.HEAD) | (GARMENTS == G.BAG)),
    ]:
        assert overlap(np.asarray(cut_out(PHOTO, doll, classes))[..., 3] > 127, truth) > 0.9
    assert not np.asarray(cut_out(PHOTO, [doll], "hat")).any()
    assert np.array_equal(np.asarray(cut_out(PHOTO, [doll]))[..., 3], np.rint(255 * doll.alpha))


def test_names_of_classes_are_forgiving_and_typos_are_named():
    assert checked_classes("Top, left-hand,top,") == ("top", "left_hand")
    for bad, message in [("dres", "did you mean 'dress'"), ("", "no class"), ([3], "a name")]:
        with pytest.raises(BodysegError, match=message):
            checked_classes(bad)


def test_a_preview_is_the_map_at_another_size(doll):
    assert (doll.preview("garments", (100, 150)) == doll.garments[1::3, 1::3]).mean() > 0.99
    assert (doll.preview("limbs", (45, 50), BAG) == doll.limbs[inside(BAG)]).mean() > 0.99


@pytest.mark.parametrize("settings", [{}, {"refine": False}, {"detectors": []}], ids=str)
def test_every_hinted_pixel_is_obeyed_everywhere(settings, tmp_path):
    x, y = np.unravel_index(np.random.default_rng(0).permutation(300 * 450)[:30], (300, 450))
    points = np.column_stack([x, y]).tolist()
    hints = Hints(
        person=[*points[:10], (150, 150)],
        background=[*points[10:20], (151, 150), [(120, 200), (180, 205)]],
        clothing={"shoes": points[20:25], "upper": [*points[25:], (150, 300)], "lower": [(9, 9)]},
    )
    segment(hints=hints, **settings).save(tmp_path / "hinted.npz")
    result = bodyseg.load(tmp_path / "hinted.npz")
    assert result.hints == hints
    (x, y), labels = hints.pixels[0].T, hints.pixels[1]
    on, worn = labels > 0, labels % 8 > 0
    for each in (result, *result.draws(2)):
        for name in ("mask", "alpha", "probability"):
            assert np.array_equal(getattr(each, name)[y, x], on)
        assert np.array_equal(each.clothing[y, x][worn], labels[worn])
        assert np.array_equal(each.garments > 0, each.mask)
        assert np.array_equal(each.parts > 0, each.mask)
    assert np.array_equal(np.asarray(cut_out(PHOTO, result))[y, x, 3], 255 * on)


def test_one_click_settles_the_whole_thing_under_it():
    for name, share in (("person", 1), ("background", 0)):
        result = segment(hints=Hints(**{name: [(80, 265)]}))
        for each in (result, *result.draws(4)):
            assert each.mask[inside(DOUBTFUL)].mean() == pytest.approx(share, abs=0.15)
    shoes = segment(hints=Hints(clothing={"shoes": [(128, 350)]})).clothing == C.SHOES
    assert shoes[335:365, 118:140].mean() > 0.7 > 0.1 > shoes[335:365, 160:182].mean()


def test_draws_differ_where_there_is_doubt_and_agree_elsewhere(doll):
    chance = doll.maps.probability.copy()
    x0, y0, x1, y1 = np.rint(doll.maps.window.box_in_picture(DOUBTFUL)).astype(int)
    chance[y0:y1, x0:x1] = 0.5
    unsure = dataclasses.replace(doll, maps=dataclasses.replace(doll.maps, probability=chance))
    draws = unsure.draws(24, seed=3)
    held = np.array([draw.mask[inside(DOUBTFUL)].mean() for draw in draws])
    assert (held > 0.8).sum() >= 3 <= (held < 0.2).sum()
    assert all(draw.mask[100:300, 120:180].all() and not draw.mask[:20].any() for draw in draws)
    assert len({draw.keypoints.tobytes() for draw in draws}) > 3
    assert all(np.allclose(draw.keypoints[:, :2], draw.scene.keypoints) for draw in draws)
    assert np.array_equal(unsure.draws(2, seed=3)[1].clothing, draws[1].clothing)
    assert not np.array_equal(unsure.draws(2, seed=4)[1].mask, draws[1].mask)


def test_draws_need_no_trace_and_refuse_bad_numbers(doll):
    assert overlap(doll.draws(1)[0].draws(1)[0].mask, doll.mask) > 0.8
    assert doll.draws(0) == []
    for bad in ({"n": -1}, {"n": 2.5}, {"n": 10**9}, {"n": 1, "seed": -1}):
        with pytest.raises(BodysegError, match="whole number"):
            doll.draws(**bad)


def test_every_attribute_answers_for_an_empty_mask(doll, tmp_path):
    doll.emptied().save(tmp_path / "nobody.npz")
    for result in (doll.emptied(), bodyseg.load(tmp_path / "nobody.npz")):
        for name in ("mask", "alpha", "probability", "garments", "limbs", "whole", "occluder"):
            assert not getattr(result, name).any()
        assert (result.quality, result.sleeves) == (0, "long")
        assert not result.draws(1)[0].mask.any()
        assert not np.asarray(cut_out(PHOTO, result, "torso")).any()


def test_whole_adds_what_a_detector_says_is_hidden():
    def behind_a_fence(picture, box):
        found, fence = detector(picture, box), np.s_[200:260]
        figure, occluder = found.figure.copy(), np.full_like(found.figure, -8)
        figure[fence], occluder[fence] = -30, 8
        return dataclasses.replace(found, figure=figure, occluder=occluder, whole=found.figure)

    result = segment(detectors=[behind_a_fence], refine=False)
    assert not result.mask[210:250, 120:180].any()
    assert result.whole[100:300, 120:180].all()
    assert overlap(result.whole, GARMENTS > 0) > 0.85
    assert np.array_equal(result.whole | result.mask | result.occluder, result.whole)


def test_expected_iou_of_a_worked_example():
    assert expected_iou(np.array([1, 1, 0], bool), np.array([1, 0.5, 0.5])) == 1.5 / 2.5


@pytest.mark.parametrize(
    ("clothed", "name"), [(0, "short"), (5, "short"), (12, "medium"), (17, "long"), (20, "long")]
)
def test_lengths_follow_the_share_of_a_limb_that_is_clothed(clothed, name):
    parts = np.repeat([Part.LEFT_UPPER_ARM, Part.LEFT_LOWER_ARM], 10)
    clothing = np.where(np.arange(20) < clothed, C.UPPER, C.ARMS)
    assert cloth_lengths(np.ones(20, bool), clothing, parts) == (name, "long")


def test_best_two_agrees_with_sorting():
    scores = np.random.default_rng(0).normal(size=(6, 9, 11)).astype(np.float32)
    best, second, lead = best_two(scores)
    assert np.array_equal([second, best], scores.argsort(axis=0)[-2:])
    assert np.array_equal(lead, np.diff(np.sort(scores, axis=0)[-2:], axis=0)[0])


def test_the_figures_cut_is_the_cheapest_of_all_masks():
    generator = np.random.default_rng(0)
    masks = (np.arange(2**10)[:, None] >> np.arange(10) & 1).astype(bool)
    for _ in range(20):
        odds, links = generator.normal(0, 1, (1, 10)), generator.uniform(0, 2, (4, 1, 10))
        costs = ~masks @ odds[0] + np.diff(masks) @ links[0, 0, :-1]
        assert np.array_equal(cut_figure(odds, links)[0], masks[costs.argmin()])
