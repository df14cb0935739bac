import itertools

import numpy as np
import pytest

from bodyseg.cut import NEIGHBOURS, contrast_weights, multilabel_cut
from bodyseg.cut.expansion import Expansions
from bodyseg.errors import BodysegError


def energy(labellings, costs, weights):
    """The energy of (..., H, W) labellings, pair by pair."""
    _, height, width = costs.shape
    total = 0.0
    for y, x in np.ndindex(height, width):
        total = total + costs[labellings[..., y, x], y, x]
        for plane, (dy, dx) in enumerate(NEIGHBOURS):
            if y + dy < height and 0 <= x + dx < width:
                split = labellings[..., y, x] != labellings[..., y + dy, x + dx]
                total = total + weights[plane, y, x] * split
    return total


@pytest.mark.parametrize("seed", range(25))
def test_each_expansion_is_the_best_by_brute_force(seed):
    random = np.random.default_rng(seed)
    start = random.integers(4, size=(3, 4))
    costs = random.exponential(2.0, (4, 3, 4))
    costs[(random.random(costs.shape) < 0.15) & (np.arange(4)[:, None, None] != start)] = np.inf
    weights = random.exponential(random.choice([0.1, 0.5, 1.5]), (4, 3, 4))
    switches = np.reshape(list(itertools.product([False, True], repeat=12)), (-1, 3, 4))
    problem = Expansions(costs, weights, start)
    for label in [0, 1, 2, 3] * 2:
        best = energy(np.where(switches, label, problem.labels), costs, weights).min()
        problem.expand(label)
        assert energy(problem.labels, costs, weights) == pytest.approx(best, abs=1e-4)


def test_a_stray_pixel_is_smoothed_away_and_the_boundary_follows_the_edge():
    picture = np.array([[0, 0, 0, 9]] * 4, float)
    prefers_one = np.array(
        [[-1, -1, 0.1, 1], [-1, 0.5, 0.1, 1], [-1, -1, 0.1, 1], [-1, -1, 0.1, 1]]
    )
    costs = np.array([prefers_one, -prefers_one])
    labels = multilabel_cut(costs, contrast_weights(picture[None], 1.0))
    assert labels.tolist() == [[0, 0, 0, 1]] * 4


def test_contrast_weights_follow_their_formula():
    weights = contrast_weights(np.array([[[0.0, 2.0], [0.0, 0.0]]]), 3.0)
    mean_square = 3 * 4 / 16
    assert weights[0, 0, 0] == pytest.approx(3 * np.exp(-4 / (2 * mean_square)), rel=1e-4)
    assert weights[2, 0, 0] == pytest.approx(3 / np.sqrt(2))


@pytest.mark.parametrize(
    ("costs", "weights", "start", "cause"),
    [
        (np.zeros((2, 3)), np.zeros((4, 2, 3)), None, "costs must be"),
        (np.zeros((2, 2, 3)), -np.ones((4, 2, 3)), None, "negative"),
        (np.zeros((2, 2, 3)), np.ones((4, 2, 3)), np.full((2, 3), 2), "start must"),
        (np.zeros((2, 2, 3)), np.ones((4, 2, 3)), np.zeros((3, 3), int), "start must"),
    ],
)
def test_bad_problems_are_refused(costs, weights, start, cause):
    with pytest.raises(BodysegError, match=cause):
        multilabel_cut(costs, weights, start)
