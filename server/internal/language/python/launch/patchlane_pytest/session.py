"""Starts pytest as the project's own tests expect, in one process and with each test run once."""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys
from collections.abc import Generator
from typing import Any

import pytest

from . import django_runner
from .unittest_style import UnittestStyle

# Options that would spread tests over processes, shuffle them, stop early or leave some out.
STEADY_OPTIONS: dict[str, object] = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "randomly_reorganize": False,
    "maxfail": 0,
    "stepwise": False,
    "usepdb": False,
    "testmon": False,
}
# These run a failed test again, or shuffle. They go once their options and marks are known.
UNSTEADY_PLUGINS = ("rerunfailures", "flaky", "pytest-retry", "random_order", "random-order")


class Steady:
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        for name, value in STEADY_OPTIONS.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for name in UNSTEADY_PLUGINS:
            if session.config.pluginmanager.has_plugin(name):
                session.config.pluginmanager.unregister(name=name)


def run(settings: dict[str, Any], plugins: list[object]) -> int:
    """Puts the tree on the path, which until now has been kept off it, and returns pytest's exit status."""
    os.environ["PYTHONPATH"] = os.environ.pop("LATER_PYTHONPATH")
    sys.path[:1] = [os.path.abspath(entry) for entry in os.environ["PYTHONPATH"].split(":")]
    if os.path.exists(settings["roots"]):
        runpy.run_path(settings["roots"])
    args = [f"--rootdir={os.getcwd()}", "-o", "cache_dir=/tmp/pytest-cache", "--continue-on-collection-errors", "--color=no", "-q"]
    # It would fail a few tests for covering too little, and it starts before options can be changed.
    if importlib.util.find_spec("pytest_cov"):
        args.append("--no-cov")
    args += settings["args"] or []
    # pytest would compile every module of every plugin afresh, for the sake of their own assertions' messages.
    config: Any = pytest.Config
    config._mark_plugins_for_rewrite = lambda *_args, **_options: None
    plugins = [Steady(), *([UnittestStyle()] if settings["unittest"] else []), *plugins]
    django = settings["django"]
    if django["settings"]:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", django["settings"])
    if django["own_runner"]:
        os.chdir(django["folder"])
        return django_runner.run(django["script"], args, plugins)
    return int(pytest.main(args, plugins=plugins))
