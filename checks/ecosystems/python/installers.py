"""Builds the command that creates a Python project's virtualenv."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Collection

from checks.ecosystems.python.project import Project, name_of
from checks.files.checkout import Checkout, joined
from checks.files.memo import Reads, memoised, table
from checks.files.package_managers import LOCKFILES, PYTHON_MANAGERS
from checks.findings import Fix

_PURPOSES = (("test", "tests", "testing"), ("dev", "develop", "development"), ("testenv",))
_GROUPS = ("group:", "poetry:", "pdm:", "pipenv:", "hatch:")
_UNMANAGED = ("tox:", "hatch:")  # no package manager installs or locks these
# A virtualenv inside the worktree is deleted with it.
_IN_PROJECT = {"poetry": "POETRY_VIRTUALENVS_IN_PROJECT=true ", "pipenv": "PIPENV_VENV_IN_PROJECT=1 ", "pdm": ""}
_PREFER_ACTIVE = {"poetry": "", "pipenv": "PIPENV_IGNORE_VIRTUALENVS=0 ", "pdm": "PDM_IGNORE_SAVED_PYTHON=1 "}


def installer(checkout: Checkout, project: Project, venv: str, tools: Collection[str], *, keep: bool) -> Fix:
    """Use the manager that the lockfile or the check names, or else `uv pip`. `keep` reuses the virtualenv.

    The command may go into a registry, so it names no path of this machine. Every setup finds uv on its PATH.
    """
    packages = sorted(set(tools) - PYTHON_MANAGERS)
    bundles = bundles_for(project, packages)
    files = _named(bundles, "file")
    if _named(bundles, "hatch") and (checkout.root / project.folder / "hatch.toml").exists():
        files.append("hatch.toml")
    if _named(bundles, "tox"):
        files.append("tox.ini")
    inputs = [joined(project.folder, name) for name in (*project.manifests, *files)]
    locked_by = LOCKFILES.get(posixpath.basename(project.lock or ""))
    if not locked_by and (checkout.root / project.folder / "Pipfile").exists():
        locked_by = "pipenv"
    manager = next((name for name in (locked_by, *sorted(set(tools) & PYTHON_MANAGERS)) if name), None)
    has_manifest = manager in ("uv", "poetry", "pdm") and "pyproject.toml" in project.manifests
    if has_manifest or manager == locked_by == "pipenv":
        inputs += [joined(project.folder, "Pipfile")] if manager == "pipenv" else []
        inputs += [project.lock] if project.lock else []
        relative = posixpath.relpath(venv, project.workspace)
        command = _managed(checkout, project, str(manager), bundles, relative, keep=keep)
        if unmanaged := _unmanaged(project, bundles, packages):
            command += f" && {_pip_install(relative, unmanaged)}"
        folder = project.workspace
    else:
        folder = project.folder
        prefix = _archived_version(checkout, project)
        command = _with_pip(project, posixpath.relpath(venv, folder), bundles, packages, prefix, keep=keep)
    setup = command if "&&" in command or "=" in command.split()[0] else shlex.split(command)
    return Fix(venv, setup, folder, tuple(f"/{path}" for path in dict.fromkeys(inputs)))


def bundles_for(project: Project, packages: Collection[str]) -> list[str]:
    """Choose the requirement sets to install: the tests', then the smallest set that has each remaining package."""
    # Beside a lockfile, a requirements file is usually an export of it, and may be out of date.
    bundles = {name: it for name, it in project.bundles.items() if not (project.lock and name.startswith("file:"))}
    chosen = [name for name in ("file:requirements.txt",) if name in bundles]
    if not packages or not {"pytest", "coverage", "nose2"}.isdisjoint(packages):
        ranked = [
            (bool(project.lock) and name.startswith(_UNMANAGED), rank, not name.startswith(_GROUPS), len(name), name)
            for rank, words in enumerate(_PURPOSES)
            for name, listed in bundles.items()
            if listed and {*re.split(r"[^a-z]+", name.partition(":")[2].lower())} & {*words}
        ]
        chosen += [min(ranked)[-1]] if ranked else []
    for package in packages:
        containing = [name for name, listed in bundles.items() if package in map(name_of, listed)]
        if containing and package not in _names_in(project, chosen):
            # Other sets are more likely to pin the version than a tox or Hatch environment is.
            chosen.append(min(containing, key=lambda name: (name.startswith(_UNMANAGED), len(bundles[name]))))
    return chosen


def _names_in(project: Project, bundles: list[str]) -> set[str]:
    return set(map(name_of, project.runtime + [each for bundle in bundles for each in project.bundles[bundle]]))


