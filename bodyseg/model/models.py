"""All that differs between bodyseg's own model and the body paper's."""

from typing import NamedTuple

MAX_BANDS = 8


class Model(NamedTuple):
    """One choice of `Settings.model`.

    Attributes
    ----------
    prior_file : the name of its pose prior.
    polar : whether that prior is over angles and lengths, in the body paper's six mixtures.
    bands, occluder_chance, plain : see `Stage`.
    fixed_skin : whether skin has the body paper's Gaussian colour, and no learned table.
    level_sizes : the pixels along the box at each level of the search, if it has its own.
    most_particles : that a chain carries at any level.
    configuration : the name of its own weights for runs without the network, if it has any.
    labels_best_scene : whether the labels are the cut of the best scene, not of an average.
    finds_with_parts : whether the part model finds people even when `detector` is off.
    """

    prior_file: str = "pose.npz"
    polar: bool = False
    bands: int = MAX_BANDS
    occluder_chance: float = 0.2
    plain: bool = False
    fixed_skin: bool = False
    level_sizes: tuple[int, ...] = ()
    most_particles: int = 8
    configuration: str = ""
    labels_best_scene: bool = False
    finds_with_parts: bool = False


MODELS = {
    "default": Model(),
    "paper": Model(
        prior_file="pose-paper.npz",
        polar=True,
        bands=4,
        occluder_chance=0.0,
        plain=True,
        fixed_skin=True,
        level_sizes=(30, 48, 56, 72, 96, 120, 48),  # the narrowest part is about six pixels wide
        most_particles=4,
        configuration="paper",
        labels_best_scene=True,
        finds_with_parts=True,
    ),
}
