"""Writes the commit that lands a changeset, and recognises such commits."""

from checks.text import one_line
from gate.git.commits import has_trailer, read_commits, write_commit
from gate.git.repository import Repository
from gate.ledger.changesets import Changeset

_MAX_LISTED = 100
_CHANGESET = "Foremerge-Changeset"


def is_landing_commit(repo: Repository, commit: str) -> bool:
    return has_trailer(repo, commit, _CHANGESET)


def write_landing_commit(
    repo: Repository, changeset: Changeset, target: str, tree: str, parents: list[str], base: str
) -> str:
    """Write a merge commit or, with one parent, a squash of the changeset's commits that keeps their authors."""
    trailers = [f"{_CHANGESET}: {changeset.id}", f"Foremerge-Verdict: {changeset.acceptance_verification}"]
    if changeset.acceptance_reason:
        trailers[-1] += f" ({changeset.acceptance_reason})"
    if changeset.override:
        trailers.append(f"Foremerge-Override: {one_line(' '.join(changeset.override['reason'].split()))[:500]}")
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
