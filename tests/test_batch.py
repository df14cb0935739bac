import dataclasses
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bodyseg.batch import Batch, find_photos, stamps
from bodyseg.core.storage import model_file
from bodyseg.errors import BodysegError
from bodyseg.exports import Outputs
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

SETTINGS = make_settings("fast", steps=60)
BOX = (8, 4, 32, 60)
MANY = 16
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


def draw(path, seed=0):
    picture = np.random.default_rng(seed).integers(150, 200, (64, 40, 3), np.uint8)
    picture[4:60, 12:28] //= 4
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def run(inputs, out, box=BOX, workers=None, **changes):
    photos = find_photos(inputs)
    batch = dataclasses.replace(Batch(out, SETTINGS), **changes)
    outcomes = batch.run(photos, dict.fromkeys(photos, (box,)), workers or Workers(1))
    return {outcome.photo: outcome for outcome in outcomes}


def contents(folder):
    """Every file but the notes on who may write, which tell of the folder's history."""
    files = (p for p in folder.rglob("*") if p.parent.name != ".bodyseg")
    return {p.relative_to(folder): p.read_bytes() for p in files if p.is_file()}


def finished(out):
    return [folder for folder in out.glob("[!.]*") if folder.is_dir()]


def test_no_two_photos_share_a_folder_even_if_case_is_ignored(tmp_path):
    names = ["x/a.png", "x/a.JPG", "x/b/a.png", "x/b_a.png", "y/A.png", f"y/{'é' * 120}.png"]
    photos = [draw(tmp_path / name, seed) for seed, name in enumerate(names)]
    out = tmp_path / "out"
    outcomes = run([tmp_path / "x", tmp_path / "y", photos[0]], out)
    later = run([draw(tmp_path / "z" / "a.png", 9)], out)
    assert outcomes.keys() == set(photos)
    assert len({folder.name.lower() for folder in finished(out)}) == len(names) + 1
    for photo, outcome in (outcomes | later).items():
        assert (
            json.loads((outcome.folder / "people.json").read_text())["photo"]["name"] == photo.name
        )
    assert run([photos[2]], out) == {photos[2]: outcomes[photos[2]]._replace(reused=True)}


def test_results_inside_the_input_folder_are_not_read_as_photos(tmp_path):
    photo = draw(tmp_path / "a.png")
    draw(tmp_path / "._a.png")
    for out in (tmp_path / "out", tmp_path, tmp_path / "out"):
        assert list(run([tmp_path], out)) == [photo]
    with pytest.raises(BodysegError, match="lies among the results"):
        run([photo, tmp_path / "a" / "cutout.png"], tmp_path)


def test_a_broken_or_missing_photo_is_named_and_the_rest_finish(tmp_path):
    broken, good = draw(tmp_path / "a.png"), draw(tmp_path / "b.png")
    broken.write_bytes(broken.read_bytes()[:300])
    outcomes = run([broken, tmp_path / "gone.png", good], tmp_path / "out")
    assert "a.png" in outcomes[broken].error
    assert "gone.png" in outcomes[tmp_path / "gone.png"].error
    assert finished(tmp_path / "out") == [outcomes[good].folder]


def test_only_what_has_changed_is_redone(tmp_path):
    photo, out = draw(tmp_path / "in" / "a.png"), tmp_path / "out"

    def reused(**changes):
        (outcome,) = run([tmp_path / "in"], out, **changes).values()
        assert outcome.error is None
        assert finished(out) == [out / "a"]
        return outcome.reused

    assert [reused(), reused()] == [False, True]
    assert reused(settings=dataclasses.replace(SETTINGS, threads=2))
    priors = tmp_path / "priors"
    priors.mkdir()
    shutil.copy(model_file("detector.npz"), priors)
    own_models = {"settings": dataclasses.replace(SETTINGS, priors=priors)}
    assert reused(**own_models)
    with (priors / "detector.npz").open("ab") as file:
        file.write(b"\0")
    longer = {"settings": dataclasses.replace(SETTINGS, steps=70)}
    for change in (
        own_models,
        longer,
        {"seed": 1},
        {"box": (9, 4, 32, 60)},
        {"outputs": Outputs(trace=True)},
    ):
        assert [reused(**change), reused(**change), reused()] == [False, True, False]
    assert not (out / "a" / "trace-1.npz").exists()
    for spoil in (
        lambda: draw(photo, seed=1),
        (out / "a" / "overlay.png").unlink,
        lambda: photo.rename(photo.with_name("moved.png")),
    ):
        spoil()
        assert [reused(), reused()] == [False, True]


def test_one_photo_gives_the_same_files_on_one_core_and_on_two(tmp_path):
    photo = Path(__file__).parent / "released" / "output-folder" / "photos" / "boxed.jpg"
    for jobs in (1, 2):
        batch = Batch(tmp_path / str(jobs), make_settings(steps=60))
        assert [o.people for o in batch.run(find_photos([photo]), None, Workers(jobs))] == [1]
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_nothing_that_the_user_wrote_is_lost(tmp_path):
    photo, out = draw(tmp_path / "a.png"), tmp_path / "out"
    theirs = draw(out / "a" / "overlay.png", seed=5).read_bytes()
    folder = run([photo], out)[photo].folder
    (folder / "notes").mkdir()
    (folder / "notes" / "todo.txt").write_text("mine")
    (folder / "parts.png").write_text("retouched")
    run([photo], out, seed=1)
    assert (out / "a" / "overlay.png").read_bytes() == theirs
    assert (folder / "notes" / "todo.txt").read_text() == "mine"
    assert (folder / "parts.kept-1.png").read_text() == "retouched"
    assert Image.open(folder / "parts.png").size == (40, 64)


