"""Imports run one way: a folder imports only itself and those before it."""

import ast
import graphlib
from pathlib import Path

import pytest

import bodyseg

ORDER = """
priors errors core randomness grids model cut hints images masks detectors likelihood sampling
readout plotting settings result outline pipeline exports workers datasets batch evaluation
learning editor cli __main__ __init__
""".split()  # noqa: SIM905
PACKAGE = Path(bodyseg.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_by_module(package):
    """Each module's dotted name, with the package's own modules that it imports."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    return {
        module: {n if n in paths else n.rpartition(".")[0] for n in imported_names(path)}
        & paths.keys()
        for module, path in paths.items()
    }


def upward_imports(imports, order):
    def place(module):
        return order.index(module.split(".")[1]) if "." in module else -1

    return [(a, b) for a, wanted in imports.items() for b in wanted if place(b) > place(a)]


def test_no_folder_imports_a_later_one():
    assert upward_imports(imports_by_module(PACKAGE), ORDER) == []


def test_no_modules_import_each_other():
    assert list(graphlib.TopologicalSorter(imports_by_module(PACKAGE)).static_order())


def test_the_checks_refuse_a_cycle(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    (package / "early.py").write_text("def f():\n    from toy.late import g\n")
    (package / "late.py").write_text("from toy import early\n")
    imports = imports_by_module(package)
    assert upward_imports(imports, ["early", "late"]) == [("toy.early", "toy.late")]
    with pytest.raises(graphlib.CycleError):
        list(graphlib.TopologicalSorter(imports).static_order())


def test_at_most_six_modules_lie_loose():
    assert len(list(PACKAGE.glob("[!_]*.py"))) <= 6


def test_the_cut_knows_nothing_of_bodies():
    names = [name for path in (PACKAGE / "cut").glob("*.py") for name in imported_names(path)]
    assert names and not any(name.startswith("bodyseg.model") for name in names)
