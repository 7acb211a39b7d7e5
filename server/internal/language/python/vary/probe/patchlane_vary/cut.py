"""Cuts a test file down to what leads up to one call."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator

from .changed import FUNCTIONS, is_docstring
from .recording import Recording
from .sites import is_check, site_id

# What pytest and unittest use without its being named.
HOOKS = {"pytestmark", "setUpModule", "tearDownModule", "setup_module", "teardown_module", "setup_function", "teardown_function"}


class Unwritable(Exception):
    """The example cannot be made a test of its own."""


def holds(node: ast.AST, inner: ast.AST) -> bool:
    return any(part is inner for part in ast.walk(node))


def names(node: ast.AST, context: type) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, context)}


class Cutter:
    def __init__(self, path: str, recording: Recording) -> None:
        self.path, self.recording = path, recording

    def effects(self, node: ast.AST) -> Iterator[ast.expr]:
        """The outermost calls in a statement that were seen to change something."""
        call = node.value if isinstance(node, ast.Await) else node
        if isinstance(node, ast.expr) and hasattr(call, "lineno") and site_id(self.path, call) in self.recording.changing:
            yield node
        elif not isinstance(node, (ast.Lambda, ast.GeneratorExp, ast.ListComp)):
            for child in ast.iter_child_nodes(node):
                yield from self.effects(child)

    def without_checks(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in body:
            if isinstance(node, ast.Expr) and site_id(self.path, node.value) in self.recording.checking or is_docstring(node):
                continue
            if is_check(node):
                kept += [] if isinstance(node, ast.With) else [ast.Expr(effect) for effect in self.effects(node)]
            elif isinstance(node, (ast.For, ast.With, ast.If)):
                node.body = self.without_checks(node.body) or [ast.Pass()]
                if not all(isinstance(line, ast.Pass) for line in node.body + getattr(node, "orelse", [])):
                    kept.append(node)
            else:
                kept.append(node)
        return kept

    def cut(self, body: list[ast.stmt], call: ast.AST, ending: list[ast.stmt], values: dict[str, str]) -> list[ast.stmt]:
        """Keeps what runs before a call, and puts the ending in its statement's place. A loop is taken at that turn alone."""
        at = next(index for index, node in enumerate(body) if holds(node, call))
        node, before = body[at], self.without_checks(body[:at])
        blocks = [getattr(part, field, []) for part in [node, *getattr(node, "handlers", [])] for field in ("body", "orelse", "finalbody")]
        inner = next((block for block in blocks if any(holds(line, call) for line in block)), None)
        if inner is None:
            return before + ending
        rest = self.cut(inner, call, ending, values)
        if isinstance(node, (ast.With, ast.AsyncWith)) and not is_check(node):
            rest = [type(node)(node.items, rest)]
        elif isinstance(node, (ast.For, ast.AsyncFor)):
            rest = bind(names(node.target, ast.Store), values, rest)
        return before + rest

    def without_unused(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in reversed(body):
            is_plain = isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets)
            is_idle = is_plain and not any(isinstance(part, ast.Call) for part in ast.walk(node))
            if not is_idle or any(names(node, ast.Store) & names(later, ast.Load) for later in kept):
                kept.insert(0, node)
        return kept


def bind(wanted: set[str], values: dict[str, str], body: list[ast.stmt]) -> list[ast.stmt]:
    """Gives values to those of the names that the body reads."""
    used = sorted(wanted & {name for node in body for name in names(node, ast.Load)})
    if not set(used) <= set(values):
        raise Unwritable
    return ast.parse("\n".join(f"{name} = {values[name]}" for name in used)).body + body


def defines(node: ast.stmt) -> set[str]:
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        # A fixture can be given another name.
        keywords = [keyword for decorator in node.decorator_list for keyword in getattr(decorator, "keywords", [])]
        renamed = {keyword.value.value for keyword in keywords if keyword.arg == "name" and isinstance(keyword.value, ast.Constant)}
        return {node.name, *map(str, renamed)} | (HOOKS if any(keyword.arg == "autouse" for keyword in keywords) else set())
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        imported = {alias.asname or alias.name.split(".")[0] for alias in node.names}
        return HOOKS if "*" in imported or getattr(node, "module", "") == "__future__" else imported
    return names(node, ast.Store) if isinstance(node, (ast.Assign, ast.AnnAssign)) and names(node, ast.Store) else HOOKS


def needs(node: ast.AST) -> set[str]:
    """Fixtures are asked for by parameters and in strings."""
    strings = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)}
    return names(node, ast.Load) | strings | {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}


def needed_by(test: ast.stmt, body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements of a module that a test needs, in their order."""
    body = [node for node in body if node is not test and not is_docstring(node) and "__name__" not in names(getattr(node, "test", ast.Pass()), ast.Load)]
    needed = HOOKS | needs(test)
    kept: list[ast.stmt] = []
    while more := [node for node in body if node not in kept and defines(node) & needed]:
        kept += more
        needed = needed.union(*map(needs, more))
    return [trimmed(node, needed) for node in body if node in kept]


def trimmed(node: ast.stmt, needed: set[str]) -> ast.stmt:
    if isinstance(node, (ast.Import, ast.ImportFrom)) and defines(node) is not HOOKS:
        node = copy.copy(node)
        node.names = [alias for alias in node.names if (alias.asname or alias.name.split(".")[0]) in needed]
    return node
