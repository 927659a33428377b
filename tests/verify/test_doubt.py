"""When a result may rest on something that the commit does not provide, the clean checkout decides."""

import socket
import subprocess
import sys

import pytest

from tests.support.processes import eventually, until_exists
from tests.support.repos import FAILED, VERIFIED, Repo, finish, unverified
from tests.support.tracing import both_modes, doubts, needs_tracing, one_check, runs, traced  # noqa: F401

BUILD = "mkdir -p out; for f in lib/*; do [ out/${f#lib/} -nt $f ] || cat $f > out/${f#lib/}; done; grep -q good out/a"


def task(main, name="one"):
    assert main.run("task", name, "--no-launch").code == 0
    worktree = Repo(main.root.parent / f"main-agent-{name}")
    worktree.commit({f"{name}.txt": "new\n"})
    return worktree


@needs_tracing
@pytest.mark.parametrize(
    "command",
    ["./$(cat name).sh", 'bash < "$(cat name).sh"', "flock $HOME/lock sh $(cat name).sh", ". ./$(cat name).sh"],
)
def test_a_script_whose_name_is_computed_is_protected(project, command):
    main = project(one_check(command), {"name": "ci", "ci.sh": "#!/bin/sh\ngrep -q good state\n", "state": "good"})
    agent = main.worktree("agent", {"state": "bad", "ci.sh": "#!/bin/sh\n"})
    assert agent.verify().outcome == agent.verify().outcome == unverified("protected-path")
    assert agent.run("land").code != 0


@needs_tracing
@pytest.mark.parametrize("route", ["script", "environment", "link"])
def test_a_check_that_uses_the_primary_checkout_at_run_time(project, tmp_path, route):
    commands = {
        "script": 'grep -q good "$(dirname "$(git rev-parse --git-common-dir)")/state"',
        "environment": ". $HOME/settings; grep -q good $PROJECT/state",
        "link": "grep -q good $HOME/project/state",
    }
    main = project(one_check(commands[route]), {"state": "good"})
    (tmp_path / "home/settings").write_text(f"PROJECT={main.root}\n")
    (tmp_path / "home/project").symlink_to(main.root)
    agent = main.worktree("agent", {"feature.txt": "new\n"})
    assert agent.verify().outcome == VERIFIED  # the file is the same in both
    agent.commit({"state": "bad"})
    reply = agent.verify()
    assert reply.outcome == unverified("not-ready")
    assert [each["path"] for each in reply.findings("foreign-code")] == [str(main.root / "state")]
    assert agent.run("land").code != 0


@needs_tracing
def test_a_nested_worktree_that_falls_back_on_the_primary_checkout(project):
    command = "if [ -e state ]; then cat state; else cat ../../state; fi | grep -q good"
    main = project(one_check(command), {"state": "good", ".gitignore": ".worktrees/\n"})
    reply = main.worktree("agent", {"state": None}, path=main.root / ".worktrees/agent").verify()
    assert (reply.outcome, doubts(reply)) == (FAILED, [str(main.root / "state")])


