"""Runs `hook stop` without importing typer, because it runs after every reply of an agent."""

import io
import json
import sys

from checks.text import format_list
from gate.cli.console import Console
from gate.cli.session import Session
from gate.cli.views.verification import show_verification
from gate.clients.stop_hook import StopEvent, blocking_verification, has_failed
from gate.workspace import Workspace

_MAX_REASON_LENGTH = 8000  # Claude Code cuts a hook's output at 10,000
_TESTS_CHANGED = (
    "These tests no longer pass as they were written: {}. Restore them and fix the code, or explain in your reply "
    "why they must change. Then you may stop: a person will review them.\n\n"
)


def run_stop_hook(session: Session) -> None:
    """Run the hook and always exit 0. Clients read 2 as "block", and our errors must not keep an agent running."""
    try:
        fields = None if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read().strip() or b"null")
        event = StopEvent(fields or {})
        with Workspace(session.cwd / event.cwd, session.database) as workspace:
            verification = blocking_verification(workspace, event)
    except Exception as error:
        Console(sys.stderr).say("foremerge hook stop checked nothing:", str(error))
        return
    if verification:
        report = io.StringIO()
        show_verification(Console(report), verification)
        reason = f"This work is not done: the gate says {verification.verdict}.\n\n"
        if "tests-changed" in verification.reasons and not has_failed(verification):
            reason = _TESTS_CHANGED.format(format_list([test.id[:100] for test in verification.changed_tests], 10))
        print(json.dumps(event.block(reason + report.getvalue()[-_MAX_REASON_LENGTH:])), flush=True)
