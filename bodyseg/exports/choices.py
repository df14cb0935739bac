"""Which files a photo gets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bodyseg.errors import BodysegError, advice
from bodyseg.model.classes import Classes, checked_classes

LABEL_MAPS = ("people", "clothing", "garments", "parts", "limbs")
FILES = (
    "overlay.png",
    *(f"{name}.png" for name in LABEL_MAPS),
    "probability.png",
    "cutout.png",
    "people.json",
    "coco.json",
)
CATEGORIES = ("garments", "parts")


@dataclass(frozen=True)
class Outputs:
    """What to write.

    Attributes
    ----------
    files : some of `FILES`. The suffix may be left out; "people" is then both of that name.
    cut_out : the classes that cutout.png shows; by default, whole people.
    trace : whether to write each person's chains.
    categories : some of `CATEGORIES`, for the coco.json of a whole output folder. They are traced
        from the label maps, which are therefore written too.
    """

    files: Sequence[str] = FILES
    cut_out: Classes = ()
    trace: bool = False
    categories: Sequence[str] = ()

    def __post_init__(self) -> None:
        categories = _chosen(self.categories, CATEGORIES, "category")
        cut_out = tuple(sorted(checked_classes(self.cut_out))) if self.cut_out else ()
        needed = [f"{name}.png" for name in ("people", *categories) if categories]
        needed += ["cutout.png"] if cut_out else []
        object.__setattr__(self, "files", _chosen([*_words(self.files), *needed], FILES, "file"))
        object.__setattr__(self, "cut_out", cut_out)
        object.__setattr__(self, "categories", categories)


def _words(names: Iterable[str] | str) -> list[str]:
    text = names if isinstance(names, str) else ",".join(names)
    return text.lower().replace(",", " ").split()


def _chosen(names: Iterable[str], known: Sequence[str], what: str) -> tuple[str, ...]:
    chosen: set[str] = set()
    for name in _words(names):
        meant = {each for each in known if name in (each, each.partition(".")[0])}
        if not meant and name != "none":
            raise BodysegError(f"unknown {what} {name!r}; {advice(name, known)}")
        chosen |= meant
    return tuple(each for each in known if each in chosen)
