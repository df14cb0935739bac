import operator

import numpy as np
import pytest
from PIL import Image

from bodyseg.images import Window
from bodyseg.masks.enlarging import enlarge_mask, paint_labels
from bodyseg.masks.regions import Region


def random_masks(count, seed=0):
    """Small masks of one shape, from empty to full."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 12, 2)
    return [rng.random(shape) < rng.choice([0, 0.2, 0.5, 0.9, 1]) for _ in range(count)]


def assert_same(region, mask):
    assert np.array_equal(region.to_mask(), mask)
    assert np.array_equal(region.ends, Region.from_mask(mask).ends)  # no empty or split runs


def test_runs_of_a_worked_example():
    region = Region.from_mask(np.array([[0, 1, 1], [1, 0, 1]], bool))
    assert np.transpose(region.runs()).tolist() == [[0, 1, 3], [1, 0, 1], [1, 2, 3]]


@pytest.mark.parametrize("operation", [operator.and_, operator.or_, operator.xor, operator.sub])
def test_set_operations_agree_with_arrays(operation):
    for seed in range(100):
        a, b = random_masks(2, seed)
        expected = a & ~b if operation is operator.sub else operation(a, b)
        assert_same(operation(Region.from_mask(a), Region.from_mask(b)), expected)


def test_measures_and_views_agree_with_arrays():
    for seed in range(100):
        (mask,) = random_masks(1, seed)
        height, width = mask.shape
        region = Region.from_mask(mask)
        assert region.area == mask.sum()
        assert region.bounds == (Image.fromarray(mask).getbbox() or (0, 0, 0, 0))
        assert_same(Region.from_pixels((width, height), *np.nonzero(mask)), mask)
        steps = np.diff(mask, axis=0, prepend=False, append=False)
        assert np.array_equal(region.column_ends(), np.nonzero(steps))
        x0, y0, x1, y1 = width // 3, height // 4, width - width // 3, height - height // 3
        assert np.array_equal(region.to_mask((x0, y0, x1, y1)), mask[y0:y1, x0:x1])
        twice = mask.repeat(2, 0).repeat(2, 1)
        assert_same(region.magnified(2, (2 * width - 1, 2 * height)), twice[:, :-1])
        assert_same(region.magnified(2, (2 * width, 2 * height - 1)), twice[:-1])
        assert_same(region.resampled((0, 0, width, height), (2 * width, 2 * height)), twice)


def test_enlarging_keeps_every_label_at_its_pixels_centre():
    for seed in range(40):
        (mask,) = random_masks(1, seed)
        height, width = mask.shape
        labels = np.random.default_rng(seed).integers(1, 15, mask.shape, np.uint8)
        for times in (1, 3):
            window = Window(4, 7, 4 + times * width, 7 + times * height, width, height)
            region = enlarge_mask(mask, window, (50, 60))
            canvas = np.zeros((60, 50), np.uint8)
            paint_labels(canvas, region, labels, window)
            inside = canvas[window.y0 : window.y1, window.x0 : window.x1]
            assert np.array_equal(inside[times // 2 :: times, times // 2 :: times], labels * mask)
            assert np.count_nonzero(inside) == region.area


def disc(side, radius):
    y, x = np.mgrid[:side, :side] + 0.5 - side / 2
    return np.hypot(x, y) < radius


def test_an_enlarged_disc_is_rounder_than_blocks():
    small, truth, window = disc(30, 11.3), disc(360, 11.3 * 12), Window(0, 0, 360, 360, 30, 30)
    blocky_errors = (small.repeat(12, 0).repeat(12, 1) != truth).sum()
    assert (enlarge_mask(small, window, (360, 360)).to_mask() != truth).sum() < 0.8 * blocky_errors
    canvas = np.zeros((360, 360), np.uint8)
    paint_labels(canvas, Region.from_mask(np.ones((360, 360), bool)), small, window)
    assert (canvas != truth).sum() < 0.8 * blocky_errors
