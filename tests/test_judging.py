"""Scoring and merging followed boxes, on masks made of rectangles."""

import types

import numpy as np
import pytest

from bodyseg.images import Window, carried, open_photo
from bodyseg.pipeline.glancing import Glance
from bodyseg.pipeline.judging import Found, admit, dissent, judged, unexplained
from bodyseg.pipeline.scanning import Anyone
from bodyseg.settings import make_settings

PHOTO = open_photo(np.zeros((160, 160, 3), np.uint8))
BODY, UPPER_HALF, BESIDE = (40, 16, 80, 144), (40, 16, 80, 72), (80, 16, 120, 144)


def filled(*boxes):
    mask = np.zeros((160, 160), bool)
    for x0, y0, x1, y1 in boxes:
        mask[y0:y1, x0:x1] = True
    return mask


class Drawn(Glance):
    neck = None

    def __init__(self, *boxes, neck=(60, 30), score=0.99):
        super().__init__(PHOTO, (0, 0, 160, 160), make_settings())
        self.mask, self.neck = filled(*boxes), np.array(neck)
        self.look = types.SimpleNamespace(score=score)


def person(*boxes, seen_in=None, **others):
    return Found(Drawn(*boxes, **others), 0.9, 1.0, seen_in)


def finder_sees(*boxes):
    odds = np.where(filled(*boxes)[4::8, 4::8], 5, -5).astype(np.float32)
    return Anyone(odds, Window(0, 0, 160, 160, 20, 20))


def test_each_of_the_three_opinions_can_sink_a_score():
    seen = finder_sees(BODY)
    assert judged(Drawn(BODY), 0.7, seen).score > 0.9
    assert judged(Drawn(BODY), 0.05, seen).score < 0.5
    assert judged(Drawn(BODY), 0.7, finder_sees()).score < 0.5
    assert judged(Drawn(BODY, score=0.1), 0.7, seen).score < 0.5
    assert judged(Drawn(), 0.99, seen).score == 0


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_views_of_one_person_the_fuller_stays(order):
    whole, people = person(BODY), []
    for found in [person(UPPER_HALF), whole][::order]:
        admit(found, people)
    assert people == [whole]


def test_legs_that_were_found_alone_give_way_to_their_owner():
    people = [person((40, 90, 80, 144), neck=(5, 5))]
    admit(whole := person(BODY), people)
    assert people == [whole]


def test_somebody_whose_mask_takes_in_a_child_is_still_added():
    people = [child := person((44, 100, 70, 140), neck=(57, 108))]
    admit(adult := person(BODY), people)
    assert people == [child, adult]


def test_a_mask_made_of_two_known_people_is_nobody_new():
    people = [person(BODY), person(BESIDE, neck=(100, 30))]
    admit(person((60, 16, 100, 144), neck=(80, 30)), people)
    assert len(people) == 2


def test_what_is_unexplained_is_what_no_mask_holds():
    left = unexplained(finder_sees(BODY, BESIDE), [person(BODY)])
    assert np.array_equal(left, filled(BESIDE)[4::8, 4::8])


def test_the_finder_speaks_only_where_it_clearly_disagrees():
    agreed = person(BODY, seen_in=finder_sees(BODY))
    assert np.abs(dissent(agreed, [agreed])).mean() < 0.01

    legless = person(UPPER_HALF, seen_in=finder_sees(BODY, BESIDE))
    alone = dissent(legless, [legless])
    assert alone[120, 60] > 2 and alone[120, 100] > 2 and alone[40, 60] == alone[5, 5] == 0
    in_company = dissent(legless, [legless, person(BESIDE)])
    assert in_company[120, 60] > 2 and in_company[120, 100] == 0

    too_wide = person(BODY, BESIDE, seen_in=finder_sees(BODY))
    assert -1 < dissent(too_wide, [too_wide])[120, 100] < 0


def test_a_carried_map_keeps_its_place_in_the_photo():
    across = np.tile(np.arange(5, 100, 10, dtype=np.float32), (10, 1))
    moved = carried(across, Window(0, 0, 100, 100, 10, 10), Window(60, 20, 120, 40, 30, 4))
    assert moved[0] == pytest.approx(np.minimum(np.arange(61, 120, 2), 95), abs=1e-3)
