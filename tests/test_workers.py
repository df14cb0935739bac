import os
import socket
import subprocess
import sys

import pytest

from bodyseg import workers
from bodyseg.errors import BodysegError
from bodyseg.settings import Settings
from bodyseg.workers import Workers


def test_workers_start_after_one_warm_up_and_keep_the_order(tmp_path):
    def warm_up():
        (tmp_path / "warm").touch(exist_ok=False)

    def describe(number):
        assert (tmp_path / "warm").exists()
        return number, os.getpid(), os.environ.get("OPENBLAS_NUM_THREADS")

    outputs = Workers(2).map(describe, range(8), "item", warm_up, (tmp_path / "ahead").touch)
    numbers, processes, blas_threads = zip(*outputs, strict=True)
    assert numbers == tuple(range(8))
    assert os.getpid() not in processes and (tmp_path / "ahead").exists()
    assert set(blas_threads) == {"1"}


def test_a_lone_item_runs_here_with_all_the_cores():
    assert list(Workers().map(lambda _: os.getpid(), [0], "item")) == [os.getpid()]
    assert [Workers().settings_for(Settings(), items).threads for items in (1, 2)] == [None, 1]


def test_a_worker_that_dies_is_reported():
    with pytest.raises(BodysegError, match="a worker was killed"):
        list(Workers(2).map(os._exit, [1, 1], "item", lambda: None))


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(BodysegError, match="cannot reach a Dask scheduler"):
            list(Workers(scheduler=address).map(abs, [1], "item"))


def test_a_worker_ends_with_its_parent_where_the_parents_id_never_changes():
    parent = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    code = (
        "import os, time, bodyseg.workers; os.getppid = lambda: 1234;"
        f"bodyseg.workers._end_with({parent.pid}); time.sleep(0.3); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with parent, subprocess.Popen([sys.executable, "-c", code], **pipes) as worker:
        assert worker.stdout.readline()
        parent.kill()
        assert worker.wait(timeout=20) == 1
