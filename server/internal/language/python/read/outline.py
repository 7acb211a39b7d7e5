"""Small questions about one file."""

from __future__ import annotations

import ast
import io
import tokenize

from source import FUNCTIONS, Source, import_of, is_bare_string, last_line

LAYOUT = {tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER}


def declared_tests(source: Source) -> list[str]:
    return [node.name for node in ast.walk(source.module) if isinstance(node, FUNCTIONS) and node.name.lower().startswith("test")]


def remarks(source: Source) -> list[int]:
    """The lines that hold nothing but comments, docstrings and space."""
    docstrings: set[int] = set()
    working: set[int] = set()
    for node in ast.walk(source.module):
        if isinstance(node, ast.Expr) and is_bare_string(node):
            docstrings.update(range(node.lineno, last_line(node) + 1))
        elif isinstance(node, ast.stmt):
            working.update((node.lineno, last_line(node)) if not hasattr(node, "body") else (node.lineno,))
    for token in tokenize.generate_tokens(io.StringIO(source.text).readline):
        if token.type not in LAYOUT and not (token.type == tokenize.STRING and token.start[0] in docstrings):
            working.update(range(token.start[0], token.end[0] + 1))
    # The first two lines can name the interpreter and the encoding.
    working.update(number for number, line in enumerate(source.lines[:2], 1) if line.startswith("#!") or "coding" in line)
    return [number for number in range(1, len(source.lines) + 1) if number not in working]


def loosen_imports(source: Source) -> bytes:
    """Makes each name that the file imports from a module optional."""
    lines = list(source.lines)
    body = source.module.body
    for node in reversed(body):
        if not isinstance(node, ast.ImportFrom) or node.module == "__future__":
            continue
        if not any(other is not node and other.lineno <= last_line(node) and last_line(other) >= node.lineno for other in body):
            optional = [f"try: {import_of(node, alias)}\nexcept ImportError: pass" for alias in node.names]
            lines[node.lineno - 1 : last_line(node)] = optional
    return source.encode(lines)
