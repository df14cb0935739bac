"""One chain as an animated GIF."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.errors import BodysegError
from bodyseg.model.renderer import CLOTHING_OF_CODE, render
from bodyseg.model.scene import Scene
from bodyseg.model.skeleton import LEVELS
from bodyseg.plotting.overlay import draw_overlay
from bodyseg.plotting.playback import played_levels
from bodyseg.sampling.quantities import check_trace
from bodyseg.sampling.trace import Trace

SIDE = 360  # pixels along the photo's longer side
FRAME_MILLISECONDS = 70
_CAPTION_HEIGHT, _LEAST_WIDTH = 24, 200


def save_gif(trace: Trace, path: PathLike, chain: int = 0) -> None:
    """Write one chain's body over the photo, through the warm-up and the samples, as a looping GIF.

    Parameters
    ----------
    chain : its number, from 0.
    """
    check_trace(trace)
    chains = len(trace.samples.records)
    if chain not in range(chains):
        raise BodysegError(f"chain must be from 0 to {chains - 1}, not {chain!r}")
    frames = list(_frames(trace, int(chain)))
    # With one palette the photo holds still, and only what moves is stored.
    spread = np.concatenate([np.asarray(frame) for frame in frames[:: max(len(frames) // 6, 1)]])
    palette = Image.fromarray(spread).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    try:
        with atomic_write(path) as scratch:
            first.save(
                scratch,
                "GIF",
                save_all=True,
                append_images=rest,
                duration=FRAME_MILLISECONDS,
                loop=0,
            )
    except OSError as error:
        raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None


def _frames(trace: Trace, chain: int) -> Iterator[Image.Image]:
    photo = ImageOps.contain(Image.fromarray(trace.picture), (SIDE, SIDE))
    zoom = np.divide(photo.size, trace.picture.shape[1::-1])
    size = (max(photo.width, _LEAST_WIDTH), photo.height + _CAPTION_HEIGHT)
    for name, level in played_levels(trace, [chain]):
        for step, state in zip(level.steps, level.states[0], strict=True):
            scene, drawn, frame = Scene(state), photo.copy(), Image.new("RGB", size)
            codes = render(scene, trace.stage, (photo.height, photo.width), level.level)
            pose = np.insert(scene.keypoints * zoom, 2, 1, axis=1)
            draw_overlay(drawn, CLOTHING_OF_CODE[codes], [pose] * (level.level == LEVELS - 1))
            frame.paste(drawn, ((size[0] - photo.width) // 2, 0))
            caption = f"{name}, step {step:,}"
            ImageDraw.Draw(frame).text((8, photo.height + 4), caption, "white", font_size=13)
            yield frame
