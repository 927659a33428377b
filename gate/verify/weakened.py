"""Edits that may make the checks easier to pass. They are often legitimate, so they are noted and never block."""

import posixpath
import re
from collections.abc import Iterator

from checks.files.kinds import is_source, is_test_file
from checks.findings import Finding
from checks.text import format_list
from gate.git.repository import Repository
from gate.git.trees import Change, Entry, read_blobs

_TEST_NAME = r"""\b(?:def|func) +((?:test|Test)\w*)|\b(?:it|test)(?:\.\w+)?\(\s*['"`]([^'"`\n]+)|#\[test\]\s*fn (\w+)"""
_SKIP_MARK = (
    r"\b(?:pytest\.(?:mark\.)?(?:skip|xfail)|skipTest|expectedFailure|(?:it|test|describe)\.(?:skip|only|todo)\b"
    r"|x(?:it|test|describe)\(|t\.Skip)|@(?:unittest\.)?skip|@Disabled|@Ignore|#\[ignore"
)
_SETTINGS_FILE = (
    r"\.?(?:pytest|ruff|mypy|clippy|rustfmt|golangci|biome|rubocop)\.\w+|tox\.ini|noxfile\.py|tsconfig.*\.json"
    r"|\.(?:flake8|coveragerc|pylintrc|eslintignore|eslintrc.*|mocharc.*)|(?:jest|vitest|eslint)\.config\.\w+"
)
# Files that are mostly about something else, with the parts that configure tests and linters.
_SETTINGS_WITHIN = {
    "pyproject.toml": r"(?ms)^\[+tool\.(?:pytest|ruff|mypy|coverage|pyright|pylint|tox)\b.*?(?=^\[|\Z)",
    "setup.cfg": r"(?ms)^\[(?:tool:pytest|flake8|mypy|coverage)\b.*?(?=^\[|\Z)",
    "conftest.py": r"(?ms)^(?:collect_ignore|def pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish)).*?(?=^\w|\Z)",
}
_MAX_FILES = 500


def weakened_checks(repo: Repository, changes: list[Change]) -> list[Finding]:
    tests = [change for change in changes if is_test_file(change.path) and is_source(change.path)]
    mixed = [change for change in changes if posixpath.basename(change.path) in _SETTINGS_WITHIN]
    tests, mixed = tests[:_MAX_FILES], mixed[:_MAX_FILES]
    blobs = read_blobs(repo, (entry.oid for change in tests + mixed for entry in (change.old, change.new) if entry))

    def found(pattern: str, entry: Entry | None) -> list[str]:
        text = blobs.get(entry.oid, b"").decode(errors="replace") if entry else ""
        return [match[match.lastindex or 0].strip() for match in re.finditer(pattern, text)]

    def notes() -> Iterator[tuple[str, str, str]]:
        names_now = {change.path: set(found(_TEST_NAME, change.new)) for change in tests}
        anywhere = set().union(*names_now.values())
        collected = set().union(*(names for path, names in names_now.items() if is_test_file(posixpath.basename(path))))
        moved = {change.new.oid for change in changes if change.new}
        for path, old, new in tests:
            names = found(_TEST_NAME, old)
            surviving = collected if is_test_file(posixpath.basename(path)) else anywhere
            if lost := [name for name in names if name not in surviving]:
                yield "tests-deleted", path, f"{path} no longer has {format_list(lost, 3)}"
            elif old and not new and not names and old.oid not in moved:
                yield "tests-deleted", path, f"{path} was deleted"
            if len(found(_SKIP_MARK, new)) > len(found(_SKIP_MARK, old)):
                yield "tests-skipped", path, f"{path} has a new skip mark"
        for path, old, new in changes:
            name = posixpath.basename(path)
            part = _SETTINGS_WITHIN.get(name)
            if found(part, old) != found(part, new) if part else re.fullmatch(_SETTINGS_FILE, name):
                yield "check-config-changed", path, f"{path} changes how tests or linters are configured"

    return [Finding(kind, message, path=path) for kind, path, message in notes()]
