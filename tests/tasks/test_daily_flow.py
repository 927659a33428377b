"""`merge --all`, `sync --all`, `drop`, and what a merge prints, saves and tells the next agent."""

import shlex
from pathlib import Path

from gate.tasks.run import start_task
from tests.support.crew import FILES, REGISTRY, agent, call, cleaned, files, landed_task, task, traces
from tests.support.repos import Repo

SETTINGS = ".claude/settings.local.json"


def names(entries):
    return [each["task"] for each in entries]


def test_all_tasks_are_synced_and_merged_past_those_that_cannot_be(main):
    parent = task(main, "parent", {"parent.txt": ""})
    call(parent, start_task, "child")
    Repo(main.root.with_name(f"{main.root.name}-agent-child")).commit({"child.txt": ""})
    task(main, "good", {"good.txt": ""})
    task(main, "red", {"state.txt": "bad\n"})
    task(main, "conflicting", {"notes.txt": "mine\n"})
    new = task(main, "new")
    main.commit({"notes.txt": "theirs\n"})

    reply = main.run("sync", "--all")
    assert (reply.code, names(reply.data["refused"]), len(reply.data["results"])) == (4, ["conflicting"], 5)
    assert main.git("show", "agent/child:notes.txt") == "theirs"

    new.write({"draft.txt": ""})
    reply = main.run("merge", "--all")
    assert (reply.code, names(reply.data["refused"]), names(reply.data["skipped"])) == (4, ["red"], ["new"])
    verify_again = shlex.split(reply.data["refused"][0]["hint"].split("`")[1])
    assert main.run(*verify_again[1:]).data["branch"] == "agent/red"
    results = {each["branch"]: each["results"][0] for each in reply.data["results"]}
    assert results["agent/conflicting"]["reason"] == "merge-conflict"
    assert results["agent/parent"]["verification_id"] == results["agent/good"]["verification_id"]
    assert {"parent.txt", "child.txt", "good.txt"} <= files(main)
    assert set(cleaned(main, dry_run=True)) == {"red", "conflicting", "new"}
    assert main.run("merge", "--all", "red").code == main.run("sync", "--all", "red").code == 2


def test_a_dropped_task_never_lands_and_all_of_it_can_be_recovered(main):
    one = task(main, "one", {"a.txt": "committed\n"})
    work = one.head
    assert one.run("accept").code == 0
    one.write({"a.txt": "staged\n"})
    one.git("add", "a.txt")
    one.write({"a.txt": "edited\n", "new/run.sh": "#!/bin/sh\n", "notes.txt": None, ".env": "KEY=1\n"})
    main.git("worktree", "lock", one.root)
    assert (main.run("drop", "one").code, (one.root / ".env").exists()) == (4, True)
    main.git("worktree", "unlock", one.root)

    dropped = main.run("drop", "one").data
    ref = dropped["ref"]
    main.git("reflog", "expire", "--expire=now", "--all")
    main.git("gc", "-q", "--prune=now")
    assert (traces(main), main.run("land", "--all").data["results"]) == ([], [])
    assert [main.git("show", f"{ref}~{back}:a.txt") for back in range(3)] == ["edited", "staged", "committed"]
    assert main.git("log", "-1", "--format=%s", ref) == main.git("log", "-1", "--format=%s", work)
    assert files(main, ref) ^ files(main, work) == {"new/run.sh", "notes.txt"}
    assert Path(dropped["saved"], ".env").read_text() == "KEY=1\n"

    second = task(main, "one", {"b.txt": ""}).head
    assert main.git("rev-parse", main.run("drop", "one").data["ref"], f"{ref}~2").split() == [second, work]

    task(main, "two", {"c.txt": ""}).run("accept")
    _, *restore = shlex.split(main.run("drop", "two", text=True).stdout.partition("back: ")[2])
    main.git(*restore)
    assert (main.run("land", "recovered/two").code, "c.txt" in files(main)) == (0, True)


def test_a_merge_is_brief_and_a_squash_has_the_summary_of_its_task(project):
    main = project(f'{REGISTRY}[landing]\nstrategy = "squash"\n', FILES)
    one = Repo(Path(call(main, start_task, "one", "Add the letters\nAll of them.").worktree))
    one.commit({"a.txt": ""}, "Add a")
    one.commit({"b.txt": ""}, "Fix a typo")
    reply = main.run("merge", "one", text=True)
    assert [line.split()[0] for line in (reply.stderr + reply.stdout).splitlines()] == ["COMMITTED", "Removed"]
    assert main.git("log", "-1", "--format=%B").startswith("Add the letters\n\n* Add a\n* Fix a typo\n")


def test_changed_client_settings_are_saved_aside(main):
    main.commit({".gitignore": ".claude/\n"})
    made, other = landed_task(main, "made"), landed_task(main, "other")
    main.write({SETTINGS: "{}"})
    for each in (made, other, landed_task(main, "copied")):
        each.write({SETTINGS: each.root.name})
    other.write({".claude/plan.md": "mine"})
    results = {each["task"]: each for each in main.run("cleanup").data["results"]}
    assert [reason["paths"] for reason in results.pop("other")["reasons"]] == [[".claude/plan.md"]]
    for each in results.values():
        assert (each["action"], Path(each["saved"], SETTINGS).read_text()) == ("removed", Path(each["worktree"]).name)
    assert (main.root / SETTINGS).read_text() == "{}"


def test_attach_tells_the_agent_why_its_landing_failed(project):
    main = project(
        '[checks.test]\ncommand = "if test -e a.txt -a -e b.txt; then echo BOTH-$((1+1)); exit 1; fi"\n', FILES
    )
    task(main, "one", {"a.txt": ""})
    main.commit({"b.txt": ""})
    assert main.run("merge", "one").code == 4
    said = main.run("attach", "one", "--no-merge", *agent('echo "$FOREMERGE_PROMPT"')).stderr
    assert "The last landing failed (checks-failed): test fails once this is merged into main" in said
    assert "BOTH-2" in said
    task(main, "two", {"a.txt": ""})
    assert main.run("merge", "two").code == 1
    said = main.run("attach", "two", "--no-merge", *agent('echo "$FOREMERGE_PROMPT"')).stderr
    assert "The last merge was refused. Not accepted: test FAILED" in said
