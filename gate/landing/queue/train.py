"""Builds the merge train: one merge per changeset on top of a tip. It moves no branch and runs no check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from checks.text import format_list
from gate.accept.preconditions import landed_by_hand
from gate.git import commits
from gate.git.diffs import merges
from gate.landing import routes, targets
from gate.landing.outcomes import Failure, discard_hint, last_landed_on, was_dropped_by_target
from gate.landing.proof import delivery, presence
from gate.landing.queue.commit_message import write_landing_commit
from gate.landing.queue.order import Entry
from gate.landing.queue.verifier import MergeVerifier
from gate.ledger import landings
from gate.ledger.changesets import Changeset
from gate.work.base import find_base


class MergeCandidate(NamedTuple):
    entry: Entry
    commit: str
    base: str
    """`base..commit` of the changeset is what this merge adds."""
    note: str | None
    carries: list[Changeset]
    """Accepted work below it that has not landed, whose commits this merge therefore brings."""


class AlreadyThere(NamedTuple):
    commit: str
    base: str


class MergeTrain:
    def __init__(self, target: targets.Target, verifier: MergeVerifier, tip: str, *, draft: bool = False) -> None:
        """A `draft` is only a prediction, so its commits are neither signed nor described."""
        self._target, self._verifier, self._tip, self._draft = target, verifier, tip, draft
        self._workspace, self._repo = target.workspace, target.workspace.repo
        self.candidates: list[MergeCandidate] = []

    @property
    def top(self) -> str:
        return self.candidates[-1].commit if self.candidates else self._tip

    def add(self, entry: Entry) -> MergeCandidate | AlreadyThere | Failure:
        """Merge the entry onto the top of the train, or return why it was not merged.

        Three ancestors of its commit matter. `start` is where its work begins. `base` is where the part that has not
        landed begins, which is later if it is stacked on landed work. `fork` is Git's merge base with the train.
        """
        workspace, route = self._workspace, self._target.route
        changeset, commit = entry.changeset, entry.changeset.git_ref
        fork = self._repo.merge_base(self.top, commit)
        start = self._start_of(changeset)
        if fork is None or start is None:
            hint = " In a shallow clone, fetch more: git fetch --unshallow" if self._repo.is_shallow() else ""
            return Failure("integration-error", f"It shares no history with {route}.{hint}")
        base = self._skip_landed_work(entry, start, fork)

        status = delivery.delivery_status(workspace, base, commit, self.top, landed=entry.landed_locally)
        if status.counts and status.present_at:
            return AlreadyThere(status.present_at, base)
        if unmet := [each for each in entry.prerequisites.needed if not self._is_met(each)]:
            return waits_for(unmet)
        if status.hit_limit:
            return _cannot_tell(str(route), status.paths)
        # The target lacks the content. If it has the commits anyway, they were reverted.
        if status.state == "undone" or fork == commit or delivery.has_landing_commit(workspace, changeset, self._tip):
            return _undone(entry, str(route), status.paths)
        if failure := self._dropped_locally(entry):
            return failure

        above_base = (each for each in entry.prerequisites.below if not self._repo.is_ancestor(each.git_ref, base))
        carried = [each for each in above_base if not self._ever_landed(each)]
        if dropped := [each for each in carried if self._was_dropped(each)]:
            message = f"It contains the commits of {_names(dropped)}, which {route.target} has dropped."
            return Failure("not-ready", f"{message} Rebase to leave them out, or land that by name first.")
        for each in carried:
            if (below := delivery.changeset_status(workspace, each, self.top, landed=False)).hit_limit:
                return _cannot_tell(str(route), below.paths)
        outcome = self._merge(entry, start, fork, base, carried)
        if isinstance(outcome, MergeCandidate):
            self.candidates.append(outcome)
        return outcome

    def _merge(
        self, entry: Entry, start: str, fork: str, base: str, carried: list[Changeset]
    ) -> MergeCandidate | Failure:
        """Merge the trees, review protected paths, write the commit, and confirm that it contains the work."""
        commit, route = entry.changeset.git_ref, self._target.route
        squash = self._verifier.strategy(commit) == "squash"
        # A merge commit would bring all the history below `start`, even unpushed or dropped commits. A squash does not.
        omits_history = not self._repo.is_ancestor(start, fork) and (squash or not self._is_in_upstream(start))
        merge_base = base if omits_history or base != start else fork
        tree, conflicts = self._merge_trees(commit, merge_base, fork)
        if conflicts is not None:
            return self._conflict(entry, conflicts, base)

        # If the target has not moved, the tree is the commit's, whose review `verify` has cached.
        blocker = self._verifier.review(self.top, commit if merge_base == self.top else tree, entry.waivers)
        if blocker and not entry.waivers.own_registry:
            return blocker
        if blocker and entry.landing.protected_because:
            entry = entry._replace(changeset=_overridden(entry.changeset, entry.landing.protected_because))

        if squash and entry.changeset.branch == route.target and fork == self.top:
            merged = commit  # squashing the target's own commits would make the local and remote branches diverge
        else:
            parents = [self.top] if squash or omits_history else [self.top, commit]
            merged = self._commit(entry, tree, parents, merge_base)

        # A clean merge over `base` contains the work. Over a later merge base, Git treats reverted commits as merged.
        if merge_base != base and (proof := delivery.prove(self._workspace, base, commit, merged)).content == "missing":
            return _undone(entry, str(route), proof.paths)
        if stale := presence.stale_paths(self._repo, base, commit, merged):
            message = f"{route} has an earlier state of this work in {format_list(stale)}, which a merge would keep."
            return Failure("content-missing", f"{message} Rebase, and land it again.", stale)
        note = " ".join(self._notes(entry, carried, omits_history)) or None
        return MergeCandidate(entry, merged, base, note, [each for each in carried if each.status != "DISCARDED"])

    def _merge_trees(self, commit: str, merge_base: str, fork: str) -> merges.Merged:
        if merge_base == self.top and (tree := self._repo.resolve(commit, "tree")):  # the target has not moved
            return merges.Merged(tree, None)
        with merges.sandbox(self._repo, keep=True) as scratch:
            return scratch.merge(self.top, commit, None if merge_base == fork else merge_base)

    def _dropped_locally(self, entry: Entry) -> Failure | None:
        """Return a failure if a push would deliver work that was reverted in, or reset out of, the local branch."""
        changeset, route, landed = entry.changeset, self._target.route, entry.landed_locally
        local = self._target.local_tip() if route.remote else None
        if local is None or (local == self._tip and not landed):
            return None
        status = delivery.changeset_status(self._workspace, changeset, local, landed=landed)
        if status.state == "undone":
            return _undone(entry, f"The local {route.target}", status.paths)
        if status.hit_limit and landed:
            return _cannot_tell(f"the local {route.target}", status.paths, f"push {route.target} with Git")
        if status.hit_limit:
            return _cannot_tell(f"the local {route.target}", status.paths)
        earlier = landings.last_landing(self._workspace.ledger, changeset.id, "landed")
        if not (landed and earlier and earlier.target == route.target) or status.counts:
            return None
        if status.content == "unknown" and delivery.has_landing_commit(self._workspace, changeset, local):
            return None
        cause = f"It had landed in the local {route.target}, which now lacks its changes to {format_list(status.paths)}"
        fix = f"It lands again only if you name it. {discard_hint(changeset.id)}"
        return Failure("content-missing", f"{cause}. {fix}", status.paths)

    def _notes(self, entry: Entry, carried: list[Changeset], omits_history: bool) -> Iterator[str]:
        """Yield a sentence for each thing about the merge that the caller may not expect."""
        if omits_history:
            yield f"Squashed, to leave out the commits below it that {self._target.route} lacks."
        if discarded := [each for each in carried if each.status == "DISCARDED"]:
            yield f"It brings along the commits of discarded work that it is stacked on: {_names(discarded)}."
        branch, commit = entry.changeset.branch, entry.changeset.git_ref
        now = self._repo.branch_tip(branch) if branch else None
        if now and now != commit and entry.landing.status_before == "ACCEPTED":
            yield f"This is {commit[:8]}, as accepted. {branch} has since moved to {now[:8]}."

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
        if not (below := entry.prerequisites.below):
            return start
        merged = {each.entry.changeset.id for each in self.candidates}
        base = delivery.skip_landed_work(self._workspace, start, below[0].git_ref, self.top, merged)
        return base if self._repo.is_ancestor(fork, base) else start

    def _ever_landed(self, changeset: Changeset) -> bool:
        """Whether the changeset is in the train or has ever reached the target."""
        in_train = any(each.entry.changeset.id == changeset.id for each in self.candidates)
        return in_train or delivery.ever_landed(self._workspace, changeset, self.top)

    def _was_dropped(self, changeset: Changeset) -> bool:
        """Whether the target once had an accepted changeset that it now lacks."""
        ledger, id = self._workspace.ledger, changeset.id
        had_it = was_dropped_by_target(ledger, id) or last_landed_on(ledger, id, self._target.route)
        return had_it and changeset.status != "DISCARDED"

    def _is_met(self, needed: Changeset) -> bool:
        """Whether a prerequisite has landed, by itself or as the commit named when its intent was discarded."""
        return landed_by_hand(self._workspace, needed.intent_id, self.top) or self._ever_landed(needed)

    def _is_in_upstream(self, commit: str) -> bool:
        """Whether the upstream of a local target has the commit, in which case a merge may bring it along."""
        upstream = self._target.last_fetched()
        return not self._target.route.remote and upstream is not None and self._repo.is_ancestor(commit, upstream)

    def _commit(self, entry: Entry, tree: str, parents: list[str], base: str) -> str:
        # Pushing the very commit that landed here keeps the local branch and the remote's in step.
        earlier = delivery.landing_commit_of(self._workspace, entry.changeset)
        if earlier and commits.tree_and_parents(self._repo, earlier) == [tree, *parents]:
            return earlier
        if self._draft:
            return commits.write_scratch_commit(self._repo, tree, parents)
        return write_landing_commit(self._workspace, entry, self._target.route.target, tree, parents, base)

    def _conflict(self, entry: Entry, paths: list[str], base: str) -> Failure:
        others = [each.entry.name for each in self.candidates if set(paths) & set(each.entry.changeset.files)]
        where = format_list(paths) or "a renamed folder"
        message = f"It conflicts with {format_list(others) or self._target.route} in {where}."
        advice = routes.rebase_advice(self._workspace, self._target.route, self.top, base, entry.changeset)
        first = advice or "Rebase or merge"
        return Failure("merge-conflict", f"{message} {first}, and land it again.", paths)


def _undone(entry: Entry, where: str, paths: list[str]) -> Failure:
    cause = f"{where} has had this work, and its changes to {format_list(paths)} were undone."
    fix = "To have them back, make them again in a new commit on top of it."
    return Failure("content-missing", f"{cause} {fix} {discard_hint(entry.changeset.id)}", paths)


def _cannot_tell(where: str, paths: list[str], fix: str = "rebase it, and land it again") -> Failure:
    cause = f"It is unknown whether {where} has had this work and undone it: {format_list(paths)} changed too often."
    return Failure("not-ready", f"{cause} If the work is still wanted, {fix}.", paths)


def waits_for(unmet: Sequence[Changeset]) -> Failure:
    message = f"It depends on, or contains commits of, work that has not landed: {_names(unmet)}. Land that first."
    return Failure("not-ready", message)


def _names(changesets: Sequence[Changeset]) -> str:
    return format_list([f"{each.id} ({each.branch or 'detached'}, {each.status})" for each in changesets])


def _overridden(changeset: Changeset, reason: str) -> Changeset:
    """Return the changeset as if it had been accepted with `--allow-protected`."""
    earlier = changeset.override or {"flags": [], "checks": []}
    override = earlier | {"reason": reason, "flags": sorted({*earlier["flags"], "allow_protected"})}
    if changeset.acceptance_verification != "FAILED":
        changeset = replace(changeset, acceptance_verification="UNVERIFIED", acceptance_reason="protected-path")
    return replace(changeset, override=override)
