"""Figures of the samples: a cloud of poses, and any quantity against the steps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from bodyseg.errors import BodysegError, suggestion
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.scene import keypoints_of
from bodyseg.plotting.overlay import BONES
from bodyseg.plotting.palette import CHAIN_COLOURS, LEFT_COLOUR, RIGHT_COLOUR
from bodyseg.plotting.panels import axes_or_new
from bodyseg.sampling.quantities import check_trace, photo_pixel_size, series
from bodyseg.sampling.trace import Trace

CLOUD_POSES = 120
_HUES = CHAIN_COLOURS / 255
_DASHES = ("-", "--", ":", "-.")
_LEGEND_CHAINS = 12


def plot_poses(trace: Trace, ax: Axes | None = None) -> Axes:
    """Poses from the posterior over the darkened photo, on axes that count the photo's pixels.

    Parameters
    ----------
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    """
    check_trace(trace)
    ax = axes_or_new(ax)
    x0, y0, x1, y1 = trace.origin.window
    poses = keypoints_of(trace.thinned(CLOUD_POSES)) * photo_pixel_size(trace) + (x0, y0)
    ax.imshow(trace.picture // 2, extent=(x0, x1, y1, y0))
    opacity = min(1.5 / np.sqrt(len(poses)), 1.0)
    for start, end, colour in BONES:
        bones = list(poses[:, [start, end]])
        lines = LineCollection(bones, colors=[np.divide(colour, 255)], alpha=opacity, linewidths=1)
        ax.add_collection(lines, autolim=False)
    sides = {"left": LEFT_COLOUR, "right": RIGHT_COLOUR}
    keys = [Line2D([], [], color=f"#{bytes(c).hex()}", label=side) for side, c in sides.items()]
    ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_trace(trace: Trace, ax: Axes | None = None, *, quantity: str = "log posterior") -> Axes:
    """One quantity at each step after the warm-up, with a line for each chain.

    Parameters
    ----------
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    quantity : such as "viewpoint", "left wrist x", "colour term", "angle to left knee" or "sleeve".
    """
    check_trace(trace)
    families = series(trace, trace.samples).values()
    known = {name: values for family in families for name, values in family.items()}
    name = str(quantity).lower().replace("_", " ").replace("-", " ")
    if name not in known:
        raise BodysegError(f"unknown quantity {quantity!r}; {suggestion(name, known, 0, most=3)}")
    ax = axes_or_new(ax, (8, 3.2))
    for chain, values in enumerate(known[name]):
        turn, hue = divmod(chain, len(_HUES))
        style = {"color": _HUES[hue], "linestyle": _DASHES[turn % len(_DASHES)]}
        ax.plot(trace.samples.steps, values, linewidth=1, label=str(chain), **style)
    if name == "viewpoint":
        ax.set_yticks(VIEWPOINTS, [f"{degrees}°" for degrees in VIEWPOINTS])
    if len(known[name]) <= _LEGEND_CHAINS:
        ax.legend(title="chain", loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=2)
    ax.set(xlabel="steps after the warm-up", ylabel=name)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
