"""Fills a snapshot with a project's dependencies. The settings are JSON on stdin.

The interpreter's own packages stay visible behind the new ones, so that a user's virtual
environment is enough, and nothing is downloaded that it already has.
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

from declared import (
    REQUIREMENT,
    canonical,
    locked_versions,
    read_project,
    requirements_file,
    tested_versions,
)

# Tools that development groups hold and tests do not import. They are most of the download.
NOT_FOR_TESTS = re.compile(
    r"(sphinx|mkdocs|flake8|types-|pylint|tox|jupyter).*|furo|myst-parser|ruff|black|isort|pyright|pre-commit(-uv)?|nox|twine"
    r"|bandit|ipython|ipdb|bump2?version|towncrier|codecov|coveralls|pip-tools|check-manifest|pip|wheel"
    r"|pytest-(flake8|flakes|pep8|pycodestyle|pydocstyle|black|isort|mypy|pylint|ruff)"
)
# Packages that have no wheels, and whose makers publish the same code with wheels as NAME-binary.
WITH_WHEELS = re.compile(r"^psycopg2(?![\w-])", re.IGNORECASE)
# Old commits pin versions of these that today's interpreters cannot start.
STARTABLE = [("pytest", [7], "pytest>=7,<8"), ("py", [1, 11], "py>=1.11")]
NETWORK_FAULT = re.compile(r"Retrying \(|ConnectionError|ProxyError|SSLError|timed out|HTTP error 5|too many 5")
# A line of a constraints file that only bounds a version. Others can hold options, addresses and ${VARIABLES}.
PLAIN_CONSTRAINT = re.compile(r"[A-Za-z0-9][\w.-]*\s*[<>=!~][\w\s.,*+<>=!~]*(;[\w\s.<>=!~()'\"-]*)?")
# Runs pip with the user's passwords at hand, so nothing that it has installed may run: not as a .pth
# file, which -S skips, nor in place of a module that pip imports. pip still sees what is there.
START_PIP = """
import json, runpy, sys
sys.prefix, packages, *others = json.loads(sys.argv.pop(1))
sys.exec_prefix = sys.prefix
sys.path += [packages, *others]
sys.path_importer_cache[packages] = None
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def write_constraints(name: str, constraints: list[str]) -> Path:
    path = Path("/tmp", name)
    path.write_text("\n".join(line for line in "\n".join(constraints).splitlines() if PLAIN_CONSTRAINT.fullmatch(line)))
    return path


def pip_options(declared: list[str]) -> list[str]:
    """Keeps a project's indexes and constraints. Any other option could run its code."""
    files = [Path(item.partition("=")[2]) for item in declared if item.startswith("--constraint=")]
    constraints = write_constraints("constraints.txt", [line for path in files for line in requirements_file(path)])
    return [f"--constraint={constraints}", *sorted({item for item in declared if item.startswith("--extra-index-url=")})]


def search_path(snapshot: Path) -> list[str]:
    """The new packages' folder, and then the interpreter's own."""
    return [str((snapshot / "packages").resolve()), *(folder for folder in sys.path[1:] if folder.endswith("-packages"))]


def is_older(snapshot: Path, name: str, least: list[int]) -> bool:
    found = next(iter(importlib.metadata.distributions(name=name, path=search_path(snapshot))), None)
    return found is not None and [int(number) for number in re.findall(r"\d+", found.version)] < least


