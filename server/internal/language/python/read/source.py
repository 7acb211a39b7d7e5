"""A parsed file."""

from __future__ import annotations

import ast
import base64
import io
import tokenize
from contextlib import suppress

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.module = ast.parse(data)
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = io.TextIOWrapper(io.BytesIO(data), self.encoding, errors="surrogateescape").read()
        # Line n is lines[n - 1]. Unlike splitlines, this takes no form feed for a line's end.
        self.lines = self.text.split("\n")

    def statement(self, node: ast.stmt) -> list[str]:
        """The whole lines that a statement is on, with its decorators."""
        return self.lines[first_line(node) - 1 : node.end_lineno]

    def encode(self, lines: list[str]) -> bytes:
        return "\n".join(lines).encode(self.encoding, "surrogateescape")


def parse_all(files: dict[str, str | None]) -> dict[str, Source]:
    parsed = {}
    for name, data in files.items():
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            parsed[name] = Source(base64.b64decode(data or ""))
    return parsed


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def is_bare_string(node: ast.AST) -> bool:
    """A docstring, of a module, class, function or attribute."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def import_of(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    """A statement that imports just one of a statement's names."""
    origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
    return f"{origin}import {alias.name}" + (f" as {alias.asname}" if alias.asname else "")
