import io
import struct
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin
from skimage import data as samples

from bodyseg import BodysegError
from bodyseg.images import PHOTO_SUFFIXES, Window, open_photo, upright_size
from bodyseg.images.shrinking import resized

pillow_heif.register_heif_opener()

RGB = np.array(Image.fromarray(samples.astronaut()[:256, 120:312]).reduce(2))
PLAIN = Image.fromarray(RGB)
GREY = np.array(PLAIN.convert("L"))


def pixels(image):
    photo = open_photo(image)
    return photo.picture(Window(0, 0, *photo.size, *photo.size))


def difference(image, expected):
    found = pixels(image)
    assert found.shape == (*expected.shape[:2], 3)
    return np.abs(found.astype(int) - np.atleast_3d(expected)).mean()


def orientation(number):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = number
    return exif


FILES = {
    "Café à deux.PNG": (PLAIN, {}, RGB, 0),
    "progressive.JPG": (PLAIN, {"progressive": True, "quality": 98, "subsampling": 0}, RGB, 2),
    "cmyk.jpeg": (PLAIN.convert("CMYK"), {"quality": 98}, RGB, 2),
    "cmyk.tif": (PLAIN.convert("CMYK"), {}, RGB, 0),
    "lab.tif": (PLAIN.convert("LAB"), {}, RGB, 1),
    "lzw.tiff": (PLAIN, {"compression": "tiff_lzw"}, RGB, 0),
    "lossless.webp": (PLAIN, {"lossless": True}, RGB, 0),
    "photo.avif": (PLAIN, {"quality": 95, "speed": 10}, RGB, 3),
    "photo.HEIC": (PLAIN, {"quality": 95}, RGB, 3),
    "photo.bmp": (PLAIN, {}, RGB, 0),
    "photo.jp2": (PLAIN, {}, RGB, 0),
    "palette.png": (PLAIN.quantize(), {}, RGB, 4),
    "palette.gif": (PLAIN.quantize(), {}, RGB, 4),
    "opaque.png": (PLAIN.convert("RGBA"), {}, RGB, 0),
    "grey.png": (Image.fromarray(GREY), {}, GREY, 0),
    "grey-alpha.png": (Image.fromarray(GREY).convert("LA"), {}, GREY, 0),
    "bilevel.png": (Image.fromarray(GREY > 99), {}, (GREY > 99) * 255, 0),
    "16.png": (Image.fromarray(GREY * np.uint16(257)), {}, GREY, 0),
    "16.pgm": (Image.fromarray(GREY * np.uint16(257)), {}, GREY, 0),
    "16-big-endian.tif": (Image.fromarray((GREY * np.uint16(257)).astype(">u2")), {}, GREY, 0),
    "float.tif": (Image.fromarray(GREY / np.float32(255)), {}, GREY, 0),
    "damaged-profile.png": (PLAIN, {"icc_profile": b"no profile"}, RGB, 0),
    "damaged-exif.png": (PLAIN, {"exif": b"Exif\0\0nonsense"}, RGB, 0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_plain_picture(name, tmp_path):
    image, options, expected, loss = FILES[name]
    path = tmp_path / name
    image.save(path, **options)
    assert path.suffix.lower() in PHOTO_SUFFIXES
    assert open_photo(path).name == name
    assert difference(path, expected) <= loss
    with Image.open(path) as opened:
        assert np.array_equal(pixels(opened), pixels(str(path)))


def png(width, height, depth, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def test_16_bit_colour(tmp_path):
    rows = b"".join(b"\0" + row.tobytes() for row in (RGB * np.uint16(257)).astype(">u2"))
    (tmp_path / "deep.png").write_bytes(png(*PLAIN.size, 16, rows))
    assert difference(tmp_path / "deep.png", RGB) == 0


def test_the_content_decides_the_format_not_the_suffix(tmp_path):
    PLAIN.save(tmp_path / "really-heic.jpg", "HEIF", quality=95)
    assert difference(tmp_path / "really-heic.jpg", RGB) < 3


# How a camera stores the upright picture, for each EXIF orientation.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.swapaxes(0, 1),
    6: np.rot90(RGB),
    7: RGB[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(RGB, -1),
}


@pytest.mark.parametrize("number", STORED)
def test_each_orientation_is_turned_upright_and_the_callers_image_is_left_alone(number):
    file = io.BytesIO()
    Image.fromarray(STORED[number]).save(file, "PNG", exif=orientation(number))
    image = Image.open(file)
    assert difference(image, RGB) == 0
    assert np.array_equal(image, STORED[number])
    assert image.getexif()[ExifTags.Base.Orientation] == number


@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp", "avif", "heic"])
def test_each_format_is_turned_exactly_once(suffix, tmp_path):
    path = tmp_path / f"turned.{suffix}"
    options = {} if suffix == "tif" else {"quality": 95}
    Image.fromarray(STORED[6]).save(path, exif=orientation(6).tobytes(), **options)
    assert difference(path, RGB) < 4
    assert difference(Image.open(path), RGB) < 4
    assert upright_size(path) == PLAIN.size


def test_transparent_pixels_lie_on_white(tmp_path):
    rgba = np.array([[[200, 0, 0, 255], [200, 0, 0, 0], [0, 0, 0, 51]]], np.uint8)
    expected = np.array([[[200, 0, 0], [255, 255, 255], [204, 204, 204]]])
    assert difference(rgba, expected) == 0
    palette = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    palette.putpalette(rgba.tobytes(), "RGBA")
    palette.save(tmp_path / "palette.png")
    assert difference(tmp_path / "palette.png", expected) == 0
    assert difference(Image.fromarray(rgba).convert("RGBa"), expected) == 0


def test_an_embedded_profile_is_applied_though_its_name_says_srgb(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    Image.fromarray(RGB[..., ::-1]).save(tmp_path / "bgr.png", icc_profile=swapped)
    assert difference(tmp_path / "bgr.png", RGB) < 0.5
    PLAIN.save(tmp_path / "srgb.png", icc_profile=profile)
    assert difference(tmp_path / "srgb.png", RGB) == 0


# Linear sRGB to the primaries of BT.2020 and of Display P3, as ITU-R BT.2087 and CSS give them.
TO_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]


def coded(primaries, transfer, gain=1):
    """The picture's signal from 0 to 1, with HDR's white at 203 cd/m²."""
    light = np.where(RGB <= 10, RGB / 255 / 12.92, ((RGB / 255 + 0.055) / 1.055) ** 2.4) * gain
    light = light @ np.transpose({1: np.eye(3), 9: TO_2020, 12: TO_P3}[primaries]) + 1e-9
    if transfer == 16:
        power = (light * 0.0203) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == 18:
        scene = 0.203 * light / (0.203 * light @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 6)
        upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return light if transfer == 8 else srgb


def save_coded(path, signal, primaries, transfer):
    picture = Image.fromarray(np.rint(255 * signal).astype(np.uint8))
    if path.suffix == ".heic":
        deep = np.rint(65535 * signal).astype(np.uint16).tobytes()
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        options = {"matrix_coefficients": 0, "quality": -1, "chroma": 444}
        pillow_heif.from_bytes("RGB;16", picture.size, deep).save(path, **codes, **options)
    elif path.suffix == ".png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
        picture.save(path, pnginfo=chunks)
    else:
        picture.save(path, quality=100, subsampling="4:4:4", speed=10)
        before, after = path.read_bytes().split(b"colrnclx")
        path.write_bytes(before + b"colrnclx" + struct.pack(">HH", primaries, transfer) + after[4:])


@pytest.mark.parametrize("suffix", ["heic", "avif", "png"])
@pytest.mark.parametrize("codes", [(9, 16), (9, 18), (12, 13), (1, 8)])
def test_hdr_wide_and_linear_colour_codes_are_applied(suffix, codes, tmp_path):
    save_coded(tmp_path / f"coded.{suffix}", coded(*codes), *codes)
    unconverted = np.abs(255 * coded(*codes) - RGB).mean()
    assert difference(tmp_path / f"coded.{suffix}", RGB) < min(3, unconverted / 2)


def test_hdr_highlights_are_pressed_together_and_not_clipped(tmp_path):
    save_coded(tmp_path / "bright.png", coded(9, 16, gain=3), 9, 16)
    green, found = RGB[..., 1], pixels(tmp_path / "bright.png")[..., 1]
    assert 235 < found[abs(green - 165.0) < 5].mean() < found[green > 225].mean() - 4


@pytest.mark.parametrize("negative", [~GREY, ~GREY * np.uint16(257), ~GREY / np.float32(255)])
def test_a_white_is_zero_tiff_is_not_read_as_a_negative(negative, tmp_path):
    tifffile.imwrite(tmp_path / "scan.tif", negative, photometric="miniswhite")
    assert difference(tmp_path / "scan.tif", GREY) == 0


def test_files_that_are_not_ordinary_photos_are_called_what_they_are(tmp_path):
    tifffile.imwrite(tmp_path / "colour.tif", RGB / np.float32(255), photometric="rgb")
    tifffile.imwrite(tmp_path / "grey.tif", GREY.astype(np.float32))
    tifffile.imwrite(tmp_path / "raw.dng", RGB, extratags=[(50706, "B", 4, b"\1\4\0\0")])
    (tmp_path / "clip.jpg").write_bytes(b"\0\0\0\x14ftypqt  \0\0\0\0qt  " + bytes(99))
    (tmp_path / "clip.mp4").write_bytes(b"\0\0\0\x18ftypisom\0\0\2\0isommp41" + bytes(99))
    (tmp_path / "clip.webm").write_bytes(b"\x1a\x45\xdf\xa3" + bytes(99))
    causes = {
        "colour.tif": "is a TIFF with 3 floating-point channels of 32 bits; export",
        "grey.tif": "holds floats .*; export",
        "raw.dng": "is a camera's raw file; export",
    }
    for path in tmp_path.iterdir():
        cause = causes.get(path.name, "is a video; save the frames")
        with pytest.raises(BodysegError, match=f"{path.name} {cause}"):
            open_photo(path)


@pytest.mark.parametrize(
    "array",
    [
        RGB / 255,
        (RGB / 255).astype(np.float16),
        RGB * np.uint16(257),
        RGB.astype(np.uint16),
        RGB.astype(int),
        np.asfortranarray(RGB),
    ],
)
def test_arrays_of_each_type_give_the_same_picture(array):
    assert difference(array, RGB) == 0


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((3, 20, 20), np.uint8), r"shape \(3, 20, 20\)"),
        (np.zeros((1, 20, 20, 3), np.uint8), "shape"),
        (np.zeros(20, np.uint8), "shape"),
        (np.zeros((0, 20, 3), np.uint8), "empty"),
        (np.full((4, 4, 3), np.nan), "NaN"),
        (np.full((4, 4, 3), np.inf), "0 to 1"),
        (RGB.astype(float), "divide by 255"),
        (RGB / 255 - 0.5, "0 to 1"),
        (RGB * np.int64(2), "0 to 255"),
        (RGB - np.int16(128), "0 to 255"),
        (RGB > 0, "bool"),
        (np.broadcast_to(np.uint8(0), (13_000, 12_000, 3)), "150 megapixels"),
        (None, "not NoneType"),
        (b"\xff\xd8", "not bytes"),
    ],
)
def test_bad_arrays_and_objects_are_refused_with_the_cause(image, cause):
    with pytest.raises(BodysegError, match=cause):
        open_photo(image)


