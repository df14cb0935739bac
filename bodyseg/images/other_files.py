"""Saying what a file is, when it is not a photo that can be read, and what to do about it."""

import contextlib
import re
import struct
from typing import BinaryIO

from PIL import TiffImagePlugin as tiff

EXPORT = "export it as a JPEG, a PNG, or a TIFF of 8 or 16 bits"
_VIDEO = "a video; save the frames that you want as photos (ffmpeg -i VIDEO frame-%05d.jpg)"
_RAW = f"a camera's raw file; {EXPORT}"
_KINDS = {
    rb"....ftypcrx |FUJIFILMCCD-RAW|II[RU][O\0]|II\*\0....CR": _RAW,
    rb"....ftyp(isom|iso\d|mp4|qt  |M4V|3g|avc1|XAVC|dash|MSNV)|....(moov|mdat|wide)": _VIDEO,
    rb"RIFF....AVI |\x1a\x45\xdf\xa3|\0\0\x01[\xba\xb3]|\x30\x26\xb2\x75|FLV\x01": _VIDEO,
    rb"(....)?G@.{186}(....)?G": _VIDEO,
    rb"v/1\x01|#\?RADIANCE|#\?RGBE": f"a picture of floating-point light; {EXPORT}",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL picture; {EXPORT}",
    rb"8BPS": f"a Photoshop document; {EXPORT}",
    rb"%PDF": "a PDF document; export its pictures as JPEG or PNG",
    rb"PK\x03\x04": "a ZIP archive or an office document; take the photos out of it",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the photo with `git lfs pull`",
}
_SAMPLE_KINDS = {1: "whole-number", 2: "signed", 3: "floating-point"}
_DNG_VERSION, _SUBFILE_TYPE = 50706, 254


def describe_other(file: BinaryIO) -> str | None:
    """Words to follow "NAME is"; None if the file is of no kind that we know."""
    file.seek(0)
    start = file.read(256)
    for pattern, kind in _KINDS.items():
        if re.match(pattern, start, re.DOTALL):
            return kind
    with contextlib.suppress(SyntaxError, OSError, ValueError, KeyError, TypeError, struct.error):
        tags = tiff.ImageFileDirectory_v2(start[: 16 if start[2:3] == b"+" else 8])
        file.seek(tags.next)
        tags.load(file)
        if tags.keys() >= {tiff.IMAGEWIDTH, tiff.PHOTOMETRIC_INTERPRETATION}:
            kind = _SAMPLE_KINDS[tags.get(tiff.SAMPLEFORMAT, (1,))[0]]
            bits = tags[tiff.BITSPERSAMPLE]
            plain = kind == _SAMPLE_KINDS[1] and bits in ((8,), (8, 8, 8))
            layout = f"{len(bits)} {kind} channel{'s' * (len(bits) > 1)} of {bits[0]} bits"
            return describe_raw(tags) or (None if plain else f"a TIFF with {layout}; {EXPORT}")
    return None


def describe_raw(tags: tiff.ImageFileDirectory_v2) -> str | None:
    """A raw file opens as a TIFF, but what opens is its thumbnail."""
    is_thumbnail = tags.get(_SUBFILE_TYPE) == 1 and tiff.SUBIFD in tags
    return _RAW if _DNG_VERSION in tags or is_thumbnail else None
