"""Runs one round of the queue: merges compatible entries, verifies the result, and lands as many as pass."""

import shlex
from dataclasses import replace

from checks.errors import GateError
from checks.findings import PORT_IN_USE, lacked_a_port
from checks.text import count, format_list
from gate.landing import routes, targets
from gate.landing.outcomes import ALREADY_INTEGRATED, Failure, Reason, fail, last_landed_on, succeed
from gate.landing.queue.journal import publish
from gate.landing.queue.order import Entry
from gate.landing.queue.train import AlreadyThere, MergeCandidate, MergeTrain, waits_for
from gate.landing.queue.verifier import MergeVerifier
from gate.ledger.landings import get_landing
from gate.verify.verdicts import ChangedTest, CheckResult, Verification


class Batch:
    """A round lands or fails at least one entry, or finds that the target has moved. The rest stay queued."""

    def __init__(self, target: targets.Target) -> None:
        self._target, self._workspace = target, target.workspace
        self._tip = target.require_tip()
        self._verifier = MergeVerifier(self._workspace, target.route, self._tip)
        self._verifications: dict[str, Verification] = {}

    def land(self, entries: list[Entry]) -> None:
        if not (candidates := self._merge(entries)):
            return
        passing = self._passing_length(candidates)
        if passing:
            self._publish_and_blame(candidates, passing)
            return
        step, waivers = f"{self._target.route} alone", candidates[0].entry.waivers
        self._workspace.progress.step(step, "running")
        tip = self._verifier.verify_tip(waivers)
        self._workspace.progress.step(step, "failed" if tip and tip.reasons else "done", tip.verdict if tip else "")
        if tip is None or waivers.accepts(tip):
            self._publish_and_blame(candidates, 0)
        else:
            self._try_separately(candidates, "target-red" if tip.verdict == "FAILED" else "checks-failed")

    def _publish_and_blame(self, candidates: list[MergeCandidate], passing: int) -> None:
        """Land the first `passing` candidates. The next one, if there is one, lands too or is blamed."""
        if passing == len(candidates) or self._passes_again(candidates[: passing + 1]):
            self._publish(candidates[: passing + 1])
        elif not passing or self._publish(candidates[:passing]):
            self._blame(candidates[passing], "checks-failed")

    def _passes_again(self, candidates: list[MergeCandidate]) -> bool:
        """Run the failed checks once more, so that a flaky one does not blame a change. Passes are reused."""
        top = candidates[-1]
        if not self._failed_checks(top):
            return False
        del self._verifications[top.commit]
        return self._passes(candidates)

    def _failed_checks(self, candidate: MergeCandidate) -> list[CheckResult]:
        """Return the checks that failed on the candidate and are not waived."""
        verification = self._verifications[candidate.commit]
        unmet = candidate.entry.waivers.unmet(verification)
        return [check for check in verification.checks if check.failed and check.name in unmet]

    def _merge(self, entries: list[Entry]) -> list[MergeCandidate]:
        """Build the train. An entry fails only against the real tip, since a conflicting entry may never land."""
        train = MergeTrain(self._target, self._verifier, self._tip)
        deferred: set[str] = set()
        for entry in entries:
            fits = not train.candidates or entry.waivers == train.candidates[0].entry.waivers
            fits = fits and deferred.isdisjoint(each.id for each in entry.prerequisites.every)
            outcome = self._add(train, entry) if fits else None
            if isinstance(outcome, MergeCandidate):
                continue
            if outcome is None or train.candidates:
                deferred.add(entry.changeset.id)
            elif isinstance(outcome, Failure):
                self._fail(entry, outcome)
            else:
                columns = {"base": outcome.base, "message": self._target.catch_up(self._tip)}
                succeed(self._workspace.ledger, entry.landing, outcome.commit, reason=ALREADY_INTEGRATED, **columns)
        return train.candidates

    def _add(self, train: MergeTrain, entry: Entry) -> MergeCandidate | AlreadyThere | Failure:
        self._workspace.progress.checkpoint()
        try:
            return train.add(entry)
        except GateError as error:
            return Failure.of(error)

    def _passing_length(self, candidates: list[MergeCandidate]) -> int:
        """Bisect for a length at which the train passes (or 0) and one more candidate fails (or there is none)."""
        self._target.pin(candidates[-1].commit)
        if self._passes(candidates):
            return len(candidates)
        good, bad = 0, len(candidates)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if self._passes(candidates[:middle]) else (good, middle)
        return good

    def _passes(self, candidates: list[MergeCandidate]) -> bool:
        top, progress = candidates[-1], self._workspace.progress
        waivers = top.entry.waivers
        if top.commit not in self._verifications:
            names = [each.entry.name for each in candidates]
            step = f"{self._target.route} + {count(len(names), 'change') if len(names) > 1 else names[0]}"
            progress.step(step, "running", format_list(names, 3) if len(names) > 1 else "")
            reason = (top.entry.changeset.override or {}).get("reason")
            verification = self._verifications[top.commit] = self._verifier.verify(top.commit, waivers, reason)
            progress.step(step, "done" if waivers.accepts(verification) else "failed", verification.verdict)
        return waivers.accepts(self._verifications[top.commit])

    def _try_separately(self, candidates: list[MergeCandidate], reason: Reason) -> None:
        """Look for a change that fixes the target. Bisection shows nothing when the target fails by itself."""
        for last in candidates:
            wanted = {last.entry.changeset.id}
            for each in reversed(candidates):
                if each.entry.changeset.id in wanted:
                    wanted |= {earlier.id for earlier in each.entry.prerequisites.every}
            train = MergeTrain(self._target, self._verifier, self._tip)
            outcomes = [self._add(train, each.entry) for each in candidates if each.entry.changeset.id in wanted]
            if isinstance(outcomes[-1], MergeCandidate):
                self._target.pin(train.top)
                if self._passes(train.candidates) or (reason != "target-red" and self._passes_again(train.candidates)):
                    self._publish(train.candidates)
                    return
                self._verifications[last.commit] = self._verifications[train.top]
        for each in candidates:
            self._verifications.setdefault(each.commit, self._verifications[candidates[-1].commit])
            self._blame(each, reason)

    def _publish(self, candidates: list[MergeCandidate]) -> bool:
        """Move the target, and return whether every candidate landed."""
        if failure := publish(self._target, self._tip, candidates, self._verifications[candidates[-1].commit].id):
            # An uncommitted file fails only the changes that would overwrite it.
            blocked = [each for each in candidates if _touches(each.entry.changeset.files, failure.paths)]
            for each in blocked or candidates:
                self._fail(each.entry, failure)
        return all(get_landing(self._workspace.ledger, each.entry.landing.id).state == "landed" for each in candidates)

    def _blame(self, candidate: MergeCandidate, reason: Reason) -> None:
        if candidate.carries and reason == "checks-failed":  # the carried work may be the cause
            self._fail(candidate.entry, waits_for(candidate.carries))
            return
        verification, route = self._verifications[candidate.commit], self._target.route
        waivers, checks = candidate.entry.waivers, self._failed_checks(candidate)
        failed = format_list([check.name for check in checks])
        if tests := [id for check in checks for id in waivers.new_failures(check)]:
            failed += f" ({format_list(tests, 3)})"
        blocking = [finding for finding in verification.findings if finding.blocking]
        if not (changed := waivers.unapproved(verification)):
            blocking = [finding for finding in blocking if finding.kind != "tests-changed"]
        if changed and not failed:
            reason, message = "tests-changed", self._describe_changed(candidate, changed)
        elif not failed and (no_tests := [each for each in blocking if each.kind == "no-tests-ran"]):
            reason = "not-ready"
            message = f"Merged into {route}, its tests do not run: {no_tests[0].message}\nFix that, and land it again."
        elif not failed:
            cause = blocking[0].message if blocking else verification.reason
            reason, message = "not-ready", f"Merged into {route}, it could not be verified: {cause}"
        elif all(lacked_a_port(verification.findings, check.name) for check in checks):
            port = next(finding for finding in verification.findings if finding.kind == PORT_IN_USE)
            reason, message = "checks-failed", f"{failed} failed on a port. {port.message}.\n{port.fix}."
        elif reason == "target-red":
            message = f"{route} fails its checks already, and with this merged {failed} still fails. Fix {route} first."
        else:
            first = self._rebase_advice(candidate)
            message = f"{failed} fails once this is merged into {route}. {first}, fix it, and land it again."
        paths = sorted({finding.path for finding in blocking if finding.path})
        self._fail(candidate.entry, Failure(reason, message, paths, verification.id))

    def _rebase_advice(self, candidate: MergeCandidate) -> str:
        route, work = self._target.route, candidate.entry.changeset
        return routes.rebase_advice(self._workspace, route, self._tip, candidate.base, work) or "Rebase or merge"

    def _describe_changed(self, candidate: MergeCandidate, changed: list[ChangedTest]) -> str:
        route, review = self._target.route, shlex.join(["foremerge", "review", candidate.entry.name])
        first = self._rebase_advice(candidate)
        return (
            f"Merged into {route}, it changes {count(len(changed), 'test')} that nobody has approved: "
            f"{format_list([test.id for test in changed], 10)}. {first}, make them pass as {route} has them, and land "
            f"it again. If they are meant to change, ask a person to run `{review}`."
        )

    def _fail(self, entry: Entry, failure: Failure) -> None:
        landing, ledger = entry.landing, self._workspace.ledger
        # If it had landed before, the target has just been found to lack it.
        if failure.reason == "content-missing" or last_landed_on(ledger, entry.changeset.id, landing.route):
            landing = replace(landing, status_before="ACCEPTED")
        fail(ledger, landing, failure)
        self._workspace.progress.step(entry.name, "failed", failure.reason)


def _touches(files: list[str], paths: list[str]) -> bool:
    """Whether one of `files` equals, is inside, or contains one of `paths`."""
    pairs = ((f"{file}/", f"{path.rstrip('/')}/") for file in files for path in paths)
    return any(one.startswith(other) or other.startswith(one) for one, other in pairs)
