"""A person's classes and pose drawn over the photo. Only `show_overlay` needs matplotlib."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from bodyseg.images.bands import as_image, to_pixels
from bodyseg.model.labels import Box, Clothing, Keypoint
from bodyseg.plotting.palette import CLOTHING_COLOURS, LEFT_COLOUR, MIDDLE_COLOUR, RIGHT_COLOUR

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE_BONES = ["SHOULDER ELBOW", "ELBOW WRIST", "SHOULDER HIP", "HIP KNEE", "KNEE ANKLE"]
BONES = [
    (Keypoint.HEAD_TOP, Keypoint.NECK, MIDDLE_COLOUR),
    (Keypoint.NECK, Keypoint.LEFT_SHOULDER, MIDDLE_COLOUR),
    (Keypoint.NECK, Keypoint.RIGHT_SHOULDER, MIDDLE_COLOUR),
    (Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP, MIDDLE_COLOUR),
    *(
        (Keypoint[f"{side}_{start}"], Keypoint[f"{side}_{end}"], colour)
        for side, colour in (("RIGHT", RIGHT_COLOUR), ("LEFT", LEFT_COLOUR))
        for start, end in map(str.split, _SIDE_BONES)
    ),
]
"""The two keypoints and the colour of each bone that is drawn."""

_INK = (20, 20, 20)


def draw_overlay(canvas: Image.Image, clothing: np.ndarray, poses: list[np.ndarray]) -> None:
    """Draw on an RGB picture, in place.

    Parameters
    ----------
    canvas : the picture.
    clothing : (height, width) uint8 `Clothing` classes, which tint it.
    poses : each person's (19, 3) x, y and probability of being visible, in its pixels.
    """
    from bodyseg.plotting.tinting import tint  # numba is slow to import

    pixels = to_pixels(canvas)
    tint(pixels, clothing)
    canvas.paste(as_image(pixels))
    for keypoints in poses:
        draw_pose(canvas, keypoints)


def draw_pose(canvas: Image.Image, keypoints: np.ndarray) -> None:
    """Hidden joints are dark, and the bones that reach them thin.

    A joint beyond the frame counts as hidden, and a bone between two such joints is left out.
    """
    places = keypoints[:, :2]
    inside = np.logical_and.reduce((places >= 0) & (places <= canvas.size), axis=1)
    visible = inside & (keypoints[:, 2] >= 0.5)
    stroke = max(1, round(float(np.ptp(places.clip(0, canvas.size), axis=0).max()) / 220))
    pen, points = ImageDraw.Draw(canvas), [(float(x) - 0.5, float(y) - 0.5) for x, y in places]
    for start, end, colour in BONES:
        if inside[start] or inside[end]:
            width = stroke if visible[start] and visible[end] else (stroke + 2) // 3
            pen.line([points[start], points[end]], _INK, width + 2 * ((stroke + 1) // 3))
            pen.line([points[start], points[end]], colour, width)
    for joint in sorted({joint for bone in BONES for joint in bone[:2] if inside[joint]}):
        fill, rim = (MIDDLE_COLOUR, _INK) if visible[joint] else (_INK, MIDDLE_COLOUR)
        pen.circle(points[joint], 1.4 * stroke, fill, rim, (stroke + 2) // 3)


def show_overlay(picture: np.ndarray, place: Box, ax: "Axes | None" = None) -> "Axes":
    """Show a drawn overlay with its legend, on axes that count the photo's pixels.

    Parameters
    ----------
    picture : (height, width, 3) uint8.
    place : the rectangle of the photo that it shows.
    ax : where to draw; a new figure by default.
    """
    from matplotlib.patches import Patch

    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    x0, y0, x1, y1 = place
    ax.imshow(picture, extent=(x0, x1, y1, y0))
    swatches = [
        Patch(color=CLOTHING_COLOURS[kind] / 255, label=kind.name.lower())
        for kind in Clothing
        if kind != Clothing.BACKGROUND
    ]
    ax.legend(handles=swatches, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
