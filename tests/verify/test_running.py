"""How checks are started: where, with what environment, and in what order."""

import os
import subprocess

import pytest

from tests.support.processes import eventually, lines, until_exists
from tests.support.repos import FAILED, FOREMERGE, VERIFIED, finish, unverified


def test_checks_run_from_the_root_wherever_verify_is_called(agent):
    agent.commit({"state.txt": "bad\n", "sub/state.txt": "good\n"})
    assert agent.verify(cwd="sub").outcome == FAILED


def test_cwd_counts_from_the_root(project):
    main = project('[checks.test]\ncommand = ["test", "-f", "here"]\ncwd = "a"\n', {"a/here": "", "b/a/other": ""})
    assert main.verify(cwd="b").outcome == VERIFIED


@pytest.mark.parametrize("command", ["false | tail -1", "false; true"])
def test_a_shell_string_hides_no_failure(project, command):
    assert project(f'[checks.test]\ncommand = "{command}"\n').verify().outcome == FAILED


def test_the_callers_pytest_options_do_not_reach_the_check(project):
    main = project('[checks.test]\ncommand = ["pytest", "-q"]\n', {"test_it.py": "def test_it():\n    assert False\n"})
    assert main.verify(env={"PYTEST_ADDOPTS": "--collect-only"}).outcome == FAILED


def test_a_check_gets_the_allow_list_and_what_it_declares(project):
    main = project('[checks.test]\ncommand = ["env"]\nenv = { CI = "1" }\npass_env = ["DB_*"]\n', {"bin/x": ""})
    caller = {"ANTHROPIC_API_KEY": "secret", "UV_PUBLISH_TOKEN": "secret", "DB_URL": "db", "LANG": "C.UTF-8"}
    reply = main.worktree("agent").verify(env=caller | {"PATH": f"{main.root}/bin:{os.environ['PATH']}"})
    seen = reply.checks["test"]["output_tail"]
    assert {"CI=1", "DB_URL=db", "LANG=C.UTF-8"} <= set(seen.splitlines())
    assert "secret" not in seen
    assert str(main.root) not in seen


def test_a_failure_that_names_a_withheld_variable_points_at_pass_env(project):
    reply = project('[checks.test]\ncommand = ": ${DATABASE_URL?}"\n').verify(env={"DATABASE_URL": "secret"}, text=True)
    assert reply.code == 1
    assert "pass_env" in reply.stdout
    assert "secret" not in reply.stdout


def test_from_a_hook_a_checks_scratch_repository_is_its_own(project, tmp_path):
    scratch = "cd $(mktemp -d $HOME/XXXX); git init -q; touch f; git add f; git commit -qm scratch"
    main = project(f'[checks.test]\ncommand = "{scratch}"\n')
    agent = main.worktree("agent")
    main.write({".git/hooks/post-commit": f"#!/bin/sh\n{FOREMERGE} verify > {tmp_path}/said\n"})
    agent.commit({"a": "a"}, "The agent's")
    assert "VERIFIED" in (tmp_path / "said").read_text().split()
    assert agent.git("log", "--format=%s").splitlines() == ["The agent's", "Start"]
    assert (agent.git("status", "--porcelain"), main.git("config", "core.bare")) == ("", "false")


def test_after_orders_checks_and_skips_what_follows_a_failure(project, tmp_path):
    def check(name, after, ending="true"):
        return f'[checks.{name}]\ncommand = "echo {name} >> {tmp_path}/ran; {ending}"\nafter = {after}\n'

    registry = check("d", ["c"]) + check("c", ["b"]) + check("b", ["a"], "false") + check("a", [])
    reply = project(registry).verify()
    assert [check["status"] for check in reply.checks.values()] == ["skipped", "skipped", "failed", "passed"]
    assert lines(tmp_path / "ran") == ["a", "b"]


def test_checks_run_in_parallel(project, tmp_path):
    def meeting(name, other):
        return f'[checks.{name}]\ncommand = "touch {tmp_path / name}; {until_exists(tmp_path / other)}"\n'

    assert project(meeting("a", "b") + meeting("b", "a")).verify(env={"FOREMERGE_JOBS": "2"}).outcome == VERIFIED


