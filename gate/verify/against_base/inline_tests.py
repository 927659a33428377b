"""Finds the base's tests that live inside product files and that a commit has edited or removed."""

import re
from collections.abc import Sequence

from checks.files.kinds import is_test_file
from checks.results.report import TestResult
from gate.git.trees import changes_between, read_blobs
from gate.workspace import Workspace

_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
# For each file type, text that any file with such a test contains. Markdown can be included as Rust documentation.
_MARKERS = {".rs": rb"test|```|~~~|//[/!] {5}", ".md": rb"```|~~~", ".py": rb">>>"}
_MARKERS |= dict.fromkeys(_SCRIPTS, rb"\.\s*vitest\b")


def edited_inline_tests(workspace: Workspace, base: str, commit: str, tests: Sequence[TestResult]) -> list[TestResult]:
    """Return the tests among `tests`, which passed on `base`, that cannot be rerun as the base wrote them."""
    test_files = {file for file in {test.file for test in tests} if file and is_test_file(file)}
    inline = [test for test in tests if test.file not in test_files]
    if not inline or base == commit:
        return []
    key = ("edited inline tests", base, commit, [(test.id, test.file, test.line) for test in inline])
    return [inline[index] for index in workspace.cache.remember(key, lambda: _edited(workspace, base, commit, inline))]


def _edited(workspace: Workspace, base: str, commit: str, tests: list[TestResult]) -> list[int]:
    changes = [change for change in changes_between(workspace.repo, base, commit) if _suffix(change.path) in _MARKERS]
    blobs = read_blobs(workspace.repo, (entry.oid for change in changes for entry in change[1:] if entry))
    files = {test.file for test in tests}
    before = {
        path: blobs[old.oid]
        for path, old, _ in changes
        if old and old.oid in blobs and (path in files or None in files) and not is_test_file(path)
        if re.search(_MARKERS[_suffix(path)], blobs[old.oid])
    }
    if not before:
        return []
    from gate.verify.against_base.inline_syntax import InlineTest, read_tests

    lost: list[InlineTest] = []
    unclaimed: list[InlineTest] = []
    after = {path: blobs[new.oid] for path, _, new in changes if new and new.oid in blobs}

    def claim(test: InlineTest, candidates: list[InlineTest]) -> bool:
        """Remove the candidate that preserves `test`. One candidate cannot replace two tests with the same text."""
        matches = [candidate for candidate in candidates if candidate.preserves(test)]
        if matches:
            candidates.remove(min(matches, key=lambda candidate: candidate.name != test.name))
        return bool(matches)

    for path, content in before.items():
        current = read_tests(path, after.pop(path, b""))
        names = {test.name for test in current}
        previous = sorted(read_tests(path, content), key=lambda test: test.name not in names)
        lost += [test for test in previous if not claim(test, current)]
        unclaimed += current
    if lost:
        old_content = {path: blobs.get(old.oid, b"") for path, old, _ in changes if old}
        for path, content in after.items():
            current = read_tests(path, content)
            for test in read_tests(path, old_content.get(path, b"")):
                claim(test, current)
            unclaimed += current
    lost = [test for test in lost if not claim(test, unclaimed)]
    return [index for index, result in enumerate(tests) if any(test.produced(result) for test in lost)]


def _suffix(path: str) -> str:
    return "." + path.rpartition(".")[2]
