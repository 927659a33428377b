"""Whether a use is broken by a removal, in each language. Each case is a base, what A does to it, and what B does."""

import pytest

from gate.conflicts.code.breakage import Pairing
from gate.conflicts.code.changes import read_changes
from gate.conflicts.code.parsing import Outlines
from gate.git.repository import Repository
from tests.conflicts import samples, subtle_samples


@pytest.mark.parametrize("sample", [*samples.ALL, *subtle_samples.ALL], ids=lambda sample: sample.name)
def test_only_broken_uses_are_reported(project, sample):
    """Every line of B's that A's change breaks ends in a comment that says how. No other line may be reported."""
    repo = project(None, sample.base)
    base = repo.head
    giver = repo.commit(sample.giver)
    repo.git("checkout", "-q", base)
    user = repo.commit(sample.user)
    outlines = Outlines(Repository.discover(repo.root))
    assert not any(
        each.open for each in outlines.of((path, repo.git("rev-parse", f"{user}:{path}")) for path in sample.user)
    )
    changes = read_changes(outlines, base, giver), read_changes(outlines, base, user)
    found = {
        (use.path, use.line, f"{edit.effect} {edit.name}")
        for edit, use in Pairing(outlines, giver, user).breaks(*changes)
    }
    expected = {
        (path, number, line.partition("=> ")[2])
        for path, content in sample.user.items()
        for number, line in enumerate(content.splitlines(), 1)
        if "=> " in line and line.partition("=> ")[0].rstrip().endswith(("#", "//"))
    }
    assert found == expected
