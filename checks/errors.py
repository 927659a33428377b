"""The one error type. Each interface turns it into an exit code, a status or a tool error."""

from typing import Any


class GateError(Exception):
    """An expected failure: a stable code for programs, the cause for people, and the next step."""

    def __init__(self, code: str, message: str, hint: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details
