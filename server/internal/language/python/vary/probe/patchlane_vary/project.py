"""What is known of the tree, and whose code an object is."""

from __future__ import annotations

import json
import os
import sys
import unittest
from functools import lru_cache
from pathlib import Path


class Project:
    def __init__(self) -> None:
        self.root = os.getcwd() + "/"
        self.folder = Path()
        self.tests: set[str] = set()
        # Attributes that only one side of the change has.
        self.one_sided: set[str] = set()
        # The constants that tests pass for a keyword, by "callee.keyword".
        self.options: dict[str, list[str]] = {}

    def open(self, tests: list[str], folder: Path) -> None:
        self.tests, self.folder = set(tests), folder
        if (folder / "learnt.json").exists():
            one_sided, self.options = json.loads((folder / "learnt.json").read_text())
            self.one_sided = set(one_sided)

    def save(self) -> None:
        (self.folder / "learnt.json").write_text(json.dumps([sorted(self.one_sided), self.options]))

    def name_of(self, path: str) -> str:
        """A file's path in the tree, or "" for one outside it."""
        return os.path.normpath(path[len(self.root) :]) if path.startswith(self.root) else ""

    def owner_of(self, path: str) -> str:
        name = self.name_of(path)
        return "helper" if name in self.tests else "product" if name else "foreign"


PROJECT = Project()


@lru_cache(maxsize=4096)
def owner_of_module(name: str) -> str:
    return PROJECT.owner_of(getattr(sys.modules.get(name), "__file__", None) or "")


@lru_cache(maxsize=4096)
def is_product_class(cls: type) -> bool:
    return not issubclass(cls, unittest.TestCase) and any(owner_of_module(str(base.__module__)) == "product" for base in cls.__mro__)


def is_product(value: object) -> bool:
    """Whether a value is an instance of one of the product's classes."""
    cls: type = type(value)
    return is_product_class(cls)
