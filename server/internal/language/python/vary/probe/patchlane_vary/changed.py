"""Finds the functions that a change bears on, and marks their blocks."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .inputs import scalar
from .project import PROJECT

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Of the unchanged files that may use changed data, only so many are read.
MOST_USERS = 20


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def parts(body: list[ast.stmt], scope: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Yields each outermost function, and each other simple statement, with the classes that it is in."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from parts(node.body, f"{scope}{node.name}.")
        elif isinstance(node, (ast.If, ast.Try, ast.With)):
            inner = [line for block in [node, *getattr(node, "handlers", [])] for line in block.body]
            yield from parts(inner + getattr(node, "orelse", []), scope)
        elif not is_docstring(node):
            yield scope, node


def meaning(scope: str, node: ast.stmt) -> str:
    if isinstance(node, FUNCTIONS):
        said = [*node.decorator_list, node.args, *(line for line in node.body if not is_docstring(line))]
        return scope + node.name + "".join(map(ast.dump, said))
    return scope + ast.dump(node)


def words(node: ast.AST) -> set[str]:
    """The names that code uses, and the names of files that it may spell."""
    found = set()
    for part in ast.walk(node):
        if isinstance(part, (ast.Name, ast.Attribute)):
            found.add(part.id if isinstance(part, ast.Name) else part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and "." in part.value:
            found.add(os.path.basename(part.value))
    return found


def assigned(node: ast.AST) -> set[str]:
    stored = [part for part in ast.walk(node) if isinstance(getattr(part, "ctx", None), ast.Store)]
    return {getattr(part, "id", "") or getattr(part, "attr", "") or getattr(getattr(part, "value", None), "id", "") for part in stored} - {""}


def attributes(module: ast.Module) -> set[str]:
    return {part.attr for part in ast.walk(module) if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)} | {
        name for scope, node in parts(module.body) if scope and not isinstance(node, FUNCTIONS) for name in assigned(node)
    }


class Change:
    def __init__(self, subject: dict[str, Any]) -> None:
        self.blocks: list[dict[str, object]] = []
        self.literals: list[dict[str, object]] = []
        self.gaps: list[dict[str, str]] = []
        self.modules: dict[str, ast.Module] = {}
        # The names of the changed functions and their classes, and of the functions beside them that lead there.
        self.names: set[str] = set()
        self.callers: set[str] = set()
        edited: list[ast.stmt] = []
        data = {os.path.basename(name) for name in subject["changed"] if not name.endswith(".py")}
        for name in sorted(subject["changed"]):
            if name.endswith(".py") and self.read(name):
                edited += self.compare(name, PROJECT.folder / "other" / name)
        data.update(name for node in edited if not isinstance(node, FUNCTIONS) for name in assigned(node))
        data -= {"__all__", "__version__"}
        self.read_users(subject["sources"], data)
        self.mark(edited, data)

    def read(self, name: str) -> bool:
        try:
            self.modules[name] = ast.parse(Path(name).read_bytes())
        except (SyntaxError, ValueError):
            self.gaps.append({"Where": name, "Reason": "it does not parse"})
        except OSError:
            return False
        return name in self.modules

    def compare(self, name: str, other_path: Path) -> list[ast.stmt]:
        module, other = self.modules[name], ast.parse("")
        with suppress(OSError, SyntaxError, ValueError):
            other = ast.parse(other_path.read_bytes())
        PROJECT.one_sided |= attributes(module) ^ attributes(other)
        theirs = {meaning(scope, node) for scope, node in parts(other.body)}
        return [node for scope, node in parts(module.body) if meaning(scope, node) not in theirs]

    def read_users(self, sources: list[str], data: set[str]) -> None:
        if not data:
            return
        mention = re.compile(r"\b(" + "|".join(map(re.escape, sorted(data))) + r")\b")
        users = [name for name in sources if name not in self.modules and mention.search(Path(name).read_text(errors="replace"))]
        for name in users[:MOST_USERS]:
            self.read(name)

    def mark(self, edited: list[ast.stmt], data: set[str]) -> None:
        everything = [(name, scope, node, words(node)) for name, module in self.modules.items() for scope, node in parts(module.body)]
        for _, _, node, used in everything:
            if not isinstance(node, FUNCTIONS) and used & data:
                data |= assigned(node)
        for name, scope, node, used in everything:
            if node not in edited and not used & data:
                continue
            self.note_literals(name, node)
            if isinstance(node, FUNCTIONS):
                self.names.update([node.name, *scope.split(".")[:-1]])
                Marker(name, self.blocks).generic_visit(node)
        for _ in range(3):
            leading = self.names | self.callers
            self.callers.update(node.name for _, _, node, used in everything if isinstance(node, FUNCTIONS) and used & leading)

    def note_literals(self, name: str, node: ast.AST) -> None:
        if isinstance(node, ast.Constant):
            value = scalar(node.value)
            if value:
                self.literals.append({"Value": {"kind": value[0], "text": value[1]}, "Path": name, "Line": node.lineno})
        elif not is_docstring(node):
            for child in ast.iter_child_nodes(node):
                self.note_literals(name, child)


class Marker(ast.NodeTransformer):
    """Makes each run of statements, and each operand of a condition, say that it ran."""

    def __init__(self, path: str, blocks: list[dict[str, object]]) -> None:
        self.path, self.blocks = path, blocks

    def hit(self, lines: list[int]) -> ast.expr:
        self.blocks.append({"Path": self.path, "Lines": lines, "Changed": True})
        return ast.Call(ast.Name("_patchlane_ran", ast.Load()), [ast.Constant(len(self.blocks) - 1)], [])

    def operand(self, node: ast.expr) -> ast.expr:
        return ast.copy_location(ast.BoolOp(ast.Or(), [self.hit([]), node]), node)

    def statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        marked: list[ast.stmt] = []
        lines: list[int] | None = None
        for node in body:
            if not is_docstring(node):
                if lines is None:
                    lines = []
                    marked.append(ast.copy_location(ast.Expr(self.hit(lines)), node))
                inner = getattr(node, "body", None) or getattr(node, "cases", None)
                last = max(node.lineno, getattr(inner[0], "lineno", 0) - 1) if inner else node.end_lineno or node.lineno
                lines.extend(range(node.lineno, last + 1))
                lines = None if inner else lines
            marked.append(node)
        return marked

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.BoolOp):
            node.values[1:] = map(self.operand, node.values[1:])
        elif isinstance(node, ast.IfExp):
            node.body, node.orelse = self.operand(node.body), self.operand(node.orelse)
        for field in ("body", "orelse", "finalbody"):
            if isinstance(getattr(node, field, None), list):
                setattr(node, field, self.statements(getattr(node, field)))
        return node
