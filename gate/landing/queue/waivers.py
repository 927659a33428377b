"""What a changeset was excused at acceptance, and so is excused at landing. Nothing else is."""

from typing import NamedTuple

from gate.ledger.changesets import Changeset
from gate.ledger.store import Ledger
from gate.verify.verdicts import FAILURES, GATE_CHANGES, Verification
from gate.verify.verifications import get_verification


class Waivers(NamedTuple):
    """Only changesets with equal terms share a batch, so that no excuse covers another's fault."""

    overridden: str | None = None
    """The changeset's id where a person overrode the gate, which makes its terms equal to no other's."""
    own_registry: bool = False
    """It may change the gate, and is judged by the registry that results."""
    may_change: frozenset[str] = frozenset()
    """Protected paths."""
    may_fail: frozenset[str] = frozenset()
    may_not_run: frozenset[str] = frozenset()
    may_lack_checks: bool = False

    def accepts(self, verification: Verification) -> bool:
        if self.overridden is None and verification.policy != "advisory" and verification.reasons:
            return False
        excusable = FAILURES | GATE_CHANGES | {"not-ready"} | ({"no-checks"} if self.may_lack_checks else set())
        return excusable.issuperset(verification.reasons) and not self.unmet(verification)

    def unmet(self, verification: Verification) -> list[str]:
        """The checks that did not pass and have no excuse."""
        return [
            check.name
            for check in verification.checks
            if check.status != "passed" and check.name not in (self.may_fail if check.failed else self.may_not_run)
        ]


def waivers_of(ledger: Ledger, changeset: Changeset, protected_because: str | None) -> Waivers:
    flags = changeset.override["flags"] if changeset.override else []
    waivers = Waivers(
        overridden=changeset.id if flags or protected_because else None,
        own_registry="allow_protected" in flags or protected_because is not None,
    )
    if changeset.acceptance_verification == "VERIFIED" or changeset.verification_id is None:
        return waivers
    accepted_on = get_verification(ledger, changeset.verification_id)
    return waivers._replace(
        may_change=frozenset(each.path or "" for each in accepted_on.findings if each.kind == "protected-path"),
        may_fail=frozenset(check.name for check in accepted_on.checks if check.failed),
        may_not_run=frozenset(check.name for check in accepted_on.checks if check.status != "passed"),
        may_lack_checks="no-checks" in accepted_on.reasons
        or ("registry-uncommitted" in accepted_on.reasons and "allow_unverified" in flags),
    )
