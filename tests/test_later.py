"""What is computed only when it is read."""

import pickle

import numpy as np
import skimage.data

import bodyseg
from bodyseg import Garment
from bodyseg.readout import labelling


def test_classes_are_cut_once_when_first_read_and_travel_with_the_result(monkeypatch):
    cuts, cut_classes = [], labelling.cut_classes
    monkeypatch.setattr(labelling, "cut_classes", lambda *a: cuts.append(1) or cut_classes(*a))
    photo, box = skimage.data.astronaut(), (20, 15, 365, 512)
    result = bodyseg.segment(photo, box, preset="fast")
    assert result.mask.any() and result.keypoints.any() and not cuts
    assert np.array_equal(result.clothing > 0, result.mask & (result.garments != Garment.BAG))
    assert (
        result.whole.any() and result.trace.answer.parts.any() and result.quality and len(cuts) == 1
    )

    unread = bodyseg.segment(photo, box, preset="fast")
    copy = pickle.loads(pickle.dumps(unread))
    assert np.array_equal(copy.garments, result.garments)
    assert np.array_equal(copy.trace.answer.clothing, result.trace.answer.clothing)
