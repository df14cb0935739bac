"""The body paper's limb detector: pairs of parallel edges, a limb's width apart."""

import math

import numpy as np

from bodyseg.core.jit import kernel

ORIENTATIONS = 8  # over half a turn, clockwise from upright


@kernel
def parallel_edges(lab: np.ndarray, radius: float, length: float) -> np.ndarray:
    """(orientations, H, W) how much a limb of this size, centred on each pixel, has two sides.

    `lab` is (channels, H, W). The response runs from 0 to 1.
    """
    channels, height, width = lab.shape
    responses = np.zeros((ORIENTATIONS, height, width), np.float32)
    margin = int(radius + length / 2) + 2
    across = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
    sides = np.empty((2, width), np.float32)
    for orientation in range(ORIENTATIONS):
        angle = math.pi * orientation / ORIENTATIONS
        normal_x, normal_y = np.float32(math.cos(angle)), np.float32(math.sin(angle))
        for y in range(1, height - 1):
            out = across[y + margin, margin + 1 :]
            for x in range(width - 2):
                out[x] = 0
            for channel in range(channels):
                above, row, below = lab[channel, y - 1], lab[channel, y], lab[channel, y + 1]
                for x in range(width - 2):
                    slope = (row[x + 2] - row[x]) * normal_x + (
                        below[x + 1] - above[x + 1]
                    ) * normal_y
                    out[x] += slope * slope
            for x in range(width - 2):
                out[x] /= out[x] + np.float32(200)
        for y in range(height):
            for side in range(2):
                offset = radius * (2 * side - 1)
                for x in range(width):
                    sides[side, x] = 0
                for tap in range(5):
                    along = length * (tap - 2) / 5
                    dx = int(margin + 0.5 + offset * normal_x + along * normal_y)
                    row = across[int(y + margin + 0.5 + offset * normal_y - along * normal_x), dx:]
                    for x in range(width):
                        sides[side, x] += row[x] * np.float32(0.2)
            for x in range(width):
                responses[orientation, y, x] = sides[0, x] * sides[1, x]
    return responses
