"""Answers "has this change landed?". `delivery_status` is the only answer; `gate.work.base` finds its `base`."""

from collections import Counter
from collections.abc import Container
from typing import Literal, NamedTuple

from gate.git.commits import has_trailer
from gate.git.diffs.provenance import lines_by_step
from gate.git.history import Step, commits_between, fork_point, steps_touching
from gate.git.trees import Tree, changes_between
from gate.landing.proof.presence import Content, Proof, compare, could_bring, reverted_paths
from gate.ledger.changesets import Changeset, changesets_of_commits
from gate.ledger.landings import fast_forwards, landing_commits, last_landing
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.ledger.store import Ledger
from gate.workspace import Workspace

State = Literal["held", "built-on", "replaced", "undone", "absent"]
_Past = tuple[str | None, list[tuple[str, str]]]
CHANGESET_TRAILER = "Foremerge-Changeset"
_MAX_LOOKBACK = 150


class DeliveryStatus(NamedTuple):
    state: State
    """`built-on`: it arrived, and its lines have been edited since. `replaced`: it arrived, and a later landing took
    some of it out. `undone`: something else did. `absent`: it cannot be shown to have arrived."""
    content: Content
    paths: list[str]
    present_at: str | None = None
    """The last commit that was proven to contain all of it."""
    hit_limit: bool = False
    """The search stopped at its limit, so the work may have arrived and been undone. It must not land."""

    @property
    def counts(self) -> bool:
        """Whether it may be called COMMITTED or DELIVERED there."""
        return self.state in ("held", "built-on", "replaced")


class _TooLongAgoError(Exception):
    """The search of the history reached its limit."""


def prove(workspace: Workspace, base: str | None, commit: str, tip: str) -> Proof:
    """Whether `tip` contains `base..commit` now, ignoring its history. Takes full commit ids, and caches the answer.

    `base` defaults to the fork point. An empty change is present everywhere.
    """

    def answer() -> tuple[Content, list[str]]:
        start = base or fork_point(workspace.repo, commit, tip)
        content, paths = compare(workspace.repo, start, commit, tip) if start else Proof("unknown", [])
        return content, paths

    if commit in (base, tip):
        return Proof("present", [])
    return Proof(*workspace.cache.remember(("presence", base, commit, tip), answer))


def delivery_status(
    workspace: Workspace, base: str | None, commit: str, tip: str, *, landed: bool = False
) -> DeliveryStatus:
    """Return whether `base..commit` has landed in `tip`, from its content now and, failing that, from its history.

    Only work that the ledger records as `landed` can be `replaced`: a later landing neither removes nor grants that.
    """
    repo, proof = workspace.repo, prove(workspace, base, commit, tip)
    if proof.content == "present":
        return DeliveryStatus("held", *proof, tip)
    absent = DeliveryStatus("absent", *proof)
    base = base or fork_point(repo, commit, tip)
    # Most work has simply not landed yet. These two cheap tests avoid a merge for each commit since `base`.
    if not base or not (steps := steps_touching(repo, base, tip, proof.paths, merged_too=True)):
        return absent
    if proof.content == "missing" and not could_bring(repo, base, commit, steps, proof.paths):
        return absent
    try:
        return _from_history(workspace, base, commit, tip, proof, landed=landed)
    except _TooLongAgoError:
        return DeliveryStatus("absent", "unknown", proof.paths, hit_limit=True)


def _from_history(
    workspace: Workspace, base: str, commit: str, tip: str, proof: Proof, *, landed: bool
) -> DeliveryStatus:
    """Return the status of work that `tip` is not proven to contain. Raise if a search reaches its limit."""
    try:
        present_at, losses = _past(workspace, base, commit, tip, _MAX_LOOKBACK)
    except _TooLongAgoError:
        present_at, losses = None, []
        # What became of work that did arrive can only be told from every edit since.
        if (landed or proof.content == "unknown") and _find_arrival(workspace, base, commit, tip, proof.paths):
            raise
    if present_at is None and proof.content == "missing":
        # It came and went long ago, or on a second-parent branch, which is where `git pull` puts the remote's history.
        present_at = _find_arrival(workspace, base, commit, tip, proof.paths)
        losses, landed = [(path, tip) for path in proof.paths], False
    if present_at is None or not _had_arrived(workspace, base, commit, present_at, tip):
        return DeliveryStatus("absent", *proof)
    if undone := sorted(path for path, by in losses if not (landed and _was_landed(workspace, by))):
        return DeliveryStatus("undone", "missing", undone, present_at)
    return DeliveryStatus("replaced" if losses else "built-on", "unknown", proof.paths, present_at)


def changeset_status(workspace: Workspace, changeset: Changeset, tip: str, *, landed: bool) -> DeliveryStatus:
    return delivery_status(workspace, base_of(workspace.ledger, changeset), changeset.git_ref, tip, landed=landed)


def base_of(ledger: Ledger, changeset: Changeset) -> str | None:
    """Return the base that the changeset last landed from, or else the one that it was published with."""
    landed = last_landing(ledger, changeset.id, "landed")
    return (landed and landed.base) or changeset.base_ref


