"""Finds the protected files, which decide what the checks do, and reports a candidate's changes to them."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from checks.commands.analysis import TOOLING, analyze_command
from checks.commands.invocations import Setting
from checks.commands.pytest_config import CONFIG_FILES
from checks.config.registry import FILE_NAME, Command, Registry
from checks.files.checkout import joined, parent_folders
from checks.files.kinds import is_test_file
from checks.findings import Finding
from gate.git.snapshots.listings import matching, pattern_for
from gate.git.trees import Change, Tree, changes_between
from gate.workspace import Workspace

_SHELL_OR_MAKE = r"\.(?:(?:ba|z)?sh|mk)$|(?:^|/)(?:GNU)?[Mm]akefile$"
_SHEBANG = r"#!.*\b(?:ba|da|z)?sh\b"


class Protected(NamedTuple):
    patterns: list[str]
    files: list[str]
    settings: list[Setting]

    def as_patterns(self) -> list[str]:
        """Return gitignore patterns for every file that contains something protected."""
        patterns = [*self.patterns, *map(pattern_for, self.files)]
        for path, _, rule in self.settings:
            if rule == "pytest":
                patterns += [joined("/", posixpath.dirname(path), name) for name in ("*.toml", "*.ini", "setup.cfg")]
            else:
                patterns.append(path.replace("*/", "**/") if "*" in path else pattern_for(path))
        return list(dict.fromkeys(patterns))


def find_protected(workspace: Workspace, registry: Registry, *commits: str) -> Protected:
    """Return the files and scripts that the registry's commands use in any of these commits."""
    commands = [(check.command, check.cwd) for check in registry.checks.values()]

    def read() -> tuple[list[str], list[tuple[Any, ...]]]:
        files = {FILE_NAME}
        settings: set[Setting] = set()
        folders = {"."}
        for tree in (Tree(workspace.repo, commit) for commit in set(commits)):
            tree.blob(FILE_NAME)
            for command, cwd in commands:
                found = analyze_command(command, cwd, tree.files._replace(cache=workspace.cache))
                files.update(set(found.scripts) - _product_scripts(found.scripts, command, cwd, tree))
                settings.update(found.settings)
                for call in (*found.invocations, *found.guessed):
                    for word in ("", *(call.argv[1:] if "pytest" in " ".join(call.argv) else ())):
                        folders.update(parent_folders(joined(call.cwd, word)))
            files.update(tree.links.values())
        settings.update(Setting(joined(folder, name), (), "pytest") for folder in folders for name in CONFIG_FILES)
        return sorted(files), sorted(map(tuple, settings))

    files, settings = workspace.cache.remember(("protected files", commands, commits), read)
    patterns = [*registry.protected, *(f"/{path}" for path in files if "*" in path)]
    return Protected(patterns, files, [Setting(*row) for row in settings])


def _product_scripts(scripts: list[str], command: Command, cwd: str, tree: Tree) -> set[str]:
    """Return the shell scripts that a command reaches only through the tests that examine them."""
    from gate.verify.test_files.shell_products import shell_products

    if products := shell_products(scripts, tree.text):
        without_tests = tree.files._replace(read=lambda path: "" if is_test_file(path) else tree.files.read(path))
        products.difference_update(analyze_command(command, cwd, without_tests).scripts)
    return products


def review_changes(workspace: Workspace, protected: Protected, base: str, commit: str) -> list[Finding]:
    """Return a blocker for each protected change in `base..commit`."""
    if base == commit:
        return []
    trunk = workspace.trunk.commit

    def review() -> list[dict[str, Any]]:
        changes = changes_between(workspace.repo, base, commit)
        trees = (Tree(workspace.repo, each) for each in (base, commit, trunk))
        violations = dict(_violations(protected, changes, *trees))
        findings = [Finding("protected-path", message, True, path=path) for path, message in violations.items()]
        return [vars(finding) for finding in findings[:100]]

    reviewed = workspace.cache.remember(("review", protected, base, commit, trunk), review)
    return [Finding(**fields) for fields in reviewed]


def review_scripts(workspace: Workspace, base: str, commit: str, scripts: set[str]) -> list[Finding]:
    """Return a blocker for each script that `base..commit` changes, among those that a trace shows a check to start.

    As when commands are read, a script counts if it is a shell script, a Makefile or tooling, and is neither a test
    nor a product that tests examine.
    """
    if base == commit or not scripts:
        return []

    def review() -> list[str]:
        from gate.verify.test_files.shell_products import shell_products

        old, trunk = Tree(workspace.repo, base), Tree(workspace.repo, workspace.trunk.commit)
        commands = scripts - shell_products(scripts, old.text)
        return [
            path
            for path, _, new in changes_between(workspace.repo, base, commit)
            if path in commands
            and not is_test_file(path)
            and (
                re.search(_SHELL_OR_MAKE, path) or re.search(TOOLING, path) or re.match(_SHEBANG, old.text(path) or "")
            )
            and new != trunk.entry(path)[0]
        ]

    paths = workspace.cache.remember(("started scripts", base, commit, workspace.trunk.commit, sorted(scripts)), review)
    return [
        Finding("protected-path", f"{path} is protected, and this branch changes it", True, path=path) for path in paths
    ]


def review_uncommitted(protected: Protected, paths: list[str]) -> list[Finding]:
    """Return a blocker for each wholly protected file in `paths`. Partly protected files are reviewed on commit."""
    return [
        Finding("protected-path", f"{path} is protected, and has uncommitted changes", True, path=path)
        for path in _wholly_protected(protected, paths)[:100]
    ]


def _wholly_protected(protected: Protected, paths: Collection[str]) -> list[str]:
    return sorted({*matching(paths, protected.patterns), *set(protected.files).intersection(paths)})


def _violations(
    protected: Protected, changes: Sequence[Change], old: Tree, new: Tree, trunk: Tree
) -> Iterator[tuple[str, str]]:
    """Yield each protected change as (path, message). Taking the trunk's version, as by cherry-pick, is allowed."""
    from checks.commands.settings import describe_change
    from gate.verify.test_files.shell_products import only_appends_to_test

    changed = {change.path: change for change in changes}
    for path in _wholly_protected(protected, changed):
        is_declared = bool(matching([path], protected.patterns))
        is_extended = not is_declared and only_appends_to_test(path, old.text(path) or "", new.text(path) or "")
        if changed[path].new != trunk.entry(path)[0] and not is_extended:
            yield path, f"{path} is protected, and this branch changes it"
    for setting in protected.settings:
        paths = [path for path in changed if fnmatchcase(path, setting.path)] if "*" in setting.path else [setting.path]
        for path in filter(changed.__contains__, paths):
            part = setting._replace(path=path)
            if (message := describe_change(part, old.files, new.files)) and describe_change(
                part, trunk.files, new.files
            ):
                yield path, message
