"""From a file, a PIL image or an array to the upright sRGB picture that a viewer shows."""

import contextlib
import functools
import io
import struct
import threading
import warnings
from collections.abc import Iterator

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.images.colour_codes import ColourCodes, coded_to_srgb, colour_codes
from bodyseg.images.other_files import EXPORT, describe_other, describe_raw

MAX_PIXELS = 150_000_000

# Only photo formats: Pillow would hand PostScript, for one, to another program.
_SUFFIXES_OF_FORMAT = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png",
    "BMP": ".bmp",
    "GIF": ".gif",
    "PPM": ".ppm .pgm .pnm",
    "WEBP": ".webp",
    "TIFF": ".tif .tiff",
    "AVIF": ".avif",
    "HEIF": ".heic .heif .hif",
    "JPEG2000": ".jp2",
}
PHOTO_SUFFIXES = frozenset(" ".join(_SUFFIXES_OF_FORMAT.values()).split())
"""The lower-case suffixes, with their dot, by which photos are found in a folder."""

_TURN_OF_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = [_TURN_OF_ORIENTATION[orientation] for orientation in (5, 6, 7, 8)]
_HEADER_BYTES = 2**14
_WHITE_IS_ZERO = 0
_SAME_COLOURS = 0.5  # levels, on average: the many sRGB profiles differ by their rounding
# What Pillow's and libheif's decoders raise for damaged data.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, struct.error)
_WARNINGS_LOCK = threading.Lock()


def decode_file(path: PathLike) -> Image.Image:
    """Read a photo, whatever its suffix says; one that is too large is refused from its header."""
    with _opened(path) as image:
        return decode_image(image, str(path))


def upright_size(path: PathLike) -> tuple[int, int]:
    """The width and height of what `decode_file` would give, without decoding it."""
    with _opened(path) as image, _decoding(str(path)):
        # Pillow turns a TIFF as it loads it, and gives the turned size from the start.
        sideways = image.format != "TIFF" and _upright_turn(image) in _SIDEWAYS
        return (image.height, image.width) if sideways else image.size


def decode_image(image: Image.Image, name: str = "the image") -> Image.Image:
    """The picture that a viewer shows for a PIL image, which is left as it is."""
    _check_size(*image.size, name)
    with _decoding(name):
        codes = colour_codes(image, _header(image))
        image.load()
        turn = _upright_turn(image)
    plain = _plain_colours(image, name, codes)
    return plain if turn is None else plain.transpose(turn)


def decode_labels(path: PathLike) -> np.ndarray:
    """The numbers in an indexed or grey PNG."""
    with _decoding(str(path)), Image.open(path, formats=["PNG"]) as labels:
        return np.asarray(labels)


def decode_array(array: np.ndarray) -> Image.Image:
    """The picture in an RGB, RGBA or grey array."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and array.shape[2:] not in ((3,), (4,)):
        raise BodysegError(
            f"the array has shape {array.shape}; a photo is (height, width, 3), "
            "(height, width, 4) with alpha, or (height, width) in grey"
        )
    _check_size(array.shape[1], array.shape[0], "the array")
    return _plain_colours(Image.fromarray(_eight_bits(array, "the array")), "the array")


@contextlib.contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    _register_formats()
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise BodysegError(f"cannot read {path}: {error.strerror}") from None
        try:
            with _decoding(str(path)):
                image = Image.open(file, formats=tuple(_SUFFIXES_OF_FORMAT))
        except BodysegError as error:
            unknown = isinstance(error.__cause__, UnidentifiedImageError)
            with _decoding(str(path)):
                kind = describe_other(file) if unknown else None
            raise (BodysegError(f"{path} is {kind}") if kind else error) from None
        if isinstance(image, TiffImageFile) and (kind := describe_raw(image.tag_v2)):
            raise BodysegError(f"{path} is {kind}")
        yield image


def _header(image: Image.Image) -> bytes:
    """The start of the image's file, if that is still open."""
    if (file := getattr(image, "fp", None)) is None or image.format not in ("AVIF", "PNG"):
        return b""
    place = file.tell()
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    file.seek(place)
    return header


