"""Plug in your own evidence: here, a click on the nose and a note that the person faces us."""

import numpy as np
import skimage.data

import bodyseg
from bodyseg import Evidence, Keypoint

PHOTO, BOX = skimage.data.astronaut(), (20, 15, 365, 512)
CLICK = (224, 124)  # in the photo


def my_detector(picture, box):
    # `picture` is a window of the photo, and `box` is the person's box inside that window.
    zoom = (box[3] - box[1]) / (BOX[3] - BOX[1])
    x, y = (np.array(CLICK) - BOX[:2]) * zoom + box[:2]
    rows, columns = np.indices(picture.shape[:2]) + 0.5
    keypoints = np.zeros((len(Keypoint), *picture.shape[:2]))  # a flat map says nothing
    keypoints[Keypoint.NOSE] = -((columns - x) ** 2 + (rows - y) ** 2) / (2 * 3.0**2)
    facing_us = np.log([0.6, 0.15, 0.02, 0.02, 0.02, 0.02, 0.02, 0.15])
    return Evidence(keypoints=keypoints, viewpoint=facing_us)


result = bodyseg.segment(PHOTO, BOX, detectors=[my_detector])
print("nose at", result.keypoints[Keypoint.NOSE, :2].round(), "facing", result.viewpoint)