def landing_commit_of(workspace: Workspace, changeset: Changeset) -> str | None:
    landed = last_landing(workspace.ledger, changeset.id, "landed")
    return workspace.repo.resolve(landed.integration_commit) if landed and landed.integration_commit else None


def has_landing_commit(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    commit = landing_commit_of(workspace, changeset)
    return commit is not None and workspace.repo.is_ancestor(commit, tip)


def ever_landed(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    """Whether the changeset has reached `tip`, even if it was changed or reverted there since."""
    merged = has_landing_commit(workspace, changeset, tip)
    return merged or changeset_status(workspace, changeset, tip, landed=False).state != "absent"


def _past(workspace: Workspace, base: str, commit: str, tip: str, depth: int) -> _Past:
    """Return the last commit that contained the change, and each path lost since with the commit that removed it.

    The answer builds on the cached one for the commit before the last edit, so only new commits cost anything.
    """
    repo, proof = workspace.repo, prove(workspace, base, commit, tip)
    if proof.content == "present":
        return tip, []
    if not depth:
        raise _TooLongAgoError

    def answer() -> _Past:
        workspace.progress.checkpoint()
        if not (steps := steps_touching(repo, base, tip, proof.paths, 1)):
            return None, []
        if prove(workspace, base, commit, steps[0].commit) != proof:  # it has changed since, under another name
            steps = steps_touching(repo, base, tip, [], 1)
        [step] = steps
        present_at, earlier = _past(workspace, base, commit, step.parent, depth - 1)
        if present_at is None:
            return None, []
        losses, lost = dict(earlier), set(proof.paths)
        if proof.content == "unknown":
            losses = {path: by for path, by in earlier if path in lost or not Tree(repo, tip).entry(path)[0]}
            if losses and could_bring(repo, base, commit, steps, [*losses]):
                return None, []  # it may have been made again, which nothing proves
            lost = reverted_paths(repo, base, commit, step.commit, lost, since=step.parent)
        return present_at, sorted((dict.fromkeys(lost, step.commit) | losses).items())

    return workspace.cache.remember(("past", base, commit, tip), answer)


def _find_arrival(workspace: Workspace, base: str, commit: str, tip: str, missing: list[str]) -> str | None:
    """Return a commit at any depth in `base..tip` that contained the change. Raise if too many might have."""
    repo = workspace.repo
    paths = sorted({*missing, *(change.path for change in changes_between(repo, base, commit))})
    steps = steps_touching(repo, base, tip, paths, merged_too=True)
    candidates = [step.commit for step in reversed(steps)]
    if len(candidates) > _MAX_LOOKBACK:
        counts = Counter(lines_by_step(repo, [Step(commit, base)], paths).get(commit, ()))
        # A line that only moved need not show in the target's diffs.
        own = {line for line in counts if counts[line] > counts[(b"-" if line[:1] == b"+" else b"+") + line[1:]]}
        if own:
            shared = {id: own.intersection(lines) for id, lines in lines_by_step(repo, steps, paths).items()}
            if own.difference(*shared.values()):
                return None
            candidates = sorted((id for id in candidates if shared.get(id)), key=lambda id: -len(shared[id]))
    for each in candidates[:_MAX_LOOKBACK]:
        workspace.progress.checkpoint()
        if prove(workspace, base, commit, each).content == "present":
            return each
    if len(candidates) > _MAX_LOOKBACK:
        raise _TooLongAgoError
    return None


def _had_arrived(workspace: Workspace, base: str, commit: str, present_at: str, tip: str) -> bool:
    """Whether the match at `present_at` is real. A revert also matches every commit from before the reverted work."""
    repo = workspace.repo
    for start in [base, *landing_commits(workspace.ledger, base)]:
        if repo.is_ancestor(start, tip):
            return repo.is_ancestor(start, present_at)
    paths = [change.path for change in changes_between(repo, base, commit)]
    steps = steps_touching(repo, base, present_at, paths, _MAX_LOOKBACK + 1)
    if any(prove(workspace, base, commit, step.parent).content == "missing" for step in steps):
        return True
    if len(steps) > _MAX_LOOKBACK:
        raise _TooLongAgoError
    return False


def _was_landed(workspace: Workspace, commit: str) -> bool:
    """Whether a gate landed the commit: it has the trailer, or this clone pushed it unchanged."""
    repo = workspace.repo
    pushed = (commits_between(repo, old, new) for old, new in fast_forwards(workspace.ledger) if repo.resolve(new))
    return has_trailer(repo, commit, CHANGESET_TRAILER) or any(commit in commits for commits in pushed)


def skip_landed_work(workspace: Workspace, base: str, commit: str, tip: str, merged: Container[str] = ()) -> str:
    """Return the newest accepted commit in `base..commit` that has reached `tip`, or else `base`.

    Work that landed as a squash would otherwise conflict with its own commits. `merged` has the ids of changesets
    that are known to be in `tip`.
    """
    repo = workspace.repo
    for each in changesets_of_commits(workspace.ledger, commits_between(repo, base, commit)):
        if each.status not in (*ACCEPTED_OR_LATER, "DISCARDED") or not repo.is_ancestor(base, each.git_ref):
            continue
        if each.id in merged or ever_landed(workspace, each, tip):
            return each.git_ref
    return base
