"""Collects what unittest would and pytest would not, and the other way round, for projects that never use pytest."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from typing import Any

import pytest


def cases(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        for part in suite or ():
            yield from cases(part)


def is_mixin(cls: type) -> bool:
    children: list[type] = type.__subclasses__(cls)
    return any(issubclass(child, unittest.TestCase) or is_mixin(child) for child in children)


class UnittestStyle:
    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str, obj: Any) -> list[pytest.Item] | None:
        if name.startswith("Test") and isinstance(obj, type) and not issubclass(obj, unittest.TestCase) and is_mixin(obj):
            return []
        if name != "load_tests" or not isinstance(collector, pytest.Module):
            return None
        # Test classes are found where they are defined. What is left is doctests and wrapped functions.
        added = cases(obj(unittest.TestLoader(), unittest.TestSuite(), "test*.py"))
        return [
            pytest.Function.from_parent(collector, name=case.id(), callobj=body(case))
            for case in added
            if type(case).__module__ in ("doctest", "unittest.case")
        ]


def body(case: unittest.TestCase) -> Any:
    def test() -> None:
        result = unittest.TestResult()
        case.run(result)
        for _, failure in result.errors + result.failures:
            pytest.fail(failure, pytrace=False)
        for _, reason in result.skipped:
            pytest.skip(reason)

    return test
