"""The README's picture: python examples/readme_picture.py OUT.jpg"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import skimage.data

import bodyseg
from bodyseg.exports import cut_out
from bodyseg.plotting.chains import plot_poses
from bodyseg.plotting.palette import GARMENT_COLOURS, PART_COLOURS

photo = np.dstack([skimage.data.camera()] * 3)
result = bodyseg.segment(photo, preset="thorough")
figure, axes = plt.subplots(1, 5, figsize=(10, 2.9), layout="constrained")
for ax, labels, colours in zip(
    axes, (result.garments, result.parts), (GARMENT_COLOURS, PART_COLOURS), strict=False
):
    painted = np.where(
        labels[..., None] > 0, 0.3 * photo + 0.7 * colours[labels], 0.35 * photo + 160
    )
    ax.imshow(painted.astype(np.uint8))
axes[2].imshow(np.full_like(photo, (250, 214, 137)))
axes[2].imshow(cut_out(photo, [result]))
axes[3].imshow(photo)
for number, draw in enumerate(result.draws(8)):
    axes[3].contour(draw.mask, [0.5], colors=f"C{number}", linewidths=0.7)
plot_poses(result.trace, axes[4])
x0, y0, x1, y1 = result.maps.window[:4]
for ax, title in zip(axes, ("garments", "parts", "cut-out", "eight draws", "poses"), strict=True):
    ax.set(xlim=(x0, x1), ylim=(y1, y0), title=title)
    ax.set_axis_off()
figure.savefig(sys.argv[1], dpi=110)
