"""Work that undoes what landed meanwhile, or commits a copied file, needs a person."""

import subprocess

import pytest

from gate.accept.undoing import _SAYS_REVERT, find_undone
from gate.work.changesets import preview_changeset
from gate.workspace import Workspace
from tests.landing.team import LINES
from tests.support.crew import FILES, REGISTRY, files, task

EDITED = LINES.replace("line 3\n", "theirs\n")
THEIRS = {"feature.txt": "a feature\n", "edited.txt": EDITED, "grown.txt": f"{LINES}helper one\nhelper two\n"}
THEIRS |= {"gone.txt": None, "image.bin": b"\0new"}
BEFORE = {"edited.txt": LINES, "grown.txt": LINES, "gone.txt": "obsolete\n", "image.bin": b"\0old"}
REBASE, SQUASH, COMMIT = "git rebase -q main", "git reset -q --soft main", "git add -A; git commit -qm"
CONFLICTING = (
    f"sed -i.x 's/^line 3$/mine/' edited.txt; rm *.x; echo mine | tee -a grown.txt gone.txt image.bin; {COMMIT} Mine"
)
HISTORIES = {
    f"{SQUASH}; {COMMIT} 'Remove old docs'": set(THEIRS),
    f"git reset -q main; git checkout main -- '*ed.txt' '*.bin'; {COMMIT} Docs": {
        "feature.txt",
        "grown.txt",
        "gone.txt",
    },
    f"echo mine >> grown.txt; {SQUASH}; {COMMIT} Docs": set(THEIRS),
    "git merge -q -s ours --no-edit main": set(THEIRS),
    f"git switch -qc fresh main; git checkout work -- .; {COMMIT} Docs": set(THEIRS) - {"feature.txt"},
    f"cp edited.txt ../old; {REBASE}; cp ../old edited.txt; echo mine >> edited.txt; {COMMIT} Docs": {"edited.txt"},
    f"cp grown.txt ../old; {REBASE}; (echo mine; cat ../old) > grown.txt; {COMMIT} Docs": {"grown.txt"},
    f"{SQUASH}; {COMMIT} 'Add an undo and a revert button'": set(THEIRS),
    f"{SQUASH}; {COMMIT} 'Revert the feature'": set(),
    f"{SQUASH}; {COMMIT} 'Reverted-list support'": set(THEIRS),
    f"{REBASE}; git revert --no-edit main": set(),
    f"{CONFLICTING}; git merge main || git checkout work -- .; {COMMIT} Merge": set(),
    f"{CONFLICTING}; git merge -q -s ours --no-edit main": {"feature.txt"},
    f"git rm -q edited.txt; {COMMIT} Tidy; git merge main || git rm -q edited.txt; {COMMIT} Merge": set(),
    "git merge -q --no-edit main": set(),
    f"git mv grown.txt moved.txt; {COMMIT} Move; git merge -q --no-edit main": set(),
    f"{REBASE}; {SQUASH}; {COMMIT} Docs": set(),
    f"{REBASE}; sed -i.x s/theirs/mine/ edited.txt; sed -i.x s/helper/aid/ grown.txt; rm *.x; {COMMIT} Docs": set(),
    f"{REBASE}; grep -v 'helper one' grown.txt > x; mv x grown.txt; {COMMIT} Tidy": set(),
    f"{REBASE}; rm feature.txt; echo new > new.txt; {COMMIT} 'Replace the feature'": set(),
    f"{REBASE}; mv feature.txt renamed.txt; rm edited.txt; {COMMIT} Tidy": set(),
    f"git switch -qc fresh main; git checkout main~ -- edited.txt; {COMMIT} 'Begun after it landed'": set(),
}


def shell(repo, script):
    subprocess.run(["sh", "-ec", script], cwd=repo.root, check=True, capture_output=True)


@pytest.mark.parametrize("script", HISTORIES)
def test_an_accidental_undo_is_told_from_honest_work(project, script):
    main = project(REGISTRY, FILES | BEFORE)
    work = main.worktree("work", {"docs.txt": "docs\n"})
    main.commit(THEIRS)
    shell(work, script)
    with Workspace(work.root) as workspace:
        undone = find_undone(workspace, preview_changeset(workspace, workspace.repo.head()))
    assert {path for each in undone for path in each.paths} == HISTORIES[script]


def test_a_conflict_does_not_cover_what_merged_cleanly_in_the_same_file(project):
    main = project(REGISTRY, FILES | BEFORE)
    work = main.worktree("work", {"grown.txt": f"mine\n{LINES}"})
    main.commit({"grown.txt": f"theirs\n{LINES}"})
    main.commit({"grown.txt": f"theirs\n{LINES}a helper\n"})
    shell(work, "git merge -q -s ours --no-edit main")
    with Workspace(work.root) as workspace:
        assert find_undone(workspace, preview_changeset(workspace, workspace.repo.head())) == [
            (main.head, ["grown.txt"])
        ]


