"""Compares the installed packages with the lockfile, or with the declared requirements if there is none."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_version
from packaging.version import InvalidVersion

from checks.ecosystems.python.environments import Environment
from checks.ecosystems.python.installers import bundles_for
from checks.ecosystems.python.manifests import read_project
from checks.ecosystems.python.project import PACKAGING_TOOLS, Project, name_of, normalised
from checks.ecosystems.python.site_packages import read_site
from checks.ecosystems.python.uv import pending_installs
from checks.files.checkout import Checkout
from checks.files.memo import Reads, items, read_start, table


def unmet(
    checkout: Checkout, folder: str, environment: Environment, reads: Reads, *, is_ours: bool
) -> list[tuple[str, str]]:
    """Return (package, mismatch) for each unmet requirement. The mismatch is like "1, not 2", or empty if missing.

    `is_ours` means that `doctor --fix` made the environment, so it should have everything that the project names.
    """
    project, sites = read_project(checkout, folder, reads), environment.sites
    found = [(site, *each) for site in reversed(sites) for each in read_site(site, reads).distributions.items()]
    versions = {name: fields[0] for _, name, fields in found}
    if not project.lock:
        bundles = bundles_for(project, []) if is_ours else ["file:requirements.txt"]
        wanted = project.runtime + [each for bundle in bundles for each in project.bundles.get(bundle, [])]
        return sorted(set(_against_requirements(_without_overridden(checkout, project, wanted, reads), versions)))
    locked = _locked_packages(checkout.root / project.lock, reads)
    differing = dict(_differing(locked, versions))
    if project.lock.endswith("uv.lock"):
        pending = pending_installs(checkout.root / folder, environment.prefix)
        if pending is None:
            return [(project.lock, "unusable, according to `uv sync --frozen --dry-run`")]
        required = sorted((locked.keys() & versions.keys() - {project.name}) | pending)
        for name in pending & versions.keys() - PACKAGING_TOOLS if is_ours or _is_by_uv(environment) else ():
            differing.setdefault(name, f"{versions[name]}, but not the locked build")
    else:
        required = _required(locked, has_dev=not _is_dev_optional(checkout, project, reads))
    # An environment with a few tools picked with pip never followed the lockfile, so it is not stale.
    installers = [reads.text(f"{site}/{fields[1]}/INSTALLER") for site, name, fields in found if name in required]
    is_pipenv = project.lock.endswith("Pipfile.lock")  # it installs with pip
    was_synced = is_ours or is_pipenv or 2 * sum(each.strip() != "pip" for each in installers) >= len(required)
    once_locked = checkout.git.removed_lines([project.lock]) if differing and not is_ours else ""
    problems = [
        (name, problem)
        for name, problem in differing.items()
        if is_ours or (was_synced and name in required) or f'version = "{versions[name]}"' in once_locked
    ]
    problems += [(name, "") for name in required if was_synced and name not in versions]
    # The lockfile itself may be behind the manifest.
    runtime = _without_overridden(checkout, project, project.runtime, reads)
    return sorted({*problems, *_against_requirements(runtime, versions)})


def _is_by_uv(environment: Environment) -> bool:
    return b"\nuv = " in read_start(f"{environment.prefix}/pyvenv.cfg")


def _locked_packages(lock: Path, reads: Reads) -> dict[str, list[dict[str, Any]]]:
    """Return the lockfile's entries for each package, in the form that uv, Poetry and PDM share."""
    if lock.name == "Pipfile.lock":
        pins = table(reads.json(lock), "develop") | table(reads.json(lock), "default")
        packages = [
            {**pin, "name": name, "version": str(pin["version"]).lstrip("="), "groups": ["default"]}
            for name, pin in pins.items()
            if "version" in table(pin)
        ]
    else:
        packages = list(map(table, items(reads.toml(lock).get("package"))))
    locked: dict[str, list[dict[str, Any]]] = {}
    for package in packages:
        locked.setdefault(normalised(str(package.get("name"))), []).append(package)
    return locked


def _without_overridden(checkout: Checkout, project: Project, wanted: list[str], reads: Reads) -> list[str]:
    """Leave out the requirements that uv's or PDM's settings replace."""
    base = checkout.root / project.workspace
    tools = table(reads.toml(base / "pyproject.toml"), "tool")
    uv = table(tools, "uv") | reads.toml(base / "uv.toml")
    replaced = [*items(uv.get("override-dependencies")), *items(uv.get("exclude-dependencies"))]
    names = {name_of(str(each)) for each in (*replaced, *table(tools, "pdm", "resolution", "overrides"))}
    return [each for each in wanted if name_of(each) not in names]


def _against_requirements(wanted: list[str], versions: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the unmet requirements. Markers are not evaluated, so a requirement that has one is skipped."""
    for line in wanted:
        with contextlib.suppress(InvalidRequirement, InvalidVersion):
            requirement = Requirement(line)
            name = normalised(requirement.name)
            if requirement.marker:
                continue
            if name not in versions:
                yield name, ""
            elif versions[name] and not requirement.specifier.contains(versions[name], prereleases=True):
                yield name, f"{versions[name]}, not {requirement.specifier}"


def _differing(locked: dict[str, list[dict[str, Any]]], versions: dict[str, str]) -> Iterator[tuple[str, str]]:
    for name in locked.keys() & versions.keys() - PACKAGING_TOOLS:
        allowed = [str(each["version"]) for each in locked[name] if "version" in each and not _is_local(each)]
        if allowed and canonicalize_version(versions[name]) not in map(canonicalize_version, allowed):
            yield name, f"{versions[name]}, not {' or '.join(allowed)}"


def _is_local(package: dict[str, Any]) -> bool:
    source = table(package, "source")
    return not source.keys().isdisjoint(["editable", "directory", "virtual"]) or source.get("type") == "directory"


def _is_dev_optional(checkout: Checkout, project: Project, reads: Reads) -> bool:
    pyproject = reads.toml(checkout.root / project.folder / "pyproject.toml")
    return bool(table(pyproject, "tool", "poetry", "group", "dev").get("optional"))


def _required(locked: dict[str, list[dict[str, Any]]], *, has_dev: bool) -> list[str]:
    """Return what a plain install provides on every platform: the dependencies and the `dev` group."""
    plain = ((name, each) for name, (each, *others) in locked.items() if not others and not each.get("optional"))
    everywhere = [(name, each) for name, each in plain if "markers" not in each and "marker" not in each]
    groups = {"main", "default", "dev"} if has_dev else {"main", "default"}
    return [name for name, each in everywhere if groups & {*items(each.get("groups"))}]
