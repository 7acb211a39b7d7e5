"""Selects the tests that were asked for, plants the canaries, and reports each result."""

from __future__ import annotations

from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from .canary import canary
from .ids import distinct_ids
from .lines import Lines

MAX_TEXT = 16000


def clip(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT // 2] + "\n[...]\n" + text[-MAX_TEXT // 2 :]


def parts(name: str) -> tuple[str, ...]:
    """Splits "tests/test_a.py::B::test_c", and unittest's "tests.test_a.B.test_c", alike."""
    return tuple((name + "::").replace(".py::", "::").replace("::", ".").replace("/", ".").split(".")[:-1])


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}"
    return clip(str(report.longrepr[2]) if isinstance(report.longrepr, tuple) else report.longreprtext)


class Reporter:
    def __init__(self, request: dict[str, Any], lines: Lines, emit: Callable[..., None]) -> None:
        self.request = request
        self.cases = {name for name in request["names"] if "[" in name}
        self.groups = {parts(name) for name in request["names"] if "[" not in name}
        self.lines = lines
        self.send = emit
        self.names: dict[int, str] = {}
        self.ids: dict[str, str] = {}
        self.fixtures: list[str] = []
        self.seconds = 0.0
        # The lines of the running test so far, and those of each fixture that tests share.
        self.ran: list[set[int] | None] = []
        self.shared: dict[str, list[set[int] | None]] = {}

    def emit(self, id: str = "", **event: object) -> None:
        self.send(id=self.ids.get(id, id), **event)

    def pytest_collection(self, session: pytest.Session) -> None:
        # Held-out tests may lie outside the project's testpaths.
        covered = [Path(arg.split("::")[0]).absolute() for arg in session.config.args]
        session.config.args += [
            name for name in self.request["added"] if not any(root in (Path(name) / "_").parents for root in covered)
        ]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.emit(kind="broken", id=report.nodeid, output=clip(report.longreprtext))
        elif report.skipped:
            self.emit(kind="left out", id=report.nodeid, output=skip_reason(report))

    def selected(self, node_id: str) -> bool:
        if self.request["everything"] or node_id in self.cases:
            return True
        own = parts(node_id.split("[")[0])
        return any(own[: end + 1] in self.groups or word in self.request["words"] for end, word in enumerate(own))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        done = set(self.request["done"])
        named = list(zip(distinct_ids(items), items))
        self.names = {id(item): node_id for node_id, item in named}
        items[:] = [item for node_id, item in named if node_id not in done and self.selected(node_id)]
        # Canaries come last, when whatever the tests woke is in place, and in a module that no mark skips.
        modules = [item.getparent(pytest.Module) for item in items if isinstance(item, pytest.Function)]
        parent = next((module for module in reversed(modules) if module and not any(module.iter_markers())), session)
        for name, fails in self.request["canaries"]:
            item = pytest.Function.from_parent(parent, name=name, callobj=canary(fails))
            item.fixturenames[:] = []
            items.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self.emit(kind="collected", count=len(session.items))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        self.ids = {item.nodeid: self.names.get(id(item), item.nodeid)}
        self.fixtures = getattr(item, "fixturenames", [])
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        self.ran.append(self.lines.take())
        yield
        self.ran.append(self.lines.take())
        if fixturedef.scope != "function":
            self.shared[fixturedef.argname] = self.ran[-1:]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.lines.take()
        self.ran, self.seconds = [], 0.0
        self.emit(kind="start", id=nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        self.seconds += 0 if is_subtest else report.duration
        # A plugin that tries again gives the failed attempt an outcome of its own, such as "rerun".
        if not report.passed and not report.skipped:
            crash = getattr(report.longrepr, "reprcrash", None)
            output = report.longreprtext + "".join(f"\n--- {title}\n{content}" for title, content in report.sections)
            kind = "failed" if report.when == "call" else "errored"
            self.emit(
                kind=kind, id=report.nodeid, output=clip(output), failure=clip(crash.message if crash else report.longreprtext)
            )
        elif report.skipped and not is_subtest:
            self.emit(kind="skipped", id=report.nodeid, output=skip_reason(report))
        elif report.when == "call" and not is_subtest:
            self.emit(kind="passed", id=report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        pieces = [*self.ran, self.lines.take(), *(piece for name in self.fixtures for piece in self.shared.get(name, []))]
        ran = None if None in pieces else self.lines.by_file({line for piece in pieces for line in piece or ()})
        self.emit(kind="finish", id=nodeid, seconds=self.seconds, ran=ran)
