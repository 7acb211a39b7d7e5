"""Writes values for people and for tests, the same in every run."""

from __future__ import annotations

import datetime
import enum
import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from .project import PROJECT, is_product

LONGEST, MOST_ITEMS, MOST_STATE = 2000, 60, 120
# The names that tempfile and pytest make up.
TEMPORARY = re.compile(r"/tmp/(pytest-of-[^/]+/pytest-\d+/[\w-]+|\w*tmp\w{8}|\w*\w{8}(?=/))")
ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")
SEQUENCES: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "frozenset({{{}}})"}


def literal(value: Any, depth: int = 0) -> str | None:
    """Source that gives an equal value, if the value is plain data of a moderate size."""
    kind = type(value)
    if value is None or kind is bool or kind is range or kind is int and value.bit_length() < 4000:
        return repr(value)
    if kind in (str, bytes):
        return repr(value) if len(value) <= LONGEST and not TEMPORARY.search(repr(value)) else None
    if kind is float:
        return repr(value) if math.isfinite(value) else f"float('{value}')"
    if kind is Decimal:
        return repr(value)
    if kind.__module__ in ("datetime", "freezegun.api") and isinstance(value, (datetime.date, datetime.time, datetime.timedelta)):
        zone = getattr(value, "tzinfo", None)
        written = re.sub(r"^Fake(\w+)", lambda match: "datetime." + match[1].lower(), repr(value))
        return written if zone is None or type(zone) is datetime.timezone else None
    if kind not in SEQUENCES and kind is not dict or depth > 5 or len(value) > MOST_ITEMS:
        return None
    pieces = [literal(item, depth + 1) for item in ([part for pair in value.items() for part in pair] if kind is dict else value)]
    known = [piece for piece in pieces if piece is not None]
    if len(known) < len(pieces) or sum(map(len, known)) > LONGEST:
        return None
    return joined(kind, [f"{key}: {item}" for key, item in zip(known[::2], known[1::2])] if kind is dict else known)


def joined(kind: type, pieces: list[str]) -> str:
    if kind in (set, frozenset):
        return SEQUENCES[kind].format(", ".join(sorted(pieces))) if pieces else f"{kind.__name__}()"
    return SEQUENCES.get(kind, "{{{}}}").format(", ".join(pieces) + ("," if kind is tuple and len(pieces) == 1 else ""))


def fields(value: object) -> dict[str, Any]:
    """An object's own attributes, less those that the other side of the change lacks."""
    found = dict(getattr(value, "__dict__", {}))
    for cls in type(value).__mro__:
        for name, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
            if type(slot).__name__ == "member_descriptor":
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    # A private name is stored as _Class__name.
    return {name: item for name, item in found.items() if not {name, name[max(name.find("__"), 0) :]} & PROJECT.one_sided}


def answer(value: Any) -> dict[str, Any]:
    """The status and body of an HTTP response or of a command's result, by attribute."""
    module = str(type(value).__module__)
    if "mock" in module or not type(value).__name__.endswith(("Response", "Result", "Redirect", "Forbidden", "Found", "Request", "Allowed")):
        return {}
    found = {}
    for names in (("status_code", "exit_code"), ("url",) if module.startswith("django") else (), ("content", "data", "output", "body")):
        for name in names:
            with suppress(Exception):
                if isinstance(getattr(value, name), (int, str, bytes)):
                    found[name] = getattr(value, name)
                    break
    return found if {"status_code", "exit_code"} & set(found) else {}


def steady(text: str) -> str:
    return ADDRESS.sub("", TEMPORARY.sub("/tmp/…", text[: 4 * LONGEST]))[:LONGEST]


def show(value: object) -> str:
    """Any value on one line. It may call the product's __repr__."""
    try:
        return steady(written(value, 0)).replace("\n", "\\n")
    except Exception:  # noqa: BLE001
        return f"<{type(value).__name__}>"


def written(value: Any, depth: int) -> str:
    kind: Any = type(value)
    if kind in (str, bytes):
        return repr(value[: 4 * LONGEST])
    if depth > 4:
        return literal(value, 5) or "…"
    if kind is dict:
        return joined(dict, sorted(f"{written(key, depth + 1)}: {written(item, depth + 1)}" for key, item in islice(value.items(), MOST_ITEMS)))
    if kind in SEQUENCES:
        more = [f"… {len(value)} in all"] if len(value) > MOST_ITEMS else []
        return joined(kind, [written(item, depth + 1) for item in islice(value, MOST_ITEMS)] + more)
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if parts := answer(value):
        return " ".join(part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in parts.values()).strip()
    if isinstance(value, Iterator) and not is_product(value) or "mock" in str(kind.__module__):
        return f"<{kind.__name__}>"
    if kind.__repr__ is not object.__repr__:
        # An object that is half built may not be able to describe itself.
        with suppress(Exception):
            return literal(value) or repr(value)
    own = fields(value) if is_product(value) and depth < 2 else {}
    public = {name: item for name, item in own.items() if not name.startswith("_")} or own
    listed = ", ".join(f"{name}={written(item, depth + 2)}" for name, item in sorted(public.items()) if not callable(item))
    return f"{kind.__name__}({listed})" if listed else f"<{kind.__name__}>"


def state(name: str, value: object, into: dict[str, str], depth: int = 0) -> None:
    """Adds the plain data that an object holds, by the expression that reads it. It runs no product code."""
    if len(into) >= MOST_STATE:
        return
    text = literal(value)
    if text is not None:
        into[name] = text
    elif depth < 3 and is_product(value) and not isinstance(value, (enum.Enum, type)):
        for field, item in fields(value).items():
            state(f"{name}.{field}", item, into, depth + 1)
    elif depth < 3 and type(value).__module__ in ("builtins", "collections") and isinstance(value, (list, dict, set, deque)):
        # Order matters in a queue, and in the likes of an OrderedDict.
        listed = literal(list(islice(value.items() if isinstance(value, dict) else value, MOST_ITEMS + 1)))
        if listed is None or isinstance(value, set):
            into[f"len({name})"] = str(len(value))
        else:
            into[f"list({name}.items())" if isinstance(value, dict) else f"list({name})"] = listed
