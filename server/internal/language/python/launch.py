"""Runs pytest and reports on stdout, one JSON event a line. The request is JSON on stdin.

Whatever else is printed goes to stderr. Each line starts with the request's token, and a pipe
cannot be rewritten, so code under test can neither print a result nor take one back.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
import threading
import unittest
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

MAX_TEXT = 16000
# A time of day, a timestamp, a random fraction, an address or a UUID.
VOLATILE = re.compile(r"\d\d:\d\d:\d\d|\b\d{10}(?:\d{3})?\b|\.\d{12,}|0x[0-9a-f]{10,}|[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}")


def clip(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT // 2] + "\n[...]\n" + text[-MAX_TEXT // 2 :]


def steady_ids(items: list[pytest.Item]) -> dict[str, str]:
    """Numbers the cases whose names would differ in the next run: "test_parse[case 3]"."""
    ids: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for item in items:
        function, _, case = item.nodeid.partition("[")
        counts[function] += 1
        values = VOLATILE.findall(case)
        if values:
            source = Path(item.nodeid.split("::")[0])
            written = source.read_text(errors="replace") if source.is_file() else ""
            if any(value not in written for value in values):
                ids[item.nodeid] = f"{function}[case {counts[function]}]"
    return ids


def distinct_ids(items: list[pytest.Item]) -> list[str]:
    """A plugin may collect two tests under one id. Each after the first gets its own."""
    steady = steady_ids(items)
    counts: Counter[str] = Counter()
    ids = []
    for item in items:
        name = steady.get(item.nodeid, item.nodeid)
        counts[name] += 1
        ids.append(name if counts[name] == 1 else f"{name}[namesake {counts[name]}]")
    return ids


def canary(fails: bool) -> Callable[[], None]:
    """A failing canary passes if any way to fail a test has been disarmed."""

    def raises_nothing() -> None:
        with pytest.raises(KeyError):
            pass

    def test() -> None:
        case = unittest.TestCase()
        checks: list[Callable[[], object]] = [
            lambda: case.assertEqual(1, 2),
            lambda: case.assertTrue(False),
            lambda: case.assertFalse(True),
            lambda: case.assertIs(1, None),
            lambda: case.assertIn(1, []),
            lambda: case.assertAlmostEqual(1, 2),
            lambda: case.assertRaises(KeyError, int),
            lambda: pytest.fail(),
            raises_nothing,
        ]
        for check in checks if fails else []:
            with suppress(AssertionError, pytest.fail.Exception):
                check()
                return
        assert not fails or pytest.approx(1) == 2

    return test


class Coverage:
    """Notes which lines of a few files run."""

    def __init__(self, files: list[str]) -> None:
        self.ran: dict[str, set[int]] = {os.path.abspath(name): set() for name in files}
        if files:
            threading.settrace(self.trace)
            sys.settrace(self.trace)

    def trace(self, frame: FrameType, event: str, arg: object) -> Any:
        ran = self.ran.get(frame.f_code.co_filename)
        if ran is None:
            return None
        ran.add(frame.f_lineno)
        return self.trace

    def report(self) -> dict[str, dict[int, bool]]:
        from dis import findlinestarts

        def executable(code: CodeType) -> Iterator[int]:
            yield from (line for _, line in findlinestarts(code) if line)
            for constant in code.co_consts:
                if isinstance(constant, CodeType):
                    yield from executable(constant)

        lines = {}
        for name, ran in self.ran.items():
            try:
                code = compile(Path(name).read_bytes(), name, "exec", dont_inherit=True)
            except (OSError, SyntaxError, ValueError):
                continue
            lines[os.path.relpath(name)] = {line: line in ran for line in executable(code)}
        return lines


class Reporter:
    def __init__(self, request: dict[str, Any], emit: Callable[..., None]) -> None:
        self.request = request
        self.names: dict[int, str] = {}
        self.ids: dict[str, str] = {}
        self.send = emit

    def emit(self, id: str = "", **event: object) -> None:
        self.send(id=self.ids.get(id, id), **event)

    def pytest_collection(self, session: pytest.Session) -> None:
        # Held-out tests may lie outside the project's testpaths.
        covered = [Path(arg.split("::")[0]).absolute() for arg in session.config.args]
        session.config.args += [
            name for name in self.request["added"] if not any(root in (Path(name).absolute() / "_").parents for root in covered)
        ]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.emit(kind="broken", id=report.nodeid, output=clip(report.longreprtext))

    def selected(self, node_id: str) -> bool:
        plain = node_id.split("[")[0]
        words = plain.replace(".py::", "::").replace("/", "::").replace(".", "::").split("::")
        return bool(self.request["everything"] or node_id in self.request["names"] or set(words) & set(self.request["words"]))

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
        self.emit(kind="collected", count=len(items))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        self.ids = {item.nodeid: self.names.get(id(item), item.nodeid)}
        yield

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit(kind="start", id=nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            output = report.longreprtext + "".join(f"\n--- {title}\n{content}" for title, content in report.sections)
            kind = "failed" if report.when == "call" else "errored"
            self.emit(
                kind=kind, id=report.nodeid, output=clip(output), failure=clip(crash.message if crash else report.longreprtext)
            )
        elif not is_subtest and (report.skipped or report.passed and report.when == "call"):
            self.emit(kind=report.outcome, id=report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.emit(kind="finish", id=nodeid)


def installed_copy(modules: list[str]) -> str:
    """Names one of the tree's modules that was imported from somewhere else."""
    for name in modules:
        origin = getattr(sys.modules.get(name), "__file__", None) or ""
        if "-packages/" in origin or origin.startswith("/snapshot/"):
            return name
    return ""


def main() -> int:
    request = {key: value or [] for key, value in json.load(sys.stdin).items()}
    channel, token, owner = os.fdopen(os.dup(1), "w"), request.pop("token"), os.getpid()
    os.dup2(2, 1)
    os.environ["PYTHONPATH"] = os.environ.pop("LATER_PYTHONPATH")
    sys.path[:1] = [os.path.abspath(entry) for entry in os.environ["PYTHONPATH"].split(":")]

    def emit(encode: Callable[[object], str] = json.dumps, **event: object) -> None:
        if os.getpid() == owner:  # A test may fork.
            channel.write(f"\n{token}{encode(event)}\n")
            channel.flush()

    args = [
        f"--rootdir={os.getcwd()}",
        "-o",
        "cache_dir=/tmp/pytest-cache",
        "--maxfail=0",
        "--continue-on-collection-errors",
        "--color=no",
        "-q",
        "-p",
        "no:randomly",
    ]
    # One process, and no failure for covering too little with a few tests.
    args += [option for plugin, option in (("xdist", "-n0"), ("pytest_cov", "--no-cov")) if importlib.util.find_spec(plugin)]
    coverage = Coverage(request["cover"])
    status = int(pytest.main(args + request["args"], plugins=[Reporter(request, emit)]))
    sys.settrace(None)
    emit(kind="end", count=status, coverage=coverage.report(), id=installed_copy(request["modules"]))
    return status


sys.exit(main())
