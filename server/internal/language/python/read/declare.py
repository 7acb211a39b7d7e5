"""Gives a fix's parent the new declarations that the fix's tests name, with what those need.

Giving too much can only make a test pass on the parent, so that nothing is proven. Giving too
little would let a missing name stand for a bug. So where in doubt, a declaration is given.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from source import FUNCTIONS, Source, first_line, import_of, is_bare_string, last_line

# As in mock.patch("shop.cart.total"), or a doctest.
NAMES_IN_TEXT = re.compile(r"\A[\w.:]+\Z|>>>")


@dataclass(eq=False)
class Declaration:
    file: str
    names: set[str]
    node: ast.AST
    # The lines go after this line of the parent's file. A new file has none, and is given whole.
    after: int = 0
    lines: list[str] = field(default_factory=list)
    is_member: bool = False


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.split(".")[0]


def binds(node: ast.AST) -> set[str]:
    """The names that a statement gives a meaning in its own scope."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return {node.name}
    if isinstance(node, ast.alias):
        return {bound_name(node)}
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return {node.id}
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in binds(child)}


def plain_names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def reached_names(node: ast.AST) -> set[str]:
    """The names that code asks of other modules and objects: imported, after a dot, as keywords or in strings."""
    names: set[str] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute):
            names.add(part.attr)
        elif isinstance(part, ast.keyword) and part.arg:
            names.add(part.arg)
        elif isinstance(part, ast.ImportFrom):
            names.update((part.module or "").split("."), (alias.name for alias in part.names))
        elif isinstance(part, ast.Import):
            names.update(word for alias in part.names for word in alias.name.split("."))
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and NAMES_IN_TEXT.search(part.value):
            names.update(re.findall(r"\w+", part.value))
    return names | (plain_names(node) if "*" in names else set())


def new_statements(old: list[ast.stmt], new: list[ast.stmt], start: int) -> Iterator[tuple[ast.stmt, set[str], int]]:
    """Yields the statements that bind names which old lacks, with those names and the line of old to put them after."""
    ends = {name: last_line(node) for node in reversed(old) for name in binds(node) - {"*"}}
    unchanged = {ast.dump(node): last_line(node) for node in reversed(old)}
    after = start
    for node in new:
        same = unchanged.get(ast.dump(node))
        after = max(after, same or 0, *(ends.get(name, 0) for name in binds(node)))
        names = binds(node) - set(ends)
        if names and not same:
            yield node, names, after


def members(file: str, source: Source, old: ast.ClassDef, new: ast.ClassDef) -> Iterator[Declaration]:
    start = last_line(old.body[0]) if is_bare_string(old.body[0]) else first_line(old.body[0]) - 1
    bases = [ast.get_source_segment(source.text, base) for base in new.bases]
    for node, names, after in new_statements(old.body, new.body, start):
        lines = source.statement(node)
        indent = lines[0][: node.col_offset]
        # To override a method, or to add one that the language calls, changes what old code does.
        names = {name for name in names if not name.startswith("__") or not name.endswith("__")}
        if bases and getattr(node, "value", True) is not None:
            for name in sorted(names):
                inherited = " or ".join(f"hasattr({base}, {name!r})" for base in bases)
                lines.append(f"{indent}if {inherited}: del {name}")
        yield Declaration(file, names, node, after, lines, is_member=True)
    yield from in_classes(file, source, old.body, new.body)


def in_classes(file: str, source: Source, old: list[ast.stmt], new: list[ast.stmt]) -> Iterator[Declaration]:
    before = {node.name: node for node in old if isinstance(node, ast.ClassDef)}
    for node in new:
        if isinstance(node, ast.ClassDef) and node.name in before:
            yield from members(file, source, before[node.name], node)


def exports(source: Source) -> set[str]:
    return {name for node in source.module.body if "__all__" in binds(node) | plain_names(node) for name in reached_names(node)}