@pytest.mark.parametrize("renames", [1, 2, 3])
def test_a_stop_at_any_step_of_a_replacement_is_recovered(tmp_path, monkeypatch, renames):
    photo, out = draw(tmp_path / "a.png"), tmp_path / "out"
    run([photo], out)
    (out / "a" / "notes.txt").write_text("mine")
    rename, calls = Path.rename, []

    def rename_then_stop(source, target):
        calls.append(rename(source, target))
        if len(calls) == renames:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename_then_stop)
        run([photo], out, seed=1)
    run([photo], out, seed=1)
    run([photo], tmp_path / "clean", seed=1)
    assert contents(out) == contents(tmp_path / "clean") | {Path("a/notes.txt"): b"mine"}


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """A folder of photos, and what one undisturbed worker makes of it."""
    root = tmp_path_factory.mktemp("album")
    for number in range(MANY):
        draw(root / "in" / f"{number}.png", number)
    run([root / "in"], root / "out")
    return root / "in", contents(root / "out")


def start(photos, out, jobs, **options):
    arguments = ["--preset", "fast", "--steps", "60", "--box", "8,4,32,60", "--jobs", str(jobs)]
    command = [sys.executable, "-m", "bodyseg", "segment", photos, "--out", out, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def hear_ctrl_c():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until_writing(out, still_running):
    while not (finished(out) and any(out.glob(".bodyseg/partial-run-*"))):
        assert still_running()
        time.sleep(0.001)


@posix
@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_running_again_finishes_after_a_real_signal(album, tmp_path, how):
    photos, expected = album
    process = start(photos, tmp_path, jobs=2, preexec_fn=hear_ctrl_c)
    wait_until_writing(tmp_path, lambda: process.poll() is None)
    if how == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]  # returns only once the workers have gone too
    assert process.returncode != 0
    assert "Traceback" not in output
    kept = finished(tmp_path)
    assert all(stamps.is_intact(folder, stamps.read_stamp(folder)) for folder in kept)
    outcomes = run([photos], tmp_path)
    assert sum(outcome.reused for outcome in outcomes.values()) == len(kept)
    assert contents(tmp_path) == expected


@posix
@pytest.mark.parametrize("photos", [1, 2])
def test_a_long_run_shows_progress_and_ctrl_c_stops_it(album, tmp_path, photos):
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    inputs = [album[0] / f"{number}.png" for number in range(photos)]
    options = ["--out", tmp_path, "--box", "8,4,32,60", "--steps", "100000000", "--jobs", "2"]
    command = [sys.executable, "-m", "bodyseg", "segment", *inputs, *options, "--preset", "fast"]
    with subprocess.Popen(command, stderr=terminal, preexec_fn=hear_ctrl_c) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"step/s" not in shown:
                assert select.select([screen], [], [], 120)[0]
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=20) == 1
            assert b"Traceback" not in os.read(screen, 4096)
        finally:
            process.kill()
            os.close(screen)


@posix
def test_a_second_run_into_the_same_folder_waits_for_the_first(album, tmp_path, caplog):
    photos, expected = album
    first = start(photos, tmp_path, jobs=1)
    wait_until_writing(tmp_path, lambda: first.poll() is None)
    first.send_signal(signal.SIGSTOP)
    threading.Timer(0.5, first.send_signal, [signal.SIGCONT]).start()
    assert all(outcome.reused for outcome in run([photos], tmp_path).values())
    assert "Waiting for another run" in caplog.text
    assert first.communicate(timeout=60)[0].startswith(f"{MANY} people")
    assert contents(tmp_path) == expected


@posix
def test_running_again_finishes_after_the_disk_refused_a_write(album, tmp_path):
    import resource

    photos, expected = album
    limit = (resource.RLIMIT_FSIZE, (2000, 2000))
    process = start(photos, tmp_path, jobs=1, preexec_fn=lambda: resource.setrlimit(*limit))
    (line,) = process.communicate(timeout=120)[0].splitlines()
    assert process.returncode == 1
    assert line.startswith("Error: cannot write")
    assert not contents(tmp_path)
    run([photos], tmp_path)
    assert contents(tmp_path) == expected


@posix
def test_a_cluster_that_loses_a_worker_gives_the_same_results(album, tmp_path):
    distributed = pytest.importorskip("distributed")
    from concurrent.futures import ThreadPoolExecutor

    photos, expected = album
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        victim = cluster.workers[0].pid
        batch = pool.submit(
            run, [photos], tmp_path, workers=Workers(None, cluster.scheduler_address)
        )
        wait_until_writing(tmp_path, lambda: not batch.done())
        os.kill(victim, signal.SIGKILL)
        assert not batch.done()
        assert [outcome.error for outcome in batch.result(timeout=120).values()] == [None] * MANY
    assert contents(tmp_path) == expected