@pytest.mark.parametrize(
    ("jobs", "exclusive", "waits_for"), [("1", [], "a free slot"), ("4", ["port"], "the lock port")]
)
def test_slots_and_named_locks_hold_across_worktrees(project, tmp_path, jobs, exclusive, waits_for):
    command = f"mkdir {tmp_path}/inside; {until_exists(tmp_path / 'go')}; rmdir {tmp_path}/inside"
    main = project(f'[checks.test]\ncommand = "{command}"\nexclusive = {exclusive}\n')
    first = main.worktree("first", {"a": "1"}).start("verify", env={"FOREMERGE_JOBS": jobs})
    eventually((tmp_path / "inside").exists)
    second = main.worktree("second", {"a": "2"}).start("verify", env={"FOREMERGE_JOBS": jobs})
    assert f"test: waiting for {waits_for}" in second.stderr.readline()
    (tmp_path / "go").touch()
    assert [finish(first).outcome, finish(second).outcome] == [VERIFIED, VERIFIED]


def test_a_timeout_counts_from_the_start_and_not_from_the_queue(project):
    registry = '[checks.slow]\ncommand = "sleep 2.2"\n[checks.quick]\ncommand = ["true"]\ntimeout_seconds = 2\n'
    assert project(registry).verify(env={"FOREMERGE_JOBS": "1"}).outcome == VERIFIED


def test_naming_checks_gives_a_partial_verdict(project):
    main = project('[checks.lint]\ncommand = ["true"]\n[checks.test]\ncommand = ["false"]\n')
    reply = main.verify("lint")
    assert (reply.outcome, list(reply.checks)) == (unverified("partial"), ["lint"])
    assert "did you mean 'lint'" in main.verify("lnit").error["message"]


def test_a_check_that_cannot_start_has_not_failed_and_the_others_run(project):
    main = project('[checks.gone]\ncommand = ["no-such-tool"]\n[checks.fine]\ncommand = ["true"]\n')
    reply = main.verify()
    assert reply.outcome == unverified("not-ready")
    assert [check["status"] for check in reply.checks.values()] == ["not-run", "passed"]
    assert reply.findings("missing-program")[0]["check"] == "gone"


def test_fail_fast_stops_the_checks_that_are_running(project):
    main = project('[checks.hangs]\ncommand = ["sleep", "1000"]\n[checks.fails]\ncommand = ["false"]\n')
    reply = main.verify("--fail-fast", env={"FOREMERGE_JOBS": "2"})
    assert (reply.outcome, reply.checks["hangs"]["status"]) == (FAILED, "not-run")


def test_history_puts_the_longest_first_and_under_fail_fast_the_last_failure(project, tmp_path):
    steps = {"short": "true", "fails": "false", "long": "sleep 1"}
    main = project("".join(f'[checks.{n}]\ncommand = "echo {n} >> {tmp_path}/ran; {s}"\n' for n, s in steps.items()))
    for options in ([], ["--fresh"], ["--fresh", "--fail-fast"]):
        main.verify(*options, env={"FOREMERGE_JOBS": "1"})
    ran = lines(tmp_path / "ran")
    assert (ran[3], ran[6:]) == ("long", ["fails"])


def test_the_agents_git_never_meets_a_lock_of_ours(agent, tmp_path):
    loop = f"until [ -e {tmp_path}/done ]; do touch feature.txt; git add -A || exit 1; done"
    with subprocess.Popen(["sh", "-c", loop], cwd=agent.root) as adding:
        try:
            for _ in range(4):
                assert agent.verify("--fresh").data["verdict"] != "FAILED"
        finally:
            (tmp_path / "done").touch()
    assert adding.returncode == 0


def test_a_check_may_verify_another_repository_with_one_slot(project):
    inner = project('[checks.test]\ncommand = ["true"]\n', name="inner")
    command = f'["{FOREMERGE}", "--cwd", "{inner.root}", "verify"]'
    outer = project(f'[checks.test]\ncommand = {command}\npass_env = ["FOREMERGE_JOBS"]\n')
    assert outer.verify(env={"FOREMERGE_JOBS": "1"}).outcome == VERIFIED
