"""A pass is reused for an identical run, and for no other."""

import json
import signal
import sqlite3

import pytest

from gate.verify.reuse import Options
from gate.verify.verify import verify
from gate.workspace import Workspace
from tests.support import tools
from tests.support.processes import eventually, lines, until_exists
from tests.support.repos import FAILED, VERIFIED, finish
from tests.support.tracing import needs_tracing


def reused(reply):
    return reply.checks["test"]["reused"]


def test_the_same_content_after_an_amend_or_in_another_worktree(main, agent):
    first = agent.verify()
    agent.git("commit", "-q", "--amend", "-m", "Reworded")
    twin = main.worktree("twin", {"feature.txt": "new\n"})
    for reply in (agent.verify(), twin.verify()):
        assert (reply.outcome, reused(reply)) == (VERIFIED, True)
        assert reply.checks["test"]["reused_from"] == first.data["id"] != reply.data["id"]
    assert f"reused from {first.data['id']}" in twin.verify(text=True).stdout
    assert not reused(twin.verify("--fresh"))


@pytest.mark.usefixtures("untraced")
def test_whatever_a_check_depends_on_makes_it_run_again_and_is_named(project, tmp_path):
    tool = tmp_path / "bin/tool"
    registry = f'[checks.test]\ncommand = ["{tool}"]\npass_env = ["MODE"]\n[dependencies."deps"]\n'
    main = project(registry, {".gitignore": ".env\ndeps/\n", tool: "#!/bin/sh\n"})
    agent, env = main.worktree("agent", {"a": "a"}), {"MODE": "one"}
    agent.write({".env": "A=1", "deps/pkg/index.js": "1"})
    agent.verify(env=env)
    changes = {
        "files": lambda: agent.commit({"a": "b"}),
        "definition": lambda: main.commit({"foremerge.toml": registry.replace('"]\npass', '", "-x"]\npass')}),
        "environment": lambda: env.update(MODE="two"),
        "ignored files": lambda: agent.write({".env": "A=2"}),
        "program": lambda: agent.write({tool: "#!/bin/sh\ntrue\n"}),
        "dependencies": lambda: agent.write({"deps/pkg/index.js": "2"}),
    }
    for part, change in changes.items():
        change()
        result = agent.verify(env=env).checks["test"]
        assert (result["reused"], result["why"]) == (False, f"{part} changed")
    assert reused(agent.verify(env=env | {"UNRELATED": "1"}))


@pytest.fixture
def held(project, tmp_path):
    """A repository whose check notes each start and then waits for the test."""
    command = f"echo $PWD >> {tmp_path}/ran; {until_exists(tmp_path / 'go')}; test ! -e {tmp_path}/fail"
    return project(f'[checks.test]\ncommand = "{command}"\n')


def start_fleet(main, tmp_path, size):
    """The first runs; the others have said that they wait for it."""
    first, *others = (main.worktree(f"agent{number}", {"same": "same"}) for number in range(size))
    runs = [first.start("verify")]
    eventually(lambda: lines(tmp_path / "ran"))
    runs += [other.start("verify") for other in others]
    assert all("waiting for an identical run" in run.stderr.readline() for run in runs[1:])
    return runs


def test_eight_worktrees_share_one_run(held, tmp_path):
    runs = start_fleet(held, tmp_path, 8)
    (tmp_path / "go").touch()
    assert [finish(run).outcome for run in runs] == [VERIFIED] * 8
    assert len(lines(tmp_path / "ran")) == 1
    assert len({each["changeset_id"] for each in held.run("log").data}) == 8


def test_a_waiter_takes_over_from_a_killed_runner(held, tmp_path):
    first, *waiters = start_fleet(held, tmp_path, 3)
    first.kill()
    finish(first)
    eventually(lambda: len(lines(tmp_path / "ran")) == 2)
    (tmp_path / "go").touch()
    assert [finish(run).outcome for run in waiters] == [VERIFIED] * 2
    assert len(lines(tmp_path / "ran")) == 2


def test_a_failure_is_not_shared(held, tmp_path):
    runs = start_fleet(held, tmp_path, 3)
    held.write({tmp_path / "fail": "", tmp_path / "go": ""})
    assert [finish(run).outcome for run in runs] == [FAILED] * 3
    assert {str(tmp_path / f"agent{number}") for number in range(3)} <= set(lines(tmp_path / "ran"))


@pytest.mark.usefixtures("untraced")
def test_a_later_failure_cancels_the_pass_and_shows_as_flaky(held, tmp_path):
    (tmp_path / "go").touch()
    assert held.verify().outcome == VERIFIED
    (tmp_path / "fail").touch()
    assert held.verify().outcome == VERIFIED
    assert held.verify("--fresh").outcome == FAILED
    assert held.verify().outcome == FAILED
    assert all(each["checks"][0]["flaky"] for each in held.run("log").data)
    assert "flaky: test" in held.run("log", text=True).stdout


@pytest.mark.usefixtures("untraced")
def test_inputs_narrow_what_a_pass_is_reused_for(project):
    registry = '[checks.test]\ncommand = ["sh", "ci/run.sh"]\ninputs = ["./src/", "!*.md"]\n'
    main = project(registry, {"src/a.py": "", "ci/run.sh": "true"})
    main.verify()
    edits = {"README.md": True, "docs/x.py": True, "src/notes.md": True}
    edits |= {"src/a.py": False, "src/new/b.py": False, "requirements.txt": False, "ci/run.sh": False}
    for path, expected in edits.items():
        main.commit({path: "# edited"})
        assert reused(main.verify()) == expected, path


