"""Progress reports and cancellation for long operations."""

from typing import Literal

State = Literal["waiting", "running", "done", "failed"]


class Interrupted(KeyboardInterrupt):
    """A signal or a cancelled request. Like Ctrl-C, it passes through every `except Exception`."""

    def __init__(self, signal: int = 2) -> None:
        self.signal = signal


class Progress:
    """Silent and never cancelled. An interface overrides what it can show."""

    def step(self, name: str, state: State, detail: str = "") -> None:
        """Report the state of a check, a dependency or a stage. The same report may be repeated."""

    def checkpoint(self) -> None:
        """Called often while an operation waits. Raise `Interrupted` to stop it."""

    def waiting(self, name: str, what: str) -> None:
        self.step(name, "waiting", f"for {what}")
        self.checkpoint()


class Labelled(Progress):
    """Passes reports on with a label after each step's name, such as "(base)"."""

    def __init__(self, progress: Progress, label: str) -> None:
        self._progress, self._label = progress, label

    def step(self, name: str, state: State, detail: str = "") -> None:
        self._progress.step(f"{name} ({self._label})", state, detail)

    def checkpoint(self) -> None:
        self._progress.checkpoint()
