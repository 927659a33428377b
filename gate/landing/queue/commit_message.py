"""Writes the landing commit, with its message and trailers."""

from pathlib import Path

from checks.text import one_line
from gate.git.commits import read_commits, write_commit
from gate.landing.proof.delivery import CHANGESET_TRAILER
from gate.landing.queue.order import Entry
from gate.ledger.changesets import Changeset
from gate.ledger.intents import load_intents
from gate.ledger.tasks import task_at
from gate.workspace import Workspace

_MAX_LISTED = 100
_MAX_REASON_LENGTH = 500
_MAX_SUBJECT_LENGTH = 200


def write_landing_commit(
    workspace: Workspace, entry: Entry, target: str, tree: str, parents: list[str], base: str
) -> str:
    """Write a merge commit or, with one parent, a squash of the changeset's commits that keeps their authors."""
    repo = workspace.repo
    changeset, trailers = entry.changeset, _trailers(entry)
    if len(parents) > 1:
        source = "local commits" if changeset.branch == target else changeset.branch or changeset.git_ref[:8]
        return write_commit(repo, tree, parents, f"Merge {source} into {target}\n\n{changeset.summary}\n", trailers)

    commits = read_commits(repo, base, changeset.git_ref)
    summary = _task_summary(workspace, changeset)
    if len(commits) == 1 and commits[0].message.strip():
        message = f"{commits[0].message.strip()}\n"
        if summary and summary != commits[0].subject:
            message = f"{summary}\n\n{message}"
    else:
        subjects = "".join(f"* {each.subject}\n" for each in commits[-_MAX_LISTED:])
        message = f"{summary or changeset.summary}\n\n{subjects}"
    authors = list(dict.fromkeys(each.author for each in commits if each.author.name))
    coauthors = [f"Co-authored-by: {name} <{email}>" for name, email in authors[1:]]
    return write_commit(repo, tree, parents, message, coauthors + trailers, next(iter(authors), None))


def _task_summary(workspace: Workspace, changeset: Changeset) -> str | None:
    """Return the first line of the summary of a task's intent. None if there is no task, or it only has a name."""
    task = task_at(workspace.ledger, Path(changeset.worktree), changeset.branch)
    for intent in load_intents(workspace.ledger, [changeset.intent_id]):
        if task and intent.target and intent.summary != task.name:
            return one_line(intent.summary.strip().partition("\n")[0])[:_MAX_SUBJECT_LENGTH]
    return None


def _trailers(entry: Entry) -> list[str]:
    changeset, waivers = entry.changeset, entry.waivers
    verdict = changeset.acceptance_verification
    if changeset.acceptance_reason:
        verdict = f"{verdict} ({changeset.acceptance_reason})"
    elif waivers.changed_tests:  # only a landing found them
        verdict = "UNVERIFIED (tests-changed)"
    trailers = [f"{CHANGESET_TRAILER}: {changeset.id}", f"Foremerge-Verdict: {verdict}"]
    reasons = dict.fromkeys(filter(None, [(changeset.override or {}).get("reason"), waivers.approved.reason]))
    trailers += [f"Foremerge-Override: {one_line(' '.join(each.split()))[:_MAX_REASON_LENGTH]}" for each in reasons]
    if waivers.changed_tests:
        trailers.append(f"Foremerge-Tests-Changed: {len(waivers.changed_tests)}")
    return trailers
