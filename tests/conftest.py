import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("BODYSEG_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of labelled people, which is not part of the repository."""
    if not (DATA / "people.jsonl").exists():
        pytest.skip("needs the labelled data: set BODYSEG_DATA to its folder")
    return DATA
