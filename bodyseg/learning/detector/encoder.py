"""Fitting the feature extractor: HOG's principal components, and the colours of faces."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from bodyseg.datasets import VISIBLE, Person
from bodyseg.datasets.occlusion import values_at
from bodyseg.detectors.parts import cues, features
from bodyseg.detectors.parts.hog import HOG_CHANNELS, hog
from bodyseg.model.labels import Keypoint

_PEOPLE = 1000
_SPREAD = 0.3  # the root mean square of a channel
_CHEEKS = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T * 0.012  # around the nose, in box sides


def fit_encoder(people: Sequence[Person]) -> features.Encoder:
    """Fit on the first thousand of `people`."""
    cells = []
    faces, everything = np.zeros((2, cues.COLOURS))
    for person in people[:_PEOPLE]:
        assert person.keypoints is not None
        image = person.read_image()
        size = features.box_cell_sizes(person.box)[0]
        pixels = features.resample(Image.fromarray(image), size)
        cells.append(hog(pixels).reshape(-1, HOG_CHANNELS))
        np.add.at(everything, cues.colour_numbers(pixels).ravel(), 1)
        *nose, visibility = person.keypoints[Keypoint.NOSE]
        if visibility == VISIBLE:
            skin = values_at(image, nose + _CHEEKS * size * features.STATURE)
            np.add.at(faces, cues.colour_numbers(skin), 1)
    gradients = np.concatenate(cells)
    variances, axes = np.linalg.eigh(np.cov(gradients.T))
    variances, axes = (
        variances[-features.GRADIENT_CHANNELS :],
        axes[:, -features.GRADIENT_CHANNELS :],
    )
    # Half-way whitening: it speeds up the solver, while whole whitening would amplify noise.
    gains = (variances + 1e-9) ** -0.25
    gains *= _SPREAD / np.sqrt(np.mean(variances * gains**2) + 1e-9)
    on_faces, anywhere = (
        gaussian_filter(counts.reshape(16, 16, 16), 0.5).ravel() / (counts.sum() + 1)
        for counts in (faces, everything)
    )
    skin = on_faces / (on_faces + 2 * anywhere + 1e-5)
    return features.Encoder(
        *(a.astype(np.float32) for a in (gradients.mean(0), axes * gains, skin))
    )
