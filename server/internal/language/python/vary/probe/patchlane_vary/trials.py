"""Runs trials in forks of a process that has collected their tests, so that one start serves them all."""

from __future__ import annotations

import copy
import json
import mmap
import os
import resource
import signal
import time
import traceback
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from patchlane_pytest.ids import distinct_ids

from .calls import THE_PROBE
from .recording import RAN, Recording, Stop, stop_timers
from .show import literal
from .write import Writer


def now() -> float:
    """Tests that freeze time leave this clock alone."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def limit_memory(more: int) -> None:
    with suppress(OSError, ValueError):
        used = int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE
        resource.setrlimit(resource.RLIMIT_DATA, (used + more, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def varied_input(trial: dict[str, Any]) -> object:
    return trial["test"], [(change["site"], change["nth"]) for change in trial.get("changes") or []]


class Trials:
    def __init__(self, fresh: bool) -> None:
        self.fresh = fresh
        self.trials: list[dict[str, Any]] = json.loads(Path(os.environ.pop("PATCHLANE_TRIALS")).read_text())
        self.file = os.open(os.environ.pop("PATCHLANE_RECORD"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.memory = int(os.environ.pop("PATCHLANE_MEMORY"))
        self.wanted = {trial["test"] for trial in self.trials}
        self.functions = {name for test in self.wanted for name in test.split("[")[0].split("::")[1:]}
        self.items: dict[str, Any] = {}
        self.writer = Writer()
        self.timeout, self.hung = 0.0, False

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return None if name in self.functions else []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        self.items = {test: item for test, item in zip(distinct_ids(items), items) if test in self.wanted}
        items[:] = self.items.values()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        # What later trials will share is not to be varied.
        recording, is_shared = THE_PROBE.recording, fixturedef.scope != "function"
        if recording and is_shared:
            recording.deaf += 1
            stop_timers()
        yield
        if recording and is_shared:
            recording.deaf -= 1
            self.arm()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        left = list(range(len(self.trials)))
        # The worker keeps here the trial that it is at.
        place = mmap.mmap(-1, 8)
        while left:
            given = left[:1] if self.fresh else left
            place[:] = given[0].to_bytes(8, "big")
            worker = os.fork()
            if worker == 0:
                self.work(session, given, place)
            status = os.waitpid(worker, 0)[1]
            last = int.from_bytes(place[:], "big")
            left = [index for index in left if index > last]
            if status != 0:
                self.note_death(status)
                # Each of its other variations would probably cost as much.
                left = [index for index in left if self.fresh or varied_input(self.trials[index]) != varied_input(self.trials[last])]
        return True

    def note_death(self, status: int) -> None:
        cause = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
        crashes = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)
        outcome = "hung" if cause == signal.SIGPROF else "crashed" if cause in crashes else ""
        os.write(self.file, f"\n{json.dumps({'end': {'outcome': outcome}})}\n".encode())

    def work(self, session: Any, given: list[int], place: mmap.mmap) -> None:
        status = 1
        try:
            limit_memory(self.memory)
            for index in given:
                place[:] = index.to_bytes(8, "big")
                if not self.run(session, index):
                    break
            else:
                status = 0
            session._setupstate.teardown_exact(None)
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
        finally:
            os._exit(status)

    def arm(self) -> None:
        """The first timer stops Python code. The second ends a process that takes no notice."""
        signal.signal(signal.SIGALRM, self.stop)
        signal.setitimer(signal.ITIMER_REAL, self.timeout, 0.2)
        signal.setitimer(signal.ITIMER_PROF, self.timeout + 0.5)

    def stop(self, *_: object) -> None:
        recording = THE_PROBE.recording
        if recording and not self.hung:
            self.hung = True
            recording.write("end", {"micros": int(self.timeout * 1e6), "outcome": "hung"})
            recording.flush()
            recording.deaf += 1
        raise Stop

    def run(self, session: Any, index: int) -> bool:
        """Reports whether the process is fit for another trial."""
        trial = self.trials[index]
        recording, item = Recording(trial, self.file), self.items.get(trial["test"])
        self.timeout, self.hung = trial["timeout_ms"] / 1000, False
        recording.write("start", index)
        recording.flush()
        took = self.run_test(session, item, trial, recording) if item else 0.0
        recording.write("end", {"micros": int(took * 1e6)})
        recording.flush()
        return not self.hung

    def run_test(self, session: Any, item: Any, trial: dict[str, Any], recording: Recording) -> float:
        """Goes through pytest's three phases, with no reports."""
        if trial.get("detail"):
            recording.detail = self.writer.for_trial(item, trial, recording)
        with suppress(Exception):
            session._setupstate.teardown_exact(item)
        item._initrequest()
        params = item.callspec.params if hasattr(item, "callspec") else {}
        # A test may change its own row of a table.
        rows = {name: value for name, value in params.items() if type(value) in (list, dict, set) and literal(value)}
        params.update(copy.deepcopy(rows))
        RAN.clear()
        THE_PROBE.recording, started = recording, now()
        with suppress(BaseException):
            try:
                self.arm()
                item.ihook.pytest_runtest_setup(item=item)
                item.ihook.pytest_runtest_call(item=item)
            finally:
                stop_timers()
        THE_PROBE.recording = None
        with suppress(BaseException):
            item.ihook.pytest_runtest_teardown(item=item, nextitem=item.parent)
        params.update(rows)
        item._excinfo = None
        return now() - started
