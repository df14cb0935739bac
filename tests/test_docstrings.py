"""The examples in the package's docstrings run, and print what they say."""

import doctest
import importlib
from pathlib import Path

import pytest

import bodyseg

PACKAGE = Path(bodyseg.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_run(name, tmp_path, monkeypatch):
    if name.startswith("bodyseg.learning"):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(name)).failed == 0