class Pip:
    def __init__(self, snapshot: Path, scripts: bool, exact: bool, options: list[str]) -> None:
        folders = [str(snapshot / "venv"), *search_path(snapshot)]
        if importlib.util.find_spec("pip") is None:
            shutil.copytree(snapshot / "packages/pip", "/tmp/own-pip/pip")
            folders.append("/tmp/own-pip")
        self.command = [
            str(snapshot / "venv/bin/python"),
            *(["-m", "pip"] if scripts else ["-I", "-S", "-c", START_PIP, json.dumps(folders)]),
            "install",
            "--no-input",
            "--disable-pip-version-check",
            "--no-warn-script-location",
            *options,
        ]
        self.command += ["--prefer-binary"] if scripts else ["--only-binary=:all:"]
        locked = locked_versions()
        preferred = locked or tested_versions()
        self.attempts = [[f"--constraint={write_constraints('locked.txt', preferred)}"]] if preferred else []
        if not (exact and locked):
            self.attempts.append([])
        self.complaint = ""

    def install(self, requirements: list[str]) -> bool:
        """Tries the locked versions, then any that fit. A network fault is never kept as a result."""
        for options in self.attempts:
            done = subprocess.run(
                [*self.command, *options, "--", *requirements], capture_output=True, text=True, errors="replace", check=False
            )
            if done.returncode == 0:
                return True
            # Of a conflict, only standard output says which versions were asked for.
            asked = dict.fromkeys(line.strip() + "\n" for line in done.stdout.splitlines() if "The user requested" in line)
            self.complaint = "".join(asked) + done.stderr
            if NETWORK_FAULT.search(done.stderr):
                raise SystemExit(f"pip could not reach its index:\n{done.stderr}")
        return False


def make_environment(snapshot: Path) -> Path:
    venv.create(snapshot / "venv", symlinks=True, with_pip=importlib.util.find_spec("pip") is None)
    packages = next((snapshot / "venv").glob("lib/*/site-packages"))
    (packages / "interpreter.pth").write_text("\n".join([site.getusersitepackages(), *site.getsitepackages()]) + "\n")
    (snapshot / "packages").symlink_to(packages)
    return snapshot / "venv/bin/python"


def main() -> None:
    settings = json.load(sys.stdin)
    snapshot = Path(settings["snapshot"])
    projects = [read_project(Path(folder)) for folder in settings["folders"]]
    own = {canonical(project.name) for project in projects}

    def name_of(requirement: str) -> str:
        match = REQUIREMENT.match(requirement)
        return canonical(match[1]) if match else ""

    def usable(requirements: list[str]) -> list[str]:
        # pip would run the build script of a folder or URL whatever --only-binary says.
        remote = [item for item in requirements if "://" in item and not item.startswith("-")]
        plain = [item for item in requirements if name_of(item) not in own | {""} and not re.search("[/@]", item.split(";")[0])]
        if remote and not settings["scripts"]:
            print("left out, since install_scripts is off:", *remote)
        if not settings["scripts"]:
            plain = [WITH_WHEELS.sub(r"\g<0>-binary", item) for item in plain]
        return list(dict.fromkeys(plain + (remote if settings["scripts"] else [])))

    needed = [item for project in projects for item in project.expand(project.needed)] + (settings["requirements"] or [])
    if settings["builds"]:
        needed += ["setuptools", *projects[0].for_building]
    implied = settings["implied"] or []
    declared = [item for project in projects for item in project.for_tests()]
    wanted = [item for item in declared if name_of(item) in implied or not NOT_FOR_TESTS.fullmatch(name_of(item))] + implied
    python = make_environment(snapshot)
    pip = Pip(snapshot, settings["scripts"], settings["exact"], pip_options(needed + wanted))
    needed, wanted = usable([*needed, "pytest"]), usable(wanted)
    if not pip.install(needed + wanted):
        if not wanted or settings["exact"] or not pip.install(needed):
            hint = "" if settings["scripts"] else "A package that has no wheel needs `install_scripts: true` in patchlane.yaml."
            raise SystemExit(pip.complaint + hint)
        # A test group often names something that no longer installs, and that few tests need.
        for requirement in wanted:
            if not pip.install([requirement]):
                print("left out, since it does not install:", requirement)
    newer = [requirement for name, least, requirement in STARTABLE if is_older(snapshot, name, least)]
    if newer and not pip.install(newer):
        raise SystemExit(pip.complaint)
    # A dependency may have brought a released copy, whose plugins would load beside the tree's.
    for info in (snapshot / "packages").glob("*.dist-info"):
        if canonical(info.name.split("-")[0]) in own:
            shutil.rmtree(info)
    if not (snapshot / "venv/bin/pytest").exists():
        (snapshot / "venv/bin/pytest").write_text(f'#!/bin/sh\nexec {python} -m pytest "$@"\n')
        os.chmod(snapshot / "venv/bin/pytest", 0o755)


main()
