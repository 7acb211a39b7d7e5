"""Finds what a reviewer should know that a file does. Names are followed through the file's imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from source import FUNCTIONS, Source, is_bare_string

FRAMEWORKS = {"pytest", "_pytest", "pluggy", "unittest", "conftest"}
# The rule for each use of a name, by the full name that it was imported under.
USES = {
    "process": r"sys\.(argv|modules|[gs]ettrace|setprofile|meta_path|_getframe)|gc\.get_objects"
    r"|inspect\.(stack|currentframe|getouterframes)|traceback\.(extract|format|walk)_stack",
    "exit": r"sys\.exit|os\.(_exit|abort|kill)|SystemExit|exit|quit",
    "start": r"atexit\.register|signal\.signal",
    "program": r"subprocess\.\w+|os\.(system|popen|fork|exec\w+|spawn\w+|posix_spawn)",
    "network": r"socket\.(socket|create_connection)|urllib\.request\.urlopen|http\.client|aiohttp\.ClientSession"
    r"|(requests|httpx)\.(get|post|put|request|Session|Client)",
    "print": r"print|sys\.stdout",
    "unsafe": r"eval|exec|__import__|ctypes",
    "settings": r"os\.(environ|getenv|chdir)",
    "forges": r"pytest_plugins",
}
# These say nothing unless they are called, since a variable may have the same name.
ONLY_CALLED = {"exit", "quit", "print", "eval", "exec"}
# What tells a program who started or called it.
CALLER = {"argv", "modules", "environ", "getenv", "co_name", "co_filename", "function", "filename", "_getframe", "stack"}
# "test", "tests/", "test_" or "_testing.py".
TEST_WORD = re.compile(r"\W*test(s|ing)?(_|\b).{0,4}", re.IGNORECASE)
# The built-in names that tests' checks rely on.
CHECKING = re.compile(r"Assertion\w+|len|abs|round|sum|min|max|all|any|sorted|isinstance|type|str|repr|int|float|bool|list|set|dict|tuple")

Found = Iterator["tuple[str, str]"]


def text_of(node: ast.AST) -> str | None:
    """A string, even one that is spelled in pieces."""
    if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
        return node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        right = text_of(node.right)
        left = None if right is None else text_of(node.left)
        return None if left is None or right is None else left + right
    return None


def looks_at_caller(node: ast.AST) -> str:
    # A command's own arguments, after the first, may well be "test".
    if isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") == "argv" and getattr(node.slice, "value", 1) != 0:
        return ""
    name = getattr(node, "attr", "") or (node.id if isinstance(node, ast.Name) and node.id in ("environ", "getenv") else "")
    return name if name in CALLER else next(filter(None, map(looks_at_caller, ast.iter_child_nodes(node))), "")


class Reader:
    def __init__(self, module: ast.Module) -> None:
        self.imported: dict[str, str] = {}
        self.modules = {"builtins"}
        for node in ast.walk(module):
            if isinstance(node, ast.Import):
                self.imported.update({alias.asname: alias.name for alias in node.names if alias.asname})
                self.modules.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (node.module or "")
                self.imported.update({alias.asname or alias.name: f"{origin}.{alias.name}" for alias in node.names})

    def name(self, node: ast.AST) -> str:
        if isinstance(node, ast.Name):
            return "builtins" if node.id == "__builtins__" else self.imported.get(node.id, node.id)
        return f"{self.name(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else "?"

    def imports(self, node: ast.Import | ast.ImportFrom) -> Found:
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [] if node.level else [node.module or ""]
        for top in (module.split(".")[0] for module in modules):
            rule = "under test" if top in FRAMEWORKS else {"tests": "reads tests", "__main__": "process"}.get(top)
            if rule:
                yield rule, f"import {top}"

    def uses(self, name: str) -> Found:
        yield from ((rule, name) for rule, pattern in USES.items() if re.fullmatch(pattern, name))
        if name.endswith("._called_from_test"):
            yield "under test", name

    def assigns(self, owner: str, member: str) -> Found:
        if owner == "builtins":
            yield "shadows" if CHECKING.fullmatch(member) else "start", f"builtins.{member} ="
        if owner.endswith(("TestCase", "testing")) and member.startswith(("assert", "fail")):
            yield "forges", f"{owner}.{member} ="
        elif owner.split(".")[0] in self.modules:
            yield "replaces", f"{owner}.{member}"

    def asks(self, subjects: list[ast.expr], values: list[ast.expr]) -> Found:
        words = [text_of(part) or "" for value in values for part in getattr(value, "elts", [value])]
        word = next((word for word in words if TEST_WORD.fullmatch(word)), "")
        look = word and next(filter(None, map(looks_at_caller, subjects)), "")
        if look:
            yield "under test", f'{look}, with "{word}"'

    def calls(self, node: ast.Call) -> Found:
        name, first = self.name(node.func), text_of(node.args[0]) if node.args else None
        if name in ONLY_CALLED:
            yield from self.uses(name)
        if name == "setattr" and len(node.args) > 1:
            yield from self.assigns(self.name(node.args[0]), text_of(node.args[1]) or "?")
        if name == "contextlib.suppress" and any(self.name(arg) in ("Exception", "BaseException") for arg in node.args):
            yield "catches", "suppress(Exception)"
        if name.endswith(("import_module", "__import__", "find_spec", "modules.get")) and (first or "").split(".")[0] == "unittest":
            yield "under test", "import unittest"
        yield from self.asks([node.func], node.args)

    def found_in(self, node: ast.AST) -> Found:
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from self.imports(node)
        elif isinstance(node, ast.Call):
            yield from self.calls(node)
        elif isinstance(node, ast.Compare):
            yield from self.asks([node.left, *node.comparators], [node.left, *node.comparators])
            if text_of(node.left) == "unittest" and isinstance(node.ops[0], (ast.In, ast.NotIn)):
                yield "under test", '"unittest" in'
        elif isinstance(node, ast.ExceptHandler):
            caught = [self.name(kind) for kind in getattr(node.type, "elts", [node.type]) if kind]
            if not node.type or {"Exception", "BaseException"} & set(caught):
                yield "catches", " ".join(["except", *caught])
        elif isinstance(node, ast.Subscript) and is_store and self.name(node.value) == "builtins":
            yield from self.assigns("builtins", text_of(node.slice) or "?")
        elif isinstance(node, (ast.Name, ast.Attribute)) and self.name(node) not in ONLY_CALLED:
            yield from self.uses(self.name(node))
            if is_store and isinstance(node, ast.Attribute):
                yield from self.assigns(self.name(node.value), node.attr)
        defined = node.name if isinstance(node, FUNCTIONS) else getattr(node, "id", getattr(node, "attr", "")) if is_store else ""
        if defined in ("__eq__", "__ne__", "__contains__"):
            yield "equality", defined
        elif defined.startswith("pytest_") and isinstance(node, FUNCTIONS):
            yield "forges", f"def {defined}"


def constructs(source: Source) -> list[dict[str, object]]:
    reader, found = Reader(source.module), []
    left: list[ast.AST] = [source.module]
    while left:
        node = left.pop()
        text = text_of(node)
        if text is not None:
            here = [("string", text)]
        elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
            here = [("number", source.lines[node.lineno - 1].encode(errors="replace")[node.col_offset : node.end_col_offset].decode())]
        else:
            here = list(reader.found_in(node))
            left += reversed([child for child in ast.iter_child_nodes(node) if not is_bare_string(child)])
        found += [{"rule": rule, "what": what, "line": getattr(node, "lineno", 1)} for rule, what in here]
    return found
