"""A traced pass is valid wherever everything that it used is the same."""

import sys

import pytest

import checks
from checks.tracing.nearby import nearby_paths
from tests.support.repos import FAILED, VERIFIED, unverified
from tests.support.tools import sh
from tests.support.tracing import needs_tracing, one_check, runs

pytestmark = needs_tracing


def result(repo, *args, **options):
    check = repo.verify(*args, **options).checks["test"]
    return "reused" if check["reused"] else check["why"]


def test_verify_then_land_runs_a_check_once(project, home):
    main = project(one_check("grep -q good state"), {"state": "good"})
    agent = main.worktree("agent", {"state": "still good"})
    assert agent.verify().checks["test"]["traced"]
    main.commit({"README.md": "The trunk has moved\n"})
    assert (agent.run("land").code, runs(home)) == (0, [str(agent.root)])
    check = main.verify().checks["test"]
    assert (check["reused"], check["traced"]) == (True, True)


def test_only_what_a_check_used_makes_it_run_again_and_is_named(project, tmp_path):
    outside = tmp_path / "outside"
    command = f"cat read link {outside}; ls listed; test -e absent || test -s sized"
    files = dict.fromkeys(["read", "target", "listed/a", "sized", outside], "1")
    main = project(one_check(command), files)
    (main.root / "link").symlink_to("target")
    main.commit()
    main.verify()
    main.commit({"README.md": "New\n", "listed/a": "2", "docs/new": ""})
    assert result(main) == "reused"
    for path in ("read", "target", "listed/b", "sized", "absent", outside):
        main.commit({path: "2"})
        assert result(main) == f"{path} changed"


@pytest.mark.parametrize("path", ["../library/flag", '$(dirname "$PWD")/library/flag'])
def test_a_pass_that_used_a_path_beside_its_checkout_is_reused_only_where_that_is_the_same(project, tmp_path, path):
    similar_name = f'env = {{ OTHER = "{tmp_path}/agents/library-2" }}'
    main = project(one_check(f"grep -q good state || grep -q on {path}", similar_name), {"state": "good"})
    agent = main.worktree("agent", {"state": "bad", tmp_path / "agents/library/flag": "on"}, path=tmp_path / "agents/a")
    assert agent.verify().outcome == VERIFIED
    assert result(agent.worktree("second")) == "reused"
    assert result(agent.worktree("far", path=tmp_path / "far")) == "it used ../library, which is another path from here"
    before = main.head
    assert (agent.run("land").code, main.head) == (4, before)


@pytest.mark.parametrize(("root", "relative"), [("/app", "../library"), ("/code/app", "../../library")])
def test_a_path_beside_the_checkout_counts_at_the_top_of_the_file_system_too(root, relative):
    used = ["/library/flag", "/usr/lib/libc.so", "/etc/passwd", "/.dockerenv", "/people/ann/.npmrc", "/sdk/lib/a"]
    env = {"HOME": "/people/ann", "PATH": "/sdk/bin:/srv/library"}
    assert nearby_paths(used, root, env, []) == {relative: "/library"}


def test_a_tools_file_in_the_temporary_folder_does_not_tie_a_pass_to_its_checkout(project, tmp_path):
    main = project(one_check("cat $TMPDIR/tool/cache"), {tmp_path / "tool/cache": ""}, name="deep/main")
    env = {"TMPDIR": str(tmp_path)}
    assert main.verify(env=env).outcome == VERIFIED
    assert result(main.worktree("far", path=tmp_path / "deep/er/far"), env=env) == "reused"


def test_a_file_that_is_committed_in_an_ignored_folder_is_noticed(project):
    main = project(one_check("mkdir -p out; echo > out/log; test ! -e out/flag"), {".gitignore": "out/\n"})
    assert main.verify().outcome == VERIFIED
    main.write({"out/flag": ""})
    main.git("add", "-f", "out/flag")
    main.commit()
    assert main.verify().outcome == FAILED


def test_a_check_that_reads_git_depends_on_the_whole_tree_and_on_what_is_committed(project):
    main = project(one_check("if git grep -q TODO -- src; then exit 1; fi"), {"src/a": ""})
    main.verify()
    main.commit({"README.md": "New\n"})
    assert (result(main), result(main)) == ("files changed", "reused")
    main.write({"src/b": "TODO"})
    assert main.verify().outcome == unverified("uncommitted-changes")  # Git does not know the file yet
    main.commit()
    assert main.verify().outcome == FAILED


def test_an_outside_file_that_changed_during_the_run_is_still_an_input(project, home):
    main = project(one_check("sleep 0.1; grep -q good $HOME/state"))
    running = main.start("verify")
    while running.poll() is None:
        (home / "next").write_text("good")
        (home / "next").rename(home / "state")
    assert running.communicate()[0].count('"VERIFIED"')
    (home / "state").write_text("bad")
    assert main.verify().outcome == FAILED


def test_a_later_failure_cancels_a_pass_from_another_tree(project, home):
    main = project(one_check('[ "$(wc -l < $HOME/runs)" != 2 ]'))
    assert main.verify().outcome == VERIFIED
    main.commit({"README.md": "Second\n"})
    assert main.verify("--fresh").outcome == FAILED
    main.commit({"README.md": "Third\n"})
    assert (result(main) != "reused", len(runs(home))) == (True, 3)


def test_a_failure_that_tracing_may_have_caused_is_run_again_untraced(project, home):
    needs_listener = "from checks.run.tracer.seccomp import can_install; assert can_install()"
    source = checks.__path__[0]
    main = project(one_check(f"{sys.executable} -SB -c '{needs_listener}'", f'env.PYTHONPATH = "{source}/.."'))
    reply = main.verify()
    assert (reply.outcome, reply.checks["test"]["traced"], len(runs(home))) == (VERIFIED, False, 2)


