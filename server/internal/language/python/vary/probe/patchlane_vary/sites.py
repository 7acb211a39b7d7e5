"""Rewrites a test file so that its calls and operators go through the probe, and its assertions end nothing."""

from __future__ import annotations

import ast
import importlib.util
import re
from typing import Any, NamedTuple

PROBE = "_patchlane_"
# These look at the frame that calls them.
NEED_THEIR_FRAME = {"super", "locals", "globals", "vars", "dir", "eval", "exec", "_getframe", "currentframe"}
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.BitOr: "|", ast.BitAnd: "&",
    ast.BitXor: "^", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
COMPARISONS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq, "assertNotEqual": ast.NotEq, "assertIn": ast.In, "assertNotIn": ast.NotIn,
    "assertLess": ast.Lt, "assertLessEqual": ast.LtE, "assertGreater": ast.Gt, "assertGreaterEqual": ast.GtE,
}  # fmt: skip
CHECK = re.compile(r"assert\w*|raises|warns|deprecated_call|fail|subTest")


class Site(NamedTuple):
    """A place in a test. It is compiled in as a plain tuple."""

    id: str
    path: str
    line: int
    # "call", "method", an operator, "[]", "[]=", "del", "." or ".=".
    form: str
    # The last name of what is called, or the attribute.
    name: str
    # The source and the site of the receiver or callee, and then of each operand.
    operands: tuple[tuple[str, str], ...]
    # Whether the test does anything with the result.
    is_used: bool


def site_id(path: str, node: ast.AST) -> str:
    place: Any = node
    return f"{path}:{place.lineno}:{place.col_offset}-{place.end_lineno}:{place.end_col_offset}"


def last_name(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return str(getattr(called, "attr", getattr(called, "id", "")))


def is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any(CHECK.fullmatch(last_name(item.context_expr)) for item in node.items)
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(node, ast.Assert) or value is not None and bool(CHECK.fullmatch(last_name(value)))


class Plain(ast.NodeTransformer):
    """Spells out the calls and comparisons that assertions make on a test's behalf."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        call, name = node.value, last_name(node.value)
        if not isinstance(call, ast.Call) or any(isinstance(arg, ast.Starred) for arg in call.args[:2]) or len(call.args) < 2:
            return node
        if name in COMPARISONS:
            comparison = ast.Compare(call.args[0], [COMPARISONS[name]()], [call.args[1]])
            return ast.copy_location(ast.Assert(ast.copy_location(comparison, call)), node)
        at = {"assertRaises": 1, "raises": 1, "assertRaisesRegex": 2, "assertRaisesMessage": 2}.get(name, len(call.args))
        if at >= len(call.args) or isinstance(call.args[at], ast.Starred):
            return node
        made = ast.copy_location(ast.Call(call.args[at], call.args[at + 1 :], call.keywords), call)
        expecting = ast.withitem(ast.copy_location(ast.Call(call.func, call.args[:at], []), call.func))
        return ast.copy_location(ast.With([expecting], [ast.copy_location(ast.Expr(made), node)]), node)


def instrument(path: str, source: bytes) -> ast.Module:
    module = ast.parse(source)
    Plain().visit(module)
    Rewriter(path, importlib.util.decode_source(source)).visit(module)
    return module


def probe(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(PROBE, ast.Load()), name, ast.Load())


class Rewriter(ast.NodeTransformer):
    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines = path, text.encode(errors="replace").split(b"\n")
        self.in_function = False
        self.unused: set[ast.AST] = set()

    def source(self, node: ast.expr) -> str:
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return b" ".join(line.strip() for line in lines).decode(errors="replace")[:200]

    def site(self, node: ast.expr, form: str, name: str, operands: list[ast.expr]) -> ast.expr:
        described = tuple((self.source(operand), site_id(self.path, operand)) for operand in operands)
        is_used = node not in self.unused and form not in ("[]=", ".=", "del")
        site: Any = (site_id(self.path, node), self.path, node.lineno, form, name, described, is_used)
        return ast.Constant(site)

    def operation(self, node: ast.expr, form: str, operands: list[ast.expr], name: str = "") -> ast.expr:
        site = self.site(node, form, name, operands)
        return ast.copy_location(ast.Call(probe("operate"), [site, *map(self.visit, operands)], []), node)

    def call(self, node: ast.Call, through: str) -> ast.expr:
        callee = node.func
        head = callee.value if isinstance(callee, ast.Attribute) else callee
        form = "method" if isinstance(callee, ast.Attribute) else "call"
        site = self.site(node, form, last_name(node), [head, *node.args, *(keyword.value for keyword in node.keywords)])
        callee = self.generic_visit(callee) if form == "method" else self.visit(callee)  # type: ignore[assignment]
        arguments = [site, callee, *map(self.visit, node.args)]
        return ast.copy_location(ast.Call(probe(through), arguments, [self.visit(keyword) for keyword in node.keywords]), node)

    def place(self, target: ast.expr) -> tuple[str, list[ast.expr], str] | None:
        """The form, operands and name of an item or an attribute."""
        if isinstance(target, ast.Attribute) and not target.attr.startswith("__"):
            return ".", [target.value], target.attr
        is_item = isinstance(target, ast.Subscript) and isinstance(target.slice, ast.expr)
        if is_item and isinstance(target, ast.Subscript) and not any(isinstance(part, ast.Slice) for part in ast.walk(target.slice)):
            return "[]", [target.value, target.slice], ""
        return None

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            outer, self.in_function = self.in_function, True
            node.body = [self.visit(line) for line in node.body]
            self.in_function = outer
            return node
        # A pattern of a match statement only looks like an expression.
        if type(node).__name__.startswith("Match") and not hasattr(node, "cases"):
            return node
        if not self.in_function:
            return self.generic_visit(node)
        return self.statement(node) if isinstance(node, ast.stmt) else self.expression(node)

    def statement(self, node: ast.stmt) -> ast.AST:
        if isinstance(node, ast.Expr):
            self.unused.add(node.value.value if isinstance(node.value, ast.Await) else node.value)
        if is_check(node):
            is_subtest = isinstance(node, ast.With) and last_name(node.items[0].context_expr) == "subTest"
            self.generic_visit(node)
            if isinstance(node, ast.With) and is_subtest:
                node.items[0].context_expr = probe("lenient")
            return ast.copy_location(ast.With([ast.withitem(probe("lenient"))], [node]), node)
        if isinstance(node, (ast.Assign, ast.Delete)) and len(node.targets) == 1 and (place := self.place(node.targets[0])):
            form, operands, name = place
            if isinstance(node, ast.Assign):
                return ast.copy_location(ast.Expr(self.operation(node.targets[0], form + "=", [*operands, node.value], name)), node)
            if form == "[]":
                return ast.copy_location(ast.Expr(self.operation(node.targets[0], "del", operands)), node)
        if isinstance(node, ast.AnnAssign):
            node.value = node.value and self.visit(node.value)
            return node
        return self.generic_visit(node)

    def expression(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Await) and isinstance(node.value, ast.Call):
            node.value = self.call(node.value, "call_and_wait")
            return node
        if isinstance(node, ast.Call) and last_name(node) not in NEED_THEIR_FRAME:
            return self.call(node, "call")
        if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
            return self.operation(node, OPERATORS[type(node.op)], [node.left, node.right])
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in OPERATORS:
            return self.operation(node, OPERATORS[type(node.ops[0])], [node.left, node.comparators[0]])
        if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Load) and (place := self.place(node)):
            return self.operation(node, *place)
        return self.generic_visit(node)
