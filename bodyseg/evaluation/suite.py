"""Every table of `bodyseg evaluate`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bodyseg.core.storage import PathLike
from bodyseg.datasets import read_backgrounds, read_people, read_scenes
from bodyseg.evaluation.people import Evaluation, Summary, evaluate_people, select
from bodyseg.evaluation.scenes import (
    WHOLE_PHOTO_SOURCES,
    evaluate_finding,
    evaluate_in_scenes,
    evaluate_prominent,
)
from bodyseg.settings import Settings
from bodyseg.workers import Workers

TITLES = {
    "people": "People, with their boxes given",
    "noisy_boxes": "With noise on the boxes",
    "noisy_boxes_change": "Change with noise on the boxes, in points",
    "boxes_in_scenes": "With the same boxes on the whole photos",
    "boxes_in_scenes_change": "Change on the whole photos, in points",
    "finding": "Finding people, with no boxes",
    "prominent": "The most prominent person, with no box",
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
        people = read_people(self.data, self.split)
        scenes = read_scenes(self.data, self.split) if self.scenes else []
        select([*people, *scenes], self.sources, None)  # type: ignore[type-var]  # names a stray source
        people = [person for person in people if not self.sources or person.source in self.sources]
        people = select(people, None, self.limit)
        scenes = [
            s for s in scenes if s.instances and (not self.sources or s.source in self.sources)
        ]
        plain = evaluate_people(people, settings, workers, seed=seed) if people else Evaluation([])
        yield "people", plain.summary()
        if self.box_noise and people:
            noisy = evaluate_people(people, settings, workers, box_noise=self.box_noise, seed=seed)
            yield "noisy_boxes", noisy.summary()
            yield "noisy_boxes_change", noisy.gain_over(plain)
        subjects = [person for person in people if person.source in WHOLE_PHOTO_SOURCES]
        if self.scenes and subjects:
            yield "prominent", evaluate_prominent(subjects, settings, workers, seed).summary()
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
