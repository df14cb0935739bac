"""What the figures share: fresh axes, and pictures laid side by side on one of them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

_GAP = 0.03  # between panels, as a share of their height
_PANEL_INCHES, _MOST_INCHES = 4.0, 13.0


def axes_or_new(ax: Axes | None, inches: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=inches, layout="constrained")[1]


def show_panels(panels: Mapping[str, np.ndarray], ax: Axes | None) -> Axes:
    """Show RGB pictures of one size in a row, each under its title."""
    height, width = next(iter(panels.values())).shape[:2]
    pitch = width + _GAP * height
    whole = pitch * len(panels) - _GAP * height
    inches = min(_PANEL_INCHES * whole / height, _MOST_INCHES)
    ax = axes_or_new(ax, (inches, inches * height / whole + 0.5))
    lefts = pitch * np.arange(len(panels))
    for left, picture in zip(lefts, panels.values(), strict=True):
        ax.imshow(picture, extent=(left, left + width, height, 0))
    ax.set(xlim=(0, whole), ylim=(height, 0), yticks=[], frame_on=False)
    ax.set_xticks(lefts + width / 2, list(panels))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    return ax


def painted(classes: np.ndarray, colours: np.ndarray, behind: np.ndarray | int = 240) -> np.ndarray:
    """Classes in their colours over a picture or a grey, with dark lines where they meet."""
    picture = np.where(classes[..., None] > 0, colours[classes], behind).astype(np.uint8)
    picture[1:][classes[1:] != classes[:-1]] = 40
    picture[:, 1:][classes[:, 1:] != classes[:, :-1]] = 40
    return picture
