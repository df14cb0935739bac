"""How long and how fast the networks are trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The rate rises over the first twentieth of the steps, and falls over the last 80%.

    Attributes
    ----------
    batch : pictures in each step.
    rate : the highest learning rate, for the layers that start untrained.
    afresh : whether to start from backbones, and not from the shipped networks.
    muon : whether matrices learn by Muon, which needs fewer steps than AdamW.
    """

    steps: int
    batch: int
    rate: float
    afresh: bool
    muon: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Round(Schedule):
    """A stretch of a person network's training, which starts from the last round's weights.

    Attributes
    ----------
    zoom : the size of the canvases. Small ones are cheap, and teach all but the fine detail.
    hinted : the share of the crops on which a simulated user gives hints.
    taught : whether the large network's answers count beside the labels.
    last_rate : the share of `rate` at which the round ends.
    """

    zoom: float = 1
    hinted: float = 1 / 4
    taught: bool = False
    last_rate: float = 0


GENTLE = {".dino.": 0.5, "late_guide": 0.05, "from_tokens": 0.15, "summarise.0.weight": 0.1}
"""Further shares of the rate, for the person network's weights with these words in their names.

Adam moves a layer with many inputs fast. At the full rate the guide soon drowns DINOv2's tokens,
which are small, and most of the summary's units die.
"""

Recipe = dict[str, tuple[Schedule, ...]]
"""The rounds of each stage."""

AFRESH: Recipe = {
    "finder": (Schedule(steps=3500, batch=64, rate=2e-3, afresh=True),),
    "network": (
        Round(1500, 16, 2.5e-3, True, True, seed=1, zoom=0.55, hinted=0, last_rate=0.75),
        Round(1150, 16, 1.9e-3, True, True, seed=2, zoom=0.75, hinted=1 / 8, last_rate=0.6),
        Round(950, 16, 1.1e-3, True, True, seed=3, hinted=3 / 16),
        Round(4000, 16, 2e-3, True, True, seed=4, zoom=0.75, hinted=1 / 8, last_rate=0.4),
        Round(1400, 16, 9e-4, True, True, seed=5, hinted=3 / 16),
    ),
    "network-small": (
        Round(9000, 16, 2e-3, True, True, seed=1, zoom=0.75, hinted=0, last_rate=0.7),
        Round(9000, 16, 1.4e-3, True, True, seed=2, last_rate=0.5),
        Round(3000, 16, 7e-4, True, True, seed=3, taught=True),
    ),
}
"""What `fit all` runs."""
CARRY_ON: Recipe = {
    "network": (Round(steps=400, batch=8, rate=3e-4, afresh=False, taught=True),),
    "network-small": (Round(steps=400, batch=8, rate=1.5e-4, afresh=False, taught=True),),
    "finder": (Schedule(steps=200, batch=4, rate=1e-4, afresh=False),),
}
