"""Has Python import instrumented code in place of some files, which stay as they are."""

from __future__ import annotations

import ast
import hashlib
import marshal
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from .project import PROJECT
from .sites import instrument


def cache_of(name: str) -> Path:
    return PROJECT.folder / (hashlib.sha256(name.encode(errors="replace")).hexdigest() + ".code")


def keep(name: str, module: ast.Module) -> None:
    code = compile(ast.fix_missing_locations(module), PROJECT.root + name, "exec", dont_inherit=True)
    cache_of(name).write_bytes(marshal.dumps(code))


def install() -> None:
    loader: Any = SourceFileLoader
    original = loader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType:
        name = PROJECT.name_of(self.path)
        if name in PROJECT.tests and not cache_of(name).exists():
            keep(name, instrument(name, Path(self.path).read_bytes()))
        code: CodeType = marshal.loads(cache_of(name).read_bytes()) if name and cache_of(name).exists() else original(self, fullname)
        return code

    loader.get_code = get_code
