"""Refining and matting, on drawn pictures whose true coverage is known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from bodyseg import Clothing, Garment, Hints
from bodyseg.images import Window, open_photo
from bodyseg.masks.enlarging import unanimous
from bodyseg.masks.matting import find_seam, matte
from bodyseg.masks.pixels import KeptPixels, pixels_of
from bodyseg.masks.regions import Region
from bodyseg.outline import refine
from bodyseg.readout.outfits import CLOTHING_OF_OUTFIT
from bodyseg.result import WindowMaps

INSIDE, OUTSIDE = np.array([190, 60, 50]), np.array([70, 120, 160])


def flower(height, width, centre, radius):
    y, x = np.mgrid[:height, :width] + 0.5
    x, y = x - centre[0], y - centre[1]
    return np.hypot(x, y) < radius * (1 + 0.1 * np.sin(13 * np.arctan2(y, x)))


def noisy_photo(alpha, inside=INSIDE, outside=OUTSIDE, noise=4):
    colours = alpha[..., None] * inside + (1 - alpha[..., None]) * outside
    colours = colours + np.random.default_rng(0).normal(0, noise, colours.shape)
    return open_photo(colours.round().clip(0, 255).astype(np.uint8))


def shrunk(mask, window):
    crop = Image.fromarray(mask.astype(np.float32)).crop(window[:4])
    return np.asarray(crop.resize(window[4:], Image.Resampling.BOX)) > 0.5


def coarse_maps(photo, mask, window, upper=None):
    """What a first look would give: sure of `mask`, but for a cell or two along its edge."""
    small = shrunk(mask, window)
    odds = 8 * ndimage.gaussian_filter(small.astype(np.float32), 1.5) - 4
    clothing = np.where(True if upper is None else shrunk(upper, window), Clothing.UPPER, 5)
    clothing = np.broadcast_to(clothing, small.shape).astype(np.uint8)
    garments = np.where(clothing == Clothing.UPPER, Garment.TOP, Garment.SKIRT).astype(np.uint8)
    chance, nothing = 1 / (1 + np.exp(-odds)), np.zeros_like(small)
    picture = photo.picture(window)
    return WindowMaps(window, picture, small, chance, clothing, None, nothing, garments, None, None)


def edge_length(mask):
    return np.diff(mask, axis=0).sum() + np.diff(mask, axis=1).sum()


@pytest.mark.parametrize("centre", [(300, 260), (520, 440)], ids=["whole", "cut off"])
def test_a_coarse_shifted_mask_snaps_to_the_true_edge(centre):
    truth = flower(523, 601, centre, 190)
    photo, shifted = noisy_photo(truth), flower(523, 601, np.add(centre, (7, 0)), 190)
    outline = refine(photo, coarse_maps(photo, shifted, Window(61, 19, 601, 523, 75, 70))).outline
    assert (outline.to_mask() != truth).sum() < 0.05 * edge_length(truth)


def test_the_outline_stays_put_where_the_photo_shows_no_edge():
    truth = flower(400, 400, (200, 200), 150)
    photo = noisy_photo(np.zeros_like(truth))
    found = refine(photo, coarse_maps(photo, truth, Window(0, 0, 400, 400, 100, 100))).outline
    assert (found.to_mask() & truth).sum() / (found.to_mask() | truth).sum() > 0.96


def test_a_gap_opens_and_a_thin_limb_comes_back_unless_a_hint_forbids_it():
    believed = np.zeros((400, 400), bool)
    believed[60:340, 100:260] = True
    truth = believed.copy()
    truth[150:250, 200:216], truth[100:106, 260:330] = False, True
    photo = noisy_photo(truth)
    maps = coarse_maps(photo, believed, Window(0, 0, 400, 400, 100, 100))
    refined = refine(photo, maps)
    assert (refined.outline.to_mask() != truth).sum() < 40
    assert refined.maps.probability[50, 52] < 0.5 < maps.probability[50, 52]
    hinted = refine(photo, maps, Hints(person=[(208, 200)], background=[(300, 103)]))
    assert hinted.outline.to_mask()[185:215, 200:216].all()
    assert not hinted.outline.to_mask()[100:106, 285:315].any()


def test_a_garment_of_the_backdrops_colour_is_kept():
    truth = flower(400, 400, (200, 200), 150)
    shading = ndimage.gaussian_filter(np.random.default_rng(1).normal(0, 1, truth.shape), 8)
    shirt = 235 + (8 * shading / shading.std())[..., None]
    photo = noisy_photo(truth, shirt, np.full(3, 235), noise=2)
    found = refine(photo, coarse_maps(photo, truth, Window(0, 0, 400, 400, 100, 100))).outline
    assert found.to_mask()[ndimage.binary_erosion(truth, iterations=12)].all()


def test_a_border_between_classes_moves_to_the_photos_own():
    truth, upper = np.ones((480, 480), bool), flower(480, 480, (240, 240), 130)
    photo = noisy_photo(upper)
    maps = coarse_maps(photo, truth, Window(0, 0, 480, 480, 60, 60), np.roll(upper, 3, axis=0))
    found = refine(photo, maps).borders.to_array(CLOTHING_OF_OUTFIT) == Clothing.UPPER
    assert (found != upper).sum() < 0.1 * edge_length(upper)


def test_the_outline_stays_inside_the_window():
    truth = flower(200, 200, (100, 100), 70)
    photo = noisy_photo(truth)
    outline = refine(photo, coarse_maps(photo, truth, Window(51, 0, 147, 200, 24, 50))).outline
    assert outline.bounds[::2] == (51, 147)


def test_an_empty_mask_stays_empty():
    nothing = np.zeros((90, 90), bool)
    photo = noisy_photo(nothing)
    assert not refine(photo, coarse_maps(photo, nothing, Window(0, 0, 90, 90, 9, 9))).outline


def test_unanimous_agrees_with_filters():
    labels = (np.random.default_rng(0).random((30, 40)) < 0.05).astype(np.uint8)
    expected = ndimage.maximum_filter(labels, 3) == ndimage.minimum_filter(labels, 3)
    assert np.array_equal(unanimous(labels), expected)


def matted(photo, mask, fringe=0.0):
    """The opacity, the cleaned colours and the seam, for a picture a third as fine."""
    window = Window(0, 0, *photo.size, photo.width // 3, photo.height // 3)
    seam = find_seam(Region.from_mask(mask), window, np.full((8, 8), fringe))
    pixels = pixels_of(photo.halved(0), window[:4])
    return matte(pixels, seam) / 255, pixels[..., :3], seam


def hairy_head():
    """The coverage of a disc with 300 stray hairs, each half a pixel thick."""
    canvas, generator = Image.new("L", (1200, 1200)), np.random.default_rng(0)
    pen = ImageDraw.Draw(canvas)
    pen.ellipse((250, 250, 950, 950), 255)
    for turn in generator.uniform(0, 2 * np.pi, 300):
        ends = [(340, turn), (generator.uniform(370, 400), turn + generator.normal(0, 0.1))]
        pen.line([(600 + r * np.cos(t), 600 + r * np.sin(t)) for r, t in ends], 255, 2)
    return np.asarray(canvas.reduce(4)) / 255


def test_the_matte_recovers_the_mix_of_a_blurred_edge():
    y, x = np.mgrid[:230, :210] + 0.5
    truth = np.clip((80 - np.hypot(x - 100, y - 110)) / 2 + 0.5, 0, 1)
    errors = np.abs(matted(noisy_photo(truth, noise=0), truth > 0.5)[0] - truth)
    assert errors.sum() < 0.3 * np.abs((truth > 0.5) - truth).sum()
    assert errors.max() < 0.15


def test_the_matte_finds_stray_hair_and_takes_the_green_out_of_it():
    truth, brown = hairy_head(), np.array([90, 60, 40])
    photo = noisy_photo(truth, brown, np.array([20, 200, 60]), noise=2)
    core = ndimage.binary_opening(truth > 0.5, iterations=2)
    alpha, colours, _ = matted(photo, core, fringe=6)
    assert np.abs(alpha - truth).sum() < 0.3 * np.abs(core - truth).sum()
    soft = (alpha > 0.1) & (alpha < 0.9)
    assert soft.sum() > 2000
    assert np.abs(colours[soft] - brown).mean() < 8
    assert np.abs(photo.halved(0)[soft, :3] - brown).mean() > 30


def test_the_matte_leaves_a_busy_backdrop_out():
    truth = flower(300, 300, (150, 150), 80)
    blots = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 1, (300, 300, 3)), (2, 2, 0))
    photo = noisy_photo(truth, outside=130 + 50 * blots / blots.std())
    alpha = matted(photo, truth, fringe=6)[0]
    assert alpha[~ndimage.binary_dilation(truth, iterations=5)].sum() < 0.1 * edge_length(truth)


def test_the_kept_pixels_are_all_that_the_matte_reads():
    truth = flower(600, 600, (280, 310), 220)
    photo = noisy_photo(ndimage.gaussian_filter(truth.astype(float), 1))
    alpha, _, seam = matted(photo, truth)
    kept = KeptPixels.of(photo.halved(0), (0, 0, 600, 600), seam.zone)
    assert len(kept.words) < 0.4 * truth.size
    assert np.array_equal(matte(kept.restored(), seam) / 255, alpha)
