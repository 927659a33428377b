"""Reads a Node project, or the workspace that contains it, from package.json and the lockfile."""

import os
import posixpath
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from checks.files.checkout import Checkout, joined, parent_folders
from checks.files.memo import Reads, items, memoised, table
from checks.files.package_managers import LOCKFILES, NODE_LOCKFILES, NODE_MANAGERS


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
    scoped = [
        f"{scope}/{name}" for scope in names if scope[0] == "@" for name in reads.names(f"{node_modules}/{scope}")
    ]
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
    is_berry = manager == "yarn" and (
        version[:2] not in ("", "1.") or "__metadata" in reads.text(base / "yarn.lock", 512)
    )
    is_linked = not is_berry or reads.yaml(base / ".yarnrc.yml").get("nodeLinker") in ("node-modules", "pnpm")
    wants = {
        each: {
            name: str(wanted)
            for name, wanted in (table(manifest, "devDependencies") | table(manifest, "dependencies")).items()
            if name not in table(manifest, "optionalDependencies")
        }
        for each, manifest in manifests.items()
    }
    return Project(
        folder=folder,
        manager=manager,
        lock=joined(folder, locks[0]) if locks else None,
        is_berry=is_berry,
        install=joined(folder, "node_modules" if is_linked else ".pnp.cjs"),
        wants=wants,
        members={str(manifests[each]["name"]): each for each in members if "name" in manifests[each]},
        has_runtime_dependencies=any(table(manifest, "dependencies") for manifest in manifests.values()),
    )


def _members(checkout: Checkout, folder: str, reads: Reads) -> list[str]:
    declared = reads.json(checkout.root / folder / "package.json").get("workspaces")
    declared = reads.yaml(checkout.root / folder / "pnpm-workspace.yaml").get("packages", declared)
    patterns = [str(each) for each in items(table(declared).get("packages", declared))]
    if not patterns:
        return []
    reads.watch(checkout.git.index)

    def is_member(path: str) -> bool:
        fitting = [
            each for each in patterns if _fits(posixpath.relpath(path, folder), os.path.normpath(each.lstrip("!")))
        ]
        return path != folder and bool(fitting) and not any(each.startswith("!") for each in fitting)

    return list(filter(is_member, (posixpath.dirname(path) or "." for path in checkout.tracked.named("package.json"))))


def _fits(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))
