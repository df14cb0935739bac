"""How long and how fast the networks are trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The rate rises over the first twentieth of the steps, and falls to 0 over the last 80%.

    Attributes
    ----------
    batch : pictures in each step.
    rate : the highest learning rate, for the layers that start untrained.
    afresh : whether to start from the published backbones, and not from bodyseg's own weights.
    muon : whether convolutions learn by Muon, which needs fewer steps than AdamW.
    """

    steps: int
    batch: int
    rate: float
    afresh: bool
    muon: bool = False
    seed: int = 0


AFRESH = {
    "teacher": Schedule(steps=3500, batch=48, rate=1.2e-3, afresh=True, muon=True),
    "network": Schedule(steps=9000, batch=96, rate=2.5e-3, afresh=True, muon=True),
    "finder": Schedule(steps=3500, batch=64, rate=2e-3, afresh=True),
}
"""What `fit all` runs."""
CARRY_ON = {
    "network": Schedule(steps=400, batch=8, rate=1.5e-4, afresh=False),
    "finder": Schedule(steps=200, batch=4, rate=1e-4, afresh=False),
}
