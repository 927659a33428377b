"""Runs the command line in a fork of a process that has already imported it.

Importing is most of a short call, and the tests make thousands. Each call is still a process of its own, through the
same `run`, with its own folder, environment and streams. `pytest --cold` starts the installed program for every call.
"""

import atexit
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

_PRELOADED = ("checks.", "gate.cli.", "gate.conflicts.", "gate.doctor.", "gate.settings.", "gate.verify.")


class Preloaded:
    def __init__(self):
        self.enabled = True
        self._server = None
        self._idle = threading.Lock()

    def run(self, argv, cwd, env, patience):
        """The exit code and both streams, or None where the call needs a process that starts from nothing."""
        if not self.enabled or any(name.startswith("PYTHON") for name in env) or not self._idle.acquire(False):
            return None
        try:
            if self._server is None:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                self._server = subprocess.Popen([sys.executable, "-I", "-m", __name__], cwd="/", text=True, **pipes)
                atexit.register(self._server.communicate)
            with tempfile.TemporaryDirectory() as folder:
                streams = [f"{folder}/stdout", f"{folder}/stderr"]
                request = [argv, str(cwd), {name: str(value) for name, value in env.items()}, streams, patience]
                print(json.dumps(request), file=self._server.stdin, flush=True)
                return int(self._server.stdout.readline()), *(Path(path).read_text("utf-8") for path in streams)
        finally:
            self._idle.release()


preloaded = Preloaded()


def _serve():
    for package in map(importlib.import_module, ("checks", "gate")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.startswith(_PRELOADED):
                importlib.import_module(module.name)
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            try:
                os._exit(_call(*json.loads(line)))
            finally:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


def _call(argv, cwd, env, streams, patience):
    from gate.cli.main import run

    for number, path in enumerate([os.devnull, *streams]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(patience)
    sys.argv = argv
    code = run(argv[1:])
    sys.stdout.flush()
    return code


if __name__ == "__main__":
    _serve()
