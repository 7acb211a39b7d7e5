"""Gives each test an id that is its own, and the same in the next run."""

from __future__ import annotations

import re
from collections import Counter

import pytest

# A time of day, a timestamp, a random fraction, an address or a UUID.
VOLATILE = re.compile(r"\d\d:\d\d:\d\d|\b(?:1[7-9]|2[0-4])\d{8}(?:\d{3})?\b|\.\d{12,}|0x[0-9a-f]{10,}|[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}")


def steady_ids(items: list[pytest.Item]) -> dict[str, str]:
    """Numbers the cases whose names would differ in the next run: "test_parse[case 3]"."""
    ids: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for item in items:
        function, _, case = item.nodeid.partition("[")
        counts[function] += 1
        values = VOLATILE.findall(case)
        if values:
            written = item.path.read_text(errors="replace") if item.path.is_file() else ""
            if any(value not in written for value in values):
                ids[item.nodeid] = f"{function}[case {counts[function]}]"
    return ids


def distinct_ids(items: list[pytest.Item]) -> list[str]:
    """A plugin may collect two tests under one id. Each after the first gets its own."""
    steady = steady_ids(items)
    counts: Counter[str] = Counter()
    ids = []
    for item in items:
        name = steady.get(item.nodeid, item.nodeid)
        counts[name] += 1
        ids.append(name if counts[name] == 1 else f"{name}[namesake {counts[name]}]")
    return ids