@needs_tracing
def test_the_server_of_another_checkout_counts_only_on_a_shared_port(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        command = f": < /dev/tcp/127.0.0.1/{port}"
        main = project(one_check(command))
        server = subprocess.Popen(["sleep", "600"], cwd=main.root, pass_fds=[listener.fileno()])
    try:
        agent = main.worktree("agent", {"feature.txt": "new\n"})
        assert main.verify().outcome == VERIFIED
        twin = main.worktree("twin")
        for reply in (agent.verify(), twin.verify("--clean")):
            assert reply.outcome == unverified("not-ready")
            assert f"port {port}" in reply.findings("foreign-code")[0]["message"]
        main.commit({"foremerge.toml": one_check(command, f"shared_ports = [{port}]")})
        assert agent.verify().outcome == VERIFIED
        agent.commit({"README.md": "A server may read any file\n"})
        assert not agent.verify().checks["test"]["reused"]
    finally:
        server.kill()
        server.wait()


@both_modes
def test_an_ignored_file_never_makes_a_pass_and_a_known_doubt_costs_no_run(project, home, traced):  # noqa: F811
    main = project(one_check("cat state > /dev/null; grep -q good data/a"), {".gitignore": "data/\n", "state": "1"})
    main.write({"data/a": "good"})
    reply = main.verify()
    assert (reply.outcome, doubts(reply), len(runs(home))) == (FAILED, ["data/a"], 2 if traced else 1)
    main.commit({"state": "2"})
    assert (main.verify().outcome, runs(home).count(str(main.root))) == (FAILED, 1 if traced else 0)
    for content in ("bad", None):
        main.write({"data/a": content})
        assert main.verify().outcome == FAILED


@both_modes
def test_an_ignored_file_that_is_not_needed_does_not_block(project, traced):  # noqa: F811
    main = project(one_check("cat local.cfg || true"), {".gitignore": "*.cfg\n*.log\n.env\n.cache/\n"})
    main.write({".env": "A=1", ".cache/a": "", ".idea/a": ""})
    assert doubts(main.verify()) == []
    main.write({"debug.log": ""})
    assert doubts(main.verify("--fresh")) == ([] if traced else ["debug.log"])
    main.write({"debug.log": None, "local.cfg": ""})
    reply = main.verify("--fresh")
    assert (reply.outcome, doubts(reply), reply.checks["test"]["traced"]) == (VERIFIED, ["local.cfg"], traced)


@both_modes
@pytest.mark.parametrize("saved", ["notes.txt", "out/notes.txt"])
def test_a_file_saved_during_the_run_is_work_and_not_an_output(project, home, traced, saved):  # noqa: F811
    command = f"mkdir -p out; echo > out/report; touch $HOME/started; {until_exists(home / 'go')}; "
    main = project(one_check(f"{command}[ ! -e one.txt ] || cat {saved}"), {".gitignore": "out/\n"})
    agent = task(main)
    running = agent.start("verify")
    eventually((home / "started").exists)
    agent.write({saved: "hours of work"})
    (home / "go").touch()
    assert finish(running).data["verdict"] != "VERIFIED"
    assert agent.verify().data["verdict"] != "VERIFIED"
    if saved.startswith("out/"):  # let the work land, so that only the ignored file keeps the worktree
        agent.commit({"one.txt": None, "two.txt": ""})
    main.run("merge", "one")
    assert (agent.root / saved).read_text() == "hours of work"


@both_modes
def test_the_outputs_of_a_check_do_not_keep_a_worktree(project, traced):  # noqa: F811
    command = "mkdir -p out/deep; date > out/deep/report; date > coverage.xml; date >> test.log"
    main = project(one_check(command), {".gitignore": "out/\n*.log\n"})
    agent = task(main)
    assert agent.verify().outcome == VERIFIED
    again = agent.verify("--fresh")
    assert (again.outcome, doubts(again)) == (VERIFIED, [])
    assert (main.run("merge", "one").code, agent.root.exists()) == (0, False)


@both_modes
def test_the_output_of_a_deleted_source_is_in_doubt(project, traced):  # noqa: F811
    main = project(one_check(BUILD), {".gitignore": "out/\n", "lib/a": "good", "lib/b": "1"})
    assert main.verify().outcome == VERIFIED
    main.commit({"lib/b": "2"})
    reply = main.verify()
    assert reply.outcome == VERIFIED
    assert not traced or doubts(reply) == []
    main.commit({"lib/a": None})
    reply = main.verify()
    assert (reply.outcome, len(doubts(reply))) == (FAILED, 1)


@needs_tracing
def test_an_output_made_from_the_output_of_a_deleted_source_is_in_doubt(project):
    build = '[checks.build]\ncommand = "mkdir -p out; if [ -e a ]; then cat a > out/a; fi"\n'
    test = one_check("[ -e out/bundle ] || cat out/a > out/bundle; grep -q good out/bundle", 'after = ["build"]')
    main = project(build + test, {".gitignore": "out/\n", "a": "good"})
    assert main.verify().outcome == VERIFIED
    main.commit({"a": None, "out/a": None})
    assert main.verify().outcome == FAILED


@needs_tracing
def test_an_output_that_a_person_edited_is_in_doubt_even_if_the_check_updates_it(project):
    main = project(one_check("echo >> out.log; grep -q good state out.log"), {".gitignore": "*.log\n", "state": "good"})
    assert main.verify().outcome == VERIFIED
    main.commit({"state": "bad", "out.log": "good"})
    reply = main.verify()
    assert (reply.outcome, doubts(reply)) == (FAILED, ["out.log"])


@needs_tracing
def test_landing_does_not_trust_a_build_tool_to_have_kept_the_right_outputs(project):
    command = "cat a > /dev/null; [ -e out.log ] || cat a > out.log; grep -q good out.log"
    main = project(one_check(command), {".gitignore": "*.log\n", "a": "good"})
    agent, before = main.worktree("agent", {"feature.txt": "new\n"}), main.head
    assert agent.verify().outcome == VERIFIED
    agent.commit({"a": "bad"})
    assert (agent.run("land").code != 0, main.head) == (True, before)


@needs_tracing
def test_an_empty_folder_is_in_doubt(project):
    main = project(one_check("echo > uploads/a; rm uploads/a"))
    (main.root / "uploads").mkdir()
    reply = main.verify()
    assert (reply.outcome, doubts(reply)) == (FAILED, ["uploads"])
    main.commit({"uploads/keep": ""})
    main.write({"uploads/keep": None})
    assert main.verify().outcome == unverified("uncommitted-changes")
    main.commit()
    assert main.verify().outcome == FAILED


@needs_tracing
def test_the_bytecode_folder_of_a_deleted_package_does_not_get_work_landed(project):
    main = project(one_check(f"{sys.executable} -Sc 'import shop'"), {"shop/__init__.py": ""})
    agent = main.worktree("agent", {"shop/__init__.py": None})
    agent.write({"shop/__pycache__/old.txt": ""})
    before = main.head
    assert (agent.run("land").code != 0, main.head) == (True, before)


@both_modes
def test_a_check_may_change_the_times_and_mode_of_a_tracked_file(project, traced):  # noqa: F811
    command = f"{sys.executable} -Sc 'import os; os.utime(\"page\", (1, 1))'; chmod +x page; chmod -x page"
    main = project(one_check(command), {"page": "text"})
    assert main.verify().outcome == (VERIFIED if traced else unverified("changed-during-run"))
    for command in ("chmod +x page", "touch page; echo other > page; printf text > page"):
        (main.root / "page").chmod(0o644)
        main.commit({"foremerge.toml": one_check(command)})
        assert main.verify().outcome == unverified("changed-during-run")


@needs_tracing
@pytest.mark.parametrize(
    ("command", "expected"),
    [("cat state > out; cat link/out", (VERIFIED, [])), ("cat link/out; cat state > out", (FAILED, ["out"]))],
)
def test_an_output_that_is_read_through_a_link_is_doubted_only_if_it_was_read_first(project, command, expected):
    main = project(one_check(f"ln -s . link; {command}"), {"state": "good", ".gitignore": "out\nlink\n"})
    (main.root / "out").write_text("stale")
    reply = main.verify()
    assert (reply.outcome, doubts(reply)) == expected


@needs_tracing
@pytest.mark.parametrize(("report", "is_doubted"), [("report-$$", False), ("$(cat state)", True)])
def test_a_failed_run_that_lacks_an_earlier_output_is_doubted_unless_it_replaced_it(project, report, is_doubted):
    command = (
        f"mkdir -p out; cat out/info || true; rm -f out/r*; touch out/r{report}; echo > out/info; grep -q good state"
    )
    main = project(one_check(command), {"state": "good", ".gitignore": "out\n"})
    assert main.verify().outcome == VERIFIED
    main.commit({"state": "bad"})
    reply = main.verify()
    assert reply.outcome == FAILED
    assert ("stale build state" in str(reply.data["findings"])) == is_doubted
