"""The fields in which a result's draws differ from it."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from bodyseg.core.threads import one_blas_thread
from bodyseg.masks.enlarging import enlarge_mask, grown
from bodyseg.masks.regions import Region
from bodyseg.model.labels import LIMB_OF_PART, VIEWPOINTS
from bodyseg.model.scene import Scene, Stage
from bodyseg.readout.draws import Drawer
from bodyseg.readout.outfits import DRESS, split_at_waist
from bodyseg.readout.parts import with_sides
from bodyseg.readout.pinning import Pins
from bodyseg.readout.silhouettes import SILHOUETTE_SIZE, average_renderings
from bodyseg.result.maps import WindowMaps

MOST_SCENES = 1024
AVERAGED = 32


@one_blas_thread
def draw_fields(result: Any, count: int, seed: int) -> list[dict[str, Any]]:
    """For each draw from a `Result`, the fields that it replaces."""
    return list(_draw_fields(result, count, seed))


def _draw_fields(result: Any, count: int, seed: int) -> Iterator[dict[str, Any]]:
    maps: WindowMaps = result.maps
    window, corner = maps.window, np.array(maps.window[:2])
    states, stage = _scenes(result)
    states = np.random.default_rng(seed).permutation(states)
    x0, y0, x1, y1 = window.box_in_picture(result.box)
    size = max(x1 - x0, y1 - y0, window.width / 4, window.height / 4)
    rows, columns = (max(round(side * SILHOUETTE_SIZE / size), 2) for side in maps.mask.shape)
    usual = average_renderings(states[:AVERAGED], stage, (rows, columns)).body
    pins = Pins.of(result.hints.mapped(window.to_picture), maps.mask.shape)
    drawer = Drawer(maps.picture, maps.mask, maps.probability, maps.lead, size, pins)
    limbs, placed = LIMB_OF_PART[maps.parts], result.hints.joints
    for number in range(count):
        state = states[number % len(states)]
        drawn = average_renderings(state[None], stage, (rows, columns))
        mask, swapped = drawer.draw(drawn.body - usual, seed, number)
        codes = maps.outfit
        rivals = np.where(swapped, maps.rival, 0)
        if (rivals == DRESS).any():
            split_at_waist(rivals, limbs, drawn.keypoints)
        np.copyto(codes, rivals, where=swapped)
        own = {"clothing": codes % 8, "garments": codes // 8, "occluder": maps.occluder & ~mask}
        scene = Scene(state).transformed(1 / window.zoom, corner)
        pose = np.where(np.isnan(placed), window.to_photo(drawn.keypoints), placed)
        yield {
            "maps": dataclasses.replace(
                maps, mask=mask, parts=with_sides(limbs, drawn.parts), **own
            ),
            "outline": None if result.outline is None else _outline(result.outline, maps, mask),
            "keypoints": np.column_stack([pose, result.keypoints[:, 2]]),
            "keypoint_samples": pose[None],
            "viewpoint_probabilities": np.eye(len(VIEWPOINTS))[VIEWPOINTS.index(scene.viewpoint)],
            "scene": scene,
            **dict.fromkeys(("trace", "borders", "edge", "lengths")),
        }


def _scenes(result: Any) -> tuple[np.ndarray, Stage]:
    """The samples in the picture's pixels or, without a trace, the one scene that there is."""
    if result.trace is not None:
        return result.trace.thinned(MOST_SCENES), result.trace.stage
    window = result.maps.window
    scene = result.scene.transformed(window.zoom, -window.zoom * window[:2])
    return scene.state[None], Stage(float(window.width), float(window.height), 1.0, 1.0)


def _outline(refined: Region, maps: WindowMaps, mask: np.ndarray) -> Region:
    """The draw's mask, which keeps the refined outline wherever it agrees with the result."""
    changed = grown(mask != maps.mask, 1)
    own, place = (enlarge_mask(each, maps.window, refined.size) for each in (mask, changed))
    return refined ^ ((refined ^ own) & place)
