"""Diagnoses the paths that checks need: `[dependencies]`, .worktreeinclude, submodules, LFS files and links."""

import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from checks.config.registry import FILE_NAME, Dependency, Registry
from checks.context import CheckContext
from checks.files.checkout import Checkout, Layout, is_within, joined
from checks.files.kinds import INSTALLS, is_cache, is_dotenv, is_source, sources_in
from checks.files.links import find_foreign_link
from checks.files.memo import Reads, memoised, per_index, per_paths
from checks.findings import Finding, Fix, blocker
from checks.hints import git_command
from checks.setups import Setups
from checks.text import format_list

INCLUDE_FILE = ".worktreeinclude"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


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
        elif link := _foreign_link(checkout, dependency):
            how = "is a link to" if link == path else "has a link to"
            for context in needing:
                context.foreign(path, link, how, _usable(checkout, dependency), aside=path)
        elif dependency.inputs and not checkout.foreign_owner(path) and not setups.is_incomplete(path):
            compared = {name for context in contexts for name in context.compared_inputs.get(path, ())}
            finding = setups.outdated(fix, compared)
            if finding and not dependency.setup:
                finding = replace(finding, auto_fix=None, fix=f"Make {path} again")
        for context in needing:
            context.loads(path)
            if dependency.setup:
                context.installs[path] = partial(Fix.declared, dependency)
            # If a dependency is declared without a setup, prefer the ecosystem's finding, which has a fix.
            if finding and (finding.auto_fix or all(other.path != path for other in context.findings)):
                context.add(finding)
        is_needed = any(dependency in registry.needs_of(each) for each in registry.checks.values())
        if finding and finding.auto_fix and not is_needed:
            unneeded.append(finding)
    return unneeded


def examine_sources(context: CheckContext, setups: Setups) -> None:
    """Report each install or dependency of a check whose setup read a tracked file that has changed since."""
    root = context.checkout.root
    for path, find_fix in context.installs.items():
        if any(finding.fixed_path == path for finding in context.findings) or not os.path.exists(root / path):
            continue
        if (changed := setups.changed_sources(path)) and (fix := find_fix()):
            message = f"{path} was made before {format_list(changed)} changed"
            # In an existing virtualenv, uv and Poetry would not build the project again.
            aside = path if (root / path / "pyvenv.cfg").exists() else None
            context.add(blocker("stale-dependency", path, message, fix, aside=aside, misleads=True))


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
        # A copy of a checkout, an install or a daemon's state would still point to the original.
        roots = [str(root) for root in (checkout.root, *checkout.others)]
        found = [path for path in found if not any(is_within(root, str(primary / path)) for root in roots)]
        found = [path for path in found if not (is_cache(path) or is_installed_by(f"{path}/"))]
        return [path for path in found if not (primary / path / "pyvenv.cfg").exists()]

    return memoised(checkout, "included", ask)


def _foreign_link(checkout: Checkout, dependency: Dependency) -> str | None:
    """Return the dependency, or a link inside it as `cp -rs` makes, if it points into another checkout.

    Links in installs are left to their ecosystems. A dependency without a setup may link to data, but not to source.
    """
    path = dependency.path
    if checkout.foreign_owner(path):
        return path if dependency.setup or sources_in(checkout.root, path, Reads()) else None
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


def examine_layout(checkout: Checkout, contexts: list[CheckContext]) -> list[Finding]:
    """Add findings to every check, since any check may read any tracked path. Return the ones that have a fix."""
    layout = Layout(*per_paths(checkout, "layout", lambda: tuple(checkout.git.layout())))
    findings = [*_empty_submodules(checkout, ".", layout.submodules), *_pointers(checkout, layout.large_files)]
    targets = {link: os.path.realpath(checkout.root / link) for link in layout.links}
    for context in contexts:
        context.findings += findings
        for link, target in targets.items():
            if os.path.exists(target) and not context.foreign(link, target, "is a tracked link to"):
                context.depends_on(link, [target])
    return findings


def _empty_submodules(checkout: Checkout, parent: str, tracked: list[str] | None = None) -> Iterator[Finding]:
    """Report empty submodules, at any depth. If `tracked` is given, other entries in .gitmodules are skipped."""

    def read(reads: Reads) -> list[tuple[str, bool]]:
        file = checkout.root / parent / ".gitmodules"
        return checkout.git.submodule_paths(file) if reads.watch(file) else []

    if tracked == []:
        return
    for name, is_updated in memoised(checkout, ("submodules", parent), read):
        path = joined(parent, name)
        if path == parent or not is_within(path, parent) or (tracked is not None and name not in tracked):
            continue
        if (checkout.root / path / ".git").exists():
            yield from _empty_submodules(checkout, path)
        elif is_updated and (checkout.root / path).is_dir():
            command = ["git", "submodule", "update", "--init", "--recursive", "--", name]
            fix = Fix(path, command, parent, stage="checkout")
            yield blocker("missing-dependency", path, f"The submodule {path} is empty", fix)


def _pointers(checkout: Checkout, large_files: list[str]) -> Iterator[Finding]:
    def find(reads: Reads) -> list[str]:
        return [path for path in large_files if reads.content(checkout.root / path, len(_LFS_POINTER)) == _LFS_POINTER]

    if pointers := large_files and per_index(checkout, "pointers", find):
        fix = Fix(pointers[0], ["git", "lfs", "pull"], stage="checkout")
        message = f"Git LFS has left a pointer in place of {format_list(pointers)}"
        advice = " && ".join(git_command(checkout.root, "lfs", verb) for verb in ("install", "pull"))
        yield blocker("missing-dependency", pointers[0], message, fix, advice)
