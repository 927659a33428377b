"""Changesets and their acceptance as text."""

from checks.text import format_list
from gate.accept.accept import NothingToAccept, pin_name
from gate.cli.console import Console, Styled
from gate.cli.views.cells import brief, coloured
from gate.ledger.changesets import Changeset
from gate.work.publishing import ChangesetDetail

_MAX_SCOPES = 30
_MAX_TESTS = 20


def show_changeset_line(console: Console, changeset: Changeset) -> None:
    summary = brief(changeset.summary, 100)
    console.say(Styled(changeset.status, "bold"), changeset.git_ref[:8], summary, Styled(f"[{changeset.id}]", "dim"))


def show_changeset_detail(console: Console, changeset: ChangesetDetail) -> None:
    show_changeset_line(console, changeset)
    observed = [f"{each['kind']}:{each['key']}={each['operation']}" for each in changeset.observed_scopes]
    if len(observed) > _MAX_SCOPES:
        observed[_MAX_SCOPES:] = [f"and {len(observed) - _MAX_SCOPES} more"]
    facts = {
        "intent": changeset.intent_id,
        "branch": changeset.branch,
        "base": (changeset.base_ref or "")[:8],
        "files": format_list(changeset.files, 10),
        "observed": observed,
        "reported tests (unverified)": [brief(f"{each['command']}: {each['status']}", 100) for each in changeset.tests],
        "decisions": [brief(f"{each['title']} ({each['rationale']})", 200) for each in changeset.decisions],
        "accepted as": " ".join(filter(None, (changeset.acceptance_verification, changeset.acceptance_reason))),
        "by override": changeset.override["reason"] if changeset.override else None,
        "landed in": (changeset.integration_commit or "")[:8],
        "conflicts": format_list(changeset.open_conflicts["ids"]),
    }
    console.facts(facts)


def show_acceptance(console: Console, changeset: Changeset | NothingToAccept) -> None:
    if isinstance(changeset, NothingToAccept):
        console.say("There is nothing to accept: HEAD has no commits beyond the trunk.")
        return
    console.say(
        Styled(changeset.status, "green"),
        changeset.git_ref[:8],
        "as",
        coloured(changeset.acceptance_verification or ""),
        f"({changeset.acceptance_reason})" if changeset.acceptance_reason else "",
        Styled(f"[{changeset.id}]", "dim"),
    )
    if changeset.override:
        console.say("By override:", changeset.override["reason"])
        for key, label in (("failing_tests", "Tests that may fail:"), ("changed_tests", "Approved test changes:")):
            if tests := changeset.override.get(key):
                console.say(label, format_list(tests, _MAX_TESTS))
    console.say(Styled(f"Pinned at {pin_name(changeset.id)}", "dim"))
