"""Finds the inputs inside a call's arguments, and swaps one in a copy."""

from __future__ import annotations

import ast
import dataclasses
import datetime
import enum
import inspect
import math
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from types import FunctionType
from typing import Any

from .project import PROJECT, is_product
from .show import LONGEST, TEMPORARY

# Of a collection, the first few elements are inputs. A long one is not reordered.
MOST_ELEMENTS, LONGEST_LIST, DEEPEST = 6, 40, 3
READERS: dict[type, Callable[[str], object]] = {
    bool: lambda text: text == "true",
    int: int,
    float: float,
    str: str,
    bytes: lambda text: text.encode("latin-1"),
    Decimal: Decimal,
    datetime.timedelta: lambda text: datetime.timedelta(seconds=float(text)),
}


def scalar(value: Any) -> tuple[str, str] | None:
    """A single value's kind and text."""
    kind = type(value)
    if kind is bool:
        return "bool", str(value).lower()
    if kind is int:
        return ("int", str(value)) if value.bit_length() < 1000 else None
    if kind in (float, Decimal):
        return ("float", str(value)) if math.isfinite(value) else None
    if kind is datetime.timedelta:
        return "float", str(value.total_seconds())
    if kind is bytes and len(value) <= LONGEST:
        return "bytes", value.decode("latin-1")
    if kind is str and len(value) <= LONGEST and not TEMPORARY.search(value) and value.encode(errors="replace").decode() == value:
        return "string", value
    return None


def function_of(callee: object) -> Any:
    return callee if isinstance(callee, type) else getattr(callee, "__func__", callee)


@lru_cache(maxsize=1024)
def parameters(function: Any, is_bound: bool) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())[int(is_bound) :]
    except (TypeError, ValueError):
        return []


def parameters_of(callee: Any) -> list[inspect.Parameter]:
    function = function_of(callee)
    return parameters(function, function is not callee) if isinstance(function, (type, FunctionType)) else []


def siblings(callee: Any) -> dict[str, Any]:
    """The public functions beside one that take the same parameters."""
    function, own = function_of(callee), [parameter.name for parameter in parameters_of(callee)]
    if not isinstance(function, FunctionType):
        return {}
    near: dict[str, Any]
    if function is callee:
        near = {name: other for name, other in function.__globals__.items() if own and isinstance(other, FunctionType)}
    else:
        cls = callee.__self__ if isinstance(callee.__self__, type) else type(callee.__self__)
        near = {name: other.__get__(callee.__self__) for name, other in vars(cls).items() if isinstance(other, FunctionType)}
        # Methods that take nothing have too little in common, unless their names start alike.
        near = {name: other for name, other in near.items() if own or name.split("_")[0] == function.__name__.split("_")[0]}
    return {
        name: other
        for name, other in sorted(near.items())
        if not name.startswith("_")
        and other != callee
        and other.__module__ == function.__module__
        and inspect.iscoroutinefunction(other) == inspect.iscoroutinefunction(callee)
        and [parameter.name for parameter in parameters_of(other)] == own
    }


class Inputs:
    """Reports each input of a trial that has no changes, and makes the changes of one that has."""

    def __init__(self, changes: list[dict[str, Any]], report: Callable[[dict[str, object]], None]) -> None:
        self.changes = {(change["site"], change["nth"]): change["to"]["text"] for change in changes}
        self.calls = {site.split("#")[0] for site, _ in self.changes}
        self.visits: Counter[str] = Counter()
        self.report = report
        self.made = False
        # The keys that a change took out of a dict.
        self.dropped: list[object] = []

    def matter_at(self, call: str) -> bool:
        return not self.changes or call in self.calls

    def offer(self, site: str, slot: str, label: str, value: tuple[str, str], make: Callable[[str], Any], was: Any, **more: object) -> Any:
        nth = self.visits[site]
        self.visits[site] += 1
        if not self.changes:
            self.report({"site": site, "nth": nth, "slot": slot, "label": label, "value": {"kind": value[0], "text": value[1]}, **more})
        if (site, nth) not in self.changes:
            return was
        try:
            swapped = make(self.changes[site, nth])
        except Exception:  # noqa: BLE001
            return was
        self.made = True
        return swapped

    def choose(self, site: str, slot: str, label: str, name: str, choices: dict[str, Any], was: Any) -> Any:
        return self.offer(site, slot, label, ("name", name), choices.__getitem__, was, choices=list(choices)[:12]) if choices else was

    def vary(self, site: str, slot: str, label: str, value: Any, depth: int = 0) -> Any:
        """Returns the value itself, or a changed copy."""
        kind, single = type(value), scalar(value)
        if single:
            return self.offer(site, slot, label, single, READERS[kind], value)
        if value is None:
            options = {text: ast.literal_eval(text) for text in PROJECT.options.get(slot, [])}
            return self.choose(site, slot, label, f"{label} None", options, value)
        if isinstance(value, enum.Enum):
            return self.choose(site, slot, label, str(value.name), {other.name: other for other in kind if other is not value}, value)
        if depth >= DEEPEST:
            return value
        if kind in (list, tuple, set, frozenset, dict):
            return self.vary_collection(site, slot, label, value, depth)
        if isinstance(value, (datetime.date, datetime.time)):
            names = [name for name in ("day", "hour", "minute", "month", "year") if hasattr(value, name)]
            return self.vary_fields(site, slot, value, names, lambda fields: value.replace(**fields), depth)
        if is_product(value) and hasattr(value, "_replace"):
            return self.vary_fields(site, slot, value, value._fields, lambda fields: value._replace(**fields), depth)
        # One that can change may be changed by the call, where the test would no longer see it.
        if is_product(value) and dataclasses.is_dataclass(value) and kind.__dataclass_params__.frozen:
            names, record = [field.name for field in dataclasses.fields(value) if field.init], value
            return self.vary_fields(site, slot, value, names, lambda fields: dataclasses.replace(record, **fields), depth)  # type: ignore[type-var]
        return value

    def vary_fields(self, site: str, slot: str, value: Any, names: list[str], replace: Callable[[dict[str, Any]], Any], depth: int) -> Any:
        for name in names:
            old, made = getattr(value, name), self.made
            new = self.vary(f"{site}.{name}", f"{slot}.{name}", name, old, depth + 1)
            if new is not old:
                try:
                    return replace({name: new})
                except Exception:  # noqa: BLE001
                    self.made = made
        return value

    def vary_collection(self, site: str, slot: str, label: str, value: Any, depth: int) -> Any:
        kind = type(value)
        if len(value) > LONGEST_LIST:
            return value
        old = list(value.items()) if kind is dict else list(value) if kind in (list, tuple) else sorted(value, key=repr)
        items = list(old)
        for at, item in enumerate(old[:MOST_ELEMENTS]):
            if kind is dict:
                key = item[0] if isinstance(item[0], str) else ""
                new = self.vary(f"{site}[{at}]", f"{slot}[{key}]", key or label, item[1], depth + 1)
                items[at] = item if new is item[1] else (item[0], new)
            else:
                items[at] = self.vary(f"{site}[{at}]", f"{slot}[{at if kind is tuple else ''}]", label, item, depth + 1)
        # A tuple's length is mostly a part of its type.
        if old and kind is not tuple:
            positions = ("list", ",".join(map(str, range(len(old)))))
            items = self.offer(site, slot, label, positions, lambda text: [old[int(at)] for at in text.split(",") if at], items)
        if kind is dict:
            kept = dict(items)
            self.dropped += [key for key in value if key not in kept]
        return value if len(items) == len(old) and all(a is b for a, b in zip(items, old)) else kind(items)
