"""The one error type. Each interface turns it into an exit code, a status or a tool error."""

import errno
from typing import Any

SANDBOX_HINT = (
    "An agent's sandbox may make .git read-only. Use the MCP tools, or let it write to the folders that "
    "`git rev-parse --git-common-dir --git-dir` prints (in Codex, with --add-dir)."
)


class GateError(Exception):
    """An expected failure: a stable code, a message that gives the cause, and a hint at the next step."""

    def __init__(self, code: str, message: str, hint: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details


def unexpected(error: Exception) -> GateError:
    if isinstance(error, OSError):
        message = ": ".join(str(part) for part in (error.filename, error.strerror) if part)
        return GateError("IO_ERROR", message, SANDBOX_HINT if error.errno == errno.EROFS else None)
    hint = "This is a bug in foremerge-gate. FOREMERGE_DEBUG=1 shows the traceback."
    return GateError("INTERNAL_ERROR", f"{type(error).__name__}: {error}", hint)
