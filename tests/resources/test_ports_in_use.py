"""A check that fails on a busy port is told who has it, and is neither flaky nor the trunk's fault."""

import os
import socket
import subprocess
import sys

import pytest

from tests.support.repos import FAILED, VERIFIED

HOLD = "import socket, sys; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"
# Python's own error does not name the port.
BIND = """\
import socket
port = int(open("port").read())
try:
    socket.socket().bind(("127.0.0.1", port))
except OSError as error:
    raise SystemExit(f{message!r})
"""


@pytest.mark.parametrize("message", ["{error}", "listen EADDRINUSE: address already in use :::{port}"])
def test_the_holder_and_the_key_are_named(project, message):
    main = project('[checks.test]\ncommand = ["python3", "bind.py"]\n', {"bind.py": BIND.format(message=message)})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD], cwd=main.root, **pipes) as holder:
        port = holder.stdout.readline().strip()
        main.commit({"port": port})
        agent = main.worktree("agent", {"feature.txt": "new\n"})
        failed = agent.verify()
        holder.communicate("\n")
    assert failed.outcome == FAILED
    (finding,) = failed.findings("port-in-use")
    assert all(part in finding["message"] for part in (port, f"pid {holder.pid}", str(main.root)))
    assert "[worktree]" in finding["fix"] and "ports" in finding["fix"]
    assert not failed.findings("fails-on-trunk")

    passed = agent.verify()
    assert passed.outcome == VERIFIED and not passed.checks["test"]["flaky"]


def test_landing_does_not_blame_the_trunk_for_a_busy_port(project):
    registry = '[checks.test]\ncommand = ["python3", "bind.py"]\nstage = "land"\n[checks.quick]\ncommand = ["true"]\n'
    with socket.create_server(("127.0.0.1", 0)) as holder:
        main = project(registry, {"bind.py": BIND.format(message="{error}"), "port": str(holder.getsockname()[1])})
        agent = main.worktree("agent", {"feature.txt": "new\n"})
        (result,) = agent.run("land").data["results"]
    assert result["reason"] == "checks-failed" and f"pid {os.getpid()}" in result["message"]
    assert agent.run("land").code == 0
