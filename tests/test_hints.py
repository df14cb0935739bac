"""`Hints` as users write them."""

import json

import numpy as np
import pytest

from bodyseg import BodysegError, Clothing, Hints, Keypoint
from bodyseg.hints import ANY_CLOTHING, checked_hints


def test_a_stroke_covers_every_pixel_between_its_points():
    pixels, labels = Hints(clothing={"lower": [[(0.5, 0.2), (3, 3), (3, 5.9)]]}).pixels
    assert pixels.tolist() == [[0, 0], [1, 1], [2, 2], [3, 3], [3, 4], [3, 5]]
    assert set(labels) == {Clothing.LOWER}


def test_names_arrays_and_json_all_give_the_same_hints():
    plain = Hints([(1, 2)], [[(3, 4), (5, 6)]], {"hair": [(7, 8)]}, {"left_ankle": (9, 1)}, 0)
    typed = Hints(
        np.array([[1, 2]]),
        [np.array([[3, 4], [5, 6]])],
        {Clothing.HAIR: [[7, 8]]},
        {Keypoint.LEFT_ANKLE: np.array([9, 1])},
        np.int64(0),
    )
    assert plain == typed == Hints.from_json(json.loads(json.dumps(plain.to_json())))
    assert Hints(viewpoint=0) and not Hints()


def test_mirroring_swaps_sides_and_viewpoints():
    hints = Hints([(1, 2)], keypoints={"left_knee": (3, 4)}, viewpoint=45).mirrored(10)
    assert hints == Hints([(9, 2)], keypoints={"right_knee": (7, 4)}, viewpoint=315)


def test_clothing_may_lie_on_a_person_mark():
    hints = Hints(person=[(4, 4)], clothing={"upper": [(4, 4)]})
    assert checked_hints(hints, (9, 9)).pixels[1].tolist() == [Clothing.UPPER, ANY_CLOTHING]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"person": (4, 4)}, "list of points"),
        ({"person": [(4, np.nan)]}, "list of points"),
        ({"background": [(9, 4)]}, r"background hint at \(9, 4\) lies outside"),
        ({"keypoints": {"nose": (-1, 4)}}, "nose hint .* outside"),
        ({"keypoints": {"left_ankel": (1, 4)}}, "did you mean 'left_ankle'"),
        ({"viewpoint": 30}, "viewpoint must be"),
        ({"person": [[(0, 4), (8, 4)]], "background": [[(4, 0), (4, 8)]]}, r"pixel \(4, 4\)"),
        ({"clothing": {"hair": [(2, 2)], "shoes": [(2.5, 2)]}}, "both hair and shoes"),
    ],
)
def test_bad_hints_are_named(fields, cause):
    with pytest.raises(BodysegError, match=cause):
        checked_hints(Hints(**fields), (9, 9))
