"""Writes an example as a test: a copy of the test that it came from, with the input swapped, up to the call."""

from __future__ import annotations

import ast
import builtins
import copy
import json
import re
import traceback
import unittest
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .changed import FUNCTIONS
from .cut import Cutter, Unwritable, bind, defines, holds, needed_by
from .project import PROJECT, is_product
from .recording import Call, Recording, stop_timers
from .show import answer, literal, show, state, steady
from .sites import Plain, last_name, site_id

# The caller puts the example's own name in its place.
NAME = "EXAMPLE_NAME"
MOST_CHECKS = 8
TIME_TYPES = re.compile(r"\bdatetime\.(?=(?:date|datetime|time|timedelta|timezone)\b)")


def checks_of(result: Any, changed: dict[str, str], is_used: bool) -> dict[str, str]:
    """What to expect, by the expression that reads it. The result is called got."""
    found: dict[str, str] = {}
    if parts := answer(result):
        found = {f"got.{name}": text for name, part in parts.items() if (text := literal(part)) and len(text) < 300}
    elif (text := literal(result)) is not None and "float('nan')" not in text:
        found = {"got": text} if result is not None or is_used or not changed else {}
    elif show(result) == repr(result):
        found = {"repr(got)": repr(repr(result))}
    elif is_product(result):
        state("got", result, found)
    own = {**found, **changed}
    public = {name: text for name, text in own.items() if "._" not in name}
    return dict(list((public or own).items())[:MOST_CHECKS])


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def parse_for(test: str, source: bytes) -> ast.Module:
    """Leaves out the other tests that nothing names, since a long file takes long to walk."""

    def is_other(node: ast.stmt) -> bool:
        if not isinstance(node, FUNCTIONS) or "fixture" in map(last_name, node.decorator_list):
            return False
        return node.name.startswith("test_") and node.name != test and uses[node.name.encode()] == 1

    uses = Counter(re.findall(rb"\btest_\w+", source))
    module = ast.parse(source)
    module.body = [node for node in module.body if not is_other(node)]
    for cls in module.body:
        if isinstance(cls, ast.ClassDef):
            cls.body = [node for node in cls.body if not is_other(node)] or [ast.Pass()]
    Plain().visit(module)
    return module


class Writer:
    def __init__(self) -> None:
        self.earlier: dict[str, dict[str, str]] = {}

    def for_trial(self, item: Any, trial: dict[str, Any], recording: Recording) -> Callable[..., object]:
        """Each trial is run twice, and the second run expects only what the first one saw too."""

        def detail(call: Call, result: Any, error: BaseException | None, changed: dict[str, str]) -> object:
            stop_timers()
            try:
                checks = {} if error else checks_of(result, changed, call.site.is_used)
                earlier = self.earlier.setdefault(json.dumps(trial), checks)
                steady_checks = {name: text for name, text in checks.items() if earlier.get(name) == text}
                if earlier is checks or not error and not steady_checks:
                    return None
                tests = [Test(item, recording, steady_checks, error, opposite) for opposite in (False, True)]
                source, opposite = (test.source() for test in tests)
                return {"source": source, "opposite": opposite, "class": item.cls.__name__ if item.cls else ""}
            except Exception:  # noqa: BLE001
                return None

        return detail