def test_missing_files_and_other_files_are_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.png").write_text("not a photo")
    (tmp_path / "folder.jpg").mkdir()
    causes = {"gone.jpg": "No such", "empty.jpg": "empty", "text.png": "not a", "folder.jpg": ""}
    for name, cause in causes.items():
        with pytest.raises(BodysegError, match=f"{name}.*{cause}"):
            open_photo(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif", "gif", "bmp"])
def test_a_file_cut_short_is_named(suffix, tmp_path):
    path = tmp_path / f"short.{suffix}"
    PLAIN.save(path)
    whole = path.read_bytes()
    for length in (5, 20, 100, len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length])
        with pytest.raises(BodysegError, match=r"short\..*damaged"):
            open_photo(path)


@pytest.mark.parametrize("side", [12_300, 60_000])
def test_a_huge_photo_is_refused_from_its_header(side, tmp_path):
    (tmp_path / "huge.png").write_bytes(png(side, side, 8, b""))  # decoding would find no pixels
    with pytest.raises(BodysegError, match=r"huge\.png.*limit of 150 megapixels"):
        open_photo(tmp_path / "huge.png")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_pillows_size_warning_is_silent_here_and_only_here(suffix, tmp_path, monkeypatch):
    path = tmp_path / f"large.{suffix}"
    PLAIN.save(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GREY.size - 1)
    filters = list(warnings.filters)
    assert difference(path, RGB) == 0
    assert warnings.filters == filters
    with pytest.warns(Image.DecompressionBombWarning):
        Image.open(path).close()


