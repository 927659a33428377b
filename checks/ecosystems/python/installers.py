"""Builds the command that creates a Python project's virtualenv."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Collection

from checks.ecosystems.python.project import Project, name_of
from checks.files.checkout import Checkout, joined
from checks.files.memo import Reads, table
from checks.files.package_managers import LOCKFILES, PYTHON_MANAGERS
from checks.findings import Fix

_PURPOSES = (("test", "tests", "testing"), ("dev", "develop", "development"), ("testenv",))


def installer(checkout: Checkout, project: Project, venv: str, tools: Collection[str], *, keep: bool) -> Fix:
    """Use the manager that the lockfile or the check names, or else `uv pip`. `keep` reuses the virtualenv.

    The command may go into a registry, so it names no path of this machine. Every setup finds uv on its PATH.
    """
    packages = sorted(set(tools) - PYTHON_MANAGERS)
    bundles = bundles_for(project, packages)
    files = [bundle.removeprefix("file:") for bundle in bundles if bundle.startswith("file:")]
    inputs = [joined(project.folder, name) for name in (*project.manifests, *files)]
    locked_by = LOCKFILES.get(posixpath.basename(project.lock or ""))
    if not locked_by and (checkout.root / project.folder / "Pipfile").exists():
        locked_by = "pipenv"
    manager = next((name for name in (locked_by, *sorted(set(tools) & PYTHON_MANAGERS)) if name), None)
    is_managed = manager == "uv" or venv == joined(project.workspace, ".venv")
    has_manifest = manager in ("uv", "poetry", "pdm") and "pyproject.toml" in project.manifests
    if is_managed and (has_manifest or manager == locked_by == "pipenv"):
        inputs += [joined(project.folder, "Pipfile")] if manager == "pipenv" else []
        relative = posixpath.relpath(venv, project.workspace)
        command = _managed(checkout, project, str(manager), bundles, relative)
        inputs += [project.lock] if project.lock else []
        if unlisted := [name for name in packages if name not in _names_in(project, bundles)]:
            command += f" && {_pip_install(relative, unlisted)}"
        folder = project.workspace
    else:
        folder = project.folder
        prefix = _archived_version(checkout, project)
        command = _with_pip(project, posixpath.relpath(venv, folder), bundles, packages, prefix, keep=keep)
    setup = command if "&&" in command or "=" in command.split()[0] else shlex.split(command)
    return Fix(venv, setup, folder, tuple(f"/{path}" for path in dict.fromkeys(inputs)))


def bundles_for(project: Project, packages: Collection[str]) -> list[str]:
    """Choose the requirement sets to install: the tests', then the smallest set that has each remaining package."""
    chosen = [bundle for bundle in ("file:requirements.txt",) if bundle in project.bundles]
    if not packages or not {"pytest", "coverage", "nose2"}.isdisjoint(packages):
        words_in = {name: set(re.split(r"[^a-z]+", name.partition(":")[2].lower())) for name in project.bundles}
        for words in _PURPOSES:
            fitting = [name for name, listed in project.bundles.items() if listed and words_in[name] & {*words}]
            if fitting:
                chosen.append(
                    min(
                        fitting,
                        key=lambda name: (not name.startswith(("group:", "poetry:", "pdm:", "pipenv:")), len(name)),
                    )
                )
                break
    for package in packages:
        containing = [name for name, listed in project.bundles.items() if package in map(name_of, listed)]
        if containing and package not in _names_in(project, chosen):
            chosen.append(min(containing, key=lambda name: len(project.bundles[name])))
    return chosen


def _names_in(project: Project, bundles: list[str]) -> set[str]:
    return set(map(name_of, project.runtime + [each for bundle in bundles for each in project.bundles[bundle]]))


def _named(bundles: list[str], *kinds: str) -> list[str]:
    return [name for kind, _, name in (bundle.partition(":") for bundle in bundles) if kind in kinds]


def _managed(checkout: Checkout, project: Project, manager: str, bundles: list[str], venv: str) -> str:
    program = [manager] if shutil.which(manager) else ["uv", "tool", "run", manager]
    # Even `dev` is named, since it may be optional or left out of the default groups.
    extras, groups = _named(bundles, "extra"), _named(bundles, "group", "poetry", "pdm")
    if manager == "pipenv":
        action = ["sync"] if project.lock else ["install", "--skip-lock"]
        return "PIPENV_VENV_IN_PROJECT=1 " + shlex.join([*program, *action, "--dev"])
    if manager == "poetry":
        options = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]
        # A virtualenv inside the worktree is deleted with it.
        return "POETRY_VIRTUALENVS_IN_PROJECT=true " + shlex.join([*program, "install", "--no-interaction", *options])
    if manager == "pdm":
        options = [f"--group={each}" for each in extras + groups]
        return shlex.join([*program, "sync" if project.lock else "install", *options])
    options = ["--frozen"] if project.lock else []
    if table(Reads().toml(checkout.root / project.workspace / "pyproject.toml"), "tool", "uv", "workspace"):
        options.append("--all-packages")
    options += [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    files = [word for name in _named(bundles, "file") if not project.lock for word in ("-r", name)]
    steps = [shlex.join(["uv", "sync", *options]), *([_pip_install(venv, files)] if files else [])]
    return ("" if venv == ".venv" else f"UV_PROJECT_ENVIRONMENT={shlex.quote(venv)} ") + " && ".join(steps)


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
    expanded = [bundle for bundle in bundles if bundle.startswith(("poetry:", "pdm:", "pipenv:", "tox:"))]
    if project.is_installable:
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        wanted, expanded = list(project.runtime), expanded + [f"extra:{name}" for name in extras]
    wanted += [word for name in groups for word in ("--group", name)]
    wanted += [word for name in _named(bundles, "file") for word in ("-r", name)]
    wanted += [each for bundle in expanded for each in project.bundles[bundle]]
    wanted += [name for name in packages if name not in _names_in(project, bundles)]
    steps = [] if keep else [shlex.join(["uv", "venv", "--quiet", "--allow-existing", venv])]
    steps += [prefix + _pip_install(venv, wanted)] if wanted else []
    return " && ".join(steps) or "true"
