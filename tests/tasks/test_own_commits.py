"""Only a task's own commits land, and `list`, `sync`, `merge` and `cleanup` agree on which those are."""

import pytest

from gate.tasks.sync import sync
from gate.work.changesets import changeset_for
from tests.support.crew import FILES, REGISTRY, call, cleaned, files, listed, merged, task


def own_files(workspace):
    return changeset_for(workspace, workspace.repo.head()).files


@pytest.fixture
def cloned(project):
    repo = project(f'{REGISTRY}[landing]\nremote = "origin"\n', FILES)
    repo.origin = repo.with_remote()
    return repo


def test_a_commit_that_the_parent_dropped_is_never_pushed(cloned):
    cloned.commit({"secret": "s\n"})
    worktree = task(cloned, "one")
    cloned.git("reset", "-q", "--hard", "origin/main")
    assert merged(cloned, "one", cleanup=False).results == []
    worktree.commit({"a.txt": "a\n"})
    assert [reason.kind for reason in merged(cloned, "one").cleanup.reasons] == ["stray-commits"]
    assert cloned.origin.git("log", "--all", "--format=%H", "--", "secret") == ""
    assert "a.txt" in files(cloned.origin)
    call(worktree, sync)
    assert cleaned(cloned) == {"one": "removed"}


def test_a_dropped_commit_is_not_its_own_however_it_got_there(main):
    worktrees = {name: task(main, name, {f"{name}.txt": "work\n"}) for name in ("merge", "rebase")}
    main.commit({"secret": "s\n"}, "Oops")
    for command, worktree in worktrees.items():
        worktree.git(command, "-q", "main")
    copied = worktrees["copied"] = task(main, "copied", {"copied.txt": "work\n"})
    main.git("rm", "-q", "secret")
    main.write({"fine": "f\n"})
    main.git("add", "-A")
    main.git("commit", "-q", "--amend", "--no-edit")
    copied.git("rebase", "-q", "main")  # which replays the dropped commit
    assert {name: call(each, own_files) for name, each in worktrees.items()} == {
        name: [f"{name}.txt"] for name in worktrees
    }
    assert call(copied, sync).left_out == 1
    assert files(copied, "HEAD") - files(main) == {"copied.txt"}


def test_work_amended_into_the_start_is_its_own(main):
    main.commit({"b.txt": "b\n"})
    worktree = task(main, "one")
    worktree.write({"a.txt": "a\n"})
    worktree.git("add", "-A")
    worktree.git("commit", "-q", "--amend", "--no-edit")
    assert "a.txt" in call(worktree, own_files)


def test_its_own_commits_stay_its_own_when_the_parent_takes_and_drops_them(main):
    worktree = task(main, "one", {"a.txt": "a\n"})
    main.git("merge", "-q", "--ff-only", "agent/one")
    main.git("reset", "-q", "--hard", "@~")
    assert (cleaned(main), call(worktree, sync).left_out) == ({"one": {"unmerged-commits"}}, 0)


def test_unpushed_commits_below_a_task_do_not_keep_it(cloned):
    cloned.commit({"mine": "m\n"})
    task(cloned, "one", {"a.txt": "a\n"})
    assert merged(cloned, "one", cleanup=False).results[0].status == "DELIVERED"
    assert (listed(cloned)["one"].landed, cleaned(cloned)) == ("yes", {"one": "removed"})
    assert "mine" not in files(cloned.origin)


def test_work_that_needs_unpushed_commits_is_told_so(cloned):
    cloned.commit({"notes.txt": "mine\n"})
    worktree = task(cloned, "one", {"notes.txt": "the agent's\n"})
    assert listed(cloned)["one"].conflicts == ["notes.txt"]
    result = merged(cloned, "one")
    for advice in (result.next_step, result.results[0].message, call(worktree, sync).note):
        assert "Push or land main's own commits first" in advice


def test_a_task_that_only_caught_up_with_the_remote_has_nothing_to_land(cloned):
    worktree = task(cloned, "one")
    cloned.commit({"theirs": "t\n"})
    cloned.git("push", "-q", "origin", "main")
    cloned.git("reset", "-q", "--hard", "@~")
    assert call(worktree, sync).behind == 1
    assert merged(cloned, "one", cleanup=False).results == []


def test_work_that_follows_a_squash_conflicts_with_nothing(project):
    main = project(f'{REGISTRY}[landing]\nstrategy = "squash"\n', FILES)
    worktree = task(main, "one", {"notes.txt": "first\n"})
    merged(main, "one", cleanup=False)
    worktree.commit({"notes.txt": "second\n"})
    line = listed(main)["one"]
    assert (line.ahead, line.conflicts, call(worktree, sync).left_out) == (1, None, 1)
    assert worktree.git("diff", "--numstat", "main", "HEAD") == "1\t1\tnotes.txt"


def test_into_takes_only_its_own_commits_and_then_changes_the_parent(main):
    main.git("switch", "-qc", "feat")
    main.commit({"feat.txt": "f\n"})
    worktree = task(main, "one", {"a.txt": "a\n"})
    result = merged(main, "one", into="main", cleanup=False)
    assert result.notes == ["The parent of one is now main, in place of feat."]
    assert (worktree.root / ".agent-parent-branch").read_text() == "main\n"
    assert "agent/one, will be merged into main." in (worktree.root / ".agent-context").read_text()
    assert ({"a.txt", "feat.txt"} & files(main), cleaned(main)) == ({"a.txt"}, {"one": "removed"})
