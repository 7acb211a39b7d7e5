"""Notes which lines of a few files run, and in which test."""

from __future__ import annotations

import ast
import dis
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

STARTS_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
# These start their workers with no audit event.
SPAWNERS = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")


def compiled_lines(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from compiled_lines(constant)


def span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def executable_lines(path: str) -> dict[int, int]:
    """Maps each line that does something to the line that is traced when it does."""
    try:
        module = ast.parse(Path(path).read_bytes())
        lines = {line: line for line in compiled_lines(compile(module, path, "exec", dont_inherit=True))}
    except (OSError, SyntaxError, ValueError):
        return {}
    idle: list[ast.stmt] = []
    for node in ast.walk(module):
        if isinstance(node, ast.If) and getattr(node.test, "id", getattr(node.test, "attr", "")) == "TYPE_CHECKING":
            idle += node.body
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            idle.append(node)
        elif isinstance(node, ast.stmt) and not hasattr(node, "body") and not hasattr(node, "cases"):
            # The later lines of a long string or a folded constant have no instruction of their own.
            written = {line for part in ast.walk(node) if isinstance(part, (ast.Constant, ast.JoinedStr)) for line in span(part)}
            traced = next((line for line in span(node) if line in lines), 0)
            for line in span(node) if traced else ():
                traced = lines.get(line, traced)
                if line in written:
                    lines[line] = traced
    for statement in idle:
        for line in span(statement):
            lines.pop(line, None)
    return lines


class Lines:
    def __init__(self, files: list[str]) -> None:
        self.names = {os.path.abspath(name): name for name in files}
        self.executable = {path: executable_lines(path) for path in self.names}
        self.loaded: set[str] = set()
        self.everywhere: set[tuple[str, int]] = set()
        # What has run since the last call of take, other than while one of the files was being loaded.
        self.recent: set[tuple[str, int]] = set()
        self.loading = 0
        self.unseen = False
        if files:
            sys.addaudithook(self.audit)
            threading.settrace(self.enter)
            sys.settrace(self.enter)

    def audit(self, event: str, _args: object) -> None:
        if event in STARTS_PROGRAM:
            self.unseen = True

    def enter(self, frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        if code.co_filename not in self.names:
            return None
        self.loaded.add(self.names[code.co_filename])
        self.loading += code.co_name == "<module>"
        return self.step(frame, event, arg)

    def step(self, frame: FrameType, event: str, _arg: object) -> Any:
        code = frame.f_code
        (self.everywhere if self.loading else self.recent).add((code.co_filename, frame.f_lineno))
        if event == "return" and code.co_name == "<module>":
            self.loading -= 1
        return self.step

    def take(self) -> set[tuple[str, int]] | None:
        """Returns what has run since the last call, or None if more may have run unseen."""
        if not self.names:
            return None
        recent, self.recent = self.recent, set()
        self.everywhere |= recent
        # A debugger replaces the trace function, and a stack overflow removes it.
        displaced = sys.gettrace() != self.enter
        if displaced:
            self.loading = 0
            sys.settrace(self.enter)
        unseen, self.unseen = self.unseen, False
        return None if unseen or displaced or any(name in sys.modules for name in SPAWNERS) else recent

    def by_file(self, ran: set[tuple[str, int]]) -> dict[str, list[int]]:
        return {
            self.names[path]: [line for line, traced in self.executable[path].items() if (path, traced) in ran]
            for path in {path for path, _ in ran}
        }

    def finish(self) -> dict[str, dict[int, bool]]:
        self.take()
        sys.settrace(None)
        return {
            self.names[path]: {line: (path, traced) in self.everywhere for line, traced in lines.items()}
            for path, lines in self.executable.items()
            if lines
        }
