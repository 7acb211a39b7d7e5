"""Says which of a test's calls and operators are worth recording, and whose code they go to."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from .project import is_product, owner_of_module
from .sites import CHECK, Site

OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv, "%": operator.mod,
    "|": operator.or_, "&": operator.and_, "^": operator.xor, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "in": lambda item, group: item in group, "not in": lambda item, group: item not in group,
    "[]": operator.getitem, "[]=": operator.setitem, "del": operator.delitem,
}  # fmt: skip
# Built-in functions that ask an object, or an iterator, for something.
READERS = {"list", "tuple", "set", "frozenset", "dict", "sorted", "next", "len", "sum", "min", "max", "any", "all", "join"}
READERS |= {"str", "repr", "bytes", "format", "int", "float", "bool", "abs", "round"}
# Test frameworks, what acts on the machine, and makers of plain values, which are varied where they are used.
UNRECORDED = {"unittest", "pytest", "_pytest", "mock", "pytest_mock", "freezegun", "time_machine", "hypothesis", "warnings", "_warnings"}
UNRECORDED |= {"os", "posix", "posixpath", "genericpath", "shutil", "subprocess", "sys", "time", "tempfile", "socket", "_socket", "signal"}
UNRECORDED |= {"threading", "_thread", "logging", "importlib", "inspect", "gc", "contextlib", "pathlib", "random", "_random", "uuid", "re"}
UNRECORDED |= {"builtins", "datetime", "decimal", "math", "functools", "itertools", "typing", "textwrap", "collections"}
# These put a value where the product will find it.
FEEDERS = {"write_text", "write_bytes", "setenv"}


def module_of(callee: Any) -> str:
    if isinstance(callee, BuiltinFunctionType) and not isinstance(callee.__self__, (ModuleType, type(None))):
        callee = callee.__self__
    is_named = isinstance(callee, (type, FunctionType, MethodType, BuiltinFunctionType)) or "__wrapped__" in getattr(callee, "__dict__", ())
    return str((callee if is_named else type(callee)).__module__)


def receiver_of(callee: object) -> object:
    return callee.__self__ if isinstance(callee, (MethodType, BuiltinFunctionType)) else None


def owner_of_call(site: Site, callee: Any, args: tuple[Any, ...]) -> str:
    """Returns "" for a call that is not recorded."""
    module = module_of(callee)
    owner = owner_of_module(module)
    if owner != "foreign":
        return owner
    if is_product(receiver_of(callee)):
        return "product"
    if module == "builtins":
        return "product" if site.name in READERS and args and (is_product(args[0]) or isinstance(args[0], Iterator)) else ""
    is_unrecorded = module.split(".")[0] in UNRECORDED and site.name not in FEEDERS or site.name in ("open", "sleep")
    return "" if is_unrecorded or CHECK.fullmatch(site.name) else "foreign"


def is_product_operation(form: str, operands: tuple[Any, ...]) -> bool:
    if form in ("==", "!="):
        return any(is_product(value) and owner_of_module(module_of(type(value).__eq__)) == "product" for value in operands)
    if form in ("in", "not in"):
        return is_product(operands[1])
    return is_product(operands[0]) or form[0] not in ".[d" and is_product(operands[1])
