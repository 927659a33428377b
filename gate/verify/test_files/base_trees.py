"""Puts the base's test files and configuration into the candidate's tree."""

from collections.abc import Collection

from checks.config.registry import Registry
from gate.git.repository import Repository
from gate.git.tree_edits import write_edited_tree
from gate.git.trees import changes_between
from gate.verify.test_files import names


def build_base_trees(
    repo: Repository, registry: Registry, base: str, commit: str, reported: Collection[str]
) -> tuple[list[str], str | None, str | None]:
    changes = changes_between(repo, base, commit)
    tests = {change.path: change.old for change in changes if names.suggests_test(change.path)}
    lint = {path: entry for path, entry in tests.items() if names.is_lint_config(path)}
    with_tests = write_edited_tree(repo, commit, tests) if tests else None
    return sorted(tests), with_tests, write_edited_tree(repo, commit, lint) if lint else None
