"""Runs the hooks. It does not import typer, because `hook stop` runs after every reply of an agent."""

import io
import json
import sys
from collections.abc import Callable, Mapping

from checks.text import format_list
from gate.cli.console import Console
from gate.cli.session import Session
from gate.cli.views.verification import show_verification
from gate.clients.hook_event import HookEvent
from gate.clients.stop_hook import blocking_verification, has_failed
from gate.workspace import Workspace

_MAX_REASON_LENGTH = 8000  # Claude Code cuts a hook's output at 10,000
_TESTS_CHANGED = (
    "These tests no longer pass as they were written: {}. Restore them and fix the code, or explain in your reply "
    "why they must change. Then you may stop: a person will review them.\n\n"
)
_INTERFACE_CHANGED = (
    "These tests use a name or module that this change renamed or removed: {}. If that is deliberate, say why in your "
    "reply, and ask a person to approve it with `foremerge review`. Then you may stop.\n\n"
)


def run_start_hook(session: Session) -> None:
    from gate.clients.start_hook import start_context

    def answer(workspace: Workspace, event: HookEvent) -> Mapping[str, object] | None:
        context = start_context(workspace)
        return event.add_context(context[:_MAX_REASON_LENGTH]) if context else None

    _run_hook(session, "start", answer)


def run_stop_hook(session: Session) -> None:
    _run_hook(session, "stop", _answer_stop)


def _run_hook(session: Session, name: str, answer: Callable[[Workspace, HookEvent], object]) -> None:
    """Run a hook and always exit 0. Clients read 2 as "block", and our errors must not keep an agent running."""
    try:
        fields = None if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read().strip() or b"null")
        event = HookEvent(fields or {})
        with Workspace(session.cwd / event.cwd, session.database) as workspace:
            reply = None if event.shares_worktree(workspace.repo.root) else answer(workspace, event)
    except Exception as error:
        Console(sys.stderr).say(f"foremerge hook {name} checked nothing:", str(error))
        return
    if reply:
        print(json.dumps(reply), flush=True)


def _answer_stop(workspace: Workspace, event: HookEvent) -> Mapping[str, object] | None:
    if not (verification := blocking_verification(workspace, event)):
        return None
    report = io.StringIO()
    show_verification(Console(report), verification)
    reason = f"This work is not done: the gate says {verification.verdict}.\n\n"
    if "tests-changed" in verification.reasons and not has_failed(verification):
        advice = _INTERFACE_CHANGED if verification.only_changes_interface else _TESTS_CHANGED
        reason = advice.format(format_list([test.id[:100] for test in verification.changed_tests], 10))
    return event.block(reason + report.getvalue()[-_MAX_REASON_LENGTH:])
