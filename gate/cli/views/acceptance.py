"""An accepted changeset as text."""

from gate.accept.accept import NothingToAccept, pin_name
from gate.cli.console import Console, Styled
from gate.cli.views.verification import coloured
from gate.ledger.changesets import Changeset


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
    console.say(Styled(f"Pinned at {pin_name(changeset.id)}", "dim"))
