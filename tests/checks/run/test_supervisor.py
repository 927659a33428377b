"""No process outlives its check, and no output harms the runner or the reader."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.processes import eventually, is_alive, lines
from tests.support.repos import FAILED, VERIFIED, finish, unverified

PYTHON = os.path.realpath(sys.executable)

STUBBORN = """\
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
with open(sys.argv[1], "a") as pids:
    print(os.getpid(), file=pids)
while not os.path.exists(sys.argv[1] + ".release"):
    time.sleep(0.05)
"""


def check(*argv, more=""):
    return f"[checks.test]\ncommand = {json.dumps([str(word) for word in argv])}\n{more}"


def test_a_timeout_kills_a_check_that_ignores_sigterm_and_its_detached_grandchild(project, tmp_path):
    main = project(check(PYTHON, "-S", "-c", STUBBORN, tmp_path / "pids", more="timeout_seconds = 1.5"))
    reply = main.verify()
    assert reply.outcome == (1, "FAILED", "timeout")
    assert reply.checks["test"]["status"] == "timeout"
    assert [is_alive(pid) for pid in lines(tmp_path / "pids")] == [False, False]


def test_a_grandchild_that_keeps_stdout_open_does_not_delay_the_verdict(project, tmp_path):
    main = project(check("sh", "-c", f"sleep 1000 & echo $! > {tmp_path}/pid; echo done"))
    reply = main.verify()
    assert (reply.outcome, reply.checks["test"]["output_tail"]) == (VERIFIED, "done\n")
    assert not is_alive(lines(tmp_path / "pid")[0])


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_runner_leaves_no_process_or_lock_and_an_accurate_record(project, tmp_path, number, code):
    main = project(check(PYTHON, "-S", "-c", STUBBORN, tmp_path / "pids", more='exclusive = ["port"]'))
    runner = main.start("verify", env={"FOREMERGE_JOBS": "1"}, start_new_session=True)
    eventually(lambda: len(lines(tmp_path / "pids")) == 2)
    assert main.run("log").data == [], "a run that is in progress has no verdict yet"

    os.killpg(runner.pid, number)
    assert finish(runner).code == code
    eventually(lambda: not any(map(is_alive, lines(tmp_path / "pids"))))
    assert [(each["verdict"], each["reason"]) for each in main.run("log").data] == [("UNVERIFIED", "interrupted")]
    (tmp_path / "pids.release").touch()
    assert main.verify(env={"FOREMERGE_JOBS": "1"}).outcome == VERIFIED


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_supervisor_gives_no_pass_and_leaves_no_process(project, tmp_path, number):
    runner = project(check("sh", "-c", f"echo $$ $PPID > {tmp_path}/pids; sleep 1000")).start("verify")
    command, supervisor = eventually(lambda: lines(tmp_path / "pids"))[0].split()
    os.kill(int(supervisor), number)
    assert finish(runner).outcome == unverified("interrupted")
    eventually(lambda: not is_alive(command))


def test_a_suspended_supervisor_is_resumed_to_enforce_the_timeout(project, tmp_path):
    command = f"echo $$ > {tmp_path}/pid; kill -STOP $PPID; sleep 1000"
    main = project(check("sh", "-c", command, more="timeout_seconds = 0.5"))
    assert main.verify().outcome == (1, "FAILED", "timeout")
    assert not any(map(is_alive, lines(tmp_path / "pid")))


def test_a_gigabyte_of_output_costs_no_memory_and_little_disk(project):
    main = project(check("sh", "-c", "echo first; head -c 1000000000 /dev/zero; echo last"))
    runner, peak = main.start("verify"), 0
    while runner.poll() is None:
        try:
            family = [psutil.Process(runner.pid), *psutil.Process(runner.pid).children()]
            peak = max(peak, sum(process.memory_info().rss for process in family))
            runner.communicate(timeout=0.05)
        except (psutil.Error, subprocess.TimeoutExpired):
            continue
    log = Path(finish(runner).checks["test"]["log"]).read_bytes()
    assert 0 < peak < 100 * 2**20
    assert len(log) < 2.1 * 2**20
    assert log.startswith(b"first\n") and log.endswith(b"last\n") and b"bytes of output left out" in log


def test_escapes_binary_and_markup_are_shown_as_text(project):
    noise = r"\033[31mred\033[0m \033]0;title\007 [bold]x[/bold] \377\000\033c\nhidden\rshown\n"
    reply = project(check("sh", "-c", f"printf '{noise}'; exit 1")).verify(text=True)
    assert "| red  [bold]x[/bold] \ufffd\\x00\\x1bc\n  | shown\n" in reply.stdout
    assert "\x1b" not in reply.stdout + reply.stderr


def test_a_check_that_reads_stdin_gets_end_of_file(project):
    reader, writer = os.pipe()
    reply = project(check("cat")).verify(stdin=reader)
    os.close(reader)
    os.close(writer)
    assert reply.outcome == VERIFIED


def test_a_check_that_signals_its_process_group_affects_only_itself(project):
    reply = project(check("sh", "-c", "kill 0")).verify()
    assert (reply.outcome, reply.checks["test"]["exit_code"]) == (FAILED, -signal.SIGTERM)


def test_time_and_peak_memory_are_recorded(project):
    result = project(check(PYTHON, "-S", "-c", "b'x' * (80 << 20)")).verify().checks["test"]
    assert result["peak_memory_bytes"] > 80 << 20
    assert result["duration_ms"] > 0 and result["cpu_ms"] > 0


def test_peak_memory_adds_up_the_processes_that_run_at_once(project):
    hold = "import subprocess, sys; data = b'x' * (60 << 20); subprocess.run(sys.argv[1:])"
    nested = [PYTHON, "-S", "-c", hold] * 2
    result = project(check(*nested, "sleep", "2")).verify().checks["test"]
    assert 120 << 20 < result["peak_memory_bytes"] < 180 << 20
