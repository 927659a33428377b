"""Merges changesets onto a tip, one commit each. Nothing here moves a branch or runs a check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from checks.text import format_list
from gate.git.commits import tree_and_parents, write_scratch_commit
from gate.git.merges import sandbox
from gate.landing.landing_commit import write_landing_commit
from gate.landing.outcomes import Failure, discard_hint, was_sent_back
from gate.landing.proof.delivery import (
    changeset_status,
    contains_landing_commit,
    delivery_status,
    ever_landed,
    landing_commit_of,
    prove,
)
from gate.landing.proof.landed_base import skip_landed_work
from gate.landing.proof.presence import left_behind
from gate.landing.queue.order import Entry
from gate.landing.queue.verifier import MergeVerifier
from gate.landing.rebase_hints import first_step
from gate.landing.targets import Target
from gate.ledger.changesets import Changeset
from gate.ledger.intents import landed_commit_of
from gate.ledger.landings import last_landing
from gate.work.base import find_base


class MergeCandidate(NamedTuple):
    entry: Entry
    commit: str
    base: str
    """`base..commit` of the changeset is what this link adds."""
    note: str | None = None
    carries: Sequence[Changeset] = ()
    """The accepted work beneath it that has not landed, and whose commits it therefore brings."""


class AlreadyThere(NamedTuple):
    commit: str
    base: str


class MergeTrain:
    def __init__(self, target: Target, verifier: MergeVerifier, tip: str, *, draft: bool = False) -> None:
        """A `draft` is only a prediction, so its commits are neither signed nor described."""
        self._target, self._verifier, self._tip, self._draft = target, verifier, tip, draft
        self._workspace, self._repo = target.workspace, target.workspace.repo
        self.candidates: list[MergeCandidate] = []

    @property
    def top(self) -> str:
        return self.candidates[-1].commit if self.candidates else self._tip

    def add(self, entry: Entry) -> MergeCandidate | AlreadyThere | Failure:
        """Only a `MergeCandidate` lengthens the chain."""
        commit, top = entry.changeset.git_ref, self.top
        fork, start = self._repo.merge_base(top, commit), self._start_of(entry.changeset)
        if fork is None or start is None:
            hint = " In a shallow clone, fetch more: git fetch --unshallow" * self._repo.is_shallow()
            return Failure("integration-error", f"It shares no history with {self._target.route}.{hint}")
        base = self._skip_landed_work(entry, start, fork)
        fate = delivery_status(self._workspace, base, commit, top, landed=entry.landing.status_before == "COMMITTED")
        if fate.counts and fate.held_at:
            return AlreadyThere(fate.held_at, base)
        if unmet := [each for each in entry.prerequisites.needed if not self._is_met(each)]:
            return waits_for(unmet)
        if (
            fate.state == "undone"
            or fork == commit
            or contains_landing_commit(self._workspace, entry.changeset, self._tip)
        ):
            return _undone(entry, str(self._target.route), fate.paths)
        if dropped := self._dropped_locally(entry):
            return dropped
        carried = [
            each
            for each in entry.prerequisites.below
            if not self._repo.is_ancestor(each.git_ref, base) and not self._ever_landed(each)
        ]
        if taken_out := [each for each in carried if self._was_taken_out(each)]:
            message = f"It holds the commits of {_names(taken_out)}, which {self._target.route.target} has dropped."
            return Failure("not-ready", f"{message} Rebase to leave them out, or land that by name first.")
        candidate = self._merge(entry, start, fork, base)
        if isinstance(candidate, Failure):
            return candidate
        note = " ".join(filter(None, (candidate.note, *self._remarks(entry, carried)))) or None
        self.candidates.append(
            candidate._replace(note=note, carries=[each for each in carried if each.status != "DISCARDED"])
        )
        return self.candidates[-1]

    def _dropped_locally(self, entry: Entry) -> Failure | None:
        """A push must not bring the remote what was reverted in the local branch, or reset out of it."""
        changeset, route, landed = entry.changeset, self._target.route, entry.landing.status_before == "COMMITTED"
        local = self._target.local_tip() if route.remote else None
        if local is None or (local == self._tip and not landed):
            return None
        fate = changeset_status(self._workspace, changeset, local, landed=landed)
        if fate.state == "undone":
            return _undone(entry, f"The local {route.target}", fate.paths)
        earlier = last_landing(self._workspace.ledger, changeset.id, "landed")
        if not (landed and earlier and earlier.target == route.target) or fate.counts:
            return None
        if fate.content == "unknown" and contains_landing_commit(self._workspace, changeset, local):
            return None
        message = (
            f"It had landed in the local {route.target}, which now lacks its changes to {format_list(fate.paths)}. "
            f"It lands again only if you name it. {discard_hint(changeset.id)}"
        )
        return Failure("content-missing", message, fate.paths)

    def _was_taken_out(self, changeset: Changeset) -> bool:
        """Of work that the chain lacks: whether the record says that it was there once."""
        if changeset.status == "DISCARDED":
            return False
        landed = last_landing(self._workspace.ledger, changeset.id, "landed")
        return was_sent_back(self._workspace.ledger, changeset.id) or bool(
            landed and landed.route == self._target.route
        )

    def _remarks(self, entry: Entry, carried: list[Changeset]) -> Iterator[str]:
        """What lands that its caller may not expect."""
        if discarded := [each for each in carried if each.status == "DISCARDED"]:
            yield f"It brings along the commits of discarded work that it is stacked on: {_names(discarded)}."
        branch, commit = entry.changeset.branch, entry.changeset.git_ref
        now = self._repo.branch_tip(branch) if branch else None
        if now and now != commit and entry.landing.status_before == "ACCEPTED":
            yield f"This is {commit[:8]}, as accepted. {branch} has since moved to {now[:8]}."

    def _merge(self, entry: Entry, start: str, fork: str, base: str) -> MergeCandidate | Failure:
        """Its commits begin at `start`, those yet to land at `base`, and Git would merge them over `fork`."""
        commit, top, route = entry.changeset.git_ref, self.top, self._target.route
        strategy = self._verifier.strategy(commit)
        # A merge commit brings all the history below the changeset, unpushed or since dropped, and a squash none.
        brings_others = not self._repo.is_ancestor(start, fork) and not (
            strategy == "merge" and self._is_published(start)
        )
        over = base if brings_others or base != start else fork
        with sandbox(self._repo, keep=True) as scratch:
            tree, conflicts = scratch.merge(top, commit, None if over == fork else over)
        if conflicts is not None:
            return self._conflict(conflicts, base)
        if objection := self._verifier.objection(top, tree, entry.waivers):
            if not entry.waivers.own_registry:
                return objection
            if entry.landing.protected_because:
                entry = entry._replace(changeset=_overridden(entry.changeset, entry.landing.protected_because))

        if strategy == "squash" and entry.changeset.branch == route.target and fork == top:
            merged = commit  # squashing the target's own commits would leave the local branch at odds with the remote's
        else:
            merged = self._commit(entry, tree, [top] if brings_others or strategy == "squash" else [top, commit], over)
        # A clean merge over `base` holds `base..commit`. Over a later fork, Git takes reverted commits for merged.
        if over != base and (proof := prove(self._workspace, base, commit, merged)).content == "missing":
            return _undone(entry, str(route), proof.paths)
        if stale := left_behind(self._repo, base, commit, merged):
            message = (
                f"{route} has an earlier state of this work in {format_list(stale)}, which a merge would not take back."
            )
            return Failure("content-missing", f"{message} Rebase, and land it again.", stale)
        note = f"Squashed, to leave out the commits below it that {route} lacks."
        return MergeCandidate(entry, merged, base, note if brings_others else None)

    def _start_of(self, changeset: Changeset) -> str | None:
        """Return the changeset's base. For a target other than the trunk, that branch's own commits are left out."""
        commit, published = changeset.git_ref, changeset.base_ref
        if published and self._target.route.target in (self._workspace.trunk.name, changeset.branch):
            return published
        tips = [tip for tip in (self._target.local_tip(), self._tip) if tip] if published else [self.top]
        base = find_base(self._workspace, commit, tips, published, even_if_merged=True)
        return published if published and base == commit else base

    def _skip_landed_work(self, entry: Entry, start: str, fork: str) -> str:
        """Return the nearest changeset below this one that has landed since its branch forked, or else `start`."""
        if not entry.prerequisites.below:
            return start
        merged = {candidate.entry.changeset.id for candidate in self.candidates}
        base = skip_landed_work(self._workspace, start, entry.prerequisites.below[0].git_ref, self.top, merged)
        return base if self._repo.is_ancestor(fork, base) else start

    def _ever_landed(self, changeset: Changeset) -> bool:
        """Whether the changeset has reached the chain, whatever became of it there."""
        is_linked = any(candidate.entry.changeset.id == changeset.id for candidate in self.candidates)
        return is_linked or ever_landed(self._workspace, changeset, self.top)

    def _is_met(self, needed: Changeset) -> bool:
        """Work that was discarded as landed some other way is met by the commit that was named for it."""
        by_hand = landed_commit_of(self._workspace.ledger, needed.intent_id)
        return bool(by_hand and self._repo.is_ancestor(by_hand, self.top)) or self._ever_landed(needed)

    def _is_published(self, commit: str) -> bool:
        """A local branch that is merely behind its upstream may be given the upstream's commits."""
        upstream = self._target.last_fetched()
        return not self._target.route.remote and upstream is not None and self._repo.is_ancestor(commit, upstream)

    def _commit(self, entry: Entry, tree: str, parents: list[str], base: str) -> str:
        # Pushing the very commit that landed here keeps the local branch and the remote's in step.
        earlier = landing_commit_of(self._workspace, entry.changeset)
        if earlier and tree_and_parents(self._repo, earlier) == [tree, *parents]:
            return earlier
        if self._draft:
            return write_scratch_commit(self._repo, tree, parents)
        return write_landing_commit(self._repo, entry.changeset, self._target.route.target, tree, parents, base)

    def _conflict(self, paths: list[str], base: str) -> Failure:
        rivals = [
            candidate.entry.name for candidate in self.candidates if set(paths) & set(candidate.entry.changeset.files)
        ]
        message = f"It conflicts with {format_list(rivals) or self._target.route} in {format_list(paths) or 'a renamed folder'}."
        first = first_step(self._workspace, self._target.route, self.top, base) or "Rebase or merge"
        return Failure("merge-conflict", f"{message} {first}, and land it again.", paths)


def _undone(entry: Entry, where: str, paths: list[str]) -> Failure:
    message = (
        f"{where} has had this work, and its changes to {format_list(paths)} were undone. "
        f"To have them back, make them again in a new commit on top of it. {discard_hint(entry.changeset.id)}"
    )
    return Failure("content-missing", message, paths)


def waits_for(unmet: Sequence[Changeset]) -> Failure:
    message = f"It depends on, or holds commits of, work that has not landed: {_names(unmet)}. Land that first."
    return Failure("not-ready", message)


def _names(changesets: Sequence[Changeset]) -> str:
    return format_list([f"{each.id} ({each.branch or 'detached'}, {each.status})" for each in changesets])


def _overridden(changeset: Changeset, reason: str) -> Changeset:
    """As if the person had said `--allow-protected` at acceptance."""
    earlier = changeset.override or {"flags": [], "checks": []}
    override = earlier | {"reason": reason, "flags": sorted({*earlier["flags"], "allow_protected"})}
    if changeset.acceptance_verification == "FAILED":
        return replace(changeset, override=override)
    return replace(
        changeset, override=override, acceptance_verification="UNVERIFIED", acceptance_reason="protected-path"
    )
