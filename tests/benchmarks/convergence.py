"""How often `thorough` converges on upright val people, and how long it takes.

Run: python tests/benchmarks/convergence.py DATA [EVERY]
"""

import sys
import time

import numpy as np

import bodyseg
from bodyseg.datasets import read_people


def main(data, every="8"):
    rows = []
    for person in [p for p in read_people(data, "val") if p.upright][:: int(every)]:
        image, start = person.read_image(), time.perf_counter()
        result = bodyseg.segment(image, person.box, preset="thorough")
        seconds, diagnosis = time.perf_counter() - start, bodyseg.diagnose(result.trace)
        rows.append((diagnosis.converged, diagnosis.rhat.max(), diagnosis.ess.min(), seconds))
    converged, rhat, ess, seconds = np.transpose(rows)
    print(f"{len(rows)} people: {100 * converged.mean():.0f}% converged")
    print(f"medians: worst R-hat {np.median(rhat):.3f}, least ESS {np.median(ess):.0f}")
    print(f"median time {np.median(seconds):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
