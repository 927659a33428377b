"""Runs the agent clients that `.ci/tools` installs: with an empty environment, the test's HOME, and only loopback.

A client on PATH is never used, because it may be somebody's own and logged in.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scripted_model
from tests.support.repos import FOREMERGE, PATIENCE_SECONDS, Reply
from tests.support.tools import TOOLS, missing

_ISOLATED = ["unshare", "--map-root-user", "--net"]


def installed(name):
    """Return the client's program, or skip the test."""
    program = TOOLS / "clients/node_modules/.bin" / name
    if not (program.exists() and shutil.which("node")):
        missing(f"{name} is not installed in .tools/clients")
    if not shutil.which("unshare") or subprocess.run([*_ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("this kernel allows no network namespace, which no install can change")
    return str(program)


def run_task(main, command, steps, env):
    """Run `foremerge task` with a client. Return the reply, and the text of each request that the model got."""
    folder = main.root.parent
    programs, script, log, temporary = folder / "bin", folder / "script.json", folder / "requests", folder / "tmp"
    programs.mkdir()
    temporary.mkdir()
    for program in (FOREMERGE, shutil.which("node"), shutil.which("git")):
        (programs / Path(program).name).symlink_to(program)
    script.write_text(json.dumps(steps))
    log.touch()
    basics = {"HOME": os.environ["HOME"], "PATH": f"{programs}:/usr/bin:/bin", "TMPDIR": str(temporary)}
    basics |= {"SHELL": "/bin/bash", "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    model = [sys.executable, "-I", scripted_model.__file__, script, log]
    with subprocess.Popen(
        [*_ISOLATED, *model, FOREMERGE, "--json", "task", "one", "Add a feature", "--", *command],
        cwd=main.root,
        env=basics | env,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return Reply(process.returncode, stdout, stderr), log.read_text().splitlines()
