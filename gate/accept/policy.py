"""Whether a verification is enough for acceptance: by itself, under the advisory policy, or by a person's override."""

from typing import NamedTuple

from checks.errors import GateError
from checks.text import bounded, format_list
from gate.accept.approvals import Approved
from gate.accept.caller import require_person
from gate.ledger.store import Ledger
from gate.verify.verdicts import FAILURES, GATE_CHANGES, ChangedTest, Reason, Verification
from gate.verify.verifications import last_result_failed
from gate.work.related_intents import RelatedIntents

# These mean that the verdict is not about the commit, so nothing can waive them.
_NOT_ABOUT_THE_COMMIT: frozenset[Reason] = frozenset(["uncommitted-changes", "changed-during-run", "interrupted"])


class Overrides(NamedTuple):
    """A person's `--allow-*` flags. Only the command line sets them."""

    allow_unverified: bool = False
    allow_failed: bool = False
    allow_protected: bool = False
    allow_high_conflicts: bool = False
    allow_test_changes: bool = False
    reason: str | None = None

    def validate(self) -> None:
        flags = [f"--{name.replace('_', '-')}" for name, value in self._asdict().items() if value is True]
        if flags:
            require_person(flags[0])
        if flags and not (self.reason or "").strip():
            raise GateError("USAGE", f"{flags[0]} needs --override-reason, for the record")
        if self.reason is not None and not flags:
            raise GateError("USAGE", "--override-reason needs an --allow flag")
        bounded("--override-reason", self.reason or "")

    @property
    def protected_because(self) -> str | None:
        return self.reason if self.allow_protected else None


def require_acceptable(
    ledger: Ledger, related: RelatedIntents, verification: Verification, overrides: Overrides, approved: Approved
) -> list[str]:
    """Return the overrides that acceptance needs, or raise the refusal."""
    used = set()
    for reason in verification.reasons:
        if reason in GATE_CHANGES and verification.override_reason:
            used.add("allow_protected")
        elif reason in FAILURES and overrides.allow_failed:
            used.add("allow_failed")
        elif reason == "tests-changed":
            missing = approved.missing(verification.changed_tests)
            if verification.changed_tests and not missing:
                used.add("allow_test_changes")
            elif verification.policy != "advisory":
                raise _needs_approval(verification, missing)
        elif _advisory_waives(ledger, related, verification, reason):
            continue
        elif reason not in FAILURES | _NOT_ABOUT_THE_COMMIT and overrides.allow_unverified:
            used.add("allow_unverified")
        else:
            raise refusal(verification, reason)
    return sorted(used)


def refusal(verification: Verification, reason: Reason) -> GateError:
    code, message = "UNVERIFIED", f"Not accepted: UNVERIFIED ({reason})"
    if reason in FAILURES:
        code = "CHECK_FAILED"
        message = f"Not accepted: {format_list([check.name for check in verification.checks if check.failed])} FAILED"
    elif verification.policy == "advisory" and reason in ("no-checks", "not-ready") and not verification.fixable:
        message += ", and the last time that this work was checked, it failed"
    return GateError(code, message, verification.next_step, verification=verification)


def _needs_approval(verification: Verification, missing: list[ChangedTest]) -> GateError:
    error = refusal(verification, "tests-changed")
    if len(missing) < len(verification.changed_tests):
        error.message += f". The earlier approval does not cover {format_list([test.id for test in missing])}"
    if verification.reason != "tests-changed":  # its next step is for a reason that has been overridden
        error.hint = "Changed tests need an approval of their own. A person gives it with `foremerge review`."
    return error


def _advisory_waives(ledger: Ledger, related: RelatedIntents, verification: Verification, reason: Reason) -> bool:
    if verification.policy != "advisory" or reason not in ("no-checks", "not-ready") or verification.fixable:
        return False
    unproven = [check.name for check in verification.checks if check.status != "passed"] or None
    line = [intent.id for intent in related.line]
    # A later pass here clears a failure of merged-in work. A pass of that work clears no failure here.
    histories = [line, *([*line, intent.id] for intent in related.taken_in)]
    return not any(last_result_failed(ledger, ids, unproven) for ids in histories)
