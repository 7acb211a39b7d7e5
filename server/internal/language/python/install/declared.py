"""Reads what a Python project declares, without running any of it."""

from __future__ import annotations

import ast
import configparser
import importlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# "tests", "requirements-test.txt"; "dev", "requirements-ci.txt".
TEST_GROUP = re.compile(r"(^|[-_.])test(s|ing)?($|[-_.])")
DEV_GROUP = re.compile(r"(^|[-_.])(dev|develop|development|ci|local)($|[-_.])")
# The name and extras of "Django[argon2]>=4".
REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?")


@dataclass
class Project:
    name: str = ""
    version: str = ""
    needed: list[str] = field(default_factory=list)
    for_building: list[str] = field(default_factory=list)
    # Extras, dependency groups and requirements files, by name.
    groups: dict[str, list[str]] = field(default_factory=dict)
    entry_points: dict[str, list[str]] = field(default_factory=dict)
    # The folder in which setup.py says that the packages lie, and the module to which a build writes the version.
    package_dir: str = ""
    version_file: str = ""

    def add_group(self, name: str, requirements: list[str]) -> None:
        self.groups.setdefault(canonical(name), []).extend(requirements)

    def for_tests(self) -> list[str]:
        """The test groups, or the development groups where there are none."""
        for pattern in (TEST_GROUP, DEV_GROUP):
            chosen = [item for name, items in self.groups.items() if pattern.search(name) for item in items]
            if chosen:
                return self.expand(chosen)
        return []

    def expand(self, requirements: list[str], seen: frozenset[str] = frozenset()) -> list[str]:
        """Replaces mentions of the project itself, as in ".[test]", by those groups."""
        expanded = []
        for requirement in requirements:
            match = REQUIREMENT.match(re.sub(r"^\./?(?=\[|$)", "SELF", requirement))
            if not match or canonical(match[1]) not in ("self", canonical(self.name)):
                expanded.append(requirement)
                continue
            for group in sorted({canonical(extra.strip()) for extra in (match[2] or "").split(",")} - seen):
                expanded += self.expand(self.groups.get(group, []), seen | {group})
        return expanded


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read_text(path: Path) -> str:
    data = path.read_bytes() if path.is_file() else b""
    # `pip freeze >` in PowerShell writes UTF-16, which pip reads.
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        toml = importlib.import_module("tomllib")
    except ImportError:
        toml = importlib.import_module("pip._vendor.tomli")
    try:
        return dict(toml.loads(read_text(path)))
    except ValueError as error:
        raise SystemExit(f"{path}: {error}") from None


def read_ini(path: Path) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(read_text(path), str(path))
    except configparser.Error as error:
        raise SystemExit(str(error)) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def lines(value: Any) -> list[str]:
    items = value.splitlines() if isinstance(value, str) else value if isinstance(value, (list, tuple)) else []
    cleaned = [re.sub(r"(^|\s)#.*", "", item).strip() for item in items if isinstance(item, str)]
    return [item for item in cleaned if item]


