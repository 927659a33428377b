"""`verify` once its arguments are parsed. It stands apart from the command so that it can run without typer."""

from gate.acceptance.judge import Options
from gate.acceptance.verdicts import Verification
from gate.acceptance.verify import verify
from gate.cli.session import FAILED, OK, UNVERIFIED, Session
from gate.cli.views.verification import show_verification


def run_verify(session: Session, options: Options | None = None, allow_protected_because: str | None = None) -> None:
    verification = verify(session.workspace, options or Options(), allow_protected_because)
    session.reply(verification, show_verification, exit_code_of(verification))


def exit_code_of(verification: Verification) -> int:
    return OK if verification.passed else FAILED if verification.verdict == "FAILED" else UNVERIFIED
