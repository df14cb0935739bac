"""The viewpoint confusion matrix as a figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bodyseg.core.storage import PathLike
from bodyseg.model.labels import VIEWPOINTS

_FACING = {0: "front", 90: "right", 180: "back", 270: "left"}


def plot_confusion(counts: np.ndarray, ax: Axes | None = None) -> Axes:
    """Draw counts as numbers, shaded by their share of the row.

    Parameters
    ----------
    counts : (8, 8), with a row for each true viewpoint and a column for each one found.
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    """
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shading = ax.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    ax.figure.colorbar(shading, ax=ax, label="% of the true viewpoint", shrink=0.8)
    for (row, column), count in np.ndenumerate(counts):
        if count:
            ink = "white" if shares[row, column] > 60 else "black"
            ax.text(column, row, str(count), ha="center", va="center", color=ink)
    names = [f"{degrees}°\n{_FACING.get(degrees, '')}".strip() for degrees in VIEWPOINTS]
    ax.set_xticks(range(len(names)), names)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="found viewpoint", ylabel="true viewpoint")
    return ax


def save_confusion(counts: np.ndarray, title: str, path: PathLike) -> None:
    """Write `plot_confusion`'s figure to a file, without opening a window."""
    figure = Figure(figsize=(6.4, 6.2), dpi=140, layout="constrained")
    plot_confusion(counts, figure.subplots()).set_title(title, fontsize=10, loc="left")
    figure.savefig(path)
