"""Repositories whose refs and reflogs are in a reftable, not in files."""

import os

import pytest

from tests.support.tools import TOOLS, missing, sh


@pytest.fixture(autouse=True)
def new_git(monkeypatch):
    folder = TOOLS / "reftable-git" / "bin"
    if not (folder / "git").exists():
        missing("No Git with reftable is installed")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_an_operation_in_progress_keeps_the_worktree(project):
    main = project('[checks.t]\ncommand = "true"\n', init=["--ref-format=reftable"])
    assert main.run("task", "a", "--no-launch").code == 0
    task = type(main)(main.root / main.run("list").data["worktrees"][1]["worktree"])
    task.commit({"a.txt": "a\n"})
    for operation, line in [("cherry-pick", "git cherry-pick HEAD || true"), ("revert", "git revert -n HEAD")]:
        sh(task, line)
        assert main.run("list").data["worktrees"][1]["operation"] == operation
        assert main.run("merge", "a").code != 0
        assert task.root.exists() and not (main.root / "a.txt").exists()
        task.git(operation, "--abort")
    task.git("branch", "CHERRY_PICK_HEAD")
    assert main.run("merge", "a").code == 0
    assert (main.root / "a.txt").exists() and not task.root.exists()


def test_head_moving_away_and_back_is_noticed(project):
    there_and_back = "git reset -q --soft HEAD~ && git reset -q --soft ORIG_HEAD"
    registry = f'[checks.still]\ncommand = "git reset -q --soft HEAD"\n[checks.moves]\ncommand = "{there_and_back}"\n'
    agent = project(registry, init=["--ref-format=reftable"]).worktree("agent", {"a.txt": "a\n"})
    assert agent.verify("still").checks["still"]["status"] == "passed"
    reply = agent.verify()
    assert reply.data["verdict"] == "UNVERIFIED" and "HEAD" in reply.stdout
