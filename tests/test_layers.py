"""Imports run one way: a row imports only itself and the rows above it."""

import ast
from pathlib import Path

import bodyseg

ROWS = [
    "priors errors jit storage randomness grids",
    "model",
    "cut",
    "detectors",
    "likelihood",
    "sampling",
    "plotting",
    "settings decoding images regions enlarging edge_band result outline exports coco_export",
    "observing inference crowd finding pipeline",
    "workers datasets batch evaluation learning",
    "cli __main__ __init__",
]
ROW_OF = {name: row for row, names in enumerate(ROWS) for name in names.split()}
PACKAGE = Path(bodyseg.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_row_below():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = ROW_OF[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for name in imported_names(path):
            top, _, rest = name.partition(".")
            if top == "bodyseg" and ROW_OF.get(rest.partition(".")[0], 0) > own:
                upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert upward == []


def test_the_cut_knows_nothing_of_bodies():
    names = [name for path in (PACKAGE / "cut").glob("*.py") for name in imported_names(path)]
    assert names and not any(name.startswith("bodyseg.model") for name in names)
