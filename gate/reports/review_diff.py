"""The parts of a review that come from the diff: edits to test files, and new suppressions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from checks.files.kinds import is_source
from gate.git.diffs.patches import read_hunks
from gate.git.repository import Repository
from gate.git.trees import Change, Entry, read_small_blobs
from gate.verify.verdicts import ChangedTest

_MAX_FILES = 10
_MAX_FILE_BYTES = 1024 * 1024
_MAX_LINES_OF_A_FILE = 60
_MAX_LINES = 200
_MAX_LINE_LENGTH = 200
_SUPPRESSION = re.compile(
    r"""(?ix) \b(?:type|pyright|ty|mypy|pyrefly):\s*ignore | \#\s*(?:\w+:\s*)?noqa\b | \#\s*nosec\b | pylint:\s*disable
    | pragma:\s*no\s*cover | @ts-(?:ignore|nocheck|expect-error) | \b(?:es|ox)lint-disable | \bbiome-ignore
    | \b(?:istanbul|c8|v8)\ ignore | //\s*(?:nolint|lint:ignore) | \#!?\[allow\( | @SuppressWarnings
    | rubocop:disable | shellcheck\ disable"""
)


@dataclass
class TestFileDiff:
    path: str
    diff: str
    omitted_lines: int


@dataclass
class Suppression:
    path: str
    line: int
    text: str


def diff_test_files(
    repo: Repository, base: str, commit: str, files: list[Change], changed: Sequence[ChangedTest]
) -> tuple[list[TestFileDiff], list[str]]:
    """Return the diffs of these test files with the changed tests first, and the files that there was no room for.

    If no test changed, added lines hide nothing, so only the hunks that remove a line are shown.
    """
    their_files = {test.file or test.id for test in changed}
    names = {word for test in changed for word in re.findall(r"[^:.>/]+", test.id.partition("[")[0])[-1:]}
    files = [each for each in files if changed or each.old]
    files.sort(key=lambda each: (each.path not in their_files, each.old is None))
    blobs = _read(repo, files[:_MAX_FILES])
    diffs, room = [], _MAX_LINES
    omitted = [each.path for each in files[_MAX_FILES:]]
    for path, *entries in files[:_MAX_FILES]:
        if not room or any(b"\0" in blobs.get(entry.oid, b"\0") for entry in entries if entry):  # binary or too large
            omitted.append(path)
            continue
        hunks = read_hunks(repo, base, commit, path)
        hunks = [hunk for hunk in hunks if changed or any(line.startswith("-") for line in hunk)]
        if sum(map(len, hunks)) > min(room, _MAX_LINES_OF_A_FILE):
            hunks.sort(key=lambda hunk: not _mentions("\n".join(hunk), names))
        lines = [line[:_MAX_LINE_LENGTH] for hunk in hunks for line in hunk]
        if shown := lines[: min(room, _MAX_LINES_OF_A_FILE)]:
            diffs.append(TestFileDiff(path, "\n".join(shown), len(lines) - len(shown)))
            room -= len(shown)
    return diffs, omitted


def new_suppressions(repo: Repository, changes: Sequence[Change]) -> list[Suppression]:
    """Return the added lines that silence a linter, a type checker or coverage. A line that only moved is not new."""
    changes = [each for each in changes if is_source(each.path)]
    blobs = _read(repo, changes)

    def found_in(path: str, entry: Entry | None) -> Iterator[Suppression]:
        text = blobs.get(entry.oid, b"").decode(errors="replace") if entry else ""
        for number, line in enumerate(text.split("\n"), 1):
            if _SUPPRESSION.search(line):
                yield Suppression(path, number, line.strip()[-_MAX_LINE_LENGTH:])

    before = Counter(each.text for path, old, _ in changes for each in found_in(path, old))
    added = []
    for each in (each for path, _, new in changes for each in found_in(path, new)):
        before[each.text] -= 1
        if before[each.text] < 0:
            added.append(each)
    return added


def _mentions(text: str, names: set[str]) -> bool:
    return any(name.strip() in text for name in names)


def _read(repo: Repository, changes: list[Change]) -> dict[str, bytes]:
    oids = [entry.oid for each in changes for entry in (each.old, each.new) if entry]
    return read_small_blobs(repo, oids, _MAX_FILE_BYTES)
