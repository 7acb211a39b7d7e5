"""Writes what installing a project would, less its code. The settings are JSON in the argument."""

from __future__ import annotations

import ast
import json
import os
import re
import shutil
import sys
from pathlib import Path

from declared import REQUIREMENT, Project, canonical, parse, read_project

# The version of a project that takes its own from git.
UNKNOWN = "9999"
VERSION_FILE = f"__version__ = version = '{UNKNOWN}'\n__version_tuple__ = version_tuple = ({UNKNOWN},)\n__commit_id__ = commit_id = None\n"
# "shop = shop.cli:main".
CONSOLE_SCRIPT = re.compile(r"(\w[\w.-]*)\s*=\s*([\w.]+):([\w.]+)")


def stated_version(files: list[str]) -> str:
    """The first constant that a module assigns to a version's usual names."""
    for name in files:
        for node in parse(Path(name)).body if name.endswith(".py") else []:
            targets = getattr(node, "targets", [getattr(node, "target", None)])
            value = getattr(node, "value", None)
            is_version = any(getattr(target, "id", "") in ("__version__", "VERSION", "version") for target in targets)
            if is_version and isinstance(value, ast.Constant) and isinstance(value.value, str) and value.value[:1].isdigit():
                return value.value
    return ""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_metadata(into: Path, project: Project, version: str) -> None:
    info = into / f"{canonical(project.name).replace('-', '_')}-{version}.dist-info"
    requires = "".join(f"Requires-Dist: {item}\n" for item in project.needed if REQUIREMENT.match(item))
    write(info / "METADATA", f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {version}\n{requires}")
    write(info / "entry_points.txt", "".join(f"[{name}]\n" + "\n".join(entries) + "\n" for name, entries in project.entry_points.items()))
    for match in filter(None, map(CONSOLE_SCRIPT.match, project.entry_points.get("console_scripts", []))):
        script = into / "bin" / match[1]
        write(script, f"#!{sys.executable}\nimport sys\nfrom {match[2]} import {match[3].split('.')[0]}\nsys.exit({match[3]}())\n")
        script.chmod(0o755)


def in_tree(folder: str, name: str) -> str:
    """A path from the top of the tree, or "" for one that leads out of it."""
    path = os.path.normpath(os.path.join(folder, name))
    return "" if path.startswith(("/", "..")) else path


def main() -> None:
    settings = json.loads(sys.argv[1])
    into, roots = Path(settings["into"]), []
    for earlier in into.glob("*.dist-info"):
        shutil.rmtree(earlier)
    (into / "generated").mkdir(parents=True, exist_ok=True)
    for folder in settings["folders"]:
        project = read_project(Path(folder))
        if project.name:
            files = sorted(settings["files"], key=lambda name: name != "setup.py")
            write_metadata(into, project, project.version or stated_version(files) or UNKNOWN)
        if (name := in_tree(folder, project.version_file)).endswith(".py"):
            write(into / "generated" / name, VERSION_FILE)
        if settings["finds_roots"] and (root := in_tree(folder, project.package_dir)) not in ["", folder, *settings["roots"]]:
            roots.append(os.path.abspath(root))
    # PYTHONPATH is set before anything can parse setup.py, so each process adds the folders that only it names.
    if roots:
        write(into / "sitecustomize.py", f"import sys\nsys.path[:0] = {roots!r}\n")


main()
