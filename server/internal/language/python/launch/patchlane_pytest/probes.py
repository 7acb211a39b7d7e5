"""Puts probes into a module's code, so that the rest of the program runs at its full speed."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

# A probed module calls LOAD(1) as it starts, which returns RAN, and LOAD(-1) as it ends.
LOAD, RAN = "__patchlane_load__", "__patchlane_ran__"
# The parts of an expression that need not run when it does.
BRANCHES = {
    ast.IfExp: ("body", "orelse"),
    ast.BoolOp: ("values",),
    ast.Lambda: ("body",),
    ast.ListComp: ("elt",),
    ast.SetComp: ("elt",),
    ast.GeneratorExp: ("elt",),
    ast.DictComp: ("key", "value"),
}
# These decorators compile a function themselves, and would refuse a probe.
COMPILERS = {"jit", "njit", "cfunc", "vectorize", "guvectorize", "script"}

Node = TypeVar("Node", bound=ast.AST)


def placed(node: Node, at: ast.AST) -> Node:
    for part in ast.walk(node):
        ast.copy_location(part, at)
    return node


def last_name(node: ast.AST) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", getattr(node, "attr", ""))


def is_idle(statement: ast.stmt) -> bool:
    """Reports whether a statement does nothing when it is reached, as with a docstring."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, (ast.Global, ast.Nonlocal)) or isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


class Probed:
    """A module with probes. A line has run once any of its probes has."""

    def __init__(self, source: bytes, numbers: Iterator[int]) -> None:
        self.numbers = numbers
        self.probes_of: dict[int, set[int]] = defaultdict(set)
        self.module = ast.parse(source)
        body = self.module.body
        start = next((at for at, statement in enumerate(body) if not is_idle(statement)), len(body))
        if body[start:]:
            guard = ast.parse(f"{RAN} = {LOAD}(1)\ntry: pass\nfinally: {LOAD}(-1)")
            opening, attempt = placed(guard, body[start]).body
            assert isinstance(attempt, ast.Try)
            attempt.body = self.block(body[start:])
            body[start:] = [opening, attempt]

    def call(self, probe: int, at: ast.AST) -> ast.expr:
        return placed(ast.Call(ast.Name(RAN, ast.Load()), [ast.Constant(probe)], []), at)

    def block(self, statements: list[ast.stmt], first: int | None = None) -> list[ast.stmt]:
        """Probes each statement, the first with a given probe if there is one."""
        probed: list[ast.stmt] = []
        for statement in statements:
            if not is_idle(statement):
                probe, first = next(self.numbers) if first is None else first, None
                probed.append(ast.copy_location(ast.Expr(self.call(probe, statement)), statement))
                self.visit(statement, probe)
            probed.append(statement)
        return probed

    def visit(self, node: ast.AST, probe: int) -> None:
        first = getattr(node, "lineno", 0)
        is_text = isinstance(node, (ast.Constant, ast.JoinedStr))
        for line in range(first, (getattr(node, "end_lineno", first) if is_text else first) + 1) if first else ():
            self.probes_of[line].add(probe)
        if is_text:
            return
        for name, value in ast.iter_fields(node):
            parts = value if isinstance(value, list) else [value]
            if parts and isinstance(parts[0], ast.stmt):
                if not self.is_left_alone(node, name):
                    setattr(node, name, self.block(parts, self.entry(node, probe)))
                continue
            parts = [self.part(part, node, name, probe) for part in parts]
            setattr(node, name, parts if isinstance(value, list) else parts[0])

    def entry(self, node: ast.AST, probe: int) -> int | None:
        """Gives the probe that a block shares with its heading: a function's runs with each call."""
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            entry = next(self.numbers)
            for line in range(node.lineno, node.body[0].lineno):
                if line in self.probes_of:
                    self.probes_of[line].add(entry)
            return entry
        return None if isinstance(node, ast.stmt) else probe

    def is_left_alone(self, node: ast.AST, name: str) -> bool:
        if isinstance(node, ast.If):
            return name == "body" and last_name(node.test) == "TYPE_CHECKING"
        return any(last_name(decorator) in COMPILERS for decorator in getattr(node, "decorator_list", []))

    def part(self, part: object, of: ast.AST, name: str, probe: int) -> object:
        if not isinstance(part, ast.AST):
            return part
        # A clause, such as an except or a case, counts as run when it is taken.
        is_clause = name in ("handlers", "cases") and not all(map(is_idle, getattr(part, "body", [])))
        is_branch = name in BRANCHES.get(type(of), ()) and getattr(of, "lineno", 0) != getattr(of, "end_lineno", 0)
        own = next(self.numbers) if is_clause or is_branch else probe
        self.visit(part, own)
        if is_branch and isinstance(part, ast.expr):
            return ast.copy_location(ast.BoolOp(ast.Or(), [self.call(own, part), part]), part)
        return part
