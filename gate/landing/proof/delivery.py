"""Proof of delivery: whether a change ever reached a branch, and what has become of it there."""

from typing import Literal, NamedTuple

from gate.git.history import commits_between, fork_point, steps_touching
from gate.git.trees import Tree, changes_between
from gate.landing.landing_commit import is_landing_commit
from gate.landing.proof.lines import could_bring, taken_back
from gate.landing.proof.presence import Content, Proof, compare
from gate.ledger.changesets import Changeset
from gate.ledger.landings import fast_forwards, landing_commits, last_landing
from gate.ledger.store import Ledger
from gate.workspace import Workspace

State = Literal["held", "built-on", "replaced", "undone", "absent"]

_MAX_LOOKBACK = 150


class DeliveryStatus(NamedTuple):
    state: State
    """`built-on`: it arrived, and its lines have been edited since. `replaced`: it arrived, and a later landing took
    some of it out. `undone`: something else did. `absent`: it cannot be shown to have arrived."""
    content: Content
    paths: list[str]
    held_at: str | None = None
    """The last commit that was proven to hold all of it."""

    @property
    def counts(self) -> bool:
        """Whether it may be called COMMITTED or DELIVERED there."""
        return self.state in ("held", "built-on", "replaced")


class _Past(NamedTuple):
    held_at: str | None
    losses: list[tuple[str, str]]
    """Each path that has lost the change since, with the commit that took it out."""


class _TooLongAgoError(Exception):
    pass


def prove(workspace: Workspace, base: str | None, commit: str, tip: str) -> Proof:
    """Whether `tip` holds what `base..commit` changed. All are full commit ids, and the answer is remembered.

    With no `base`, it is where `commit` forked from `tip`'s line. A change that alters nothing is present anywhere.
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
    """As `prove`, and where `tip` is not proven to hold the change, what its history says.

    Only work that is on record as `landed` can be `replaced`: a later landing takes no status away, but earns none.
    """
    repo, proof = workspace.repo, prove(workspace, base, commit, tip)
    if proof.content == "present":
        return DeliveryStatus("held", *proof, tip)
    absent = DeliveryStatus("absent", *proof)
    if not (base := base or fork_point(repo, commit, tip)):
        return absent
    # Most work that is looked for has simply not landed yet, and needs no merge for each commit since.
    if not (steps := steps_touching(repo, base, tip, proof.paths, merged_too=True)):
        return absent
    if proof.content == "missing" and not could_bring(repo, base, commit, steps, proof.paths):
        return absent
    try:
        held_at, losses = _past(workspace, base, commit, tip, _MAX_LOOKBACK)
    except _TooLongAgoError:
        held_at, losses = None, []
    if held_at is None and proof.content == "missing":
        # It came and went long ago, or on a side line, which is where `git pull` puts the remote's history.
        oldest = (step.commit for step in reversed(steps[-_MAX_LOOKBACK:]))
        held_at = next((each for each in oldest if prove(workspace, base, commit, each).content == "present"), None)
        losses, landed = [(path, tip) for path in proof.paths], False
    if held_at is None or not _had_arrived(workspace, base, commit, held_at, tip):
        return absent
    if undone := sorted(path for path, by in losses if not (landed and _was_landed(workspace, by))):
        return DeliveryStatus("undone", "missing", undone, held_at)
    return DeliveryStatus("replaced" if losses else "built-on", "unknown", proof.paths, held_at)


def changeset_status(workspace: Workspace, changeset: Changeset, tip: str, *, landed: bool) -> DeliveryStatus:
    """Return the delivery status of a changeset in `tip`."""
    return delivery_status(workspace, base_of(workspace.ledger, changeset), changeset.git_ref, tip, landed=landed)


def base_of(ledger: Ledger, changeset: Changeset) -> str | None:
    """Return the base that the changeset last landed from, or else the one that it was published with."""
    landed = last_landing(ledger, changeset.id, "landed")
    return (landed and landed.base) or changeset.base_ref


def landing_commit_of(workspace: Workspace, changeset: Changeset) -> str | None:
    landed = last_landing(workspace.ledger, changeset.id, "landed")
    return workspace.repo.resolve(landed.integration_commit) if landed and landed.integration_commit else None


def contains_landing_commit(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    commit = landing_commit_of(workspace, changeset)
    return commit is not None and workspace.repo.is_ancestor(commit, tip)


def ever_landed(workspace: Workspace, changeset: Changeset, tip: str) -> bool:
    """Whether the changeset has reached `tip`, even if it was changed or reverted there since."""
    if contains_landing_commit(workspace, changeset, tip):
        return True
    return changeset_status(workspace, changeset, tip, landed=False).state != "absent"


def _past(workspace: Workspace, base: str, commit: str, tip: str, depth: int) -> _Past:
    """Follows from the past of the commit before the last edit, so a longer history costs only its new commits."""
    repo, proof = workspace.repo, prove(workspace, base, commit, tip)
    if proof.content == "present":
        return _Past(tip, [])
    if not depth:
        raise _TooLongAgoError

    def answer() -> tuple[str | None, list[tuple[str, str]]]:
        workspace.progress.checkpoint()
        if not (steps := steps_touching(repo, base, tip, proof.paths, 1)):
            return None, []
        if prove(workspace, base, commit, steps[0].commit) != proof:  # it has changed since, under another name
            steps = steps_touching(repo, base, tip, [], 1)
        [step] = steps
        held_at, earlier = _past(workspace, base, commit, step.parent, depth - 1)
        if held_at is None:
            return None, []
        losses, lost = dict(earlier), set(proof.paths)
        if proof.content == "unknown":
            losses = {path: by for path, by in earlier if path in lost or not Tree(repo, tip).entry(path)[0]}
            if losses and could_bring(repo, base, commit, steps, [*losses]):
                return None, []  # it may have been made again, which nothing proves
            lost = taken_back(repo, base, commit, step.commit, lost, since=step.parent)
        return held_at, sorted((dict.fromkeys(lost, step.commit) | losses).items())

    return _Past(*workspace.cache.remember(("past", base, commit, tip), answer))


def _had_arrived(workspace: Workspace, base: str, commit: str, held_at: str, tip: str) -> bool:
    """A change that takes back the work beneath it seems to be held by every commit from before that work landed."""
    repo = workspace.repo
    for start in [base, *landing_commits(workspace.ledger, base)]:
        if repo.is_ancestor(start, tip):
            return repo.is_ancestor(start, held_at)
    paths = [change.path for change in changes_between(repo, base, commit)]
    steps = steps_touching(repo, base, held_at, paths, _MAX_LOOKBACK)
    return any(prove(workspace, base, commit, step.parent).content == "missing" for step in steps)


def _was_landed(workspace: Workspace, commit: str) -> bool:
    """Whether a gate put it on the branch: any clone's by its trailer, or this one's, which pushed it as it was."""
    repo = workspace.repo
    pushed = (commits_between(repo, old, new) for old, new in fast_forwards(workspace.ledger) if repo.resolve(new))
    return is_landing_commit(repo, commit) or any(commit in commits for commits in pushed)
