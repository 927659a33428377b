"""Finds the protected files, which decide what the checks do, and reports a candidate's changes to them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from checks.commands.analysis import analyze_command, package_scripts
from checks.config.registry import FILE_NAME, Registry
from checks.files.checkout import joined, parent_folders
from checks.findings import Finding
from gate.git.listings import matching, pattern_for
from gate.git.trees import Change, Tree, changes_between
from gate.workspace import Workspace

_PACKAGE_MANAGER_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_HOW_SCRIPTS_RUN = r"(?im)^\W*(?:script[-_]?shell|node[-_]?options|if[-_]?present|yarn-?path)\b[^\r\n]*"


class Protected(NamedTuple):
    patterns: list[str]
    files: list[str]
    package_scripts: list[tuple[str, str]]
    pytest_folders: list[str]

    def as_patterns(self) -> list[str]:
        """Return gitignore patterns for every file that contains something protected."""
        paths = [*self.files, *(manifest for manifest, _ in self.package_scripts)]
        settings = ("*.toml", "*.ini", "setup.cfg")
        nearby = [joined("/", folder, name) for folder in self.pytest_folders for name in settings]
        return [*self.patterns, *map(pattern_for, paths), *nearby]


def find_protected(workspace: Workspace, registry: Registry, *commits: str) -> Protected:
    """Return the files and scripts that the registry's commands use in any of these commits."""
    commands = [(check.command, check.cwd) for check in registry.checks.values()]

    def read() -> tuple[list[str], list[tuple[str, str]], list[str]]:
        files, scripts, folders = {FILE_NAME}, set(), {"."}
        for tree in (Tree(workspace.repo, commit) for commit in set(commits)):
            tree.blob(FILE_NAME)
            for command, cwd in commands:
                found = analyze_command(command, cwd, tree.files._replace(cache=workspace.cache))
                files.update(found.scripts)
                scripts.update(found.package_scripts)
                for call in found.invocations:
                    for word in ("", *(call.argv[1:] if "pytest" in " ".join(call.argv) else ())):
                        folders.update(parent_folders(joined(call.cwd, word)))
            files.update(tree.links.values())
        return sorted(files), sorted(scripts), sorted(folders)

    files, scripts, folders = workspace.cache.remember(("protected-files", commands, commits), read)
    return Protected([*registry.protected, *(f"/{path}" for path in files if "*" in path)], files, scripts, folders)


def review_changes(workspace: Workspace, protected: Protected, base: str, commit: str) -> list[Finding]:
    """Return a blocker for each protected change in `base..commit`, and a finding for each weakened test."""
    if base == commit:
        return []
    trunk = workspace.trunk.commit

    def review() -> list[dict[str, Any]]:
        from gate.verify.weakened import weakened_checks

        changes = changes_between(workspace.repo, base, commit)
        trees = (Tree(workspace.repo, each) for each in (base, commit, trunk))
        violations = dict(_violations(protected, changes, *trees))
        findings = [Finding("protected-path", message, True, path=path) for path, message in violations.items()]
        notes = weakened_checks(workspace.repo, [change for change in changes if change.path not in violations])
        return [vars(finding) for finding in findings[:100] + notes[:20]]

    reviewed = workspace.cache.remember(("review", protected, base, commit, trunk), review)
    return [Finding(**fields) for fields in reviewed]


def review_uncommitted(protected: Protected, paths: list[str]) -> list[Finding]:
    """Return a blocker for each wholly protected file in `paths`. Partly protected files are reviewed on commit."""
    return [
        Finding("protected-path", f"{path} is protected, and has uncommitted changes", True, path=path)
        for path in _wholly_protected(protected, paths)[:100]
    ]


def _wholly_protected(protected: Protected, paths: Collection[str]) -> list[str]:
    return sorted({*matching(paths, protected.patterns), *set(protected.files).intersection(paths)})


def _violations(
    protected: Protected, changes: list[Change], old: Tree, new: Tree, trunk: Tree
) -> Iterator[tuple[str, str]]:
    """Yield each protected change as (path, message). Taking the trunk's version, as by cherry-pick, is allowed."""
    changed = {change.path: change for change in changes}
    for path in _wholly_protected(protected, changed):
        if changed[path].new != trunk.entry(path)[0]:
            yield path, f"{path} is protected, and this branch changes it"
    for manifest, name in protected.package_scripts:
        if manifest in changed:
            was, now, theirs = (package_scripts(tree.text(manifest)).get(name) for tree in (old, new, trunk))
            if now not in (was, theirs):
                yield manifest, f'The "{name}" script in {manifest} is protected, and this branch changes it'
    for path in changed if protected.package_scripts else ():
        if posixpath.basename(path) in _PACKAGE_MANAGER_SETTINGS:
            was, now, theirs = (re.findall(_HOW_SCRIPTS_RUN, tree.text(path) or "") for tree in (old, new, trunk))
            if now not in (was, theirs):
                yield path, f"How package scripts are run is protected, and {path} changes it"
    for path in changed:
        if path.endswith((".toml", ".ini", ".cfg")) and (posixpath.dirname(path) or ".") in protected.pytest_folders:
            was, now, theirs = (_pytest_selection(path, tree) for tree in (old, new, trunk))
            if now not in (was, theirs):
                yield path, f"pytest's addopts and testpaths are protected, and {path} changes them"


def _pytest_selection(path: str, tree: Tree) -> object:
    from checks.config.pytest_config import CONFIG_FILES, effective_selection, selection

    folder, name = posixpath.split(path)
    if name not in CONFIG_FILES:
        return None
    inherited = (effective_selection(each, tree.text) for each in parent_folders(folder or "."))
    return selection(path, tree.text) or {}, next((entries for entries in inherited if entries is not None), {})
