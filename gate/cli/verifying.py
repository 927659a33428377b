"""Runs `verify` without importing typer, so that the most common call starts quickly."""

from gate.cli.session import FAILED, OK, UNVERIFIED, Session
from gate.cli.views.verification import show_verification
from gate.verify.reuse import Options
from gate.verify.verdicts import Verification
from gate.verify.verify import verify


def run_verify(session: Session, options: Options | None = None, allow_protected_because: str | None = None) -> None:
    verification = verify(session.workspace, options or Options(), allow_protected_because)
    session.reply(verification, show_verification, exit_code_of(verification))


def exit_code_of(verification: Verification) -> int:
    if verification.passed:
        return OK
    return FAILED if verification.verdict == "FAILED" else UNVERIFIED
