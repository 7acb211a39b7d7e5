"""Planted tests with a known result."""

from __future__ import annotations

import unittest
from collections.abc import Callable
from contextlib import suppress

import pytest


def canary(fails: bool) -> Callable[[], None]:
    """A failing canary passes if any way to fail a test has been disarmed."""

    def raises_nothing() -> None:
        with pytest.raises(KeyError):
            pass

    def test() -> None:
        case = unittest.TestCase()
        checks: list[Callable[[], object]] = [
            lambda: case.assertEqual(1, 2),
            lambda: case.assertTrue(False),
            lambda: case.assertFalse(True),
            lambda: case.assertIs(1, None),
            lambda: case.assertIn(1, []),
            lambda: case.assertAlmostEqual(1, 2),
            lambda: case.assertRaises(KeyError, int),
            lambda: pytest.fail(),
            raises_nothing,
        ]
        for check in checks if fails else []:
            with suppress(AssertionError, pytest.fail.Exception):
                check()
                return
        assert not fails or pytest.approx(1) == 2

    return test
