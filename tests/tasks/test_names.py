"""A task's name, branch, path or changeset id means the same to every command."""

import sqlite3

import pytest

from tests.support.repos import Repo

KINDS = ["task", "branch", "path", "changeset"]


def open_task(main, name="fix", files=None):
    worktree = Repo(main.root.with_name(f"main-agent-{name}"))
    assert main.run("task", name, "--no-launch").code == 0
    worktree.commit(files or {f"{name}.txt": "new\n"})
    return worktree


def name_of(worktree, kind):
    changeset = worktree.verify().data["changeset_id"]
    return {"task": "fix", "branch": "agent/fix", "path": worktree.root, "changeset": changeset}[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_accept_log_and_land_take_any_name(main, kind):
    worktree, other = open_task(main), open_task(main, "other")
    name = name_of(worktree, kind)
    other.verify()
    assert main.run("accept", name).data["accepted_commit"] == worktree.head
    assert {each["commit"] for each in main.run("log", name).data} == {worktree.head}
    assert [each["landed"] for each in main.run("land", name).data["results"]] == [True]
    assert main.git("ls-files", "fix.txt", "other.txt") == "fix.txt"


@pytest.mark.parametrize("kind", KINDS)
def test_sync_and_merge_take_any_name(main, kind):
    worktree = open_task(main)
    main.commit({"later.txt": "later\n"})
    assert main.run("sync", name_of(worktree, kind)).data["behind"] == 1
    assert main.run("merge", name_of(worktree, kind)).data["cleanup"]["action"] == "removed"
    assert main.run("log", "fix").data


def test_land_accepts_several_named_tasks_first(main):
    open_task(main), open_task(main, "other")
    assert [each["landed"] for each in main.run("land", "fix", "other").data["results"]] == [True, True]


@pytest.mark.parametrize("command", ["accept", "land", "merge", "sync", "log"])
def test_an_unknown_name_lists_the_tasks(main, command):
    open_task(main)
    error = main.run(command, "fox").error
    assert (error["code"], error["hint"]) == ("NOT_FOUND", "Name a task: fix")


def test_a_dry_run_stores_nothing(main):
    worktree = main.worktree("plain", {"plain.txt": "new\n"})
    (result,) = worktree.run("land", "--dry-run").data["results"]
    assert (result["branch"], result["changeset_id"], result["reason"]) == ("plain", None, None)
    with sqlite3.connect(main.ledger) as ledger:
        for table in ("agents", "intents", "changesets", "events"):
            assert ledger.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_merge_cleans_up_after_landing_on_a_remote_other_than_origin(main):
    main.commit({"foremerge.toml": (main.root / "foremerge.toml").read_text() + '[landing]\nremote = "upstream"\n'})
    main.with_remote()
    main.git("remote", "add", "upstream", main.clone("upstream.git", "--bare").root)
    main.commit({"unpushed.txt": "local\n"})
    worktree = open_task(main)
    merged = main.run("merge", "fix").data
    assert (merged["results"][0]["status"], merged["cleanup"]["action"]) == ("DELIVERED", "removed")
    assert not worktree.root.exists()


def test_merge_cleans_up_work_that_a_later_task_has_removed(main):
    open_task(main, "one")
    assert main.run("merge", "one", "--no-cleanup").code == 0
    open_task(main, "two", {"one.txt": None})
    assert main.run("merge", "two").code == 0
    merged = main.run("merge", "one").data
    assert (merged["results"][0]["reason"], merged["cleanup"]["action"]) == ("content-already-integrated", "removed")