@pytest.mark.parametrize(("key", "env"), [("trace = false", {}), ("", {"FOREMERGE_TRACE": "false"})])
def test_tracing_can_be_turned_off(project, key, env):
    main = project(one_check("true", key))
    assert main.verify(env=env).checks["test"]["traced"] is False
    assert result(main, env=env) == "reused"
    main.commit({"README.md": "New\n"})
    assert result(main, env=env) == "files changed"


def test_the_scratch_folders_of_other_runs_are_not_inputs(project, tmp_path):
    shared = tmp_path / "scratch/runs"
    (shared / "other").mkdir(parents=True)
    command = f"cd {shared}; mkdir mine; touch mine/lock; rm -r mine; exec 3<other"
    main = project(one_check(command) + f'env = {{ TMPDIR = "{shared.parent}" }}\n')
    assert main.verify().outcome == VERIFIED
    (shared / "other").rmdir()
    assert result(main) == "reused"


def test_a_pass_with_interrupted_calls_is_reused_by_what_it_used(project):
    """Signals interrupt calls in nearly every run of a Node test runner."""
    busy = (
        "import os, signal; signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(0, 0.0002, 0.0002)\n"
        "for _ in range(3000): os.path.exists('state')\n"
        "signal.setitimer(0, 0)\n"
    )
    main = project(one_check(f"{sys.executable} -S busy.py"), {"busy.py": busy, "state": "1", "README.md": "1"})
    assert main.verify().outcome == VERIFIED
    main.commit({"state": "2"})
    assert result(main) == "state changed"
    main.commit({"README.md": "2"})
    assert result(main) == "reused"


def test_a_virtualenv_that_is_named_after_its_worktree_does_not_prevent_reuse(project, home):
    setup = f'[dependencies.".venv"]\nsetup = "{sys.executable} -m uv venv -q --python {sys.executable}"\n'
    main = project(
        one_check("python -c pass") + setup,
        {".gitignore": ".venv\n", "pyproject.toml": "[project]\nname='a'\nversion='1'\n"},
    )
    agent = main.worktree("agent", {"state": "1"})
    assert agent.run("doctor", "--fix").code == 0
    assert f"prompt = {agent.root.name}" in (agent.root / ".venv/pyvenv.cfg").read_text()
    assert (agent.run("land").code, runs(home)) == (0, [str(agent.root)])


def test_what_a_check_itself_changes_outside_does_not_prevent_reuse(project, tmp_path):
    steps = ["ls .", "mkdir real", "echo > real/a", "ln -s real link", "cat link/a", "rm -r link real", "date >> log"]
    main = project(one_check("; ".join([f"cd {tmp_path}/outside", *steps])), {tmp_path / "outside/log": ""})
    assert main.verify().outcome == VERIFIED
    assert result(main) == "reused"


@pytest.mark.parametrize("use", ["grep good <> $f", "chmod +r $f; grep good $f", "ln -f $f $f.2; grep good $f"])
def test_an_outside_file_that_a_check_could_change_and_only_reads_is_an_input(project, tmp_path, use):
    fixture = tmp_path / "outside/fixture"
    main = project(one_check(f"f={fixture}; {use}; rm -f $f.2"), {fixture: "good"})
    assert (main.verify().outcome, result(main)) == (VERIFIED, "reused")
    fixture.write_text("bad")
    check = main.verify().checks["test"]
    assert (check["status"], check["why"], check["flaky"]) == ("failed", f"{fixture} changed", False)
    fixture.write_text("good")
    check = main.verify().checks["test"]
    assert (check["status"], check["flaky"]) == ("passed", False)


def test_a_check_may_make_hard_links_to_tracked_files(project, tmp_path):
    main = project(one_check(f"cp -al fixtures {tmp_path}/copy; rm -r {tmp_path}/copy"), {"fixtures/a": ""})
    assert (main.verify().outcome, result(main)) == (VERIFIED, "reused")


def test_a_program_that_a_check_builds_and_then_runs_is_not_its_input(project, home):
    files = {"source": "#!/bin/true\n", ".gitignore": "out\n"}
    main = project(one_check("mkdir -p out; rm -f out/app; cat source > out/app; chmod +x out/app; out/app"), files)
    agent = main.worktree("agent", {"README.md": "New\n"})
    assert (agent.verify().outcome, result(agent)) == (VERIFIED, "reused")
    assert (agent.run("land").code, runs(home)) == (0, [str(agent.root)])
    agent.commit({"source": "#!/bin/false\n"})
    check = agent.verify().checks["test"]
    assert (check["status"], check["why"]) == ("failed", "source changed")


def test_a_link_that_every_run_of_a_tool_replaces_is_no_input(project, tmp_path):
    current = tmp_path / "outside/current"
    main = project(one_check(f"test -e {current} || true; rm -f {current}; ln -s a {current}"), {current: ""})
    assert main.verify().outcome == VERIFIED
    sh(main, f"ln -sfn b {current}")
    assert result(main) == "reused"


def test_a_folder_that_an_absolute_link_leads_to_does_not_tie_a_pass_to_its_checkout(project, tmp_path):
    main = project(one_check("cat link"), {tmp_path / "tools/a": ""})
    (main.root / "link").symlink_to(tmp_path / "tools/a")
    main.commit()
    assert main.verify().outcome == VERIFIED
    assert result(main.worktree("far", path=tmp_path / "deep/er/far")) == "reused"
