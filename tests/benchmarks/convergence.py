"""How often each preset converges on upright val people, how well `scene` fits, and the times.

Run: python tests/benchmarks/convergence.py DATA [EVERY] [PRIORS]
"""

import sys
import time

import numpy as np

import bodyseg
from bodyseg.core.threads import one_blas_thread
from bodyseg.datasets import read_people
from bodyseg.evaluation import measures
from bodyseg.images import open_photo
from bodyseg.model.renderer import CLOTHING_OF_CODE, render
from bodyseg.model.scene import Stage
from bodyseg.pipeline.observing import look_at
from bodyseg.pipeline.person import sample
from bodyseg.settings import make_settings


@one_blas_thread
def convergence(people, settings):
    rows = []
    for person in people:
        photo = open_photo(person.read_image())
        subject = look_at(photo, photo.check_box(person.box), settings)
        _ = subject.observation.palette  # the labels need it too, so it is not the sampler's cost
        wall, cpu = time.perf_counter(), time.process_time()
        _, trace = sample(subject, settings, 0)
        times = 1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu)
        found = bodyseg.diagnose(trace)
        with_view = found.converged and (found.viewpoint is None or found.viewpoint.converged)
        rows.append((found.converged, with_view, found.rhat.max(), found.ess.min(), *times))
    shares, medians = 100 * np.mean(rows, axis=0)[:2], np.nanmedian(rows, axis=0)[2:]
    return "{:.0f} | {:.0f} | {:.3f} | {:.0f} | {:.1f} | {:.1f}".format(*shares, *medians)


def body(people, preset, priors):
    """The mean IoU of the rendered `scene` with the true mask."""
    scores = []
    for person in people:
        truth = person.read_labels("mask")
        scene = bodyseg.segment(person.image, person.box, preset=preset, priors=priors).scene
        codes = render(scene, Stage(*map(float, truth.shape[::-1]), 1.0, 1e6), truth.shape)
        scores.append(measures.score(measures.figure(CLOTHING_OF_CODE[codes] > 0, truth)))
    return np.mean(scores)


def main(data, every="8", priors=None):
    people = read_people(data, "val")
    upright = [person for person in people if person.upright][:: int(every)]
    pedestrians = [p for p in people if p.source == "pennfudan" and not p.hard]
    pedestrians = pedestrians[:: max(int(every) // 3, 1)]
    print(f"{len(upright)} upright people; body on {len(pedestrians)} of Penn-Fudan")
    print("| preset | converged | with viewpoint | worst R-hat | least ESS | ms | CPU ms | body |")
    print("|---" * 8 + "|")
    for preset in ("fast", "balanced", "thorough"):
        figures = convergence(upright, make_settings(preset, priors=priors))
        print(f"| `{preset}` | {figures} | {body(pedestrians, preset, priors):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
