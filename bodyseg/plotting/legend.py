"""The key to an overlay's colours, drawn into the picture itself."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bodyseg.model.labels import Clothing
from bodyseg.plotting.palette import CLOTHING_COLOURS, LEFT_COLOUR, RIGHT_COLOUR

_LEAST_FONT, _LINES_A_SIDE = 10, 48  # the text grows with the picture's longer side
_MOST_SHARE = 0.2  # of the picture's area
_GLANCE_SIDE = 512
_PLATE, _TEXT = (16, 18, 22, 205), (245, 245, 245, 255)


def draw_legend(canvas: Image.Image, clothing: np.ndarray) -> None:
    """Name the classes and the pose's sides, in the corner where that hides least of the people.

    A picture with nobody in it, or so small that the legend would crowd it, is left as it is.

    Parameters
    ----------
    canvas : the RGB picture that `draw_overlay` drew on, which is changed in place.
    clothing : the (height, width) `Clothing` classes that it was given.
    """
    stride = max(max(clothing.shape) // _GLANCE_SIDE, 1)
    glance = clothing[::stride, ::stride]
    shown = [kind for kind in Clothing if kind and (glance == kind).any()]
    if not shown:
        return
    font_size = max(max(canvas.size) // _LINES_A_SIDE, _LEAST_FONT)
    plate, margin = _plate(shown, font_size), font_size // 2
    spare = np.subtract(canvas.size, plate.size) - margin
    if spare.min() < margin or np.prod(plate.size) > _MOST_SHARE * np.prod(canvas.size):
        return

    def hidden_at(corner: tuple[int, int]) -> int:
        (x0, y0), (x1, y1) = np.array([corner, np.add(corner, plate.size)]) // stride
        return int(np.count_nonzero(glance[y0:y1, x0:x1]))

    corners = [(x, y) for y in (margin, int(spare[1])) for x in (margin, int(spare[0]))]
    canvas.paste(plate, min(corners, key=hidden_at), plate)


def _plate(shown: list[Clothing], size: int) -> Image.Image:
    """A row for each class, with a square; then one for each side, with a line."""
    rows = [(kind.name.lower(), tuple(CLOTHING_COLOURS[kind].tolist()), 0.4) for kind in shown]
    rows += [("their left", LEFT_COLOUR, 0.1), ("their right", RIGHT_COLOUR, 0.1)]
    font, pitch, pad = ImageFont.load_default(size), 1.3 * size, 0.6 * size
    indent = pad + 1.25 * size
    width = indent + max(font.getlength(name) for name, _, _ in rows) + pad
    plate = Image.new("RGBA", (round(width), round(len(rows) * pitch + pad)))
    pen = ImageDraw.Draw(plate)
    pen.rounded_rectangle((0, 0, plate.width - 1, plate.height - 1), size // 2, _PLATE)
    for row, (name, colour, half) in enumerate(rows):
        y = pad / 2 + (row + 0.5) * pitch
        pen.rectangle((pad, y - half * size, pad + 0.8 * size, y + half * size), colour)
        pen.text((indent, y), name, _TEXT, font, anchor="lm")
    return plate