@pytest.mark.usefixtures("untraced")
def test_a_mistyped_input_does_not_let_one_pass_be_reused_for_every_edit(project):
    main = project('[checks.test]\ncommand = ["true"]\ninputs = ["scr/", "tests/"]\n', {"src/a": "", "tests/a": ""})
    main.verify()
    main.commit({"src/a": "edited"})
    assert not reused(main.verify())


@needs_tracing  # otherwise a new output causes a run in the clean checkout
def test_a_check_that_runs_has_its_predecessors_output(project, tmp_path):
    registry = f"""
        [checks.build]
        command = "cp state.txt built; echo build >> {tmp_path}/ran"
        [checks.test]
        command = "cmp state.txt built; echo test >> {tmp_path}/ran"
        after = ["build"]
        pass_env = ["ROUND"]
    """
    main = project(registry, {"state.txt": "A", ".gitignore": "built\n"})
    main.verify("build")
    agent = main.worktree("agent")
    elsewhere = agent.verify()
    assert (elsewhere.outcome, elsewhere.checks["build"]["why"]) == (VERIFIED, "test needs its output")

    agent.commit({"state.txt": "B"})
    agent.verify()
    agent.commit({"state.txt": "A"})
    assert all(check["reused"] for check in agent.verify().checks.values())
    assert agent.verify(env={"ROUND": "2"}).outcome == VERIFIED
    assert lines(tmp_path / "ran") == ["build", *["build", "test"] * 3]


def test_reuse_false_always_runs_and_so_does_what_comes_after(project):
    main = project(
        '[checks.fetch]\ncommand = ["true"]\nreuse = false\n[checks.test]\ncommand = ["true"]\nafter = ["fetch"]\n'
    )
    main.verify()
    assert [check["reused"] for check in main.verify().checks.values()] == [False, False]


def test_a_pass_is_good_for_a_day(main):
    main.verify()
    with sqlite3.connect(main.ledger) as ledger:
        ledger.execute("UPDATE check_runs SET at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-25 hours')")
    assert main.verify().checks["test"]["why"] == "its pass expired"


def test_a_pass_while_a_dependency_changed_is_not_kept(project):
    registry = '[checks.test]\ncommand = "echo fixed > deps/lib"\n[dependencies.deps]\n'
    main = project(registry, {".gitignore": "deps/\n", "deps/lib": "broken"})
    main.verify()
    main.write({"deps/lib": "broken"})
    assert not reused(main.verify())


def test_a_reused_verify_loads_no_heavy_library(agent):
    agent.verify()
    reply = agent.verify(env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in reply.stderr.splitlines()}
    assert reused(reply) and "sqlite3" in loaded
    assert not loaded & {"typer", "rich", "pydantic", "psutil", "tree_sitter", "pathspec", "packaging", "mcp"}
    assert not loaded & {"yaml", "nodesemver", "dependency_groups", "dotenv"}


def test_a_link_among_the_inputs_brings_in_what_it_leads_to(project):
    main = project('[checks.test]\ncommand = ["grep", "good", "src/link"]\ninputs = ["src/"]\n', {"lib/x": "good"})
    (main.root / "src").mkdir()
    (main.root / "src/link").symlink_to("../lib/x")
    main.commit()
    assert main.verify().outcome == VERIFIED
    main.commit({"lib/x": "bad"})
    assert main.verify().outcome == FAILED


def test_nobody_waits_for_a_suspended_runner(held, tmp_path, monkeypatch):
    suspended = held.start("verify")
    eventually(lambda: lines(tmp_path / "ran"))
    suspended.send_signal(signal.SIGSTOP)
    (tmp_path / "go").touch()
    monkeypatch.setattr("gate.verify.scheduler.SILENT_HOLDER_SECONDS", 0.2)
    with Workspace(held.root) as workspace:
        assert verify(workspace, Options()).verdict == "VERIFIED"
    suspended.send_signal(signal.SIGCONT)
    assert finish(suspended).outcome == VERIFIED


@pytest.mark.parametrize("trace", ["true", "false"])
def test_a_pass_that_rests_on_an_ignored_file_is_decided_by_the_clean_checkout(project, trace):
    registry = '[checks.test]\ncommand = "grep -q good data/fixture.json"\n'
    main = project(registry, {".gitignore": "*.json\n", "data/README": ""})
    agent = main.worktree("agent")
    agent.write({"data/fixture.json": "good"})
    reply = agent.verify(env={"FOREMERGE_TRACE": trace})
    assert (reply.outcome, reply.findings("clean-checkout")[0]["path"]) == (FAILED, "data/fixture.json")
    assert main.verify().outcome == FAILED


def test_an_install_elsewhere_that_links_to_the_same_files_changes_nothing(project, tmp_path):
    tool = tmp_path / "bin/tool"
    main = project(f'[checks.test]\ncommand = ["{tool}"]\n', {tool: "#!/bin/sh\n"})
    (tmp_path / "cached").hardlink_to(tool)
    main.verify()
    (tmp_path / "installed-elsewhere").hardlink_to(tool)
    assert reused(main.verify())


def test_what_vitest_keeps_in_node_modules_does_not_prevent_reuse(project, untraced, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    written = "node_modules/.vitest/results.json ../node_modules/a/tsconfig.tmp.tsbuildinfo"
    script = f"mkdir -p node_modules/.vitest; echo $$ | tee {written}"
    files = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps({"workspaces": ["app"]}),
        "app/package.json": json.dumps({"name": "app", "scripts": {"test": script}}),
        "node_modules/a/package.json": "{}",
    }
    main = project('[checks.test]\ncommand = "npm test --workspaces"\n', files)
    assert main.verify().outcome == VERIFIED
    assert reused(main.verify())
