"""Chooses an agent's program, and runs it as the owner of the terminal."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from checks.errors import GateError
from gate.clients.supported import CLIENTS, Client
from gate.progress import Interrupted

PROMPT_PLACEHOLDER = "{prompt}"
_HINT = "Pass --agent CLIENT, a command after `--`, or --no-launch. The `agent` setting names a default."


class Launcher(NamedTuple):
    argv: list[str]
    """As a person would type it. The word `{prompt}` is replaced by the prompt."""
    found_at: str
    """The program's absolute path, resolved from the caller's PATH or folder."""
    client: Client | None = None

    @property
    def title(self) -> str:
        return self.client.title if self.client else os.path.basename(self.argv[0])


def find_launcher(client: str | None, argv: Sequence[str], cwd: Path) -> Launcher:
    """Choose the command `argv`, else the named client, else the only installed client."""
    if argv:
        if found := shutil.which(cwd / argv[0] if "/" in argv[0] else argv[0]):
            return Launcher(list(argv), os.path.abspath(found))
        raise GateError("NOT_FOUND", f"{argv[0][:200]!r} is not a program that can be run here")
    if client:
        if launcher := _installed(CLIENTS[client], asked_for=True):
            return launcher
        programs = " or ".join(CLIENTS[client].programs)
        raise GateError("NOT_FOUND", f"{CLIENTS[client].title} is not installed: {programs} is not on PATH", _HINT)
    installed = [launcher for each in CLIENTS.values() if (launcher := _installed(each, asked_for=False))]
    if not installed:
        raise GateError("NOT_FOUND", f"No agent client is on PATH ({', '.join(CLIENTS)})", _HINT)
    if len(installed) > 1:
        names = ", ".join(launcher.client.name for launcher in installed if launcher.client)
        raise GateError("USAGE", f"More than one agent client is installed: {names}", _HINT)
    return installed[0]


def run_agent(
    launcher: Launcher,
    prompt: str,
    cwd: Path,
    env: Mapping[str, str],
    on_start: Callable[[int], None],
    *,
    quiet_stdout: bool,
) -> int:
    """Run the agent, and return its exit code or negated signal. `quiet_stdout` sends its output to stderr.

    `on_start` gets its pid. The agent handles Ctrl-C. SIGTERM and SIGHUP are passed on to it, and raised here once it
    has ended.
    """
    name, *args = launcher.argv
    # `python` or `./agent.sh` means the worktree's copy, if there is one.
    own = None if launcher.client else shutil.which(cwd / name if "/" in name else name, path=env.get("PATH"))
    argv = [own or launcher.found_at, *(prompt if word == PROMPT_PLACEHOLDER else word for word in args)]
    process: subprocess.Popen[bytes] | None = None
    stops: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        if number in (signal.SIGTERM, signal.SIGHUP):
            stops.append(number)
            if process:
                process.send_signal(number)

    with _terminal_restored(), contextlib.ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # a handler, since the agent would inherit SIG_IGN
                handlers.callback(signal.signal, number, signal.signal(number, on_signal))
        try:
            process = subprocess.Popen(argv, cwd=cwd, env=env, stdout=sys.stderr if quiet_stdout else None)
        except OSError as error:
            cause = "its interpreter is missing" if isinstance(error, FileNotFoundError) else error.strerror
            raise GateError("AGENT_NOT_STARTED", f"{argv[0]} could not be started: {cause}") from None
        on_start(process.pid)
        if stops:
            process.send_signal(stops[0])
        code = process.wait()
    if stops:
        raise Interrupted(stops[0])
    return code


def _installed(client: Client, *, asked_for: bool) -> Launcher | None:
    for program in client.programs:
        if (asked_for or program != "agent") and (found := shutil.which(program)):  # `agent` is a generic name
            return Launcher([program, *client.prompt_options, PROMPT_PLACEHOLDER], os.path.abspath(found), client)
    return None


@contextlib.contextmanager
def _terminal_restored() -> Iterator[None]:
    """Restore the terminal: a killed agent leaves it raw, and a shell leaves it to a dead process group."""
    try:
        modes = termios.tcgetattr(0) if os.tcgetpgrp(0) == os.getpgrp() else None
    except OSError:
        modes = None
    try:
        yield
    finally:
        if modes:
            earlier = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            with contextlib.suppress(OSError, termios.error):
                if not _is_alive(os.tcgetpgrp(0)):
                    os.tcsetpgrp(0, os.getpgrp())
                if os.tcgetpgrp(0) == os.getpgrp():  # not after Ctrl-Z and `bg`
                    termios.tcsetattr(0, termios.TCSADRAIN, modes)
            signal.signal(signal.SIGTTOU, earlier)


def _is_alive(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True
