"""What people and agents read."""

import os
import pty
import re

from tests.support.repos import finish


def test_success_takes_a_few_lines_and_progress_stays_off_stdout(agent):
    reply = agent.verify(text=True)
    check, verdict = reply.stdout.splitlines()
    assert check.split()[:2] == ["passed", "test"]
    assert verdict.startswith(f"VERIFIED {agent.head[:8]} on agent")
    assert reply.stderr.startswith("test: running\ntest: passed in ")


def test_failure_shows_the_tail_the_log_and_the_next_step(project):
    reply = project('[checks.test]\ncommand = "seq 500; exit 7"\n').verify(text=True)
    assert "| 500\n" in reply.stdout and "| 400\n" not in reply.stdout
    assert "(exit 7)" in reply.stdout
    with open(re.search(r"log: (.*)", reply.stdout)[1]) as log:
        assert len(log.readlines()) == 500
    assert reply.stdout.splitlines()[-1].startswith("Next: ")


def test_a_terminal_gets_live_progress_and_its_cursor_back(project):
    main = project('[checks.slow]\ncommand = ["sleep", "0.5"]\n')
    screen, terminal = pty.openpty()
    running = main.start("verify", text=True, stderr=terminal, env={"TERM": "xterm"})
    assert "VERIFIED" in running.communicate()[0]
    shown = os.read(screen, 1 << 16).decode()
    os.close(terminal)
    os.close(screen)
    assert "slow" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")


def test_a_closed_pipe_does_not_turn_a_failure_into_success_or_a_traceback(agent):
    agent.commit({"state.txt": "bad\n"})
    reader, writer = os.pipe()
    os.close(reader)
    assert finish(agent.start("verify", stdout=writer)).code == 1
    os.close(writer)


def test_help_lists_the_commands(main):
    shown = main.run(text=True)
    assert shown.code == 0
    assert all(command in shown.stdout for command in ("verify", "accept", "doctor", "checks", "log", "events"))
