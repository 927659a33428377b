"""Refuses content that passes every check and still needs a person: undone work, and committed private files."""

import contextlib
from pathlib import Path

from checks.errors import GateError
from checks.files.checkout import is_within
from checks.hints import git_command
from checks.setups import setup_records
from checks.text import format_list
from gate.accept.policy import Overrides
from gate.accept.undoing import Undone, find_undone
from gate.git.diffs.drivers import repair_unions
from gate.git.diffs.provenance import changes_by_step, parents_and_messages
from gate.git.history import Step
from gate.git.trees import Tree, read_blobs
from gate.ledger.changesets import Changeset
from gate.ledger.statuses import ACCEPTED_OR_LATER
from gate.ledger.tasks import task_at
from gate.registry import active_registry
from gate.verify.verdicts import Verification
from gate.workspace import Workspace

_MAX_LISTED = 5
_MIN_DISTINCTIVE_BYTES = 16


def require_safe_content(
    workspace: Workspace, changeset: Changeset, verification: Verification, overrides: Overrides
) -> list[str]:
    """Return the overrides that were needed, or raise the refusal."""
    earlier = changeset.override["flags"] if changeset.override else []
    is_accepted = changeset.status in ACCEPTED_OR_LATER
    if not changeset.base_ref or (is_accepted and not earlier):
        return []
    flags = []
    if copies := _committed_copies(workspace, changeset, changeset.base_ref):
        if not (overrides.allow_protected or is_accepted):
            raise _copies_refusal(changeset.worktree, copies, changeset.base_ref, verification)
        flags.append("allow_protected")
    if undone := find_undone(workspace, changeset):
        if not (overrides.allow_high_conflicts or is_accepted):
            raise _undone_refusal(workspace, changeset, undone, verification)
        flags.append("allow_high_conflicts")
    return flags


def _committed_copies(workspace: Workspace, changeset: Changeset, base: str) -> list[str]:
    """Return the files that the gate copied here and that any commit adds, since a merge publishes every commit."""
    repo = workspace.repo
    task = task_at(workspace.ledger, Path(changeset.worktree), changeset.branch)
    contents = task.copies if task else {}
    records = setup_records(repo.state)
    copied = [*contents, *(path for path, record in records.items() if record.content and not record.is_by_setup)]
    with contextlib.suppress(GateError):  # the work may be the repair of a malformed registry
        copied += [each.path for each in active_registry(workspace).registry.dependencies.values() if each.copy]
    if not copied:
        return []
    commits = parents_and_messages(repo, base, changeset.git_ref)
    steps = [Step(commit, parents[0]) for commit, (parents, _) in commits.items() if parents]
    changes = (change for each in changes_by_step(repo, steps, []).values() for change in each)
    added = {(change.path, change.new.oid) for change in changes if change.new and not change.old}
    blobs = read_blobs(repo, {oid for _, oid in added} & {*contents.values()})
    renamed = {oid for oid, content in blobs.items() if len(content) >= _MIN_DISTINCTIVE_BYTES}
    paths = {path for path, oid in added if oid in renamed or any(is_within(path, copy) for copy in copied)}
    return sorted(path for path in paths if not Tree(repo, base).entry(path)[0])


def _copies_refusal(root: str, paths: list[str], base: str, verification: Verification) -> GateError:
    message = (
        f"Not accepted: it commits a file that the gate copies, which often contains secrets: {format_list(paths)}"
    )
    steps = [["reset", "--soft", base[:12]], ["rm", "--cached", "--ignore-unmatch", "--", *paths[:20]], ["commit"]]
    hint = (
        f"Take it out of every commit: {' && '.join(git_command(root, *step) for step in steps)}\n"
        "If it belongs in Git, a person can pass --allow-protected --override-reason WHY."
    )
    return GateError("REFUSED", message, hint, verification=verification, paths=paths)


def _undone_refusal(
    workspace: Workspace, changeset: Changeset, undone: list[Undone], verification: Verification
) -> GateError:
    described = [
        f"{commit[:8]} ({''.join(workspace.repo.subjects(None, commit, 1))[:60]}) in {format_list(paths)}"
        for commit, paths in undone[:_MAX_LISTED]
    ]
    message = f"Not accepted: it undoes work that landed after its branch began: {'; '.join(described)}"
    hint = [
        "A `git reset --soft`, a merge with `-s ours` or `merge=union`, or a stale copy does that. "
        "Restore the work, and commit:",
        *_repairs(workspace, changeset, undone),
        'If it is deliberate, start the message of the commit that does it with "Revert". '
        "A person can instead pass --allow-high-conflicts --override-reason WHY.",
    ]
    paths = sorted({path for each in undone for path in each.paths})
    commits = [each.commit for each in undone]
    return GateError("REFUSED", message, "\n".join(hint), verification=verification, paths=paths, undone=commits)


def _repairs(workspace: Workspace, changeset: Changeset, undone: list[Undone]) -> list[str]:
    """Return the commands that restore undone work. In a `merge=union` file, Git would not redo a deletion."""
    assert changeset.base_ref
    root, work = changeset.worktree, changeset.git_ref
    oldest = {path: each.commit for each in undone for path in each.paths}
    repaired, unions = repair_unions(workspace.repo, work, changeset.base_ref, oldest)
    patches = [(work[:12], repaired[:12], sorted(unions))]
    for commit, paths in reversed(undone[:_MAX_LISTED]):
        patches.append((f"{commit[:12]}^", commit[:12], [path for path in paths if path not in unions]))
    apply = git_command(root, "apply", "--3way")
    return [
        f"{git_command(root, 'diff-tree', '-p', '--binary', old, new, '--', *paths[:20])} | {apply}"
        for old, new, paths in patches
        if paths
    ]
