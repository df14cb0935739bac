"""`bodyseg fit priors`: the pose priors and the table of colours."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.mixture import GaussianMixture

from bodyseg.core.storage import PathLike, save_arrays
from bodyseg.datasets import Person, read_people
from bodyseg.errors import BodysegError
from bodyseg.learning.body_fit import fit_body
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.skeletons import has_whole_skeleton, mirror_state
from bodyseg.likelihood import colours
from bodyseg.model.density import to_residual
from bodyseg.model.labels import VIEWPOINTS, Clothing
from bodyseg.model.models import MODELS
from bodyseg.model.prior import SHAPE_COORDINATES, Block, Prior
from bodyseg.model.scene import SHAPE_SIZE, Field, points_of
from bodyseg.model.skeleton import PARTS, Joint
from bodyseg.workers import Workers

LEAST_PEOPLE = 20
UPRIGHT_SHARE, WIDE_SHARE = 0.7, 0.05  # the rest of the weight is for people in other poses
SHRINKAGE = 100  # people's worth of the pooled covariance in each component's
TILT = math.radians(35)  # how much the wide component's people are turned at random

_LEAST_SPREAD = np.where(np.arange(SHAPE_SIZE) < Field.LOG_RADII, 0.008, 0.08)


def fit_priors(data: PathLike, out: PathLike, *, jobs: int | None = None) -> None:
    """Fit the body to every train person with a whole skeleton, and the priors to those bodies.

    Writes pose.npz, pose-paper.npz and, if there are clothing labels, colours.npz to `out`.
    """
    everyone = [person for person in read_people(data, "train") if not is_held_out(person)]
    people = [person for person in everyone if has_whole_skeleton(person)]
    if len(people) < LEAST_PEOPLE:
        raise BodysegError(
            f"{data} has {len(people)} train people with all twelve limb joints placed, "
            f"and the priors need {LEAST_PEOPLE}"
        )
    Path(out).mkdir(parents=True, exist_ok=True)
    states = np.array([scene.state for scene in Workers(jobs).map(fit_body, people, "person")])
    upright = np.array([person.upright for person in people])
    for model in MODELS.values():
        fit = polar_prior if model.polar else default_prior
        fit(states, upright).save(Path(out) / model.prior_file)
    if dressed := [person for person in everyone if person.clothing and person.mask]:
        table = {"log_ratios": colour_table(dressed).astype(np.float32)}
        save_arrays(Path(out) / colours.FILE_NAME, colours.FORMAT, colours.VERSION, table)


def default_prior(states: np.ndarray, upright: np.ndarray) -> Prior:
    """For each viewpoint: two Gaussians for upright people, three for the rest, and a wide one."""
    standing, others = (_with_mirrors(_enough(states, group)) for group in (upright, ~upright))
    generator = np.random.default_rng(0)
    turned = np.array([_turned(state, TILT * generator.standard_t(3)) for state in others])
    wide = _fit_block(turned, SHAPE_COORDINATES, 1, polar=False)
    groups = (
        (UPRIGHT_SHARE, _fit_block(standing, SHAPE_COORDINATES, 2, polar=False)),
        (1 - UPRIGHT_SHARE - WIDE_SHARE, _fit_block(others, SHAPE_COORDINATES, 3, polar=False)),
        (WIDE_SHARE, wide._replace(covariances=1.3 * wide.covariances)),
    )
    fields = zip(*((share * b.weights, b.means, b.covariances) for share, b in groups), strict=True)
    return Prior(
        [Block(SHAPE_COORDINATES, *(np.concatenate(f, axis=1) for f in fields))], polar=False
    )


def polar_prior(states: np.ndarray, upright: np.ndarray) -> Prior:
    """Angles, lengths and widths of the upper and of the lower body: six mixtures of two."""
    standing = _with_mirrors(_enough(states, upright))
    halves = (np.arange(1, Joint.LEFT_HIP), np.arange(Joint.LEFT_HIP, PARTS + 1))
    groups = [c for j in halves for c in (2 * j + 1, 2 * j, Field.LOG_RADII + j - 1)]
    blocks = [_fit_block(standing, coordinates, 2, polar=True) for coordinates in groups]
    rest = np.setdiff1d(SHAPE_COORDINATES, np.concatenate(groups))
    return Prior([*blocks, _fit_block(standing, rest, 1, polar=True)], polar=True)


def _enough(states: np.ndarray, group: np.ndarray) -> np.ndarray:
    return states[group] if group.sum() >= LEAST_PEOPLE else states


def _with_mirrors(states: np.ndarray) -> np.ndarray:
    return np.array([*states, *map(mirror_state, states)])


def _turned(state: np.ndarray, angle: float) -> np.ndarray:
    turned, cos, sin = state.copy(), math.cos(angle), math.sin(angle)
    points_of(turned)[:] = points_of(state) @ [[cos, sin], [-sin, cos]]
    return turned


def _coordinates(states: np.ndarray, polar: bool) -> np.ndarray:
    """The prior's coordinates, with each angle taken within half a turn of its mean."""
    values, centre = np.empty((len(states), SHAPE_SIZE)), np.zeros(SHAPE_SIZE)
    angles = [Field.GAZE, *(range(3, 2 * PARTS + 2, 2) if polar else ())]
    for _ in range(2):
        for state, row in zip(states, values, strict=True):
            to_residual(state, centre, polar, row)
        values += centre
        centre[angles] = np.angle(np.exp(1j * values[:, angles]).sum(axis=0))
    return values


