"""The choices that make one part model differ from another."""

from dataclasses import dataclass, field

from bodyseg.detectors.parts.layout import Mixtures
from bodyseg.errors import BodysegError


@dataclass(frozen=True)
class Recipe:
    """How to train a part model. The defaults made the shipped one.

    Attributes
    ----------
    mixtures : the states of each part.
    variants : examples made from each whole person, each mirrored or not and with its own box.
    synthetic : the share of the examples that get a pasted occluder.
    cut_off : the share of whole people's examples in which the frame is moved up into the box.
    mislabelled : whether wrong placements on people must score below the right one.
    people : train on at most this many people, drawn at random, which bounds time and memory.
    passes : how often each example is searched for a violated constraint.
    cost : the SVM's C for each person, which their variants share.
    seed : of every random choice.
    """

    mixtures: Mixtures = field(default_factory=Mixtures)
    variants: int = 10
    synthetic: float = 0.4
    mislabelled: bool = True
    people: int = 8000
    passes: int = 1
    cost: float = 0.0005
    seed: int = 0
    cut_off: float = 0.15

    def __post_init__(self) -> None:
        counts = {
            "poses": self.mixtures.poses,
            "patterns": self.mixtures.patterns,
            "variants": self.variants,
            "passes": self.passes,
            "people": self.people,
        }
        for name, count in counts.items():
            if count < 1:
                raise BodysegError(f"{name} must be at least 1, not {count}")
        if self.mixtures.hidden not in (0, 1, 2):
            raise BodysegError(f"hidden must be 0, 1 or 2, not {self.mixtures.hidden}")
        for name, share in {"synthetic": self.synthetic, "cut_off": self.cut_off}.items():
            if not 0 <= share <= 1:
                raise BodysegError(f"{name} must be a share from 0 to 1, not {share}")
        if not self.cost > 0:
            raise BodysegError(f"cost must be above 0, not {self.cost}")
