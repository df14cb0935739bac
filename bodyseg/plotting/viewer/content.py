"""What the page is given. The renderer paints every frame here; the page only colours it in."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.images import Window
from bodyseg.masks.enlarging import enlarge_levels, paint_labels
from bodyseg.masks.regions import Region
from bodyseg.model.labels import VIEWPOINTS, Clothing, Part
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, PART_OF_CODE, render
from bodyseg.model.scene import Scene, Stage, keypoints_of
from bodyseg.model.skeleton import FIRST_LEVEL, JOINT_OF_KEYPOINT
from bodyseg.plotting import palette
from bodyseg.plotting.playback import played_levels
from bodyseg.plotting.web import doubt_of, labelling, packed
from bodyseg.sampling.answer import Answer
from bodyseg.sampling.diagnostics import ESS_LIMIT, RHAT_LIMIT, Diagnosis, diagnose
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.quantities import photo_pixel_size, plain_names, series
from bodyseg.sampling.trace import LevelTrace, Trace

MOST_CHAINS = len(palette.CHAIN_COLOURS)
FRAME_SIDE = 384  # pixels along a frame's longer side
_HIDDEN_COLOUR = (120, 120, 120)
_VOTERS = 48


def page_content(trace: Trace) -> dict[str, Any]:
    """Plain values for JSON. A frame is one record of every chain, level after level."""
    diagnosis = diagnose(trace)
    chains = _shown_chains(trace, diagnosis)
    names, levels = zip(*played_levels(trace, chains), strict=True)
    whole = levels[-1]._replace(
        steps=np.concatenate([level.steps for level in levels]),
        records=np.concatenate([level.records for level in levels], axis=1),
    )
    families = series(trace, whole)
    values = np.array([values for family in families.values() for values in family.values()])
    zoom = FRAME_SIDE / max(trace.covered.shape)
    height, width = (round(side * zoom) for side in trace.covered.shape)
    runs = [
        _runs(state, trace.stage, (height, width), level.level)
        for chain in range(len(whole.records))
        for level in levels
        for state in level.states[chain]
    ]
    return {
        "name": trace.origin.name,
        "box": [round(side) for side in trace.origin.box],
        "facts": _facts(trace),
        "photo": _photo(trace.picture),
        "window": [int(side) for side in trace.origin.window],
        "width": width,
        "height": height,
        "chainNumbers": chains,
        "chainColours": palette.CHAIN_COLOURS.tolist(),
        "bestChain": int(levels[-1].log_posterior.mean(axis=1).argmax()),
        "levels": [_level(name, level) for name, level in zip(names, levels, strict=True)],
        "steps": whole.steps.tolist(),
        "moveNames": plain_names(Move),
        "moves": whole.moves.tolist(),
        "accepted": whole.accepted.astype(int).tolist(),
        "viewpoints": VIEWPOINTS,
        "families": {name: list(family) for name, family in families.items()},
        "values": packed(values.round(3).astype("<f4")),
        "runs": packed(np.concatenate(runs)),
        "runStarts": np.cumsum([0, *map(len, runs)]).tolist(),
        "firstLevels": FIRST_LEVEL[JOINT_OF_KEYPOINT].tolist(),
        "result": _result(trace, (width, height)),
        "labellings": {
            "clothing": _labelling(Clothing, CLOTHING_OF_CODE, palette.CLOTHING_COLOURS),
            "parts": _labelling(Part, PART_OF_CODE, palette.PART_COLOURS),
        },
        "diagnosis": _diagnosis(diagnosis),
    }


def _shown_chains(trace: Trace, diagnosis: Diagnosis) -> list[int]:
    """The best chain and those that the findings name, and then the first of the others."""
    heights = trace.samples.log_posterior.mean(axis=1)
    wanted = [int(heights.argmax()), *diagnosis.named_chains, *range(len(heights))]
    return sorted(list(dict.fromkeys(wanted))[:MOST_CHAINS])


def _result(trace: Trace, size: tuple[int, int]) -> dict[str, Any]:
    answer = trace.answer.settled(trace.origin.window) if trace.answer else _vote(trace)
    window = Window(0, 0, *size, *answer.mask.shape[::-1])
    maps = {"uncertainty": enlarge_levels(doubt_of(answer.probability.astype("f4")), window)}
    for name in ("clothing", "parts"):
        maps[name] = np.zeros(size[::-1], np.uint8)
        everywhere = Region.from_rectangle(size, window[:4])
        paint_labels(maps[name], everywhere, getattr(answer, name), window)
    return {
        "isVote": trace.answer is None,
        "maps": {name: packed(values) for name, values in maps.items()},
        "keypoints": answer.keypoints.round(2).tolist(),
    }


def _vote(trace: Trace) -> Answer:
    """What stands in for the result of a trace that was saved without it."""
    states = trace.thinned(_VOTERS)
    codes = np.array([render(Scene(state), trace.stage, trace.covered.shape) for state in states])
    share = (CLOTHING_OF_CODE[codes] > 0).mean(axis=0)

    def commonest(classes: np.ndarray) -> np.ndarray:
        counts = [(classes == kind).sum(axis=0) for kind in range(1, max(classes.max(), 1) + 1)]
        return (np.argmax(counts, axis=0) + 1) * (share > 0.5)

    labels = commonest(CLOTHING_OF_CODE[codes]), commonest(PART_OF_CODE[codes])
    pose = np.median(keypoints_of(states), axis=0) * photo_pixel_size(trace)
    return Answer(share > 0.5, share, *labels, pose + trace.origin.window[:2])


def _runs(state: np.ndarray, stage: Stage, shape: tuple[int, int], level: int) -> np.ndarray:
    """A rendering as runs of pixels, each 256 × its length + its code."""
    codes = render(Scene(state), stage, shape, level).ravel()
    starts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
    # Background bands are not shown, so their runs merge.
    shown = codes[starts] * (IS_HIDDEN | (CLOTHING_OF_CODE > 0))[codes[starts]]
    kept = np.concatenate([[True], shown[1:] != shown[:-1]])
    return (256 * np.diff(starts[kept], append=codes.size) + shown[kept]).astype("<u4")


def _photo(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _facts(trace: Trace) -> list[str]:
    settings, chains = trace.origin.settings, len(trace.samples.records)
    count = f"{chains} chains" if chains <= MOST_CHAINS else f"{MOST_CHAINS} of {chains} chains"
    evidence = {"network": "network", "detector": "part model", "detectors": "own detectors"}
    return [
        "1 chain" if chains == 1 else count,
        f"{settings['warmup']:,} warm-up + {trace.checkpoint.taken[0]:,} steps",
        f"{settings['likelihood']} likelihood",
        ", ".join(name for key, name in evidence.items() if settings[key]) or "no detectors",
    ]


def _level(name: str, level: LevelTrace) -> dict[str, Any]:
    return {
        "name": name,
        "parts": int(level.level),
        "size": round(level.size),
        "count": len(level.steps),
        "tallies": level.tallies.tolist(),
    }


def _labelling(
    classes: type[Clothing] | type[Part], class_of_code: np.ndarray, colours: np.ndarray
) -> dict[str, Any]:
    """Hidden pixels are one more class, the last."""
    shown = labelling(classes, colours)
    return {
        "names": [*shown["names"], "hidden"],
        "colours": [*shown["colours"], _HIDDEN_COLOUR],
        "classOfCode": np.where(IS_HIDDEN, len(classes), class_of_code).tolist(),
    }


def _diagnosis(diagnosis: Diagnosis) -> dict[str, Any]:
    def text(figure: float, digits: int) -> str:
        return "–" if np.isnan(figure) else "∞" if np.isinf(figure) else f"{figure:.{digits}f}"

    return {
        "passes": not diagnosis.unsettled,
        "verdict": diagnosis.verdict,
        "meaning": diagnosis.meaning,
        "findings": diagnosis.findings,
        "advice": diagnosis.advice,
        "rule": f"A keypoint passes with R-hat below {RHAT_LIMIT} and ESS above {ESS_LIMIT}.",
        "keypoints": [
            {"name": name, "rhat": text(m.rhat, 2), "ess": text(m.ess, 0), "passes": m.converged}
            for name, m in diagnosis.keypoints.items()
        ],
    }
