"""Every table of `bodyseg evaluate`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bodyseg.core.storage import PathLike
from bodyseg.datasets import read_backgrounds, read_people, read_scenes
from bodyseg.evaluation.people import Summary, evaluate_people, select
from bodyseg.evaluation.scenes import evaluate_finding, evaluate_in_scenes
from bodyseg.settings import Settings
from bodyseg.workers import Workers

TITLES = {
    "people": "People, with their boxes given",
    "noisy_boxes": "With noise on the boxes",
    "noisy_boxes_change": "Change with noise on the boxes, in points",
    "boxes_in_scenes": "With the same boxes on the whole photos",
    "boxes_in_scenes_change": "Change on the whole photos, in points",
    "finding": "Finding people, with no boxes",
}


@dataclass(frozen=True)
class Suite:
    """What to measure on.

    Attributes
    ----------
    data, split, sources, limit : as in `bodyseg.evaluation.people.evaluate`.
    box_noise : unless it is 0, the people are measured again with this noise on their boxes.
    scenes : whether to measure on the whole photos and the backgrounds too, if there are any.
    """

    data: PathLike
    split: str = "val"
    sources: Collection[str] | None = None
    limit: int | None = None
    box_noise: float = 0.0
    scenes: bool = True

    def run(
        self, settings: Settings, workers: Workers, seed: int = 0
    ) -> Iterator[tuple[str, Summary]]:
        """Yield each table that has anything in it, under its key in `TITLES`, as it is ready."""
        return ((name, table) for name, table in self._tables(settings, workers, seed) if table)

    def _tables(
        self, settings: Settings, workers: Workers, seed: int
    ) -> Iterator[tuple[str, Summary]]:
        people = select(read_people(self.data, self.split), self.sources, self.limit)
        scenes = read_scenes(self.data, self.split) if self.scenes else []
        scenes = [
            s for s in scenes if s.instances and (not self.sources or s.source in self.sources)
        ]
        plain = evaluate_people(people, settings, workers, seed=seed)
        yield "people", plain.summary()
        if self.box_noise:
            noisy = evaluate_people(people, settings, workers, box_noise=self.box_noise, seed=seed)
            yield "noisy_boxes", noisy.summary()
            yield "noisy_boxes_change", noisy.gain_over(plain)
        if scenes:
            whole = evaluate_in_scenes(people, scenes, settings, workers, seed)
            yield "boxes_in_scenes", whole.summary()
            yield "boxes_in_scenes_change", whole.gain_over(plain)
            scenes = select(scenes, None, self.limit)
            backgrounds = read_backgrounds(self.data, self.split)[: self.limit]
            yield (
                "finding",
                evaluate_finding(scenes, backgrounds, settings, workers, seed).summary(),
            )
