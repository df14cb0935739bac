"""Figures of the generative model: what it makes of a photo, and what its prior draws."""

import numpy as np
from matplotlib.axes import Axes

from bodyseg.errors import BodysegError
from bodyseg.likelihood.canvas import REGION_OF_CODE
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.prior import Prior, load_prior
from bodyseg.model.renderer import CLOTHING_OF_CODE, render
from bodyseg.model.scene import Scene, Stage
from bodyseg.plotting.palette import CLOTHING_COLOURS
from bodyseg.plotting.panels import painted, show_panels
from bodyseg.sampling.quantities import check_trace
from bodyseg.sampling.trace import Trace

MOST_DRAWS = 20
_CELL = (220, 150)  # rows and columns for each body drawn from the prior


def plot_generated(trace: Trace, ax: Axes | None = None) -> Axes:
    """The photo, the image that the best scene generates, and its body, side by side.

    The generated image gives each of the model's regions the median of its colours in the photo.
    The regions are hair, skin, upper clothes, lower clothes, shoes and the background's bands.

    Parameters
    ----------
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    """
    check_trace(trace)
    codes = render(trace.best, trace.stage, trace.covered.shape)
    regions, generated = REGION_OF_CODE[codes], trace.picture.copy()
    for region in np.unique(regions[~trace.covered]):
        inside = (regions == region) & ~trace.covered
        generated[inside] = np.median(trace.picture[inside], axis=0)
    body = painted(CLOTHING_OF_CODE[codes], CLOTHING_COLOURS)
    return show_panels({"photo": trace.picture, "generated": generated, "body": body}, ax)


def plot_prior(
    prior: Prior | None = None, ax: Axes | None = None, *, draws: int = 3, seed: int = 0
) -> Axes:
    """Bodies drawn from the prior, with a column for each viewpoint.

    Parameters
    ----------
    prior : from `load_prior`; the shipped one by default.
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    draws : how many bodies in each column.
    """
    if draws not in range(1, MOST_DRAWS + 1):
        raise BodysegError(f"draws must be a whole number from 1 to {MOST_DRAWS}, not {draws!r}")
    prior, generator = prior or load_prior(), np.random.default_rng(seed)
    height, width = map(float, _CELL)
    # Polar coordinates mark the body paper's prior, which goes with its plain wardrobe.
    stage = Stage(width, height, height, height, occluder_chance=0.0, plain=prior.mixture.polar)
    columns = {}
    for viewpoint in VIEWPOINTS:
        scenes = [_fitted(prior.draw(stage, generator, viewpoint)) for _ in range(int(draws))]
        codes = np.concatenate([render(scene, stage, _CELL) for scene in scenes])
        columns[f"{viewpoint}°"] = painted(CLOTHING_OF_CODE[codes], CLOTHING_COLOURS)
    return show_panels(columns, ax)


def _fitted(scene: Scene) -> Scene:
    """The scene scaled and moved so that the body fills most of its cell."""
    low, high, cell = scene.points.min(axis=0), scene.points.max(axis=0), np.array(_CELL[::-1])
    zoom = (cell * (0.7, 0.86) / (high - low)).min()
    return scene.transformed(zoom, cell / 2 - zoom * (low + high) / 2)
