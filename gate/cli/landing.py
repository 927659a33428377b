"""Runs `land` without importing typer, so that the call with no arguments starts quickly."""

from collections.abc import Sequence

from gate.cli.session import OK, REFUSED, Session
from gate.cli.views.landing import show_landing
from gate.landing.selection import Request
from gate.tasks.names import land_named


def run_land(session: Session, names: Sequence[str] = (), request: Request | None = None) -> None:
    report = land_named(session.workspace, names, request or Request())
    session.reply(report, show_landing, OK if report.succeeded else REFUSED)
