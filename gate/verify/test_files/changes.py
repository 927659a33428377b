"""Finds the test files that a change touches, and builds the trees in which the base's tests run on its code."""

from collections.abc import Collection

from checks.config.registry import Registry
from gate.git.tree_edits import trees_exist
from gate.verify.test_files.records import SuiteChanges, SupportChanges
from gate.workspace import Workspace


def find_suite_changes(
    workspace: Workspace, registry: Registry, base: str, commit: str, reported: Collection[str] = ()
) -> SuiteChanges:
    return find_changes(workspace, registry, base, commit, reported)[0]


def find_changes(
    workspace: Workspace, registry: Registry, base: str, commit: str, reported: Collection[str] = ()
) -> tuple[SuiteChanges, SupportChanges]:
    """Compare two commits or trees, given by id. `reported` has the files in which the base reported tests."""
    if base == commit:
        return SuiteChanges([], None, None), SupportChanges([], None)
    commands = [(check.cwd, check.command) for check in registry.checks.values()]
    key = ("test files and test support", base, commit, tuple(registry.tests.paths), commands, sorted(reported))
    if known := workspace.cache.get(key):
        suite, support = SuiteChanges(*known[0]), SupportChanges(*known[1])
        trees = [tree for tree in (*suite[1:], *support[1:]) if tree]
        if not trees or trees_exist(workspace.repo, *trees):
            return suite, support
    from gate.verify.test_files.base_trees import build_base_trees

    suite, support = build_base_trees(workspace.repo, workspace.cache, registry, base, commit, reported)
    workspace.cache.put(key, (tuple(suite), tuple(support)))
    return suite, support
