"""Writes the landing commit, with its message and trailers."""

from checks.text import one_line
from gate.git.commits import read_commits, write_commit
from gate.git.repository import Repository
from gate.landing.proof.delivery import CHANGESET_TRAILER
from gate.landing.queue.order import Entry

_MAX_LISTED = 100
_MAX_REASON_LENGTH = 500


def write_landing_commit(repo: Repository, entry: Entry, target: str, tree: str, parents: list[str], base: str) -> str:
    """Write a merge commit or, with one parent, a squash of the changeset's commits that keeps their authors."""
    changeset, trailers = entry.changeset, _trailers(entry)
    if len(parents) > 1:
        source = "local commits" if changeset.branch == target else changeset.branch or changeset.git_ref[:8]
        return write_commit(repo, tree, parents, f"Merge {source} into {target}\n\n{changeset.summary}\n", trailers)

    commits = read_commits(repo, base, changeset.git_ref)
    if len(commits) == 1 and commits[0].message.strip():
        message = f"{commits[0].message.strip()}\n"
    else:
        message = f"{changeset.summary}\n\n" + "".join(f"* {each.subject}\n" for each in commits[-_MAX_LISTED:])
    authors = list(dict.fromkeys(each.author for each in commits if each.author.name))
    coauthors = [f"Co-authored-by: {name} <{email}>" for name, email in authors[1:]]
    return write_commit(repo, tree, parents, message, coauthors + trailers, next(iter(authors), None))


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
