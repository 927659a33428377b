"""`task`: what it makes, and what it refuses to."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checks.errors import GateError
from gate.conflicts.scopes import parse_scope
from gate.reports.status import fleet_status
from gate.tasks.create import plan_task
from gate.tasks.run import start_task
from gate.verify.reuse import Options
from gate.verify.verify import verify
from gate.work.callers import named_intent
from gate.workspace import Workspace
from tests.support.crew import FILES, REGISTRY, agent, call, cleaned, commits, files, merged, task, traces
from tests.support.processes import eventually, until_exists
from tests.support.repos import Repo, finish

CONFIG = {".claude/settings.json": "{}", ".claude/hooks/stop.py": "pass", ".mcp.json": "{}", "CLAUDE.md": "Be brief"}


def test_a_task_is_a_provisioned_worktree_with_an_intent_and_nothing_uncommitted(project):
    setup = '[dependencies.build]\nsetup = "mkdir build; echo made > build/out"\n'
    main = project(REGISTRY + setup, FILES | {".worktreeinclude": ".env\n"})
    main.write({".env": "KEY=1\n"})
    main.git("switch", "-qc", "release")

    data = main.run("task", "fix-auth", "Fix the token expiry", "--no-launch").data

    made = Repo(main.root.with_name("main-agent-fix-auth"))
    assert (data["worktree"], data["branch"], data["parent"]) == (str(made.root), "agent/fix-auth", "release")
    assert [(made.root / name).read_text() for name in (".env", "build/out")] == ["KEY=1\n", "made\n"]
    assert (made.root / ".agent-parent-branch").read_text() == "release\n"
    assert (made.root / ".agent-context").read_text().endswith("Fix the token expiry\n")
    assert made.git("status", "--porcelain") == ""
    intent = call(made, named_intent, None)
    assert (intent.id, intent.summary, intent.target) == (data["intent_id"], "Fix the token expiry", "release")
    assert merged(main, "fix-auth").cleanup.action == "removed"


def test_untracked_client_config_is_copied_and_hidden_in_the_task_alone(project, home):
    main = project(REGISTRY, FILES, name="my app [1]")
    Repo(home).write({".config/git/ignore": "*.mine\n"})
    main.write(CONFIG | {".opencode/node_modules/x/index.js": "", ".claude/worktrees/lost/a.txt": ""})
    (main.root / "AGENTS.md").symlink_to("CLAUDE.md")
    main.worktree("nested", path=main.root / ".claude/worktrees/nested")
    status = main.git("status", "--porcelain")

    worktree = task(main, "one")
    worktree.commit({"feature.txt": "new\n", "notes.mine": ""})

    assert {name: (worktree.root / name).read_text() for name in CONFIG} == CONFIG
    assert os.readlink(worktree.root / "AGENTS.md") == "CLAUDE.md"
    assert not any((worktree.root / name).exists() for name in (".claude/worktrees", ".opencode"))
    assert files(worktree, "HEAD") - files(main) == {"feature.txt"}
    assert main.git("status", "--porcelain") == status
    verification = call(worktree, verify, Options())
    assert (verification.verdict, verification.findings) == ("VERIFIED", [])
    worktree.write({"notes.mine": None})
    main.write({"CLAUDE.md": "The original has moved on"})
    assert merged(main, "one").cleanup.action == "removed"
    assert traces(main) == []


def test_config_that_gitignore_insists_on_is_not_copied(project):
    main = project(REGISTRY, FILES | {".gitignore": ".claude/*\n!.claude/settings.json\n"})
    main.write(CONFIG)
    run = call(main, start_task, "one")
    assert ".claude/settings.json" in run.notes[0]
    assert Repo(Path(run.worktree)).git("status", "--porcelain") == ""
    assert Path(run.worktree, ".claude/hooks/stop.py").exists()


def test_a_conflict_shows_before_the_agent_starts_and_the_agent_is_told(main):
    call(main, start_task, "one", scopes=[parse_scope("symbol:Payments=replace")])
    script = agent("echo started >&2; cat .agent-context")
    reply = main.run("task", "two", "--scope", "symbol:Payments=extend", *script, text=True)
    assert reply.stderr.index("HIGH destructive_vs_additive") < reply.stderr.index("started")
    assert "HIGH conflict" in reply.stdout
    assert not call(main, fleet_status).open_conflicts  # the empty task took its intent with it


def test_eight_tasks_at_once_all_land_and_are_cleaned_up(main, tmp_path):
    main.write(CONFIG)
    wait = until_exists(tmp_path / "go")
    script = "touch ../started-{0}; " + wait + "; " + commits("{0}.txt")
    started = [main.start("task", f"t{number}", *agent(script.format(number))) for number in range(8)]
    eventually(lambda: len(list(tmp_path.glob("started-*"))) == 8 or any(each.poll() for each in started))
    (tmp_path / "go").touch()
    replies = [finish(process) for process in started]
    assert [(reply.code, reply.data["merge"]["cleanup"]["reasons"]) for reply in replies] == [(0, [])] * 8
    assert files(main) >= {f"{number}.txt" for number in range(8)}
    assert traces(main) == []


@pytest.mark.parametrize("words", [["../x"], ["-f"], ["x", "unquoted", "prompt"]])
def test_a_bad_name_is_refused(main, words):
    reply = main.run("task", "--no-launch", *words)
    assert (reply.code, reply.error["code"]) in [(2, "USAGE"), (5, "INVALID_INPUT")]
    assert traces(main) == []


def test_every_name_that_is_taken_suits_git_and_stays_beside_the_repository(main):
    @given(st.lists(st.sampled_from([*"a-._/ ~@{\n\0é", "..", ".lock", "x" * 60]), max_size=4).map("".join))
    def check(name):
        with contextlib.suppress(GateError):
            planned = plan_task(workspace, name, None, ())
            main.git("check-ref-format", f"refs/heads/{planned.branch}")
            assert Path(planned.worktree).parent == main.root.parent

    with Workspace(main.root) as workspace:
        assert plan_task(workspace, "v1.2_é-x", None, ())
        check()


def test_what_exists_already_is_refused_and_left_alone(main):
    task(main, "task")
    main.git("branch", "agent/branch")
    main.write({"../main-agent-folder/mine.txt": "mine"})
    before = traces(main)
    for name in ("task", "branch", "folder"):
        with pytest.raises(GateError, match="already exists"):
            task(main, name)
    assert traces(main) == before


@pytest.mark.parametrize(("script", "cause"), [("echo no luck >&2; exit 1", "no luck"), ("exit 7", "exit code [17]")])
def test_a_failing_hook_leaves_no_half_made_task(main, script, cause):
    main.write({".git/hooks/post-checkout": f"#!/bin/sh\n{script}\n"})
    with pytest.raises(GateError, match=f"post-checkout hook failed.*{cause}"):
        task(main, "one")
    assert traces(main) == []


def test_an_interrupted_setup_leaves_no_half_made_task(project, tmp_path):
    main = project(f'{REGISTRY}[dependencies.build]\nsetup = "mkdir build; touch build/half ../began; sleep 60"', FILES)
    main.write(CONFIG)
    process = main.start("task", "one", "--no-launch")
    eventually((tmp_path / "began").exists)
    process.send_signal(signal.SIGTERM)
    assert finish(process).code == 143
    assert traces(main) == []
    assert not call(main, fleet_status).live_intents


def test_a_failed_setup_is_reported_and_the_task_stays(project):
    main = project(f'{REGISTRY}[dependencies.build]\nsetup = "echo offline; false"', FILES)
    reply = main.run("task", "one", "--no-launch")
    assert (reply.code, reply.data["ready"]) == (3, False)
    assert "offline" in reply.data["findings"][0]["message"]
    assert "Not ready: build is missing" in Path(reply.data["worktree"], ".agent-context").read_text()


def test_tasks_work_from_a_bare_repository_and_in_the_chosen_folder(main, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREMERGE_WORKTREES_DIR", str(tmp_path / "my trees"))
    bare = main.clone("shop.git", "--bare")
    worktree = Repo(Path(call(bare, start_task, "one").worktree))
    assert worktree.root == tmp_path / "my trees/shop-agent-one"
    worktree.commit({"a.txt": "a\n"})
    assert merged(bare, "one").cleanup.action == "removed"
    assert "a.txt" in files(bare)
    assert cleaned(bare) == {}


def test_a_sparse_checkout_gives_a_whole_task(project):
    main = project(REGISTRY, FILES | {"far/away.txt": "far\n"})
    main.git("sparse-checkout", "set", "near")
    assert (task(main, "one").root / "far/away.txt").exists()
    assert not (main.root / "far").exists()
