"""`merge` and `sync`."""

import subprocess

import pytest

from checks.errors import GateError
from gate.landing.land import land
from gate.ledger.tasks import open_tasks
from gate.tasks.sync import sync
from gate.tasks.worktrees import task_lock
from gate.work.declaring import publish_intent
from gate.workspace import Workspace
from tests.support.crew import FILES, REGISTRY, call, cleaned, files, listed, merged, task, traces


def test_merge_from_inside_the_worktree_lands_and_removes_it(main):
    reply = task(main, "one", {"a.txt": "a\n"}).run("merge", text=True)
    assert (reply.code, reply.stdout.split()[0]) == (0, "COMMITTED")
    assert ("a.txt" in files(main), traces(main)) == (True, [])


def test_work_after_a_landing_goes_to_the_parent_too(main):
    main.git("switch", "-qc", "release")
    main.commit({"release.txt": "r\n"})
    worktree = task(main, "one", {"a.txt": "a\n"})
    assert merged(main, "../main-agent-one", cleanup=False).cleanup is None
    worktree.commit({"b.txt": "b\n"})
    call(worktree, land)  # as an agent may, with an intent that is inferred
    call(worktree, publish_intent, "And a third")
    worktree.commit({"c.txt": "c\n"})
    call(worktree, land)
    assert merged(main, "one").cleanup.action == "removed"
    assert files(main, "release") - files(main) == {"release.txt", "a.txt", "b.txt", "c.txt"}


def test_a_task_is_kept_while_another_targets_it(main):
    task(task(main, "outer", {"a.txt": "a\n"}), "inner", {"b.txt": "b\n"})
    assert [reason.kind for reason in merged(main, "outer").cleanup.reasons] == ["parent-of-task"]
    assert [merged(main, name).cleanup.action for name in ("inner", "outer")] == ["removed"] * 2
    assert files(main) >= {"a.txt", "b.txt"}


def test_a_parent_that_is_gone_is_never_guessed(main):
    main.git("switch", "-qc", "release")
    task(main, "one", {"a.txt": "a\n"})
    main.git("switch", "-q", "main")
    main.git("branch", "-d", "release")
    with pytest.raises(GateError, match="no branch release"):
        merged(main, "one")
    assert merged(main, "one", into="main").cleanup.action == "removed"


def test_a_worktree_without_a_task_lands_and_stays(main):
    main.worktree("plain", {"a.txt": "a\n"})
    result = merged(main, "../plain")
    assert (result.landed, [reason.kind for reason in result.cleanup.reasons]) == (True, ["not-ours"])


@pytest.mark.parametrize("command", ["git rebase -q -x false main", "git switch -q --detach @~"])
def test_part_of_the_work_is_never_merged(main, command):
    worktree = task(main, "one", {"a.txt": "a\n"})
    worktree.commit({"b.txt": "b\n"})
    subprocess.run(command.split(), cwd=worktree.root, capture_output=True)
    with pytest.raises(GateError, match="Not merged"):
        merged(main, "one")


def test_a_conflict_moves_nothing_in_merge_or_in_sync(main):
    worktree = task(main, "one", {"notes.txt": "theirs\n"})
    before = main.commit({"notes.txt": "ours\n"}), worktree.head
    reply = main.run("merge", "one")
    assert (reply.code, reply.data["results"][0]["reason"]) == (4, "merge-conflict")
    with pytest.raises(GateError, match=r"conflicts with main in notes\.txt"):
        call(worktree, sync)
    assert ((main.head, worktree.head), worktree.git("status", "-sb")) == (before, "## agent/one")
    assert cleaned(main) == {"one": {"unmerged-commits"}}


def test_sync_rebases_moves_no_other_branch_and_provisions(project):
    setup = '[dependencies.build]\nsetup = "mkdir -p build; cat notes.txt > build/out"\ninputs = ["notes.txt"]\n'
    main = project(REGISTRY + setup, FILES)
    main.git("config", "rebase.updateRefs", "true")
    worktree = task(main, "one", {"a.txt": "a\n"})
    worktree.git("branch", "backup")
    before, tip = worktree.head, main.commit({"notes.txt": "newer\n"})
    assert "Rebased agent/one on 1 new commit of main" in main.run("sync", "one", text=True).stdout
    assert main.git("rev-parse", "agent/one~", "backup").split() == [tip, before]
    assert (worktree.root / "build/out").read_text() == "newer\n"
    assert call(worktree, sync).behind == 0


@pytest.mark.parametrize("path", ["notes.txt", ".env", "build/kept.txt", "build"])
def test_sync_overwrites_nothing(main, path):
    worktree = task(main, "one", {"a.txt": "a\n"})
    worktree.git("update-index", "--assume-unchanged", "notes.txt")
    mine = "build/inside.txt" if path == "build" else path
    worktree.write({mine: "mine\n"})
    main.write({path: "the parent's\n"})
    main.git("add", "-f", path)
    main.commit()
    with pytest.raises(GateError, match="Not synced"):
        call(worktree, sync)
    assert (worktree.root / mine).read_text() == "mine\n"


def test_sync_spares_an_ignored_file_that_the_branch_once_tracked(main):
    worktree = task(main, "one")
    worktree.write({".env": "mine\n"})
    for step in (["add", "-f"], ["rm", "--cached"]):
        worktree.git(*step, ".env")
        worktree.commit()
    main.commit({"b.txt": "b\n"})
    with pytest.raises(GateError, match=r"overwrite \.env"):
        call(worktree, sync)


def test_a_refused_into_leaves_the_parent_as_it_was(main):
    main.git("branch", "other")
    task(task(main, "one", {"state.txt": "bad\n"}), "inner")
    for into in ("agent/one", "refs/heads/agent/one", "agent/inner", "other"):
        with pytest.raises(GateError) as refusal:
            merged(main, "one", into=into)
        assert (refusal.value.code == "INVALID_INPUT") == (into != "other")
    line = listed(main)["one"]
    assert (line.parent, line.landed) == ("main", "no")


def test_only_the_agent_itself_may_merge_while_it_runs(main, monkeypatch):
    task(main, "one")
    with Workspace(main.root) as workspace, task_lock(workspace, "one"):
        with pytest.raises(GateError, match="is in use"):
            merged(main, "one")
        monkeypatch.setenv("FOREMERGE_TASK", open_tasks(workspace.ledger)[0].id)
        assert merged(main, "one", cleanup=False).landed


def test_work_left_on_a_side_branch_is_named(main):
    worktree = task(main, "one")
    worktree.git("switch", "-qc", "side")
    worktree.commit({"a.txt": "a\n"})
    worktree.git("switch", "-q", "agent/one")
    [note] = merged(main, "one", cleanup=False).notes
    assert "are on the branch side, and have not landed" in note


def test_a_refused_sync_names_every_uncommitted_file(main):
    task(main, "one", {"a.txt": "a\n"}).write({"d": "", "new": ""})
    main.commit({"b.txt": "b\n"})
    assert main.run("sync", "one").error["message"] == "Not synced: there are uncommitted changes to d, new"
