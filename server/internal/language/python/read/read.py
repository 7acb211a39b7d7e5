"""Answers one question about Python source, and runs none of it. The question is the argument.

The request is JSON on stdin, with each file's bytes in base64. A file that does not parse is left out.
"""

from __future__ import annotations

import base64
import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

from constructs import constructs
from declare import declare
from outline import declared_tests, loosen_imports, remarks
from source import Source, parse_all

FOR_EACH_FILE: dict[str, Callable[[Source], object]] = {
    "tests": declared_tests,
    "remarks": remarks,
    "loosen": loosen_imports,
    "constructs": constructs,
}


def answer(question: str, request: dict[str, Any]) -> object:
    files = parse_all(request["files"])
    if question == "declare":
        return declare(files, parse_all(request["parent"]), set(request["parent"]), parse_all(request["tests"]))
    return {name: FOR_EACH_FILE[question](source) for name, source in files.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(10000)
    json.dump(answer(sys.argv[1], json.load(sys.stdin)), sys.stdout, default=lambda data: base64.b64encode(data).decode())
