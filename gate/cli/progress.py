"""Progress on stderr: redrawn in place on a terminal, plain lines anywhere else."""

import os
import sys
import time
from typing import TYPE_CHECKING

from checks.text import one_line
from gate.cli.console import Console
from gate.progress import Progress, State

if TYPE_CHECKING:
    from gate.cli.live import LiveSteps

_BRIEF_WAIT_SECONDS = 0.5


class StderrProgress(Progress):
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.is_brief = False
        """Whether plain lines are printed only for waits and failures. A terminal erases its display anyway."""
        self._live: LiveSteps | None = None
        self._shown: dict[str, tuple[State, str]] = {}
        self._waiting_since: dict[str, float] = {}

    def step(self, name: str, state: State, detail: str = "") -> None:
        if self._shown.get(name) == (state, detail):
            return
        if self._is_terminal:
            if self._live is None:
                from gate.cli.live import LiveSteps

                self._live = LiveSteps()
            self._live.show(one_line(name), state, one_line(detail))
        elif state == "waiting":
            if time.monotonic() - self._waiting_since.setdefault(name, time.monotonic()) < _BRIEF_WAIT_SECONDS:
                return
            Console(sys.stderr).say(f"{name}: waiting", detail)
        elif self.is_brief and state != "failed":
            return
        elif state == "running":
            Console(sys.stderr).say(f"{name}: running", detail and f"({detail})")
        else:
            Console(sys.stderr).say(f"{name}:", detail or state)
        self._shown[name] = state, detail

    def clear(self) -> None:
        """Erase the live display, before a result is printed or another program uses the terminal."""
        if self._live:
            self._live.close()
            self._live = None
