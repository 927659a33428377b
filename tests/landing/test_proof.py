"""The proof of delivery, against each way in which a change can arrive, seem to, or be undone."""

from functools import cache

import pytest

from gate.landing.proof.delivery import delivery_status, prove
from gate.workspace import Workspace

LINES = "".join(f"line {number}\n" for number in range(30))
OURS = LINES.replace("line 3\n", "ours\n")
NEW = "".join(f"new {number}\n" for number in range(10))

CHANGE = {"a.txt": OURS, "src/new.txt": NEW, "old.txt": None}
MERGE = "merge -q --no-ff --no-edit work"
SQUASH = ["merge -q --squash work", "commit -qm Squash"]
ELSEWHERE = {"a.txt": LINES.replace("line 25\n", "theirs\n")}
ALL = ["a.txt", "old.txt", "run.sh", "src/new.txt"]

HISTORIES = {
    "merged": ([MERGE], "present", []),
    "squashed beside an edit of the same file": ([ELSEWHERE, *SQUASH], "present", []),
    "file renamed before": (["mv a.txt b.txt", {}, *SQUASH], "present", []),
    "file renamed after": ([*SQUASH, "mv a.txt b.txt", {}], "present", []),
    "new file renamed twice": ([*SQUASH, "mv src/new.txt x.txt", {}, "mv x.txt y.txt", {}], "present", []),
    "folder renamed": ([*SQUASH, "mv src lib", {}], "present", []),
    "merged and reverted": ([MERGE, "revert --no-edit -m1 HEAD"], "missing", ALL),
    "merged with -s ours": ([f"{MERGE} -s ours"], "missing", ALL),
    "file dropped": ([MERGE, {"src/new.txt": None}], "missing", ["src/new.txt"]),
    "renamed and dropped": ([MERGE, "mv src/new.txt x.txt", {}, {"x.txt": None}], "missing", ["src/new.txt"]),
    "mode lost": ([MERGE, "checkout HEAD~ -- run.sh", {}], "missing", ["run.sh"]),
    "deletion undone": ([MERGE, {"old.txt": "old\n"}], "missing", ["old.txt"]),
    "a like file from somebody else": ([{"theirs.txt": NEW}], "missing", ALL),
    "same line edited later": ([MERGE, {"a.txt": OURS.replace("ours", "later")}], "unknown", ["a.txt"]),
    "new file renamed and edited": ([MERGE, {"src/new.txt": None, "x.txt": f"{NEW}more\n"}], "unknown", ["x.txt"]),
    "new file renamed and much longer": ([MERGE, {"src/new.txt": None, "x.txt": NEW + LINES}], "unknown", ["x.txt"]),
    "new file dropped for one with a line of it": (
        [MERGE, {"src/new.txt": None, "x.txt": f"new 1\n{LINES}"}],
        "missing",
        ["src/new.txt"],
    ),
}


@pytest.fixture
def repo(project):
    """On main, with the branch `work`: an edit, a new file, a deletion and a new mode."""
    repo = project(None, {"a.txt": LINES, "old.txt": "old\n", "run.sh": "true\n", "src/kept.txt": "kept\n"})
    repo.git("switch", "-qc", "work")
    (repo.root / "run.sh").chmod(0o755)
    repo.commit(CHANGE)
    repo.git("switch", "-q", "main")
    return repo


def lettered(letters):
    return {"a.txt": "".join(f"{letter}\n" for letter in letters)}


def play(repo, steps):
    """Returns the workspace, the base, the commit and the tip."""
    for step in steps:
        repo.git(*step.split()) if isinstance(step, str) else repo.commit(step)
    return Workspace(repo.root), *repo.git("rev-parse", "work~", "work", "main").split()


@pytest.mark.parametrize("name", HISTORIES)
def test_the_proof_goes_by_content(repo, name):
    steps, content, paths = HISTORIES[name]
    workspace, base, commit, tip = play(repo, steps)
    objects = repo.git("count-objects")
    assert prove(workspace, base, commit, tip) == (content, paths)
    if MERGE in steps[:1] and not steps[2:]:  # the fork point is then not the merge base
        assert prove(workspace, None, commit, tip) == (content, paths)
    assert repo.git("count-objects") == objects