@functools.cache
def _register_formats() -> None:
    import pillow_heif

    Image.preinit()  # the common formats; otherwise the first miss imports every plugin
    pillow_heif.register_heif_opener()


@contextlib.contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Name the photo in Pillow's errors. Its warnings, of size and odd metadata, are no use."""
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        try:
            yield
        except Image.DecompressionBombError:
            limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
            raise BodysegError(
                f"{name} is above the limit of {limit / 1e6:g} megapixels; scale it down"
            ) from None
        except UnidentifiedImageError as error:
            raise BodysegError(
                f"{name} is empty, damaged or not a photo in one of these formats: "
                + ", ".join(_SUFFIXES_OF_FORMAT)
            ) from error
        except _DAMAGE as error:
            reason = " ".join(str(error).split())
            raise BodysegError(f"{name} is cut short or damaged: {reason}") from None


def _check_size(width: int, height: int, name: str) -> None:
    if width * height == 0:
        raise BodysegError(f"{name} is empty: {width} × {height} pixels")
    if width * height > MAX_PIXELS:
        raise BodysegError(
            f"{name} has {width:,} × {height:,} pixels, above the limit of "
            f"{MAX_PIXELS / 1e6:g} megapixels; scale it down"
        )


def _upright_turn(image: Image.Image) -> Image.Transpose | None:
    """Not `ImageOps.exif_transpose`, which also rewrites the EXIF and fails on odd tags."""
    try:
        return _TURN_OF_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:
        return None  # viewers too show such a photo as it is stored


def _plain_colours(image: Image.Image, name: str, codes: ColourCodes | None = None) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        image = Image.fromarray(_deep_grey(image, name))
    alpha = None
    if image.has_transparency_data:
        grey = Image.getmodebase(image.mode) == "L"
        image = image.convert("LA" if grey else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if codes and (codes.hdr or not profile):  # a profile cannot describe HDR
        image = coded_to_srgb(image.convert("RGB"), codes)
    elif profile:
        image = _to_srgb(image, profile)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image


def _deep_grey(image: Image.Image, name: str) -> np.ndarray:
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "I" and 0 <= values.min() <= values.max() < 2**16:
        values = values.astype(np.uint16)  # how Pillow opens a 16-bit PGM
    if tags.get(ExifTags.Base.BitsPerSample) == (12,):
        values = values << 4
    try:
        grey = _eight_bits(values, name)
    except BodysegError as error:
        raise BodysegError(f"{str(error).partition(';')[0]}; {EXPORT}") from None
    negative = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    return ~grey if negative else grey


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    transform = _transform(profile, image.mode)
    return image if transform is None else transform.apply(image)


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if it would change nothing. That is tried out, since a profile's name may mislead."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None  # viewers too pass over a profile that is damaged or for other channels
    cube = 17 * np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64).transpose(1, 2, 0)
    trial = Image.fromarray(cube).convert(mode)
    change = np.asarray(transform.apply(trial), int) - np.asarray(trial.convert("RGB"))
    return transform if np.abs(change).mean() > _SAME_COLOURS else None


def _eight_bits(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "uif":
        raise BodysegError(f"{name} holds {values.dtype}; a photo holds uint8, uint16 or floats")
    low, high = values.min(), values.max()
    if np.isnan(low):
        raise BodysegError(f"{name} holds NaN")
    if values.dtype.kind == "f":
        if low < 0 or high > 1:
            hint = "; divide by 255" if low >= 0 and 2 < high <= 255 else ""
            raise BodysegError(
                f"{name} holds floats from {low:g} to {high:g}, which must lie in 0 to 1{hint}"
            )
        return (values * np.float32(255) + np.float32(0.5)).astype(np.uint8)
    if low < 0 or (high > 255 and (values.dtype.kind, values.dtype.itemsize) != ("u", 2)):
        raise BodysegError(
            f"{name} holds {values.dtype} from {low} to {high}; "
            "whole numbers must lie in 0 to 255, unless they are uint16"
        )
    # Nothing above 255 means 8-bit values in a wider type: as 16 bits they would all be black.
    return (values >> 8 if high > 255 else values).astype(np.uint8)
