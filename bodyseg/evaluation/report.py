"""Summaries as text and as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from bodyseg import __version__
from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.evaluation.people import Summary

REPORT_VERSION = 1


def table_lines(summary: Summary) -> list[str]:
    """A table with a line for each measure of each group."""
    lines = [("group", "measure", "value", "95% interval", "n")]
    for group, estimates in summary.items():
        for name, (value, low, high, size) in estimates.items():
            lines.append((group, name, f"{value:.1f}", f"{low:.1f} to {high:.1f}", str(size)))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<>>>", widths, strict=True))
    return [layout.format(*line) for line in lines]


def write_report(
    path: PathLike, run: Mapping[str, Any], tables: Mapping[str, Summary], **details: Any
) -> None:
    """Write named summaries as JSON, after `run`, which says how they were made."""
    numbers = {
        title: {
            group: {name: estimate._asdict() for name, estimate in estimates.items()}
            for group, estimates in summary.items()
        }
        for title, summary in tables.items()
    }
    header = {"format": "bodyseg evaluation", "version": REPORT_VERSION, "bodyseg": __version__}
    text = json.dumps({**header, "run": run, **numbers, **details}, indent=1, default=str)
    with atomic_write(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")
