"""The cut's potentials for one part, as a figure."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from bodyseg.errors import BodysegError
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.potentials import Cutter
from bodyseg.model.labels import Part
from bodyseg.model.renderer import PART_OF_CODE, render
from bodyseg.plotting.palette import PART_COLOURS
from bodyseg.plotting.panels import painted, show_panels
from bodyseg.sampling.quantities import check_trace
from bodyseg.sampling.trace import Trace


def plot_potentials(trace: Trace, ax: Axes | None = None, *, part: Part = Part.TORSO) -> Axes:
    """How the body paper's cut treats one part of the best scene.

    The panels show the body; the part's core, which gives its colours; its colour, shape and total
    costs, bright where cheap and grey beyond its reach; the pixels that it wins; and the whole cut.

    Parameters
    ----------
    ax : the matplotlib axes to draw on, which are returned; a new figure by default.
    part : a `bodyseg.Part`. Where clothes divide it, its largest segment is shown.
    """
    check_trace(trace)
    if part not in list(Part)[1:]:
        raise BodysegError(f"part must be a bodyseg.Part of the body, not {part!r}")
    picture, shape = trace.picture, trace.covered.shape
    rendering = render(trace.best, trace.stage, shape)
    in_part = rendering[PART_OF_CODE[rendering] == part]
    if not in_part.size:
        raise BodysegError(f"{Part(part).name} does not show in the best scene")
    code = np.bincount(in_part).argmax()

    cutter = Cutter(Observation(picture, None, colour_table=np.empty(0)), shape)
    potentials, cut = cutter.potentials(rendering), cutter.cut(rendering)
    segment = potentials.codes.searchsorted(code)
    colour, total = potentials.colour[segment, cutter.colours], potentials.costs[segment]
    faded = picture // 4 + 180

    def only(pixels: np.ndarray) -> np.ndarray:
        return np.where(pixels[..., None], picture, faded)

    panels = {
        "body": painted(PART_OF_CODE[rendering], PART_COLOURS, faded),
        "core": only(potentials.core & (rendering == code)),
        "colour cost": _shaded(colour),
        "shape cost": _shaded(total - colour),
        "total cost": _shaded(total),
        "its cut": only(cut == code),
        "whole cut": painted(PART_OF_CODE[cut], PART_COLOURS, faded),
    }
    return show_panels(panels, ax)


def _shaded(costs: np.ndarray) -> np.ndarray:
    reached = np.ma.masked_invalid(costs)
    shares = (reached - reached.min()) / max(np.ptp(reached.compressed()), 1e-6)
    return colormaps["viridis_r"].with_extremes(bad="0.85")(shares, bytes=True)[..., :3]
