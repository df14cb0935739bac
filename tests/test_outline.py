import itertools

import numpy as np
import pytest
from PIL import Image

from bodyseg.images import Photo, Window, open_photo
from bodyseg.masks import edge_band
from bodyseg.masks.regions import Region
from bodyseg.outline import refine_outline
from bodyseg.result import WindowMaps

INSIDE, OUTSIDE = np.array([190, 60, 50]), np.array([70, 120, 160])


def flower(height, width, centre, radius):
    y, x = np.mgrid[:height, :width] + 0.5
    x, y = x - centre[0], y - centre[1]
    return np.hypot(x, y) < radius * (1 + 0.1 * np.sin(13 * np.arctan2(y, x)))


def noisy_photo(mask):
    noise = np.random.default_rng(0).normal(0, 6, (*mask.shape, 3))
    return open_photo((np.where(mask[..., None], INSIDE, OUTSIDE) + noise).astype(np.uint8))


def coarse_maps(mask, window, shift=0):
    crop = Image.fromarray(mask.astype(np.float32)).crop(window[:4])
    small = np.asarray(crop.resize(window[4:], Image.Resampling.BOX)) > 0.5
    small = np.pad(small, ((0, 0), (shift, 0)), "edge")[:, : window.width]
    return WindowMaps(window, None, small, *[None] * 7)


@pytest.mark.parametrize("centre", [(300, 260), (520, 440)], ids=["whole", "cut off"])
def test_a_coarse_shifted_mask_snaps_to_the_true_edge(centre):
    truth = flower(523, 601, centre, 190)
    maps = coarse_maps(truth, Window(61, 19, 601, 523, 75, 70), shift=1)
    outline = refine_outline(noisy_photo(truth), maps)
    edge_length = np.diff(truth, axis=0).sum() + np.diff(truth, axis=1).sum()
    assert (outline.to_mask() != truth).sum() < 0.05 * edge_length


def test_the_outline_stays_put_where_the_photo_shows_no_edge():
    truth = flower(400, 400, (200, 200), 150)
    maps = coarse_maps(truth, Window(0, 0, 400, 400, 100, 100))
    found = refine_outline(noisy_photo(np.zeros_like(truth)), maps).to_mask()
    assert (found & truth).sum() / (found | truth).sum() > 0.975


def test_the_outline_stays_inside_the_window():
    truth = flower(200, 200, (100, 100), 70)
    outline = refine_outline(
        noisy_photo(truth), coarse_maps(truth, Window(51, 0, 147, 200, 24, 50))
    )
    assert outline.bounds[::2] == (51, 147)


def test_an_empty_mask_stays_empty():
    nothing = np.zeros((90, 90), bool)
    photo = noisy_photo(nothing)
    assert refine_outline(photo, coarse_maps(nothing, Window(0, 0, 90, 90, 9, 9))).area == 0


def test_the_pixels_read_grow_with_the_outline_not_the_area(monkeypatch):
    crop, reads = Image.Image.crop, []
    for side in (1000, 4000):
        photo = Photo(Image.new("RGB", (side, side)))
        maps = coarse_maps(flower(100, 100, (50, 50), 40), Window(0, 0, 100, 100, 100, 100))
        maps = WindowMaps(Window(0, 0, side, side, 100, 100), None, maps.mask, *[None] * 7)
        reads.append(0)

        def counting_crop(image, box):
            reads[-1] += (box[2] - box[0]) * (box[3] - box[1])
            return crop(image, box)

        with monkeypatch.context() as patch:
            patch.setattr(Image.Image, "crop", counting_crop)
            refine_outline(photo, maps)
    assert 2 < reads[1] / reads[0] < 8  # the area grew 16 times


def test_the_band_cut_finds_the_cheapest_labelling(monkeypatch):
    monkeypatch.setattr(edge_band, "_add_colour_odds", lambda tile, gain: None)
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:3, 1:4].reshape(2, -1)
    cells = list(itertools.product(range(4), range(5)))
    neighbours = [
        (a, b) for a, b in itertools.combinations(cells, 2) if np.hypot(*np.subtract(a, b)) < 2
    ]
    for _ in range(10):
        colours = rng.integers(0, 120, (4, 5, 3), np.uint8)
        share = rng.integers(0, 2, (4, 5)).astype(np.float32)
        share[y, x] = rng.uniform(0.1, 0.9, 9)
        choices = np.array(list(itertools.product([False, True], repeat=9)))
        labels = np.tile(share > 0.5, (len(choices), 1, 1))
        labels[:, y, x] = choices
        energy = -np.log(np.where(choices, share[y, x], 1 - share[y, x])).sum(1)
        for a, b in neighbours:
            contrast = (
                np.linalg.norm(colours[a] - colours[b].astype(float)) / edge_band._CONTRAST_SPREAD
            )
            cost = edge_band._SMOOTHNESS / (1 + contrast**2) / np.hypot(*np.subtract(a, b))
            energy += cost * (labels[:, *a] != labels[:, *b])
        found = edge_band._cut_tile(edge_band._Tile(colours, share, y.copy(), x.copy()))
        assert np.array_equal(found, choices[energy.argmin()])


def test_soft_alpha_recovers_the_mix_of_a_blurred_edge():
    y, x = np.mgrid[:230, :210] + 0.5
    truth = np.clip((80 - np.hypot(x - 100, y - 110)) / 2 + 0.5, 0, 1)
    colours = truth[..., None] * INSIDE + (1 - truth[..., None]) * OUTSIDE
    picture = Image.fromarray(colours.round().astype(np.uint8))
    errors = np.abs(edge_band.soft_alpha(picture, Region.from_mask(truth > 0.5)) / 255 - truth)
    assert errors.sum() < 0.2 * np.abs((truth > 0.5) - truth).sum()
    assert errors.max() < 0.15
