"""Runs pytest and reports on stdout, one JSON event a line. The request is JSON on stdin.

Whatever else is printed goes to stderr. Each line starts with the request's token, and a pipe
cannot be rewritten, so code under test can neither print a result nor take one back.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from patchlane_pytest import session
from patchlane_pytest.lines import Lines
from patchlane_pytest.reporter import Reporter


def installed_copy(modules: list[str]) -> str:
    """Names one of the tree's modules that was imported from somewhere else."""
    for module in modules:
        folder, _, name = module.rpartition("/")
        # A folder that was imported is a namespace, in which a package may share a dependency's name.
        if hasattr(sys.modules.get(folder), "__path__"):
            continue
        origin = getattr(sys.modules.get(name), "__file__", None) or ""
        if "-packages/" in origin or origin.startswith("/snapshot/"):
            return name
    return ""


def main() -> int:
    request: dict[str, Any] = {key: value or [] for key, value in json.load(sys.stdin).items()}
    channel, token, owner = os.fdopen(os.dup(1), "w"), request.pop("token"), os.getpid()
    os.dup2(2, 1)

    def emit(encode: Callable[[object], str] = json.dumps, **event: object) -> None:
        if os.getpid() == owner:  # A test may fork.
            channel.write(f"\n{token}{encode(event)}\n")
            channel.flush()

    lines = Lines(request["cover"])
    status = session.run(request["session"], [Reporter(request, lines, emit)])
    emit(kind="end", count=status, id=installed_copy(request["modules"]), coverage=lines.finish(), loaded=sorted(lines.loaded))
    return status


if __name__ == "__main__":
    sys.exit(main())
