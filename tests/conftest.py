import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from bodyseg.model.scene import keypoints_of

DATA = Path(os.environ.get("BODYSEG_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """As in `segment`: on small matrices, BLAS threads only wait for one another."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of labelled people, which is not part of the repository."""
    if not (DATA / "people.jsonl").exists():
        pytest.skip("needs the labelled data: set BODYSEG_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def every_pose():
    """A function that gives the (chains, draws, 19, 2) keypoints of a result, in its photo."""
    return lambda result: result.maps.window.to_photo(keypoints_of(result.trace.samples.states))
