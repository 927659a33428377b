"""The `review` command, and its question, which `task` asks too."""

import sys

from typer import confirm, prompt

from checks.text import count
from gate.accept.approvals import approve
from gate.accept.caller import require_person
from gate.cli.console import Console, Styled
from gate.cli.options import Context, Name
from gate.cli.session import Session
from gate.cli.views.review import show_review, show_sections
from gate.reports.review import Review, review


def review_command(ctx: Context, name: Name = None) -> None:
    """Show work before it lands, and approve its changed tests.

    Verifies the work, then shows its prompt, commits, verdict, changed and new tests, suppressions and conflicts.
    On a terminal, it asks whether to approve the changed tests. It lands nothing.
    """
    session = ctx.obj
    result = review(session.workspace, name, run=True)
    if not (session.can_ask and result.can_be_approved):
        session.reply(result, show_review, shown={conflict.id for conflict in result.conflicts})
    elif ask_approval(session, result):
        Console(sys.stdout).next_step(review(session.workspace, name, run=False).next_step)


def ask_approval(session: Session, result: Review) -> bool:
    """Show the review, and return whether the person approved its changed tests. Only those tests are approved."""
    assert result.verification
    session.progress.clear()
    console, tests = Console(sys.stdout), count(len(result.unapproved_tests), "changed test")
    show_sections(console, result)
    console.say()
    require_person("Approving changed tests")
    if not confirm(f"Approve {tests}?", err=True):
        console.say("Nothing was approved.")
        return False
    reason = prompt("Why, for the record", default="Approved in review", err=True)
    approve(session.workspace, result.verification, reason.strip() or "Approved in review")
    console.say(Styled("Approved", "green"), f"{tests}.")
    return True