def test_boxes_are_clipped_to_the_photo():
    assert open_photo(RGB).check_box(np.array([-5, 10, 500, 20])) == (0, 10, 96, 20)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((1, 2, 3), "four"),
        ("1,2,30,40", "four"),
        ([(1, 2, 30, 40)], "four"),
        ((1, None, 30, 40), "four"),
        ((1, 2, np.inf, 40), "finite"),
        ((50, 50, 20, 70), "empty"),
        ((10, 10, 10, 70), "empty"),
        ((0, 0, 1, 1), "not fractions"),
        ((96, 10, 150, 70), "outside the photo, which is 96 × 128"),
        ((-50, -50, -1, -1), "outside"),
    ],
)
def test_bad_boxes_are_refused_with_the_cause(box, cause):
    with pytest.raises(BodysegError, match=cause):
        open_photo(RGB).check_box(box)


@pytest.mark.parametrize(
    "window",
    [
        Window(37, 21, 401, 499, 30, 40),
        Window(3, 1, 503, 501, 140, 140),
        Window(0, 0, 509, 511, 9, 9),
    ],
)
def test_a_picture_from_the_pyramid_matches_direct_resampling(window):
    large = Image.fromarray(samples.astronaut()[:511, :509])
    direct = np.array(large.resize(window[4:], Image.Resampling.BILINEAR, window[:4]))
    assert np.abs(open_photo(large).picture(window).astype(int) - direct).mean() < 1.5


@pytest.mark.parametrize("seed", range(20))
def test_resizing_and_halving_agree_with_pillow(seed):
    generator = np.random.default_rng(seed)
    height, width, *size = generator.integers(1, 90, 4).tolist()
    image = Image.fromarray(generator.integers(0, 256, (height, width, 3), np.uint8))
    box = tuple(generator.uniform((0, 0, 0.6, 0.6), (0.4, 0.4, 1, 1)) * (2 * image.size))
    photo = open_photo(image)
    assert np.array_equal(photo.halved(1)[..., :3], image.reduce(2))
    expected = np.asarray(image.resize(size, Image.Resampling.BILINEAR, box), int)
    for source in (photo.halved(0), np.asarray(image)):
        assert np.abs(resized(source, size, box) - expected).max() <= 1
