"""Choosing an agent, running it, and what follows when it exits."""

import os
import pty
import signal
import subprocess
import sys
import termios

import pytest

from checks.errors import GateError
from gate.clients.launch import find_launcher
from gate.tasks.run import Launch, attach, start_task
from tests.support.crew import agent, call, cleaned, commits, files, task, traces
from tests.support.processes import eventually, is_alive, lines, until_exists
from tests.support.repos import FOREMERGE, Repo, finish


def install(programs, *names):
    """Clients that write down their name and arguments."""
    script = f'#!/bin/sh\nprintf "%s\\0" "${{0##*/}}" "$@" > {programs.parent}/called\n'
    Repo(programs).write(dict.fromkeys(names, script))
    return lambda: (programs.parent / "called").read_text().split("\0")[:-1]


def test_each_client_gets_the_context_ahead_of_the_prompt(main, programs):
    called = install(programs, "claude", "codex", "agent", "opencode", "gemini", "copilot")
    task(main, "one")
    roots = f'["{main.root}/.git", "{main.root}/.git/worktrees/main-agent-one"]'
    codex = ["codex", "--no-daemon", "--config", f"sandbox_workspace_write.writable_roots={roots}"]
    starts = {"claude": ["claude"], "codex": codex, "cursor": ["agent"], "gemini": ["gemini", "-i"]}
    for client, start in (starts | {"opencode": ["opencode", "--prompt"], "copilot": ["copilot", "-i"]}).items():
        call(main, attach, "one", "--fix $(it)", Launch(client, merge=False))
        *words, prompt = called()
        assert words == start
        assert prompt.startswith("You are working on the task one")
        assert prompt.endswith("--fix $(it)")


def test_the_default_is_the_setting_or_else_the_only_client(main, programs, home):
    called = install(programs, "agent")
    with pytest.raises(GateError, match="No agent client"):
        call(main, start_task, "one", how=Launch())
    install(programs, "codex")
    assert find_launcher(None, [], main.root).title == "Codex"
    install(programs, "gemini")
    with pytest.raises(GateError, match="codex, gemini"):
        find_launcher(None, [], main.root)
    Repo(home).write({".config/foremerge/config.toml": 'agent = "gemini"\n'})
    call(main, start_task, "one", how=Launch())
    assert (called()[0], traces(main)) == ("gemini", [])  # an empty branch is only cleaned up


@pytest.mark.parametrize("how", [Launch("claude"), Launch(argv=["./nothing"]), Launch(argv=["../broken"])])
def test_an_agent_that_cannot_start_leaves_nothing(main, how):
    main.write({"../broken": "#!/no/such/interpreter\n"})
    with pytest.raises(GateError):
        call(main, start_task, "one", how=how)
    assert traces(main) == []


def test_work_lands_and_under_json_the_agent_writes_to_stderr(main):
    script = f'echo "$1"; {commits("a.txt")}'
    reply = main.run("task", "one", "Add a", *agent(script), "sh", "{prompt}", "--json")
    assert (reply.code, reply.data["merge"]["results"][0]["status"]) == (0, "COMMITTED")
    assert "The task:\nAdd a" in reply.stderr
    assert (main.root / "a.txt").exists()
    assert traces(main) == []


def test_the_agent_is_not_led_into_the_primary_checkout(main, programs):
    venv = main.root / ".venv"
    main.write({".venv/pyvenv.cfg": "", ".venv/bin/tool": "#!/bin/sh\n"})
    (programs / "foremerge").rename(venv / "bin/foremerge")
    env = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{programs}", "PYTHONPATH": f"{main.root}/src", "API_KEY": "k"}
    script = "! command -v tool; foremerge --version; echo [$VIRTUAL_ENV$PYTHONPATH$GIT_DIR] $API_KEY $PWD"
    reply = main.run("task", "one", *agent(script), env=env | {"GIT_DIR": f"{main.root}/.git"})
    assert reply.code == 0
    assert f"[] k {reply.data['worktree']}\n" in reply.stderr
    assert ".venv" not in reply.stderr