def additions(file: str, old: Source, new: Source) -> Iterator[Declaration]:
    head = [node for node in old.module.body[:1] if is_bare_string(node)]
    head += [node for node in old.module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    start = last_line(head[-1]) if head else first_line(old.module.body[0]) - 1 if old.module.body else 0
    for node, names, after in new_statements(old.module.body, new.module.body, start):
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            yield Declaration(file, names - {"__all__"}, node, after, new.statement(node))
            continue
        is_future = getattr(node, "module", "") == "__future__"
        for alias in node.names:
            if bound_name(alias) in names:
                line = import_of(node, alias)
                yield Declaration(file, {"__future__" if is_future else bound_name(alias)}, ast.parse(line), after, [line])
    yield from in_classes(file, new, old.module.body, new.module.body)
    # A name that the module had, and that the fix only starts to export, is new to its users too.
    if "__all__" in binds(old.module):
        for name in sorted(exports(new) - exports(old)):
            line = f"__all__ = [*__all__, *({{{name!r}}} & set(globals()))]"
            yield Declaration(file, {name}, ast.Name(name, ast.Load()), len(old.lines), [line])


def new_file(file: str, source: Source) -> Declaration:
    *folders, module = file[: -len(".py")].split("/")
    own = {name for node in source.module.body if not isinstance(node, (ast.Import, ast.ImportFrom)) for name in binds(node)}
    return Declaration(file, {*folders[-1:], *own} if module == "__init__" else {module, *own}, source.module)


def choose(candidates: list[Declaration], named: set[str], read_by_old_code: dict[str, set[str]]) -> list[Declaration]:
    given: list[Declaration] = []
    local: dict[str, set[str]] = {}

    def is_wanted(candidate: Declaration) -> bool:
        if candidate.names & local.get(candidate.file, set()):
            return True
        if "*" in candidate.names:
            return any(other.file != candidate.file for other in given) or candidate.file in local
        # A model's new field is of no use without its column.
        if "/migrations/" in candidate.file and not candidate.lines:
            return any(other.names & reached_names(candidate.node) for other in given)
        # To bind a name that old code reads, such as a forgotten import, is an edit to that code.
        edits = set() if candidate.is_member else read_by_old_code.get(candidate.file, set())
        return bool(candidate.names & named - edits)

    while wanted := [candidate for candidate in candidates if is_wanted(candidate)]:
        candidates = [candidate for candidate in candidates if candidate not in wanted]
        given += wanted
        for declaration in wanted:
            named = named | reached_names(declaration.node)
            local.setdefault(declaration.file, {"__future__"}).update(plain_names(declaration.node))
    return given


def insert(old: Source, new: Source, declarations: Iterable[Declaration]) -> bytes:
    lines = list(old.lines)
    # A class's new members go in before whatever follows the class.
    in_order = sorted(declarations, key=lambda one: (one.after, not one.is_member))
    for declaration in reversed(in_order):
        lines[declaration.after : declaration.after] = declaration.lines
    try:
        data = old.encode([*lines, ""])
        compile(data, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return new.data
    return data


def declare(fixed: dict[str, Source], parent: dict[str, Source], had: set[str], tests: dict[str, Source]) -> dict[str, bytes]:
    """had names the files that the parent has, whether or not they parse."""
    candidates: list[Declaration] = []
    for file, source in fixed.items():
        if file in parent:
            candidates += additions(file, parent[file], source)
        elif file not in had:
            candidates.append(new_file(file, source))
    named = {name for source in tests.values() for name in reached_names(source.module)}
    unbound = {file: plain_names(old.module) - local_names(old.module) for file, old in parent.items()}
    given = choose(candidates, named, unbound)
    files = {}
    for file in {declaration.file for declaration in given}:
        own = [candidate for candidate in candidates if candidate.file == file and candidate in given]
        files[file] = insert(parent[file], fixed[file], own) if file in parent else fixed[file].data
    return files


def local_names(module: ast.Module) -> set[str]:
    """The names that the module binds anywhere, so that reading one shows no need of a new global."""
    names = {node.arg for node in ast.walk(module) if isinstance(node, ast.arg)}
    return names.union(*(binds(node) for node in ast.walk(module) if isinstance(node, (ast.Name, ast.alias, ast.ClassDef, *FUNCTIONS))))