def table_of(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def requirement_lines(items: list[str], folder: Path, depth: int = 0) -> Iterator[str]:
    """Follows -r, and keeps -c and index options in a form that pip takes as one argument."""
    for line in items:
        option = re.match(r"(-[rcefi]|--[a-z-]+)[\s=]*(.*)", line)
        if not option:
            yield re.sub(r"\s--hash[=\s].*", "", line).strip()
        elif option[1] in ("-r", "--requirement") and depth < 10:
            yield from requirements_file(folder / option[2], depth + 1)
        elif option[1] in ("-e", "--editable"):
            yield option[2]
        elif option[1] in ("-c", "--constraint") and (folder / option[2]).is_file():
            yield f"--constraint={folder / option[2]}"
        elif option[1] in ("-i", "--index-url", "--extra-index-url"):
            yield f"--extra-index-url={option[2]}"


def requirements_file(path: Path, depth: int = 0) -> list[str]:
    return list(requirement_lines(lines(re.sub(r"\\\r?\n", " ", read_text(path))), path.parent, depth))


def poetry_bounds(version: str) -> str:
    """Writes "^1.2" as pip does, and leaves out what pip cannot say."""
    version = version.replace(" ", "")
    if near := re.fullmatch(r"([\^~])(\d+)((?:\.\d+)*)", version):
        kept = (near[2] + near[3]).split(".")[: 2 if near[1] == "~" or near[2] == "0" else 1]
        return f">={version[1:]},=={'.'.join(kept)}.*"
    if version == "*" or "|" in version or "^" in version:
        return ""
    return "==" + version if version[:1].isdigit() else version


def poetry_requirements(table: dict[str, Any], optional: bool = False) -> list[str]:
    """Poetry's and Pipenv's tables. A lock file, where there is one, gives the exact versions."""
    requirements = []
    for name, spec in table.items():
        spec = spec if isinstance(spec, dict) else {"version": spec if isinstance(spec, str) else "*"}
        if name == "python" or "version" not in spec or spec.get("optional") and not optional:
            continue
        extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
        bounds = re.findall(r"([<>=!~]+)([^,]+)", poetry_bounds(spec.get("python", "*")))
        markers = [f"python_version {sign} '{version}'" for sign, version in bounds]
        markers += [f"sys_platform == '{spec['platform']}'"] if "platform" in spec else []
        markers += [f"({spec['markers']})"] if "markers" in spec else []
        requirements.append(name + extras + poetry_bounds(spec["version"]) + ("; " if markers else "") + " and ".join(markers))
    return requirements


def read_pyproject(folder: Path, project: Project) -> None:
    document = read_toml(folder / "pyproject.toml")
    table, tool = document.get("project", {}), document.get("tool", {})
    poetry = tool.get("poetry", {})
    project.name = table.get("name") or poetry.get("name") or project.name
    project.version = table.get("version") or poetry.get("version") or project.version
    project.needed += table.get("dependencies", []) + poetry_requirements(poetry.get("dependencies", {}))
    project.for_building += document.get("build-system", {}).get("requires", [])
    for groups in (
        table.get("optional-dependencies"),
        document.get("dependency-groups"),
        tool.get("pdm", {}).get("dev-dependencies"),
    ):
        for name, items in (groups or {}).items():
            project.add_group(name, [item if isinstance(item, str) else f".[{item['include-group']}]" for item in items])
    for name, group in {"dev": {"dependencies": poetry.get("dev-dependencies", {})}, **poetry.get("group", {})}.items():
        project.add_group(name, poetry_requirements(group.get("dependencies", {}), optional=True))
    project.add_group("dev", tool.get("uv", {}).get("dev-dependencies", []))
    for name, env in tool.get("hatch", {}).get("envs", {}).items():
        project.add_group("dev" if name == "default" else name, env.get("dependencies", []) + env.get("extra-dependencies", []))
    scm, hook = tool.get("setuptools_scm", {}), tool.get("hatch", {}).get("build", {}).get("hooks", {}).get("vcs", {})
    written = [scm.get("write_to"), scm.get("version_file"), hook.get("version-file"), tool.get("pdm", {}).get("version", {}).get("write_to")]
    project.version_file = next(filter(None, written), project.version_file)
    tables = {
        **table.get("entry-points", {}),
        **poetry.get("plugins", {}),
        "console_scripts": table.get("scripts") or poetry.get("scripts", {}),
    }
    for name, entries in tables.items():
        project.entry_points.setdefault(name, []).extend(
            f"{key} = {value}" for key, value in entries.items() if isinstance(value, str)
        )


def parse(path: Path) -> ast.Module:
    """A file that is not there, or does not parse, is empty."""
    try:
        return ast.parse(read_text(path))
    except (SyntaxError, ValueError):
        return ast.parse("")


def setup_arguments(path: Path) -> dict[str, Any]:
    """The arguments of setup() that are constants, or are made of constants and of names and functions for them."""
    names: dict[str, Any] = {}

    def value(node: ast.AST | None) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return names.get(node.id)
        if isinstance(node, (ast.List, ast.Tuple)):
            return [value(item) for item in node.elts]
        if isinstance(node, ast.BinOp):
            left, right = value(node.left), value(node.right)
            is_text = isinstance(node.op, ast.Add) and isinstance(left, str) and isinstance(right, str)
            return left + right if is_text else lines(left) + lines(right)
        if isinstance(node, ast.Dict):
            return {str(value(key)): value(item) for key, item in zip(node.keys, node.values)}
        if isinstance(node, ast.Call):
            return {keyword.arg: value(keyword.value) for keyword in node.keywords} or value(node.func)
        return None

    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            names[node.targets[0].id] = value(node.value)
        elif isinstance(node, ast.FunctionDef) and isinstance(node.body[-1], ast.Return):
            names[node.name] = value(node.body[-1].value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", "")) == "setup":
            arguments = table_of(value(node))
            # None is the key of **more.
            return {**table_of(arguments.get(None)), **arguments}
    return {}


def read_setuptools(folder: Path, project: Project) -> None:
    cfg = read_ini(folder / "setup.cfg")
    in_cfg: dict[str, Any] = {
        **cfg.get("metadata", {}),
        **cfg.get("options", {}),
        "extras_require": cfg.get("options.extras_require"),
        "entry_points": cfg.get("options.entry_points"),
    }
    in_script = setup_arguments(folder / "setup.py")
    for arguments in (in_cfg, in_script):
        if isinstance(arguments.get("name"), str):
            project.name = arguments["name"]
        if str(arguments.get("version"))[:1].isdigit():
            project.version = str(arguments["version"])
        project.needed += [item for item in lines(arguments.get("install_requires")) if not item.startswith("file:")]
        project.add_group("test", lines(arguments.get("tests_require")))
        for name, items in table_of(arguments.get("extras_require")).items():
            project.add_group(name, lines(items))
        for name, items in table_of(arguments.get("entry_points")).items():
            project.entry_points[name] = lines(items)
    scm = table_of(in_script.get("use_scm_version"))
    project.version_file = "".join(lines(scm.get("write_to") or scm.get("version_file")))
    project.package_dir = "".join(lines(table_of(in_script.get("package_dir")).get("")))


def read_lists(folder: Path, project: Project) -> None:
    """Requirements files, tox's default environment and Pipfile."""
    for pattern in ("*requirements*.txt", "requirements/*.txt", "test*/*requirements*.txt"):
        for path in sorted(folder.glob(pattern)):
            if str(path.relative_to(folder)) in ("requirements.txt", "requirements/base.txt", "requirements/common.txt"):
                project.needed += requirements_file(path)
            else:
                project.add_group(str(path.relative_to(folder)).replace("/", "-"), requirements_file(path))
    tox = read_ini(folder / "tox.ini").get("testenv", {})
    # A line such as "py38: mock" is for one environment of many.
    plain = [line.replace("{toxinidir}", ".") for line in lines(tox.get("deps")) if not re.match(r"[\w!,{}.-]+\s*:\s|\{\[", line)]
    extras = [f".[{extra}]" for extra in lines(tox.get("extras")) + lines(tox.get("dependency_groups")) if ":" not in extra]
    project.add_group(
        "test" if any(TEST_GROUP.search(name) and items for name, items in project.groups.items()) else "dev",
        [*requirement_lines(plain, folder), *extras],
    )
    pipfile = read_toml(folder / "Pipfile")
    project.needed += poetry_requirements(pipfile.get("packages", {}))
    project.add_group("dev", poetry_requirements(pipfile.get("dev-packages", {})))


def read_project(folder: Path) -> Project:
    project = Project()
    read_setuptools(folder, project)
    read_pyproject(folder, project)
    read_lists(folder, project)
    return project


def locked_versions() -> list[str]:
    """Pins from a lock file, for the packages that it holds in one version."""
    versions: dict[str, set[str]] = {}
    for lock in ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"):
        document = read_toml(Path(lock))
        for package in document.get("package", document.get("packages", [])):
            versions.setdefault(package["name"], set()).add(package.get("version", "*"))
    pipenv = json.loads(read_text(Path("Pipfile.lock")) or "{}")
    for name, package in {**pipenv.get("develop", {}), **pipenv.get("default", {})}.items():
        versions.setdefault(name, set()).add(package.get("version", "*").lstrip("="))
    return [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1 and "*" not in found]


def tested_versions() -> list[str]:
    """The last version of each package that tox tries several of, as in "dj42: Django>=4.2,<5"."""
    last = {}
    for line in lines(read_ini(Path("tox.ini")).get("testenv", {}).get("deps")):
        match = re.fullmatch(r"([a-z]{2})[a-z]*\d[\d._]*\s*:\s*(([\w.-]+)\s*[<>=~][^/]*)", line, re.IGNORECASE)
        if match and match[1] != "py" and match[3].lower().startswith(match[1].lower()):
            last[canonical(match[3])] = match[2]
    return list(last.values())
