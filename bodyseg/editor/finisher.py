"""Writing the full-size files after a correction, in a process that no click has to wait for."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from bodyseg.batch import Album, Conflict
from bodyseg.editor.sheets import Sheet, Sheets

PAUSE = 0.6  # seconds after a click before its files are made, since more clicks may follow
BACKLOG_PAUSE = 3.0  # the same for photos that nobody is looking at
TABLES_PAUSE = 20.0  # the longest that the tables trail a long backlog


class Finisher:
    """Brings photos' files up to date, and then the folder's tables.

    Attributes
    ----------
    answer : the last corrected photo and its `Sheets.answer`, known before its files are written.
    problems, notices : why a photo's files could not be made; that its corrections were set aside.
    tables_problem : why the tables could not be written.
    changed : the photos whose state has changed, in order. It only grows.
    """

    def __init__(self, album: Album, backlog: Iterable[Path]) -> None:
        self.answer: tuple[Path, dict[str, Any]] | None = None
        self.problems: dict[Path, str] = {}
        self.notices: dict[Path, str] = {}
        self.tables_problem: str | None = None
        self.changed: list[Path] = []
        self._album = album
        self._urgent: dict[Path, float] = {}  # when each was asked for
        self._backlog = dict.fromkeys(backlog)
        self._touched = time.monotonic()
        self._tables_stale_since: float | None = self._touched  # a killed editor leaves them so
        self._closing = False
        self._turn = threading.Condition()
        self._pool = self._new_pool()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def hold_off(self) -> None:
        """Leave the cores to the user for a moment."""
        self._touched = time.monotonic()

    def request(self, path: Path) -> None:
        with self._turn:
            self.hold_off()
            self._urgent[path] = time.monotonic()
            self.problems.pop(path, None)
            self.changed.append(path)
            self._turn.notify()

    def is_requested(self, path: Path) -> bool:
        return path in self._urgent

    def is_waiting(self, path: Path) -> bool:
        return path in self._urgent or path in self._backlog

    def close(self) -> None:
        """Finish the photos that were asked for and the tables, but not the backlog."""
        with self._turn:
            self._closing = True
            self._backlog.clear()
            self._turn.notify()
        self._thread.join()
        self._pool.shutdown()

    def _work(self) -> None:
        while task := self._next_task():
            task()

    def _next_task(self) -> Callable[[], None] | None:
        with self._turn:
            while True:
                now, stale = time.monotonic(), self._tables_stale_since
                quiet = BACKLOG_PAUSE if self._closing else now - self._touched
                if self._urgent:
                    if quiet >= PAUSE:
                        return lambda: self._finish(next(iter(self._urgent.copy())))
                elif stale is not None and (not self._backlog or now - stale > TABLES_PAUSE):
                    if quiet >= PAUSE:
                        return self._write_tables
                elif self._backlog and quiet >= BACKLOG_PAUSE:
                    path = next(iter(self._backlog))
                    return lambda: self._finish(path)
                elif self._closing:
                    return None
                self._turn.wait(0.1 if self._urgent or self._backlog or stale else None)

    def _finish(self, path: Path) -> None:
        asked = self._urgent.get(path)
        try:
            sheet, answer = self._run(_settle, path, asked is not None)
            if sheet.corrections.notice:
                self.notices[path] = sheet.corrections.notice
            if answer:
                self.answer = path, answer
            if self._urgent.get(path) == asked:
                self._run(_write, sheet, asked is not None)
                self._tables_stale_since = self._tables_stale_since or time.monotonic()
        except Exception as error:  # one photo must not cost the rest
            self.problems[path] = str(error)
        with self._turn:
            self._backlog.pop(path, None)
            if self._urgent.get(path) == asked:
                self._urgent.pop(path, None)
            self.changed.append(path)

    def _write_tables(self) -> None:
        self._tables_stale_since = self.tables_problem = None
        try:
            self._run(_write_tables)
        except Exception as error:
            self.tables_problem = f"cannot write the folder's tables: {error}"

    def _run(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return self._pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            self._pool = self._new_pool()
            raise OSError("the worker was killed, perhaps for lack of memory") from None

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self._album,))


_sheets: Sheets  # the worker's


def _start(album: Album) -> None:
    global _sheets
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C asks the editor to finish, not to drop
    threading.Thread(target=_end_with_parent, daemon=True).start()
    settings = dataclasses.replace(album.batch.settings, threads=1)
    album.batch = dataclasses.replace(album.batch, settings=settings)
    _sheets = Sheets(album)


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _settle(path: Path, is_watched: bool) -> tuple[Sheet, dict[str, Any] | None]:
    sheet = _sheets.read(path)
    return sheet, _sheets.answer(sheet) if is_watched else None


def _write(sheet: Sheet, is_asked_for: bool) -> None:
    if not is_asked_for and _sheets.album.is_current(sheet.path):
        return  # a run into the same folder got there first
    photo, results = _sheets.photo(sheet.path), _sheets.results(sheet)
    with contextlib.suppress(Conflict):  # whoever saved since will write the files
        _sheets.album.write(sheet.path, photo, results, sheet.corrections)


def _write_tables() -> None:
    _sheets.album.write_tables()