def _named(bundles: list[str], *kinds: str) -> list[str]:
    return [name for kind, _, name in (bundle.partition(":") for bundle in bundles) if kind in kinds]


def _managed(checkout: Checkout, project: Project, manager: str, bundles: list[str], venv: str, *, keep: bool) -> str:
    """Return the command with which a package manager installs the project in `venv`."""
    # Even `dev` is named, since it may be optional or left out of the default groups.
    extras, groups = _named(bundles, "extra"), _named(bundles, "group", "poetry", "pdm")
    if manager == "uv":
        words = ["sync", "--frozen"] if project.lock else ["sync"]
        if _is_uv_workspace(checkout, project.workspace):
            words.append("--all-packages")
        words += [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        return ("" if venv == ".venv" else f"UV_PROJECT_ENVIRONMENT={shlex.quote(venv)} ") + shlex.join(["uv", *words])
    if manager == "pipenv":
        words = ["sync", "--dev"] if project.lock else ["install", "--skip-lock", "--dev"]
    elif manager == "poetry":
        words = ["install", "--no-interaction", *(f"--extras={name}" for name in extras)]
        words += [f"--with={name}" for name in groups]
    else:
        words = ["sync" if project.lock else "install", *(f"--group={name}" for name in extras + groups)]
    program = [manager] if shutil.which(manager) else ["uv", "tool", "run", manager]
    command = shlex.join([*program, *words])
    if venv == ".venv":
        return _IN_PROJECT[manager] + command
    # These managers create only .venv, but install into any active virtualenv.
    command = f'{_PREFER_ACTIVE[manager]}VIRTUAL_ENV="$PWD"/{shlex.quote(venv)} {command}'
    return command if keep else f"{_create(venv)} && {command}"


def _unmanaged(project: Project, bundles: list[str], packages: list[str]) -> list[str]:
    """Return the arguments with which pip installs what the project's package manager does not."""
    managed = _names_in(project, [name for name in bundles if not name.startswith(_UNMANAGED)])
    wanted = [word for name in _named(bundles, "file") for word in ("-r", name)]
    listed = (each for name in bundles if name.startswith(_UNMANAGED) for each in project.bundles[name])
    wanted += [each for each in listed if name_of(each) not in managed | {project.name}]
    return wanted + [name for name in packages if name not in _names_in(project, bundles)]


def _create(venv: str) -> str:
    return shlex.join(["uv", "venv", "--quiet", "--allow-existing", venv])


def _is_uv_workspace(checkout: Checkout, folder: str) -> bool:
    def read(reads: Reads) -> bool:
        return bool(table(reads.toml(checkout.root / folder / "pyproject.toml"), "tool", "uv", "workspace"))

    return memoised(checkout, ("uv workspace", folder), read)


def _pip_install(venv: str, wanted: list[str]) -> str:
    # uv finds .venv by itself, because a setup has no active environment.
    return shlex.join(["uv", "pip", "install", *([] if venv == ".venv" else ["--python", f"./{venv}"]), *wanted])


def _archived_version(checkout: Checkout, project: Project) -> str:
    """Give setuptools-scm the version in PKG-INFO. An archive has no tags, and dependents would refuse version 0.1."""
    version = re.search(r"(?m)^Version: ([\w.+!]+)", checkout.read_text(joined(project.folder, "PKG-INFO")) or "")
    if version and re.search(r"setuptools.scm", checkout.read_text(joined(project.folder, "pyproject.toml")) or ""):
        name = re.sub(r"\W", "_", project.name).upper()
        return f"SETUPTOOLS_SCM_PRETEND_VERSION_FOR_{name}={version[1]} "
    return ""


def _with_pip(project: Project, venv: str, bundles: list[str], packages: list[str], prefix: str, *, keep: bool) -> str:
    extras, groups = _named(bundles, "extra"), _named(bundles, "group")
    expanded = [bundle for bundle in bundles if bundle.startswith(("poetry:", "pdm:", "pipenv:", *_UNMANAGED))]
    if project.is_installable:
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        wanted, expanded = list(project.runtime), expanded + [f"extra:{name}" for name in extras]
    wanted += [word for name in groups for word in ("--group", name)]
    wanted += [word for name in _named(bundles, "file") for word in ("-r", name)]
    listed = dict.fromkeys(each for bundle in expanded for each in project.bundles[bundle])
    wanted += [each for each in listed if name_of(each) != project.name]  # its extras are listed too
    wanted += [name for name in packages if name not in _names_in(project, bundles)]
    steps = [] if keep else [_create(venv)]
    steps += [prefix + _pip_install(venv, wanted)] if wanted else []
    return " && ".join(steps) or "true"
