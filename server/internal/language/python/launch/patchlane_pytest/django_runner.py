"""Runs pytest inside `manage.py test`, so that the project's own script, settings and test runner set things up."""

from __future__ import annotations

import importlib
import os
import runpy
import sys
import unittest
from contextlib import suppress
from typing import Any

import pytest


class Databases:
    """Does for the collected tests what Django's runner does for those that it finds."""

    def __init__(self, runner: Any) -> None:
        self.runner = runner
        self.created: object = None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # Tests that roll back come before those that empty the tables.
        def rank(item: pytest.Item) -> int:
            kinds = [issubclass(getattr(item, "cls", None) or object, kind) for kind in self.runner.reorder_by]
            return [*kinds, True].index(True)

        items.sort(key=rank)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        classes = [getattr(item, "cls", None) for item in session.items]
        suite = unittest.TestSuite(cls() for cls in set(classes) if cls and issubclass(cls, unittest.TestCase))
        databases = self.runner.get_databases(suite)
        extra = {}
        if isinstance(databases, dict):  # Since Django 4.0.
            extra["serialized_aliases"] = {alias for alias, serialized in databases.items() if serialized}
        self.created = self.runner.setup_databases(aliases=databases, **extra)
        self.runner.run_checks(databases)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if self.created is not None:
            self.runner.teardown_databases(self.created)


def run(script: str, args: list[str], plugins: list[object]) -> int:
    """script is manage.py, a runtests.py, or empty for a project that has only settings."""
    statuses = []

    def run_tests(runner: Any, *_labels: object, **_options: object) -> int:
        runner.interactive, runner.parallel = False, 0
        runner.setup_test_environment()
        statuses.append(int(pytest.main(["-p", "no:django", *args], plugins=[*plugins, Databases(runner)])))
        runner.teardown_test_environment()
        return 0

    runners: Any = importlib.import_module("django.test.runner")
    runners.DiscoverRunner.run_tests = run_tests
    # Settings often look for "test" among the arguments.
    sys.argv[:] = [script] if os.path.basename(script) == "runtests.py" else [script or "manage.py", "test"]
    with suppress(SystemExit):
        if script:
            sys.path.insert(0, os.path.dirname(script))
            runpy.run_path(script, run_name="__main__")
        else:
            importlib.import_module("django.core.management").execute_from_command_line()
    if not statuses:
        raise SystemExit(f"{script or 'django-admin test'} ended without starting Django's test runner")
    return statuses[0]
