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