def _fit_block(states: np.ndarray, coordinates: np.ndarray, count: int, polar: bool) -> Block:
    """A mixture of `count` Gaussians for each viewpoint, shrunk toward their pooled covariance."""
    sizes, means, scatters = [], [], []
    for view in range(len(VIEWPOINTS)):
        turns = np.abs((states[:, Field.VIEWPOINT] - view + 4) % 8 - 4)
        # A viewpoint with too few people borrows from its neighbours.
        chosen = turns <= np.sort(turns)[: 4 * count].max()
        values = _coordinates(states[chosen], polar)[:, coordinates]
        shares = _memberships(values, coordinates, count) + 1e-6
        sizes.append(shares.sum(axis=0))
        means.append(shares.T @ values / sizes[-1][:, None])
        offsets = values - means[-1][:, None]
        scatters.append((offsets * shares.T[..., None]).transpose(0, 2, 1) @ offsets)
    size, scatter = np.array(sizes), np.array(scatters)
    pooled = scatter.sum(axis=(0, 1)) / size.sum()
    covariances = (scatter + SHRINKAGE * pooled) / (size + SHRINKAGE)[..., None, None]
    covariances += np.diag(_LEAST_SPREAD[coordinates] ** 2)
    return Block(coordinates, size / size.sum(axis=1, keepdims=True), np.array(means), covariances)


def _memberships(values: np.ndarray, coordinates: np.ndarray, count: int) -> np.ndarray:
    """Soft clusters by k-means and EM, on the main directions of the pose where there is one."""
    is_pose = coordinates < Field.LOG_RADII
    centred = (values - values.mean(axis=0))[:, is_pose if is_pose.any() else ~is_pose]
    main = centred @ np.linalg.svd(centred, full_matrices=False)[2][:8].T
    return GaussianMixture(count, reg_covar=1e-4, random_state=0).fit(main).predict_proba(main)


def colour_table(people: Sequence[Person]) -> np.ndarray:
    """See `load_colour_table`. Each person counts once in each class, whatever its area."""
    bins = colours.COLOUR_BINS**3
    counts = np.zeros((len(Clothing), bins))
    for person in people:
        labels = person.read_labels("clothing")[::2, ::2]
        columns = colours.colour_bins(person.read_image()[::2, ::2])
        known = labels < len(Clothing)
        cells = labels[known].astype(int) * bins + columns[known]
        own = np.bincount(cells, minlength=counts.size).reshape(counts.shape)
        counts += own / (own.sum(axis=1, keepdims=True) + 20)
    skins = [Clothing.FACE, Clothing.ARMS, Clothing.LEGS]
    counts[skins] = counts[skins].sum(axis=0)
    cube = counts.reshape(-1, *(colours.COLOUR_BINS,) * 3)
    smooth = ndimage.gaussian_filter(cube, (0, 0.4, 0.4, 0.4), mode="nearest").reshape(counts.shape)
    chances = smooth / (smooth.sum(axis=1, keepdims=True) + 1e-9) + 0.02 / bins
    overall = (chances[0] + chances[[Clothing.UPPER, Clothing.LOWER]].mean(axis=0)) / 2
    return np.clip(np.log(chances[1:] / overall), -4, 3)
