"""What a change does to test files, and the trees in which the base's versions of them run."""

from typing import NamedTuple


class SuiteChanges(NamedTuple):
    files: list[str]
    """The test files that were added, changed or removed. A mixed file counts if its test or lint sections changed."""
    with_base_tests: str | None
    """The candidate's tree with the base's test files and no new ones. None if there is no need to run it."""
    with_base_config: str | None
    """The candidate's tree with the base's lint and type configuration. None if that is unchanged."""


class SupportChanges(NamedTuple):
    files: list[str]
    """The changed files that probably serve tests but may be product: helpers, golden files, aliases and scripts."""
    with_base_support: str | None
    """The candidate's tree with the base's test files and the base's version of these, except for scripts."""
    with_base_scripts: str | None = None
    """The same, with the base's scripts too. It is a separate tree, because one of them may be the broken product."""
