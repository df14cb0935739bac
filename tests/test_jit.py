"""Compiled kernels are reused when that is right, and only then."""

import os
import subprocess
import sys

import pytest

from bodyseg.core import fingerprints

CALLEE = "from bodyseg.core.jit import inner_kernel\n@inner_kernel\ndef inner():\n    return {}\n"
CALLER = """
from bodyseg.core.jit import lean_kernel
from toy.face import inner
@lean_kernel
def outer():
    return inner() + 1
"""


@pytest.fixture
def toy(tmp_path):
    """A package with a kernel that calls another through a package's face."""
    package = tmp_path / "toy"
    (package / "face").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "face" / "__init__.py").write_text("from .callee import inner\n")
    (package / "face" / "callee.py").write_text(CALLEE.format(1))
    (package / "caller.py").write_text(CALLER)
    return package


def call(toy, code="print(toy.caller.outer())", **environment):
    """What the caller returns in a new process, and what that says about compiling."""
    command = [sys.executable, "-B", "-c", f"import toy.caller; {code}"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(toy.parent / "cache")} | environment
    done = subprocess.run(command, cwd=toy.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr


def test_a_caller_is_recompiled_after_an_edit_to_its_callee_or_damage_to_the_cache(toy):
    compiling = "Compiling bodyseg's kernels; later runs reuse them.\n"
    assert call(toy) == (2, compiling)
    (toy / "face" / "callee.py").write_text(CALLEE.format(5))
    assert call(toy) == (6, compiling)
    for pattern in ("caller*.nbi", "callee*.nbc"):
        damaged = [path.write_bytes(b"") for path in toy.parent.rglob(pattern)]
        assert damaged
    assert call(toy) == (6, compiling)
    assert call(toy) == (6, "")
    loading = "bodyseg.core.kernel_cache.load_compiled(); print(len(toy.caller.outer.signatures))"
    assert call(toy, "import bodyseg.core.kernel_cache;" + loading) == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder as Linux does")
def test_an_unwritable_cache_falls_back_and_promises_no_more_than_it_can(toy):
    nowhere, home = str(toy / "caller.py" / "cache"), toy.parent / "home"
    assert "later runs reuse" in call(toy, NUMBA_CACHE_DIR=nowhere, XDG_CACHE_HOME=str(home))[1]
    assert list(home.rglob("caller*.nbc"))
    assert "every run will" in call(toy, NUMBA_CACHE_DIR=nowhere, XDG_CACHE_HOME=nowhere)[1]


@pytest.mark.parametrize(
    ("line", "follows"),
    [
        ("from toy.face.callee import inner", True),
        ("from toy.face import inner as renamed", True),
        ("from toy.lazy import inner", True),
        ("from toy import face", True),
        ("from toy import (  # (two)\n    other,\n    face,\n)", True),
        ("from toy import other, \\\n    face", True),
        ("import os, toy.face.callee as callee", True),
        ("from . import face", True),
        ("from .face.callee import *", True),
        ("def f():\n    import toy.face", True),
        ("from toy import other  # not face", False),
        ("import face.callee", False),
    ],
)
def test_the_fingerprint_follows_every_form_of_import(toy, line, follows):
    (toy / "caller.py").write_text(line + "\n")
    (toy / "other.py").write_text("from toy import caller\n")
    (toy / "lazy").mkdir()
    (toy / "lazy" / "__init__.pyi").write_text("from ..face.callee import inner as inner\n")
    seen = set()
    for value in (1, 2):
        (toy / "face" / "callee.py").write_text(CALLEE.format(value))
        fingerprints._read.cache_clear()
        seen.add(fingerprints.fingerprint.__wrapped__(str(toy / "caller.py"), str(toy)))
    assert len(seen) == 1 + follows
