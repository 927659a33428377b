"""One round of the queue: merge what can go together, check it as merged, and land as much of it as is green."""

from dataclasses import replace

from checks.errors import GateError
from checks.text import count, some
from gate.acceptance.verdicts import Verification
from gate.delivery.chain import AlreadyThere, Chain, Link, waits_for
from gate.delivery.examiner import Examiner
from gate.delivery.footing import first_step
from gate.delivery.journal import publish
from gate.delivery.landings import ALREADY_INTEGRATED, Failure, Reason, fail, get_landing, last_landing, succeed
from gate.delivery.order import Entry
from gate.delivery.targets import Target
from gate.delivery.terms import Terms


class Batch:
    """A round settles at least one entry, or finds that the target has moved. What it leaves still waits."""

    def __init__(self, target: Target) -> None:
        self._target, self._workspace = target, target.workspace
        self._tip = target.require_tip()
        self._examiner = Examiner(self._workspace, target.route, self._tip)
        self._verifications: dict[str, Verification] = {}

    def land(self, entries: list[Entry]) -> None:
        if not (links := self._merge(entries)):
            return
        green = self._green_length(links)
        if green and not self._publish(links[:green]):
            return
        if green == len(links):
            return
        terms = links[0].entry.terms
        bare = None if green else self._judge_tip(terms)
        if bare is None or terms.are_met_by(bare):
            self._blame(links[green], "checks-failed")
        else:
            self._seek_repair(links, "target-red" if bare.verdict == "FAILED" else "checks-failed")

    def _merge(self, entries: list[Entry]) -> list[Link]:
        """An entry is settled here only against the real tip: what it clashes with in the chain may never land."""
        chain = Chain(self._target, self._examiner, self._tip)
        put_off: set[str] = set()
        for entry in entries:
            fits = not chain.links or entry.terms == chain.links[0].entry.terms
            if not fits or put_off & {each.id for each in entry.prerequisites.every}:
                put_off.add(entry.changeset.id)
                continue
            outcome = self._add(chain, entry)
            if isinstance(outcome, Link):
                continue
            if chain.links:
                put_off.add(entry.changeset.id)
            elif isinstance(outcome, Failure):
                self._fail(entry, outcome)
            else:
                columns = {"base": outcome.base, "message": self._target.catch_up(self._tip)}
                succeed(self._workspace.ledger, entry.landing, outcome.commit, reason=ALREADY_INTEGRATED, **columns)
        return chain.links

    def _add(self, chain: Chain, entry: Entry) -> Link | AlreadyThere | Failure:
        self._workspace.progress.checkpoint()
        try:
            return chain.add(entry)
        except GateError as error:
            return Failure.of(error)

    def _green_length(self, links: list[Link]) -> int:
        """Bisect. The chain was checked green at this length (or it is 0), and red at the next (or it is whole)."""
        self._target.pin(links[-1].commit)
        if self._is_green(links):
            return len(links)
        green, red = 0, len(links)
        while red - green > 1:
            middle = (green + red) // 2
            green, red = (middle, red) if self._is_green(links[:middle]) else (green, middle)
        return green

    def _is_green(self, links: list[Link]) -> bool:
        top, progress = links[-1], self._workspace.progress
        if top.commit not in self._verifications:
            step = f"{self._target.route} + {top.entry.name if len(links) == 1 else count(len(links), 'change')}"
            progress.step(step, "running", some([link.entry.name for link in links], 3) if links[1:] else "")
            reason = (top.entry.changeset.override or {}).get("reason")
            verification = self._verifications[top.commit] = self._examiner.judge(top.commit, top.entry.terms, reason)
            progress.step(step, "done" if top.entry.terms.are_met_by(verification) else "failed", verification.verdict)
        return top.entry.terms.are_met_by(self._verifications[top.commit])

    def _judge_tip(self, terms: Terms) -> Verification | None:
        step = f"{self._target.route} alone"
        self._workspace.progress.step(step, "running")
        bare = self._examiner.judge_tip(terms)
        self._workspace.progress.step(step, "failed" if bare and bare.reasons else "done", bare.verdict if bare else "")
        return bare

    def _seek_repair(self, links: list[Link], reason: Reason) -> None:
        """The bare tip does not pass, so bisection says nothing. Try each change without the others."""
        for last in links:
            wanted = {last.entry.changeset.id}
            for link in reversed(links):
                if link.entry.changeset.id in wanted:
                    wanted |= {each.id for each in link.entry.prerequisites.every}
            chain = Chain(self._target, self._examiner, self._tip)
            alone = [self._add(chain, link.entry) for link in links if link.entry.changeset.id in wanted]
            if isinstance(alone[-1], Link):
                self._target.pin(chain.top)
                if self._is_green(chain.links):
                    self._publish(chain.links)
                    return
                self._verifications[last.commit] = self._verifications[chain.top]
        for link in links:
            self._blame(link if link.commit in self._verifications else link._replace(commit=links[-1].commit), reason)

    def _publish(self, links: list[Link]) -> bool:
        """True if the target took them all."""
        failure = publish(self._target, self._tip, links, self._verifications[links[-1].commit].id)
        if failure:
            # One change's clash with an uncommitted file is no reason to hold back the others.
            in_the_way = [link for link in links if _touches(link.entry.changeset.files, failure.paths)]
            for link in in_the_way or links:
                self._fail(link.entry, failure)
        return all(get_landing(self._workspace.ledger, link.entry.landing.id).state == "landed" for link in links)

    def _blame(self, link: Link, reason: Reason) -> None:
        if link.carries and reason == "checks-failed":  # the fault may well be theirs
            self._fail(link.entry, waits_for(link.carries))
            return
        verification, route = self._verifications[link.commit], self._target.route
        unmet = link.entry.terms.unmet(verification)
        failed = some([check.name for check in verification.checks if check.failed and check.name in unmet])
        blocking = [finding for finding in verification.findings if finding.blocking]
        if not failed:
            cause = blocking[0].message if blocking else verification.reason
            reason, message = "not-ready", f"Merged into {route}, it could not be verified: {cause}"
        elif reason == "target-red":
            message = (
                f"{route} fails its checks already, and with this merged {failed} still fails. Repair {route} first."
            )
        else:
            first = first_step(self._workspace, route, self._tip, link.base) or "Rebase or merge"
            message = f"{failed} fails once this is merged into {route}. {first}, fix it, and land it again."
        paths = sorted({finding.path for finding in blocking if finding.path})
        self._fail(link.entry, Failure(reason, message, paths, verification.id))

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
