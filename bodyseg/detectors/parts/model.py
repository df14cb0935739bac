"""The part model: evidence about a boxed person, people in a whole photo, and its file."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.core.storage import PathLike, load_arrays, model_file, save_arrays
from bodyseg.detectors.evidence import Evidence
from bodyseg.detectors.parts.features import (
    STATURE,
    TEMPLATE,
    CellGrid,
    Encoder,
    box_cell_sizes,
    encode,
    pyramid,
    reaches_frame,
)
from bodyseg.detectors.parts.inference import IMPOSSIBLE, Parse
from bodyseg.detectors.parts.layout import PARTS, Mixtures
from bodyseg.detectors.parts.reading import FLOOR, Averages, Calibration, Reading
from bodyseg.detectors.parts.scoring import Links, PartScorer, PartWeights
from bodyseg.detectors.parts.search import (
    Candidate,
    Detection,
    candidates,
    describe,
    strongest_apart,
)
from bodyseg.errors import BodysegError
from bodyseg.model.labels import Box

MODEL_FILE = "detector.npz"
_KIND, _VERSION = "part model", 1
# In a box, 95% of held-out people score above 2.05, and 95% of backgrounds below 2.3.
_BOXED_EVEN_ODDS, _BOXED_SLOPE = 2.2, 5.0
_POSES = 6
MASKED_POSES = 3
_MOST_CELLS = 100_000  # in one grid; inference takes 6 kB a cell


@dataclass(frozen=True)
class PartModel:
    """A trained occlusion-aware part model. `load_part_model` gives the shipped one."""

    encoder: Encoder
    scorer: PartScorer
    averages: Averages
    calibration: Calibration

    def evidence(self, picture: np.ndarray, box: Box) -> Evidence:
        """Find the one person in a box.

        Parameters
        ----------
        picture : (H, W, 3) uint8, showing the box and some of its surroundings.
        box : x0, y0, x1, y1 in the picture's pixels.

        Returns
        -------
        Keypoint maps (max-marginals), a few diverse poses, visibility, and figure and
        occluder log-odds. If the box reaches the picture's lower edge, also `in_picture`.
        """
        image = _as_image(picture)
        grids, in_picture = self.box_grids(image, box), None
        if reaches_frame(box, image.height):
            readings = [self._read(grid, self._parse(grid)) for grid in grids]
            reading, in_picture = max(readings, key=lambda r: r.score), self._in_picture(readings)
        else:
            reading = self.read_best(grids)
        placements = reading.placements(_POSES)
        columns, rows = np.rint(np.divide(image.size, reading.grid.cell)).astype(int).tolist()
        figure, occluder = reading.boxed_masks(placements[:MASKED_POSES], (rows, columns))
        return Evidence(
            keypoints=reading.keypoint_maps((rows, columns)),
            poses=np.stack([reading.keypoints(placement) for placement in placements]),
            figure=figure,
            occluder=occluder,
            visibility=reading.visibility(),
            in_picture=in_picture,
            person=np.array(_BOXED_SLOPE * (reading.score - _BOXED_EVEN_ODDS)),
        )

    def detect(
        self, picture: np.ndarray, *, threshold: float = 0.3, smallest: float | None = None
    ) -> list[Detection]:
        """Find the people in a whole photo.

        Parameters
        ----------
        picture : (H, W, 3) uint8.
        threshold : the lowest score kept. Clutter often reaches 0.2, and clear people 1.
        smallest : the height in pixels of the smallest person to look for; by default a
            fifth of the side of a square with the photo's area.

        Returns
        -------
        The people found, best first.
        """
        image = _as_image(picture)
        side = math.sqrt(image.width * image.height)
        smallest = side / 5 if smallest is None else smallest
        least = side * STATURE / math.sqrt(_MOST_CELLS)
        if not smallest >= least:
            raise BodysegError(
                f"smallest must be at least {math.ceil(least)} pixels in a photo of this size, "
                f"not {smallest}; crop the photo to look for smaller people"
            )
        found = []
        for grid in pyramid(image, smallest, self.encoder):
            found += candidates(grid, self._parse(grid), threshold)
        kept = strongest_apart(found, self.scorer.mixtures)
        return [describe(self._read_around(one), image.size) for one in kept]

    def box_grids(self, image: Image.Image, box: Box) -> list[CellGrid]:
        """The grids on which a boxed person is looked for."""
        x0, y0, x1, y1 = box
        inside = (max(x0, 0), max(y0, 0), min(x1, image.width), min(y1, image.height))
        if not (inside[0] < inside[2] and inside[1] < inside[3]):
            raise BodysegError(
                f"the box {tuple(box)} is empty or outside the picture, "
                f"which is {image.width} × {image.height}"
            )
        sizes = box_cell_sizes(inside, image.height)
        if image.width * image.height > _MOST_CELLS * sizes[0] ** 2:
            raise BodysegError(f"the box {tuple(box)} is too small; crop the picture around it")
        return [encode(image, size, self.encoder, inside) for size in sizes]

    def read_best(self, grids: list[CellGrid]) -> Reading:
        """Read the grid that holds the best placement."""
        parses = ((grid, self._parse(grid)) for grid in grids)
        return self._read(*max(parses, key=lambda pair: pair[1].root_scores.max()))

    def save(self, path: PathLike) -> None:
        mixtures = self.scorer.mixtures
        arrays: dict[str, Any] = {
            "parts": PARTS,
            "mixtures": (mixtures.poses, mixtures.patterns, mixtures.hidden),
        }
        scorer = self.scorer
        for record in (self.encoder, scorer.links, scorer.weights, self.averages, self.calibration):
            for field, array in record._asdict().items():
                arrays[_array_name(type(record), field)] = array
        save_arrays(path, _KIND, _VERSION, arrays)

    def _in_picture(self, readings: list[Reading]) -> np.ndarray:
        """Every scale has a say, since legs that fit above the frame at one are cut at the next."""
        inside, beyond = np.max([reading.best_in_and_beyond() for reading in readings], axis=0)
        return np.clip(self.calibration.sharpness * (inside - beyond), FLOOR, -FLOOR)

    def _parse(self, grid: CellGrid) -> Parse:
        return self.scorer.parse(self.scorer.responses(grid), grid.shape)

    def _read(self, grid: CellGrid, parse: Parse) -> Reading:
        return Reading(grid, parse, self.scorer.mixtures, self.averages, self.calibration)

    def _read_around(self, found: Candidate) -> Reading:
        """Parse the cells near a candidate again, with its root held, for its max-marginals."""
        cells = found.placement[:, 1:]
        grid = found.grid.crop(cells.min(0) - 1, cells.max(0) + 2)
        x, y = cells[0] + found.grid.corner - grid.corner
        responses = self.scorer.responses(grid)
        elsewhere = np.arange(responses.shape[-1]) != y * grid.shape[1] + x
        responses[0, :, elsewhere] = IMPOSSIBLE
        return self._read(grid, self.scorer.parse(responses, grid.shape))


def load_part_model(priors: PathLike | None = None) -> PartModel:
    """The part model in the folder `priors`, or the shipped one. A file is read only once."""
    path = model_file(MODEL_FILE, priors)
    return _read_model(path.absolute(), path.stat().st_mtime_ns if path.exists() else None)


@functools.lru_cache(maxsize=4)
def _read_model(path: Path, modified: int | None) -> PartModel:
    """`modified` is only a key of the cache, so that a refitted model is read afresh."""
    arrays = load_arrays(path, _KIND, _VERSION)

    def read(record: Any) -> Any:
        return record(*(arrays[_array_name(record, field)] for field in record._fields))

    mixtures = Mixtures(*arrays["mixtures"].tolist())
    links, weights, averages = read(Links), read(PartWeights), read(Averages)
    parts, count, shapes = len(PARTS), mixtures.count, mixtures.shapes
    # The kernels do not check their indices.
    if (
        tuple(arrays["parts"]) != PARTS
        or weights.filters.shape != (parts, mixtures.filters, TEMPLATE)
        or not links.seen.shape == weights.pair_bias.shape == (parts, count, count)
        or not links.rest.shape[:3] == weights.springs.shape[:3] == (parts, shapes, shapes)
        or not all(np.isfinite(array).all() for array in weights)
    ):
        raise BodysegError(f"{path} is damaged: its arrays do not fit its parts and mixtures")
    return PartModel(
        read(Encoder), PartScorer(mixtures, links, weights), averages, read(Calibration)
    )


def _array_name(record: type, field: str) -> str:
    return f"{record.__name__.lower().removeprefix('part')}.{field}"


def _as_image(picture: np.ndarray) -> Image.Image:
    picture = np.asarray(picture)
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise BodysegError(
            f"the part model needs an (H, W, 3) uint8 picture, not {picture.shape} {picture.dtype}"
        )
    return Image.fromarray(picture)