@pytest.mark.parametrize("first_half", [[MERGE], SQUASH])
def test_the_first_half_of_a_branch_is_not_the_branch(repo, first_half):
    workspace, base, _, tip = play(repo, first_half)
    repo.git("switch", "-q", "work")
    taken_back = repo.commit({"src/new.txt": None})
    assert prove(workspace, base, taken_back, tip) == ("missing", ["src/new.txt"])
    repo.git("switch", "-q", "main")
    assert prove(workspace, base, taken_back, repo.commit({"src/new.txt": None})) == ("present", [])


def test_an_earlier_state_of_a_branch_is_found_behind_any_number_of_commits(repo):
    workspace, base, _, tip = play(repo, SQUASH)
    repo.git("switch", "-q", "work")
    repo.commit({"src/new.txt": None})
    for number in range(26):
        repo.commit({"src/new.txt": f"try {number}\n"})
        last = repo.commit({"src/new.txt": None})
    assert prove(workspace, base, last, tip) == ("missing", ["src/new.txt"])


@pytest.mark.parametrize(
    "versions", ["cccabbc cccbcabbc ccacabbc", "acaccab acaccaab accccab", "bcccaaa bcccccaaa baacccaaa"]
)
def test_repeated_lines_mislead_neither_way(project, versions):
    """The base, the change and the target, with a line for each letter."""
    start, ours, theirs = (lettered(each) for each in versions.split())
    repo = project(None, start)
    repo.worktree("work", ours)
    assert prove(*play(repo, [theirs])).content == "missing"
    assert prove(*play(repo, SQUASH)).content == "present"


def test_a_match_that_rests_on_one_alignment_of_repeated_lines_is_unknown(project):
    repo = project(None, lettered("baabaabaaba"))
    repo.worktree("work", lettered("baababaabaaa"))
    assert prove(*play(repo, [lettered("baaaabaabaaaaaa")])).content == "unknown"


def test_a_merge_driver_cannot_hide_missing_work(repo):
    repo.git("config", "--global", "merge.ours.driver", "true")
    repo.write({".git/info/attributes": "* merge=ours\n"})
    found = play(repo, [ELSEWHERE | {".gitattributes": "* merge=ours\n"}, MERGE])
    assert prove(*found) == ("missing", ["a.txt"])


FATES = {
    "abcd aXcd aXcd aXYd": "built-on",
    "abcd aXcd aXcd aZcd": "built-on",
    "abcd aXcd aXcd aXYd abYd": "undone",
    "abcd aXcd aXcd abcd aZcd": "undone",
    "abcd aXcd aXcd abcd abYd aXYd": "absent",
    "abcd aXcd aZcd": "absent",
    "abcd aXYd aXYd abYd": "undone",
    "abcd acd acd aYd abYd": "undone",
    "abcd abXcd abXcd abXYd abYd": "undone",
    "abcd abXcd abXcd abXYcd abYcd": "undone",
    "abcd abXcd abXcd abYcd": "built-on",
}


def test_work_that_was_built_on_is_told_from_work_that_was_undone(project):
    """The base, the change, and the target's later versions, with a line for each letter."""
    repo = project(None, lettered("abcd"))
    workspace, base, found = Workspace(repo.root), repo.head, {}

    @cache
    def history(*versions):
        repo.git("checkout", "-q", history(*versions[:-1]) if versions[1:] else base)
        return repo.commit(lettered(versions[-1]))

    for case in FATES:
        _, change, *later = case.split()
        found[case] = delivery_status(workspace, base, history(change), history(*later)).state
    assert found == FATES
    assert delivery_status(workspace, base, history("aXcd"), history("aXcd", "aXYd")).present_at == history("aXcd")


def test_a_revert_is_seen_behind_a_pull(repo):
    remotes = [*SQUASH, "revert --no-edit HEAD"]
    pull = ["switch -qc pulled", *remotes, "switch -q main", ELSEWHERE, "merge -q --no-edit pulled"]
    assert delivery_status(*play(repo, pull)).state == "undone"


def test_a_partial_clone_fetches_the_blobs_that_the_proof_needs(repo):
    _, *commits = play(repo, [ELSEWHERE, *SQUASH])
    repo.git("config", "uploadpack.allowFilter", "true")
    assert prove(Workspace(repo.clone("partial", "--filter=blob:none").root), *commits) == ("present", [])
