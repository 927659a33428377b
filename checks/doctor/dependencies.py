"""Diagnoses the ignored paths that a project declares, in the registry's `[dependencies]` or in .worktreeinclude."""

import os
import posixpath
from dataclasses import replace
from functools import partial
from pathlib import Path

from checks.config.registry import FILE_NAME, Dependency, Registry
from checks.context import CheckContext
from checks.files.checkout import Checkout, is_within
from checks.files.kinds import INSTALLS, is_cache, is_dotenv, is_source, sources_in
from checks.files.links import find_foreign_link
from checks.files.memo import Reads, memoised
from checks.findings import Finding, Fix, blocker
from checks.setups import Setups

INCLUDE_FILE = ".worktreeinclude"


def is_installed_by(path: str) -> bool:
    """Whether a package manager put this file there."""
    return not INSTALLS.isdisjoint(path.split("/")[:-1])


def examine_declared(
    checkout: Checkout, registry: Registry, contexts: list[CheckContext], setups: Setups
) -> list[Finding]:
    """Add findings for the declared dependencies to `contexts`. Return the findings that affect no check."""
    unneeded = []
    for dependency in registry.dependencies.values():
        path, fix = dependency.path, Fix.declared(dependency)
        needing = [context for context in contexts if dependency in registry.needs_of(context.check)]
        finding = None
        if not os.path.exists(checkout.root / path):
            finding = _missing(checkout, dependency)
        elif checkout.foreign_owner(path):
            if dependency.setup or sources_in(checkout.root, path, Reads()):
                for context in needing:
                    context.foreign(path, path, "is a link to", _usable(checkout, dependency), aside=path)
        elif link := _inner_link(checkout, dependency):
            for context in needing:
                context.foreign(path, link, "has a link to", _usable(checkout, dependency), aside=path)
        elif dependency.inputs and not setups.is_incomplete(path):
            finding = setups.outdated(
                fix, {name for context in contexts for name in context.compared_inputs.get(path, ())}
            )
            if finding and not dependency.setup:
                finding = replace(finding, auto_fix=None, fix=f"Make {path} again")
        for context in needing:
            context.loads(path)
            if dependency.setup:
                context.installs[path] = partial(Fix.declared, dependency)
            # If a dependency is declared without a setup, prefer the ecosystem's finding, which has a fix.
            if finding and (finding.auto_fix or all(other.path != path for other in context.findings)):
                context.add(finding)
        if (
            finding
            and finding.auto_fix
            and all(dependency not in registry.needs_of(each) for each in registry.checks.values())
        ):
            unneeded.append(finding)
    return unneeded


def examine_included(
    checkout: Checkout, registry: Registry, contexts: list[CheckContext]
) -> tuple[list[str], list[Finding]]:
    """Return the paths that .worktreeinclude names, and the findings about them that affect no check."""
    paths, unneeded = included(checkout), []
    for path in paths:
        if path in registry.dependencies:
            continue
        affected = contexts if is_dotenv(path) or is_source(path) else []
        if not os.path.lexists(checkout.root / path):
            message = f"{path} is missing; {INCLUDE_FILE} names it"
            finding = blocker("missing-dependency", path, message, Fix(path, copy=True))
            if not affected:
                unneeded.append(finding)
            for context in affected:
                context.add(finding)
        if not (path.startswith(".") and "/" in path):  # checks do not read .claude/, .vscode/ and the like
            for context in contexts:
                context.loads(path)
    return paths, unneeded


def included(checkout: Checkout) -> list[str]:
    """Return the primary checkout's ignored paths that .worktreeinclude names."""
    primary = checkout.primary
    lists = (root / INCLUDE_FILE for root in (checkout.root, primary) if root)
    listing = next((path for path in lists if path.is_file()), None)
    if not (primary and listing and primary.is_dir()):
        return []

    def ask(reads: Reads) -> list[str]:
        git = checkout.git.of(primary)
        reads.watch(git.index)
        named = [line.strip().strip("/") for line in reads.text(listing).splitlines()]
        found = [entry.rstrip("/") for entry in git.ignored(listing)]
        for path in (*named, *found):
            reads.watch(primary / posixpath.dirname(path))
        return [path for path in found if _can_be_copied(checkout, primary, path)]

    return memoised(checkout, "included", ask)


def _can_be_copied(checkout: Checkout, primary: Path, path: str) -> bool:
    """Whether a copy would be independent. One of an install or a daemon's state would point to the original."""
    is_checkout = any(is_within(str(other), str(primary / path)) for other in (checkout.root, *checkout.others))
    is_install = is_installed_by(f"{path}/") or (primary / path / "pyvenv.cfg").exists()
    return not (is_checkout or is_install or is_cache(path))


def _inner_link(checkout: Checkout, dependency: Dependency) -> str | None:
    """Return a link inside a dependency that points into another checkout, as `cp -rs` makes.

    Installs are left to their ecosystems. A dependency without a setup may link to data, but not to source.
    """
    path = dependency.path
    if not checkout.others or is_installed_by(f"{path}/") or not os.path.isdir(checkout.root / path):
        return None
    search = partial(find_foreign_link, checkout, path, only_source=not dependency.setup)
    return memoised(checkout, ("inner-link", path, bool(dependency.setup), checkout.others), search)


def _usable(checkout: Checkout, dependency: Dependency) -> Fix | None:
    can_copy = dependency.copy and checkout.in_primary(dependency.path) and not is_installed_by(f"{dependency.path}/")
    return Fix.declared(dependency) if dependency.setup or can_copy else None


def _missing(checkout: Checkout, dependency: Dependency) -> Finding:
    path, fix = dependency.path, _usable(checkout, dependency)
    message, advice = f"{path} is missing", f"Create {path}, or give it a `setup` in {FILE_NAME}"
    if dependency.copy and not fix and checkout.primary and not checkout.in_primary(path):
        message += "" if checkout.primary == checkout.root else ", here and in the primary checkout"
        advice = f"Create {checkout.primary / path}"
    dangling = path if fix and os.path.islink(checkout.root / path) else None
    return blocker("missing-dependency", path, message, fix, advice, dangling)
