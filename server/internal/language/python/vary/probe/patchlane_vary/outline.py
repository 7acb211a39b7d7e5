"""Collects the tests, the likeliest to reach the change first, and runs none."""

from __future__ import annotations

import ast
import json
from collections import Counter
from collections.abc import Generator
from pathlib import Path

import pytest
from patchlane_pytest.ids import distinct_ids

from . import loader
from .changed import FUNCTIONS, Change, words
from .project import PROJECT
from .show import literal
from .sites import last_name

# So that one long table does not crowd out the other tests, its later rows come last.
ROWS_AT_FIRST = 60
MOST_OPTIONS = 6


class Outliner:
    def __init__(self, change: Change, reproducer: list[str]) -> None:
        self.change, self.reproducer = change, reproducer
        self.words: dict[Path, dict[str, set[str]]] = {}
        for name, module in change.modules.items():
            loader.keep(name, module)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            cause = report.longreprtext.strip().splitlines()[-1].split("E   ", 1)[-1]
            self.change.gaps.append({"Where": report.nodeid, "Reason": f"its tests do not load: {cause[:200]}"})

    def read(self, path: Path) -> dict[str, set[str]]:
        """Gives the names that each function of a test file uses, and notes the options that it passes."""
        if path not in self.words:
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            self.words[path] = {}
            for node in nodes:
                if isinstance(node, FUNCTIONS):
                    self.words[path].setdefault(node.name, set()).update(words(node))
                for keyword in node.keywords if isinstance(node, ast.Call) else ():
                    text = literal(keyword.value.value) if isinstance(keyword.value, ast.Constant) else None
                    known = PROJECT.options.setdefault(f"{last_name(node)}.{keyword.arg}", [])
                    if text and text not in ("None", *known) and "float(" not in text and len(known) < MOST_OPTIONS:
                        known.append(text)
        return self.words[path]

    def likelihood(self, item: pytest.Function) -> int:
        used = self.read(item.path).get(item.originalname, set())
        stems = {Path(name).stem.strip("_") for name in self.change.modules}
        is_beside = any(stem in item.path.stem for stem in stems) or any(item.nodeid.split("::")[0] in test for test in self.reproducer)
        return 4 * bool(used & self.change.names) + 2 * bool(used & self.change.callers) + is_beside

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        ranked = []
        rows: Counter[str] = Counter()
        for test, item in zip(distinct_ids(items), items):
            # Hypothesis chooses its own inputs, anew in each run.
            if isinstance(item, pytest.Function) and item.path.suffix == ".py" and not hasattr(item.obj, "hypothesis"):
                function = test.split("[")[0]
                rows[function] += 1
                is_reproducer = test in self.reproducer
                rank = (not is_reproducer, rows[function] > ROWS_AT_FIRST, -self.likelihood(item))
                ranked.append((rank, {"ID": test, "Name": ".".join(function.split("::")[1:]), "Reproducer": is_reproducer}))
        tests = [test for _, test in sorted(ranked, key=lambda entry: entry[0])]
        outline = {"Tests": tests, "Blocks": self.change.blocks, "Literals": self.change.literals, "Gaps": self.change.gaps}
        (PROJECT.folder / "outline.json").write_text(json.dumps(outline))
        PROJECT.save()
        items.clear()
