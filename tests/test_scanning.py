"""Cutting a large photo into tiles for the finder."""

import numpy as np
import pytest

from bodyseg.pipeline.scanning import _tiles


@pytest.mark.parametrize("seed", range(20))
def test_tiles_are_no_larger_than_allowed_and_each_small_box_lies_whole_in_one(seed):
    random = np.random.default_rng(seed)
    size, overlap = random.integers(300, 6000, 2), random.uniform(50, 250)
    tiles = np.array(_tiles(tuple(size.tolist()), 768, overlap))
    assert (tiles[:, 2:] - tiles[:, :2] - 1).prod(axis=1).max() <= 768**2
    assert tiles.min() == 0 and (tiles[:, 2:].max(axis=0) == size).all()
    corners = random.uniform(0, size - overlap, (200, 1, 2))
    holds = (tiles[:, :2] <= corners) & (corners + overlap - 1 <= tiles[:, 2:])
    assert holds.all(axis=2).any(axis=1).all()