def test_a_message_declares_a_revert_only_with_the_verb():
    reverts = ['Revert "Add a"', "revert: a", "revert(api): a", "Revert", "fix: undo the rename", "Roll back the cache"]
    reverts += [
        "Revert support for a",
        "Revert button colours",
        "Fix a\n\nThis reverts commit 1234567.",
        "A revert of b",
    ]
    others = [
        "Reverted-list support",
        "revert_list: add a",
        "revert.py: fix a",
        "Undo/redo",
        "Undo and redo",
        "Undo stack",
    ]
    others += ["Rollback support", "feat: undo last edit", "Add save and revert buttons", "Revert button for drafts"]
    others += ["Add a key which reverts the draft", "revert() takes a path"]
    assert [message for message in reverts + others if _SAYS_REVERT.search(message)] == reverts


def test_a_soft_reset_lands_only_once_repaired_or_allowed(project):
    main = project(REGISTRY, FILES)
    slow, allowed = task(main, "slow", {"docs.txt": "docs\n"}), main.worktree("allowed", {"more.txt": "more\n"})
    task(main, "quick", {"feature.txt": "a feature\n"})
    assert main.run("merge", "quick").code == 0
    shell(slow, f"{SQUASH}; {COMMIT} Docs")
    reply = main.run("merge", "slow")
    assert (reply.code, reply.error["details"]["undone"]) == (4, [main.head])
    assert "feature.txt" in reply.error["message"]
    shell(main, reply.error["hint"].splitlines()[1])
    shell(slow, f"{COMMIT} Repair")
    assert main.run("merge", "slow").code == 0
    assert {"docs.txt", "feature.txt"} <= files(main)

    shell(allowed, f"{SQUASH}; {COMMIT} More")
    assert allowed.run("land").error["details"]["paths"] == ["docs.txt", "feature.txt"]
    assert allowed.run("land", "--allow-high-conflicts", "--override-reason", "not wanted").code == 0
    assert "feature.txt" not in files(main)


@pytest.mark.parametrize(("command", "fixed"), [(REBASE, ""), ("git merge -q --no-edit main", "right\n")])
def test_a_line_that_a_union_would_restore_stops_sync_and_is_repaired(project, command, fixed):
    main = project(REGISTRY, FILES | {".gitattributes": "log merge=union\n", "log": "top\nwrong\nend\n"})
    one = task(main, "one", {"log": "top\nmine\nwrong\nend\n"})
    before = one.head
    main.commit({"log": f"top\n{fixed}end\n"})
    error = main.run("sync", "one").error
    assert (error["details"]["paths"], one.head) == (["log"], before)
    shell(main, f"! {error['hint'].partition(': ')[2]}")
    assert one.git("status", "-s") == "UU log"
    [flag] = main.run("list").data["worktrees"][1]["condition"]["flags"]
    assert (flag["state"], flag["command"]) == ("operation in progress", f"git -C {one.root} rebase --continue")

    one.git("rebase", "--abort")
    merge = main.run("merge", "one").data
    advice = merge["next_step"].split("`")[1]
    assert advice in merge["results"][0]["message"]
    shell(main, f"! {advice}")
    assert one.git("status", "-s") == "UU log"

    shell(one, f"git rebase --abort; {command}")
    shell(main, main.run("merge", "one").error["hint"].splitlines()[1])
    shell(one, f"{COMMIT} Repair")
    assert main.run("merge", "one").code == 0
    assert sorted(main.git("show", "main:log").split()) == sorted(f"top mine {fixed} end".split())


def test_a_copied_file_in_any_commit_needs_a_person(project):
    main = project(REGISTRY, FILES | {".worktreeinclude": ".env\n"})
    main.write({".env": "TOKEN=planted-0123456789\n", ".mcp.json": '{"token": "planted-0123456789"}'})
    one = task(main, "one")
    shell(one, f"echo a > a.txt; git add -f .env .mcp.json; cp .mcp.json copy.json; {COMMIT} Work")
    shell(one, "git rm -q --cached .env; git commit -qm Oops")
    reply = main.run("merge", "one")
    assert (reply.code, reply.error["details"]["paths"]) == (4, [".env", ".mcp.json", "copy.json"])
    shell(main, f"{reply.error['hint'].splitlines()[0].partition(': ')[2]} -qm Work")
    one.write({"copy.json": None})
    assert main.run("merge", "one").code == 0
    assert "planted" not in main.git("log", "-p", "main")

    shell(task(main, "two"), f"git add -f .mcp.json; {COMMIT} Share")
    main.write({".mcp.json": None})
    assert main.run("merge", "two", "--allow-protected", "--override-reason", "no secret").code == 0
    assert ".mcp.json" in files(main)


def test_a_stacked_branch_may_take_back_part_of_the_work_that_it_began_on(project):
    main = project(REGISTRY, FILES | BEFORE)
    first = main.worktree("first", {"edited.txt": EDITED})
    main.commit({"other.txt": "other\n"})
    main.git("merge", "-q", "--no-edit", "first")
    shell(first, f"git switch -qc second; git checkout HEAD~ -- edited.txt; {COMMIT} Tidy")
    first.git("merge", "-q", "--no-edit", "main")
    assert first.run("accept").code == 0