class Test:
    def __init__(self, item: Any, recording: Recording, checks: dict[str, str], error: BaseException | None, opposite: bool) -> None:
        self.item, self.recording, self.checks, self.error, self.opposite = item, recording, checks, error, opposite
        self.path = PROJECT.name_of(str(item.path))
        self.module = parse_for(item.originalname, Path(item.path).read_bytes())
        self.nodes: dict[str, Any] = {site_id(self.path, node): node for node in reversed(list(ast.walk(self.module))) if isinstance(node, ast.expr)}
        self.cutter = Cutter(self.path, recording)
        self.is_unittest = isinstance(item.instance, unittest.TestCase)
        self.imports: list[str] = []

    def source(self) -> str:
        chain, varied = self.recording.open, self.recording.varied
        if varied and varied not in chain and self.recording.visits[varied.site.id] > 1:
            raise Unwritable
        for call in filter(None, [varied, *chain]):
            self.write_arguments(call)
        test = self.cut_functions(chain)
        owner = next((node for node in self.module.body if isinstance(node, ast.ClassDef) and test in node.body), None)
        if test.name != self.item.originalname or (owner.name if owner else None) != getattr(self.item.cls, "__name__", None):
            raise Unwritable
        self.bind_parameters(test)
        test.name = f"test_example_{NAME}"
        for cls in self.module.body:
            if isinstance(cls, ast.ClassDef):
                cls.body = [node for node in cls.body if node is test or not getattr(node, "name", "").startswith("test")] or [ast.Pass()]
        return self.text(owner or test)

    def text(self, test: ast.stmt) -> str:
        def written(nodes: list[ast.stmt]) -> str:
            texts = [ast.unparse(ast.fix_missing_locations(node)) for node in nodes]
            spaced = [f"\n\n{text}\n\n" if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else text for node, text in zip(nodes, texts)]
            return re.sub(r"\n{4,}(?=def |class |@|async )", "\n\n\n", "\n".join(spaced)).strip() + "\n"

        wanted = ast.parse("\n".join([*self.imports, "import datetime", "from decimal import Decimal", "import pytest"])).body
        own = {name for node in self.module.body for name in defines(node)}
        at = sum(getattr(node, "module", "") == "__future__" or isinstance(node, ast.Expr) for node in self.module.body[:2])
        self.module.body[at:at] = [node for node in wanted if not defines(node) <= own]
        return written([*needed_by(test, self.module.body), test])

    def value(self, value: object) -> ast.expr | None:
        text = literal(value)
        return None if text is None else expression(self.localised(text))

    def localised(self, text: str) -> str:
        """In a file that imports the class datetime, the module needs another name."""
        if not any(isinstance(node, ast.ImportFrom) and "datetime" in defines(node) for node in self.module.body) or text[:1] in "'\"":
            return text
        self.imports = [*{*self.imports, "import datetime as dt"}]
        return TIME_TYPES.sub("dt.", text)

    def write_arguments(self, call: Call) -> None:
        """Puts the plain values that a call was given in place of its expressions."""
        node = self.nodes[call.site.id]

        def written(old: ast.expr | None, value: object) -> ast.expr:
            is_changed_by_call = isinstance(old, ast.Name) and old.id in call.watched and call is not self.recording.varied
            new = old if is_changed_by_call else self.value(value) or old
            if new is None or new is old and id(value) in call.copies:
                raise Unwritable
            return new

        if isinstance(node, ast.Call):
            lined_up = len(node.args) == len(call.args) and not any(isinstance(arg, ast.Starred) for arg in node.args)
            keywords = {keyword.arg: keyword.value for keyword in node.keywords}
            node.args = [written(node.args[at] if lined_up else None, value) for at, value in enumerate(call.args)]
            node.keywords = [ast.keyword(name, written(keywords.get(name), value)) for name, value in call.keywords.items()]
            if call.sibling and isinstance(node.func, ast.Attribute):
                node.func.attr = call.sibling
            elif call.sibling:
                node.func = ast.Name(call.sibling, ast.Load())
                self.imports.append(f"from {call.callee.__module__} import {call.sibling}")
        elif isinstance(node, ast.BinOp):
            node.left, node.right = map(written, (node.left, node.right), call.args)
        elif isinstance(node, ast.Compare):
            node.left, node.comparators[0] = map(written, (node.left, node.comparators[0]), call.args)
        elif isinstance(node, ast.Subscript):
            node.slice = written(node.slice, call.args[1])
        if call.site.form in ("[]=", ".="):
            assignment = self.statement_of(node)
            assignment.value = written(assignment.value, call.args[-1])

    def statement_of(self, target: ast.AST) -> Any:
        return next(node for node in ast.walk(self.module) if target in getattr(node, "targets", []))

    def cut_functions(self, chain: list[Call]) -> ast.FunctionDef | ast.AsyncFunctionDef:
        """Cuts the test and each helper on the way to the call. A helper's cut copy gets a name of its own."""
        frames = [frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_filename == str(self.item.path)]
        functions = [node for scope in [self.module, *self.module.body] for node in getattr(scope, "body", []) if isinstance(node, FUNCTIONS)]
        inner = ""
        for call in reversed(chain):
            node = self.nodes[call.site.id]
            function = next(function for function in functions if holds(function, node))
            frame = next(frame for frame in frames if frame.f_code.co_name == function.name)
            values = {name: self.localised(text) for name, value in frame.f_locals.items() if (text := literal(value))}
            is_awaited = any(isinstance(part, ast.Await) and part.value is node for part in ast.walk(function))
            made: ast.AST = self.statement_of(node) if call.site.form in ("[]=", ".=", "del") else ast.Await(node) if is_awaited else node
            if inner:
                setattr(node.func, "attr" if isinstance(node.func, ast.Attribute) else "id", inner)
            text = ast.unparse(ast.fix_missing_locations(made))
            ending = ast.parse(text if inner else self.expectation(text, isinstance(made, ast.stmt), function)).body
            whole = copy.deepcopy(function)
            function.body = self.cutter.without_unused(self.cutter.cut(function.body, node, ending, values))
            if call is not chain[0]:
                scope: Any = next(scope for scope in [self.module, *self.module.body] if function in getattr(scope, "body", []))
                scope.body.insert(scope.body.index(function), whole)
                function.name = inner = f"{function.name}_example"
        return function

    def expectation(self, call: str, is_statement: bool, function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
        has_case = self.is_unittest and [arg.arg for arg in function.args.args[:1]] == ["self"]
        if self.error:
            kind = type(self.error)
            if getattr(builtins, kind.__name__, None) is not kind:
                self.imports.append(f"from {kind.__module__} import {kind.__qualname__.split('.')[0]}")
            if self.opposite:
                return f"try:\n {call}\nexcept Exception as error:\n assert not isinstance(error, {kind.__qualname__})"
            return f"with {'self.assertRaises' if has_case else 'pytest.raises'}({kind.__qualname__}):\n {call}"
        checks = {name: self.localised(text) for name, text in self.checks.items() if steady(text) == text}
        making = call if is_statement or not any("got" in name for name in checks) else f"got = {call}"
        if is_statement:
            checks.pop("got", None)
        if not checks:
            raise Unwritable
        if self.opposite:
            return f"try:\n {making}\nexcept Exception:\n return\nassert " + " or ".join(f"{name} != {text}" for name, text in checks.items())
        if list(checks) == ["got"]:
            making, checks = "", {f"({call})": checks["got"]}
        form = "self.assertEqual({}, {})" if has_case else "assert {} == {}"
        lines = [(form.replace("==", "is") if text in ("None", "True", "False") else form).format(name, text) for name, text in checks.items()]
        return "\n".join([making, *lines])

    def bind_parameters(self, test: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        """Takes the one row of the test's table."""
        params = self.item.callspec.params if hasattr(self.item, "callspec") else {}
        tables = [decorator for decorator in test.decorator_list if last_name(decorator) == "parametrize"]
        columns = {word for table in tables for word in re.findall(r"\w+", ast.unparse(getattr(table, "args", [table])[0]))}
        if set(params) - columns or any(keyword.arg == "indirect" for table in tables for keyword in getattr(table, "keywords", [])):
            raise Unwritable
        test.decorator_list = [decorator for decorator in test.decorator_list if decorator not in tables]
        test.args.args = [arg for arg in test.args.args if arg.arg not in params]
        values = {name: self.localised(text) for name, value in params.items() if (text := literal(value))}
        test.body = bind(set(params), values, test.body)
