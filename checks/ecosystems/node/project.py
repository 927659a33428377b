"""Reads a Node project or workspace from its manifests, and recognises its install in a check, as in `npm ci`."""

import os
import posixpath
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from checks.commands.analysis import Invocation
from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, items, memoised, table
from checks.files.package_managers import LOCKFILES, NODE_LOCKFILES, NODE_MANAGERS

_HARMLESS_OPTIONS = frozenset(
    """--prefix --dir --cwd -C --silent -s --quiet -q --loglevel --reporter --no-audit --no-fund --no-progress --offline
    --prefer-offline --ignore-scripts --frozen-lockfile --immutable --legacy-peer-deps --non-interactive --no-save
    --include""".split()  # noqa: SIM905
)


class Project(NamedTuple):
    folder: str
    """The folder where the install runs: the workspace's root, if there is one."""
    manager: str
    lock: str | None
    is_berry: bool
    """Yarn 2 or later."""
    install: str
    wants: dict[str, dict[str, str]]
    """The required packages and their ranges, for the project's folder and each member's."""
    members: dict[str, str]
    """The folder of each package in the workspace, by name."""
    has_runtime_dependencies: bool


def project_near(checkout: Checkout, cwd: str) -> Project:
    folder = checkout.nearest(cwd, "package.json") or "."
    return Project._make(memoised(checkout, ("node-project", folder), lambda reads: (*_read(checkout, folder, reads),)))


def packages_in(node_modules: str | Path, reads: Reads) -> list[str]:
    names = [name for name in reads.names(node_modules) if name[0] != "."]
    scopes = [name for name in names if name[0] == "@"]
    scoped = [f"{scope}/{name}" for scope in scopes for name in reads.names(f"{node_modules}/{scope}")]
    return [name for name in names if name[0] != "@"] + scoped


def _read(checkout: Checkout, start: str, reads: Reads) -> Project:
    folder, members = start, _members(checkout, start, reads)
    for above in parent_folders(start)[1:] if not members else ():
        if start in (listed := _members(checkout, above, reads)):
            folder, members = above, listed
            break
    base = checkout.root / folder
    manifests = {each: reads.json(checkout.root / each / "package.json") for each in (folder, *members)}
    pinned, _, version = str(manifests[folder].get("packageManager", "")).partition("@")
    locks = [name for name in NODE_LOCKFILES if reads.watch(base / name)]
    locks.sort(key=lambda name: LOCKFILES[name] != pinned)
    if locks:
        manager = LOCKFILES[locks[0]]
    elif pinned in NODE_MANAGERS:
        manager = pinned
    else:
        manager = "pnpm" if reads.watch(base / "pnpm-workspace.yaml") else "npm"
    is_modern = version[:2] not in ("", "1.")
    is_berry = manager == "yarn" and (is_modern or "__metadata" in reads.text(base / "yarn.lock", 512))
    is_linked = not is_berry or reads.yaml(base / ".yarnrc.yml").get("nodeLinker") in ("node-modules", "pnpm")
    wants: dict[str, dict[str, str]] = {}
    for each, manifest in manifests.items():
        listed_packages = table(manifest, "devDependencies") | table(manifest, "dependencies")
        optional = table(manifest, "optionalDependencies")
        wants[each] = {name: str(wanted) for name, wanted in listed_packages.items() if name not in optional}
    lock = joined(folder, locks[0]) if locks else None
    install = joined(folder, "node_modules" if is_linked else ".pnp.cjs")
    by_name = {str(manifests[each]["name"]): each for each in members if "name" in manifests[each]}
    has_runtime = any(table(manifest, "dependencies") for manifest in manifests.values())
    return Project(folder, manager, lock, is_berry, install, wants, by_name, has_runtime)


def _members(checkout: Checkout, folder: str, reads: Reads) -> list[str]:
    declared = reads.json(checkout.root / folder / "package.json").get("workspaces")
    declared = reads.yaml(checkout.root / folder / "pnpm-workspace.yaml").get("packages", declared)
    patterns = [str(each) for each in items(table(declared).get("packages", declared))]
    if not patterns:
        return []
    reads.watch(checkout.git.index)

    def is_member(path: str) -> bool:
        relative = posixpath.relpath(path, folder)
        globs = {each: os.path.normpath(each.lstrip("!")) for each in patterns}
        globs = {each: glob for each, glob in globs.items() if "**" in glob or glob.count("/") == relative.count("/")}
        fitting = [each for each, glob in globs.items() if fnmatchcase(relative, glob)]
        return path != folder and bool(fitting) and not any(each.startswith("!") for each in fitting)

    return list(filter(is_member, (posixpath.dirname(path) or "." for path in checkout.tracked.named("package.json"))))


def folder_of(call: Invocation) -> str:
    named = (value for name, value in call.options.items() if name in ("--prefix", "--dir", "--cwd", "-C"))
    return joined(call.cwd, next(named, ".")) if call.program in NODE_MANAGERS else call.cwd


def is_install(call: Invocation) -> bool:
    is_verb = call.operands[:1] in (["ci"], ["install"], ["i"]) or (call.program == "yarn" and not call.operands)
    return call.program in NODE_MANAGERS and is_verb and not call.options.keys() & {"-g", "--global", "--version"}


def surely_installs(calls: list[Invocation], folder: str, *, is_locked: bool) -> bool:
    """Whether the whole of the project in `folder` is installed before any of its code can run."""
    harmless = _HARMLESS_OPTIONS if is_locked else _HARMLESS_OPTIONS | {"--no-package-lock", "--no-lockfile"}
    for call in calls:
        if call.program not in NODE_MANAGERS:
            break
        is_whole = len(call.operands) < 2 and call.options.keys() <= harmless and folder_of(call) == folder
        if call.must_succeed and is_install(call) and is_whole:
            return True
    return False
