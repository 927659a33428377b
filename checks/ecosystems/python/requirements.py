"""Compares the installed packages with the lockfile, or with the declared requirements if there is none."""

import contextlib
from collections.abc import Iterator
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_version
from packaging.version import InvalidVersion

from checks.ecosystems.python.installers import bundles_for
from checks.ecosystems.python.manifests import read_project
from checks.ecosystems.python.project import Project, normalised
from checks.ecosystems.python.site_packages import read_site
from checks.files.checkout import Checkout
from checks.files.memo import Reads, items, table


def unmet(checkout: Checkout, folder: str, sites: list[str], reads: Reads, *, is_ours: bool) -> list[tuple[str, str]]:
    """Return (package, mismatch) for each unmet requirement. The mismatch is like "1, not 2", or empty if missing.

    `is_ours` means that `doctor --fix` made the environment, so it should have everything that the project names.
    Requirements with a platform or Python marker are never reported as missing, because markers are not evaluated.
    """
    project = read_project(checkout, folder, reads)
    found = [(site, *each) for site in reversed(sites) for each in read_site(site, reads).distributions.items()]
    versions = {name: fields[0] for _, name, fields in found}
    if project.lock:
        locked: dict[str, list[dict[str, Any]]] = {}
        for package in map(table, items(reads.toml(checkout.root / project.lock).get("package"))):
            locked.setdefault(normalised(str(package.get("name"))), []).append(package)
        required, differing = _required(project, locked), dict(_differing(locked, versions))
        # An environment with a few tools picked with pip never followed the lockfile, so it is not stale.
        installers = [reads.text(f"{site}/{fields[1]}/INSTALLER") for site, name, fields in found if name in required]
        was_synced = is_ours or 2 * sum(each.strip() != "pip" for each in installers) >= len(required)
        once_locked = checkout.git.removed_lines([project.lock]) if differing and not is_ours else ""
        problems = [
            (name, problem)
            for name, problem in differing.items()
            if is_ours or (was_synced and name in required) or f'version = "{versions[name]}"' in once_locked
        ]
        for name in required if was_synced else ():
            if name not in versions and not table(locked[name][0], "source").get("virtual"):
                problems.append((name, ""))
        return sorted({*problems, *_against_requirements(project.runtime, versions)})
    bundles = bundles_for(project, []) if is_ours else ["file:requirements.txt"]
    wanted = project.runtime + [each for bundle in bundles for each in project.bundles.get(bundle, [])]
    return sorted(set(_against_requirements(wanted, versions)))


def _against_requirements(wanted: list[str], versions: dict[str, str]) -> Iterator[tuple[str, str]]:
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
    for name in locked.keys() & versions.keys() - {"pip", "setuptools", "wheel"}:
        allowed = [str(each["version"]) for each in locked[name] if "version" in each and not _is_local(each)]
        if allowed and canonicalize_version(versions[name]) not in map(canonicalize_version, allowed):
            yield name, f"{versions[name]}, not {' or '.join(allowed)}"


def _is_local(package: dict[str, Any]) -> bool:
    source = table(package, "source")
    return not source.keys().isdisjoint(["editable", "directory", "virtual"]) or source.get("type") == "directory"


def _required(project: Project, locked: dict[str, list[dict[str, Any]]]) -> list[str]:
    """Return what a plain install provides: the dependencies and the `dev` group, with their own dependencies."""
    if not str(project.lock).endswith("uv.lock"):
        plain = ((name, each) for name, (each, *others) in locked.items() if not others and not each.get("optional"))
        everywhere = [(name, each) for name, each in plain if "markers" not in each and "marker" not in each]
        return [name for name, each in everywhere if {"main", "default", "dev"} & {*items(each.get("groups"))}]
    required = [project.name] if project.name in locked else []
    for name in required:
        package, *forks = locked[name]
        edges = [] if forks else items(package.get("dependencies"))
        if name == project.name:
            edges += items(table(package, "dev-dependencies").get("dev"))
        needed = {normalised(str(table(edge).get("name"))) for edge in edges if "marker" not in table(edge)}
        required += sorted(needed & locked.keys() - {*required})
    return required[1:]