def test_failing_or_uncommitted_work_stays_until_it_is_fixed(main):
    before = main.head
    for command, script, outcome in [
        ("task", commits("state.txt", "bad"), (1, "CHECK_FAILED")),
        ("attach", "echo good > state.txt", (3, "UNVERIFIED")),
    ]:
        reply = main.run(command, "one", *agent(script))
        assert ((reply.code, reply.error["code"]), main.head) == (outcome, before)
        assert "foremerge attach one" in reply.error["hint"]
        assert os.path.isdir(reply.error["details"]["worktree"])
    call(main, attach, "one", None, Launch(argv=["sh", "-c", commits("a.txt")]))
    assert ("a.txt" in files(main), traces(main)) == (True, [])


def test_passing_work_of_an_agent_that_ended_badly_waits_for_a_person(main):
    reply = main.run("task", "one", *agent(f"{commits('a.txt')}; exit 7"), text=True)
    assert reply.code == 4
    assert "exited with 7" in reply.stdout
    assert "Next: Carry on with `foremerge attach one`" in reply.stdout
    for ending, why in [("kill -9 $$", "ended by a signal"), ("git switch -q --detach", "left the branch")]:
        assert why in call(main, attach, "one", None, Launch(argv=["sh", "-c", ending])).not_merged
    assert "a.txt" not in files(main)


def test_attach_starts_the_same_agent_again(main):
    call(main, start_task, "one", how=Launch(argv=agent("echo ran >> ../runs")[1:], merge=False))
    call(main, attach, "one", None, Launch(merge=False))
    assert lines(main.root.parent / "runs") == ["ran", "ran"]


def test_a_running_agent_keeps_its_worktree_and_sigterm_reaches_it(main, tmp_path):
    script = f"{commits('a.txt')}; foremerge merge; cd ..; echo $$ > pid; {until_exists('never')}"
    process = main.start("task", "one", *agent(script))
    (pid,) = eventually(lambda: lines(tmp_path / "pid"))
    assert "a.txt" in files(main)
    assert cleaned(main) == {"one": {"in-use"}}
    with pytest.raises(GateError, match="in use"):
        call(main, attach, "one", None, Launch())
    process.terminate()
    assert (finish(process).code, is_alive(pid)) == (143, False)
    assert cleaned(main) == {"one": "removed"}


def on_a_terminal(repo, *args):
    """Returns the process, and the terminal's two ends."""
    keyboard, terminal = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    default_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    command = [sys.executable, "-Sc", login, FOREMERGE, *args]
    env = os.environ | {"TERM": "dumb"}
    process = subprocess.Popen(command, cwd=repo.root, stdin=terminal, env=env, preexec_fn=default_interrupt)
    return process, keyboard, terminal


def test_ctrl_c_is_the_agents_and_the_terminal_is_restored(main, tmp_path):
    script = "trap 'touch ../heard' INT; stty -echo; touch ../up; until [ -e ../heard ]; do sleep 0.02 || :; done"
    process, keyboard, terminal = on_a_terminal(main, "task", "one", *agent(script))
    eventually((tmp_path / "up").exists)
    os.write(keyboard, b"\x03")
    assert (process.wait(60), traces(main)) == (0, [])
    assert termios.tcgetattr(terminal)[3] & termios.ECHO


def test_on_a_terminal_cleanup_asks_first(main):
    worktree = task(main, "one", {"a.txt": "a\n"})
    main.git("merge", "-q", "agent/one")
    for answer, remains in ((b"n\n", True), (b"y\n", False)):
        process, keyboard, _ = on_a_terminal(main, "cleanup")
        os.write(keyboard, answer)
        assert (process.wait(60), worktree.root.exists()) == (0, remains)


def test_a_ctrl_c_too_many_stops_the_merge_and_names_the_next_step(project, tmp_path):
    main = project(f'[checks.test]\ncommand = "touch {tmp_path}/checking; sleep 60"')
    process = main.start("task", "one", *agent(commits("a.txt")))
    eventually((tmp_path / "checking").exists)
    process.send_signal(signal.SIGINT)
    reply = finish(process)
    assert (reply.code, "a.txt" in files(main)) == (130, False)
    assert "foremerge merge one" in reply.error["hint"]
