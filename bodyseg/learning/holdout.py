"""The train people that detectors never see, so that weights and calibration can be honest."""

import zlib

from bodyseg.datasets import LabelledPhoto, Person

HELD_OUT_ONE_IN = 14
HELD_OUT_BACKGROUNDS = 8  # the last of every so many is kept from the networks


def is_held_out(person: Person | LabelledPhoto) -> bool:
    """Decided by the photo's name, so that people who share a photo stay together."""
    # One photo can come through two sources, as crops and as a scene.
    name = person.id.removeprefix(f"{person.source}/")
    photo = name.rsplit("-", 1)[0].removesuffix("a").removesuffix("b")
    return zlib.crc32(photo.encode()) % HELD_OUT_ONE_IN == 0
