"""The encoders of PNG files and polygons, against other people's decoders."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from bodyseg.core.storage import save_arrays
from bodyseg.exports.png import write_png
from bodyseg.exports.polygons import polygons_of

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")


@pytest.mark.parametrize("shape", [(1, 1), (700, 401), (700, 401, 3), (3, 2**17 + 1, 4)])
def test_pillow_reads_back_every_pixel(shape, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for picture in (pixels, Image.fromarray(pixels), np.asfortranarray(pixels)):
        write_png(tmp_path / "a.png", picture)
        Image.open(tmp_path / "a.png").verify()
        assert np.array_equal(Image.open(tmp_path / "a.png"), pixels)


def filled(polygons, shape):
    coco = pytest.importorskip("pycocotools.mask")
    return coco.decode(coco.merge(coco.frPyObjects(polygons, *shape))) > 0


@pytest.mark.parametrize("side", [40, 300, 1500])
@pytest.mark.parametrize("seed", range(3))
def test_polygons_fill_to_the_mask_with_its_holes_and_islands(side, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 40)), 1.2)
    mask = np.asarray(Image.fromarray(noise).resize((side, side), Image.Resampling.BICUBIC)) > -0.1
    assert (ndimage.binary_fill_holes(mask) != mask).any()
    polygons = polygons_of(mask, 3, 5)
    wrong = filled(polygons, (side + 5, side + 3))[5:, 3:] != mask
    edge = ndimage.morphological_gradient(1 * mask, 3 + 2 * (side // 500), mode="constant") > 0
    assert not (wrong & ~edge).any()
    assert wrong.sum() < 0.03 * mask.sum()
    assert sum(map(len, polygons)) / 2 < 2000


def test_a_single_pixel_and_a_thin_line_are_polygons_too():
    for mask in (np.ones((1, 1), bool), np.ones((1, 3000), bool)):
        (polygon,) = polygons_of(mask)
        assert len(polygon) >= 6
        assert filled([polygon], mask.shape).mean() > 0.4


def test_an_archive_holds_only_its_arrays_and_never_a_pickle(tmp_path):
    save_arrays(tmp_path / "a.npz", "test", 1, {"x": [1]})
    assert set(np.load(tmp_path / "a.npz")) == {"format", "version", "x"}
    with pytest.raises(TypeError, match="pickled"):
        save_arrays(tmp_path / "a.npz", "test", 1, {"x": None})
