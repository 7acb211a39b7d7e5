"""Notes which lines of a few files run, and in which test."""

from __future__ import annotations

import builtins
import itertools
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from .probes import LOAD, Probed

STARTS_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
# These start their workers with no audit event.
SPAWNERS = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")


class Lines:
    def __init__(self, files: list[str]) -> None:
        self.names = {os.path.abspath(name): name for name in files}
        self.code: dict[str, CodeType] = {}
        self.probes_of: dict[str, dict[int, set[int]]] = {}
        self.places: dict[int, list[tuple[str, int]]] = {}
        self.loaded: set[str] = set()
        # The probes write to hit. recent has those since the last call of take, other than while one of the files was being loaded.
        self.hit: set[int] = set()
        self.recent: set[int] = set()
        self.everywhere: set[int] = set()
        self.loading = 0
        self.unseen = False
        self.unprobed: set[str] = set()
        numbers = itertools.count()
        for path in self.names:
            try:
                probed = Probed(Path(path).read_bytes(), numbers)
                self.code[path] = compile(probed.module, path, "exec", dont_inherit=True)
            except (OSError, SyntaxError, ValueError, RecursionError):
                continue
            self.probes_of[path] = probed.probes_of
            for line, probes in probed.probes_of.items():
                for probe in probes:
                    self.places.setdefault(probe, []).append((self.names[path], line))
        if files:
            self.install()

    def install(self) -> None:
        loader: Any = SourceFileLoader
        plain = loader.get_code
        loader.get_code = lambda self_, name: self.code.get(os.path.abspath(self_.path)) or plain(self_, name)
        setattr(builtins, LOAD, self.load)
        sys.addaudithook(self.audit)

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in STARTS_PROGRAM:
            self.unseen = True
        elif event == "exec" and getattr(args[0], "co_filename", "") in self.names:
            path = args[0].co_filename
            self.loaded.add(self.names[path])
            # Something other than an import compiled the file.
            if args[0] is not self.code.get(path):
                self.unprobed.add(path)

    def load(self, step: int) -> Callable[[int], None]:
        self.gather()
        self.loading += step
        return self.hit.add

    def gather(self) -> None:
        hit = self.hit.copy()
        self.hit -= hit  # Another thread may be adding to it.
        self.everywhere |= hit
        if not self.loading:
            self.recent |= hit

    def take(self) -> set[int] | None:
        """Returns what has run since the last call, or None if more may have run unseen."""
        if not self.names:
            return None
        self.gather()
        recent, self.recent = self.recent, set()
        unseen, self.unseen = self.unseen, False
        return None if unseen or self.unprobed or any(name in sys.modules for name in SPAWNERS) else recent

    def by_file(self, ran: set[int]) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        for name, line in sorted({place for probe in ran for place in self.places.get(probe, [])}):
            lines.setdefault(name, []).append(line)
        return lines

    def finish(self) -> dict[str, dict[int, bool]]:
        self.gather()
        return {
            self.names[path]: {line: not probes.isdisjoint(self.everywhere) for line, probes in lines.items()}
            for path, lines in self.probes_of.items()
            if lines and path not in self.unprobed
        }
