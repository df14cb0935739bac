import numpy as np
import pytest

from bodyseg.evaluation import measures
from bodyseg.evaluation.scenes import match_people
from bodyseg.model.labels import Keypoint

BOX = (0, 0, 40, 100)


def percent(tally):
    return pytest.approx(float(measures.score(tally)))


def pose(**points):
    keypoints = np.zeros((19, 3))
    for name, point in points.items():
        keypoints[Keypoint[name.upper()]] = point
    return keypoints


def test_figure_counts_other_people_as_ground_and_leaves_out_ignored_pixels():
    truth = np.array([[1, 1, 1, 2, 0, 255]])
    assert percent(measures.figure(np.array([[1, 1, 0, 1, 0, 1]], bool), truth)) == 50


def test_figure_sums_pixels_over_people_before_dividing():
    small, large = np.ones((1, 1), int), np.ones((3, 3), int)
    tallies = [measures.figure(small == 0, small), measures.figure(large == 1, large)]
    assert measures.estimate(tallies).value == 90


def test_brier():
    tally = measures.brier(np.array([[0.5, 0.1, 0.3]]), np.array([[1, 2, 255]]))
    assert percent(tally) == 100 * (0.25 + 0.01) / 2


def test_clothing_joins_legs_and_shoes_and_leaves_out_unknown_pixels():
    truth = np.array([[1, 2, 3, 4, 5, 6, 7, 254, 255, 0]], np.uint8)
    found = np.array([[1, 2, 3, 3, 5, 7, 6, 1, 1, 5]], np.uint8)
    assert percent(measures.clothing(found, truth)) == 100 * (1 + 1 + 0.5 + 0 + 0.5 + 1) / 6


def test_limbs_agree_with_scikit_learn():
    jaccard_score = pytest.importorskip("sklearn.metrics").jaccard_score
    found, truth = np.random.default_rng(0).integers(0, 7, (2, 20, 20))
    truth[:3] = 255
    expected = jaccard_score(
        truth[3:].ravel(), found[3:].ravel(), labels=range(1, 7), average="macro"
    )
    assert percent(measures.limbs(found, truth)) == 100 * expected


def test_keypoint_measures_on_a_worked_example():
    truth = pose(
        nose=(5, 5, 2),
        left_shoulder=(0, 0, 2),
        left_elbow=(0, 30, 2),
        left_wrist=(0, 40, 1),
        left_hip=(10, 50, 2),
        right_knee=(20, 70, 1),
    )
    found = pose(
        nose=(90, 90, 1),  # not a joint
        left_shoulder=(6, 8, 0.9),  # exactly within reach
        left_elbow=(0, 41, 0.9),  # too far
        left_wrist=(0, 60, 0.1),  # too far, but rightly hidden
        left_hip=(10, 50, 0.8),  # found, but less visible than joints are in general
        right_knee=(20, 70, 0.95),  # found, but wrongly visible
    )
    assert percent(measures.pck(found, truth, BOX)) == 60
    assert percent(measures.visibility(found, truth)) == 100 * (1 / 2 + 2 / 3) / 2
    assert percent(measures.occlusion_aware_pck(found, truth, BOX)) == 40
    assert measures.pcp(found, truth).tolist() == [[1], [2]]


@pytest.mark.parametrize(("spread", "expected"), [(1, 90), (0.5, 100 * (1 - 0.1**0.25))])
def test_circles_hold_their_share_only_of_an_honest_posterior(spread, expected):
    random, centre = np.random.default_rng(0), np.zeros((19, 3))
    radii = measures.circle_radii(centre, random.normal(0, spread, (4000, 19, 2)), 0.9)
    truths = [np.c_[random.normal(size=(19, 2)), np.full(19, 2)] for _ in range(300)]
    inside = measures.estimate([measures.coverage(centre, radii, truth) for truth in truths])
    assert inside.value == pytest.approx(expected, abs=2.5)


def test_viewpoints_wrap_round():
    found, truth = [0, 0, 0, 315, 180], [0, 0, 0, 0, 90]
    assert percent(measures.viewpoint(found, truth)) == 60
    assert percent(measures.viewpoint(found, truth, within=45)) == 80
    assert percent(measures.viewpoint_per_class(found, truth)) == 37.5
    assert measures.confusion(found, truth)[2, 4] == 1


def test_intervals_match_the_binomial_and_pairing_cancels_shared_noise():
    tallies = [measures.share(number % 2, 1) for number in range(400)]
    assert measures.estimate(tallies) == pytest.approx((50, 45.1, 54.9, 400), abs=0.5)
    better = [tally + measures.share(0.1, 0) for tally in tallies]
    assert measures.estimate_gain(better, tallies) == pytest.approx((10, 10, 10, 400))


def test_the_median_s_interval_resamples_people_and_not_their_values():
    one_each = measures.estimate_median([np.array([value]) for value in range(101)])
    many_each = measures.estimate_median([np.full(12, value) for value in range(101)])
    assert one_each == many_each == pytest.approx((50, 40, 60, 101), abs=1.5)


def test_matching_people_in_a_scene():
    instances = np.zeros((200, 100), np.uint8)
    instances[:120, :10], instances[:150, 20:30], instances[:50, 40:50] = 1, 2, 3
    instances[:, 90:] = 255

    def mask(rows, left):
        drawn = np.zeros(instances.shape, bool)
        drawn[:rows, left : left + 10] = True
        return drawn

    masks = [
        mask(60, 0),  # matches 1, just
        mask(120, 0),  # a duplicate: wrong
        mask(100, 40),  # matches 3, who is too short to count
        mask(150, 60),  # nobody: wrong
        mask(40, 75),  # nobody, but short
        mask(150, 90),  # on ignored pixels
    ]
    tallies = match_people(masks, instances)
    assert tallies["recall"].tolist() == [[1], [2]]
    assert tallies["precision"].tolist() == [[1], [3]]
