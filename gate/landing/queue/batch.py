"""One round of the queue: merge what can go together, check it as merged, and land as much of it as is green."""

from dataclasses import replace

from checks.errors import GateError
from checks.text import count, format_list
from gate.landing.outcomes import ALREADY_INTEGRATED, Failure, Reason, fail, succeed
from gate.landing.queue.journal import publish
from gate.landing.queue.order import Entry
from gate.landing.queue.train import AlreadyThere, MergeCandidate, MergeTrain, waits_for
from gate.landing.queue.verifier import MergeVerifier
from gate.landing.queue.waivers import Waivers
from gate.landing.rebase_hints import first_step
from gate.landing.targets import Target
from gate.ledger.landings import get_landing, last_landing
from gate.verify.verdicts import Verification


class Batch:
    """A round settles at least one entry, or finds that the target has moved. What it leaves still waits."""

    def __init__(self, target: Target) -> None:
        self._target, self._workspace = target, target.workspace
        self._tip = target.require_tip()
        self._verifier = MergeVerifier(self._workspace, target.route, self._tip)
        self._verifications: dict[str, Verification] = {}

    def land(self, entries: list[Entry]) -> None:
        if not (candidates := self._merge(entries)):
            return
        green = self._green_length(candidates)
        if green and not self._publish(candidates[:green]):
            return
        if green == len(candidates):
            return
        waivers = candidates[0].entry.waivers
        bare = None if green else self._verify_tip(waivers)
        if bare is None or waivers.accepts(bare):
            self._blame(candidates[green], "checks-failed")
        else:
            self._seek_repair(candidates, "target-red" if bare.verdict == "FAILED" else "checks-failed")

    def _merge(self, entries: list[Entry]) -> list[MergeCandidate]:
        """An entry is settled here only against the real tip: what it clashes with in the chain may never land."""
        train = MergeTrain(self._target, self._verifier, self._tip)
        put_off: set[str] = set()
        for entry in entries:
            fits = not train.candidates or entry.waivers == train.candidates[0].entry.waivers
            if not fits or put_off & {each.id for each in entry.prerequisites.every}:
                put_off.add(entry.changeset.id)
                continue
            outcome = self._add(train, entry)
            if isinstance(outcome, MergeCandidate):
                continue
            if train.candidates:
                put_off.add(entry.changeset.id)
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

    def _green_length(self, candidates: list[MergeCandidate]) -> int:
        """Bisect. The chain was checked green at this length (or it is 0), and red at the next (or it is whole)."""
        self._target.pin(candidates[-1].commit)
        if self._is_green(candidates):
            return len(candidates)
        green, red = 0, len(candidates)
        while red - green > 1:
            middle = (green + red) // 2
            green, red = (middle, red) if self._is_green(candidates[:middle]) else (green, middle)
        return green

    def _is_green(self, candidates: list[MergeCandidate]) -> bool:
        top, progress = candidates[-1], self._workspace.progress
        if top.commit not in self._verifications:
            step = (
                f"{self._target.route} + {top.entry.name if len(candidates) == 1 else count(len(candidates), 'change')}"
            )
            progress.step(
                step,
                "running",
                format_list([candidate.entry.name for candidate in candidates], 3) if candidates[1:] else "",
            )
            reason = (top.entry.changeset.override or {}).get("reason")
            verification = self._verifications[top.commit] = self._verifier.verify(
                top.commit, top.entry.waivers, reason
            )
            progress.step(step, "done" if top.entry.waivers.accepts(verification) else "failed", verification.verdict)
        return top.entry.waivers.accepts(self._verifications[top.commit])

    def _verify_tip(self, waivers: Waivers) -> Verification | None:
        step = f"{self._target.route} alone"
        self._workspace.progress.step(step, "running")
        bare = self._verifier.verify_tip(waivers)
        self._workspace.progress.step(step, "failed" if bare and bare.reasons else "done", bare.verdict if bare else "")
        return bare

    def _seek_repair(self, candidates: list[MergeCandidate], reason: Reason) -> None:
        """The bare tip does not pass, so bisection says nothing. Try each change without the others."""
        for last in candidates:
            wanted = {last.entry.changeset.id}
            for candidate in reversed(candidates):
                if candidate.entry.changeset.id in wanted:
                    wanted |= {each.id for each in candidate.entry.prerequisites.every}
            train = MergeTrain(self._target, self._verifier, self._tip)
            alone = [
                self._add(train, candidate.entry) for candidate in candidates if candidate.entry.changeset.id in wanted
            ]
            if isinstance(alone[-1], MergeCandidate):
                self._target.pin(train.top)
                if self._is_green(train.candidates):
                    self._publish(train.candidates)
                    return
                self._verifications[last.commit] = self._verifications[train.top]
        for candidate in candidates:
            self._blame(
                candidate
                if candidate.commit in self._verifications
                else candidate._replace(commit=candidates[-1].commit),
                reason,
            )

    def _publish(self, candidates: list[MergeCandidate]) -> bool:
        """True if the target took them all."""
        failure = publish(self._target, self._tip, candidates, self._verifications[candidates[-1].commit].id)
        if failure:
            # One change's clash with an uncommitted file is no reason to hold back the others.
            in_the_way = [
                candidate for candidate in candidates if _touches(candidate.entry.changeset.files, failure.paths)
            ]
            for candidate in in_the_way or candidates:
                self._fail(candidate.entry, failure)
        return all(
            get_landing(self._workspace.ledger, candidate.entry.landing.id).state == "landed"
            for candidate in candidates
        )

    def _blame(self, candidate: MergeCandidate, reason: Reason) -> None:
        if candidate.carries and reason == "checks-failed":  # the fault may well be theirs
            self._fail(candidate.entry, waits_for(candidate.carries))
            return
        verification, route = self._verifications[candidate.commit], self._target.route
        unmet = candidate.entry.waivers.unmet(verification)
        failed = format_list([check.name for check in verification.checks if check.failed and check.name in unmet])
        blocking = [finding for finding in verification.findings if finding.blocking]
        if not failed:
            cause = blocking[0].message if blocking else verification.reason
            reason, message = "not-ready", f"Merged into {route}, it could not be verified: {cause}"
        elif reason == "target-red":
            message = (
                f"{route} fails its checks already, and with this merged {failed} still fails. Repair {route} first."
            )
        else:
            first = first_step(self._workspace, route, self._tip, candidate.base) or "Rebase or merge"
            message = f"{failed} fails once this is merged into {route}. {first}, fix it, and land it again."
        paths = sorted({finding.path for finding in blocking if finding.path})
        self._fail(candidate.entry, Failure(reason, message, paths, verification.id))

    def _fail(self, entry: Entry, failure: Failure) -> None:
        landing, landed = entry.landing, last_landing(self._workspace.ledger, entry.changeset.id, "landed")
        # It has just been found not to be there any more.
        if failure.reason == "content-missing" or (landed and landed.route == landing.route):
            landing = replace(landing, status_before="ACCEPTED")
        fail(self._workspace.ledger, landing, failure)
        self._workspace.progress.step(entry.name, "failed", failure.reason)


def _touches(files: list[str], paths: list[str]) -> bool:
    """Whether one of `files` is one of `paths`, or lies in it, or is a folder of it."""
    pairs = ((f"{file}/", f"{path.rstrip('/')}/") for file in files for path in paths)
    return any(one.startswith(other) or other.startswith(one) for one, other in pairs)
