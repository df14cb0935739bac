"""Reading photos, and cutting windows from them."""

from bodyseg.images.decoding import PHOTO_SUFFIXES, upright_size
from bodyseg.images.photo import ImageLike, Photo, open_photo
from bodyseg.images.windows import MARGIN, Window, carried, window_around

__all__ = [
    "MARGIN",
    "PHOTO_SUFFIXES",
    "ImageLike",
    "Photo",
    "Window",
    "carried",
    "open_photo",
    "upright_size",
    "window_around",
]
