"""Writes the commit that lands a changeset."""

from checks.text import one_line
from gate.git.command import Git
from gate.git.repository import Repository
from gate.work.changesets import Changeset

_MAX_LISTED = 100
_CHANGESET = "Foremerge-Changeset"


def is_landing_commit(repo: Repository, commit: str) -> bool:
    layout = ("--no-commit-header", f"--format=%(trailers:key={_CHANGESET})")
    return bool(Git(repo.root, "rev-list", "--max-count=1", *layout, commit, "--").text().strip())


def write_landing_commit(
    repo: Repository, changeset: Changeset, target: str, tree: str, parents: list[str], base: str
) -> str:
    """A merge commit, or with one parent a squash of `base..commit` that keeps its authors."""
    trailers = [f"{_CHANGESET}: {changeset.id}", f"Foremerge-Verdict: {changeset.acceptance_verification}"]
    if changeset.acceptance_reason:
        trailers[-1] += f" ({changeset.acceptance_reason})"
    if changeset.override:
        trailers.append(f"Foremerge-Override: {one_line(' '.join(changeset.override['reason'].split()))[:500]}")
    author: dict[str, str] = {}
    if len(parents) > 1:
        source = "local commits" if changeset.branch == target else changeset.branch or changeset.git_ref[:8]
        message = f"Merge {source} into {target}\n\n{changeset.summary}\n"
    else:
        message, people = _squashed(repo, changeset, base)
        author = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"), people[0], strict=True)) if people else {}
        trailers[:0] = [f"Co-authored-by: {name} <{email}>" for name, email in people[1:]]

    signs = Git(repo.root, "config", "--type=bool", "commit.gpgSign", ok=(0, 1))  # commit-tree does not read it
    options = [f"--trailer={trailer}" for trailer in trailers]
    text = Git(repo.root, "interpret-trailers", "--no-divider", *options, stdin=message.encode(errors="replace"))
    arguments = [word for parent in parents for word in ("-p", parent)] + ["-S"] * (signs.text() == "true")
    write = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *arguments, tree)
    return Git(repo.root, *write, stdin=text.output(), env=author).text()


def _squashed(repo: Repository, changeset: Changeset, base: str) -> tuple[str, list[tuple[str, str]]]:
    """The message, and each author's name and address. A lone commit keeps its own message."""
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%an%x00%ae%x00%s%x00%B%x00")
    listing = Git(repo.root, "rev-list", "--no-merges", "--reverse", *layout, changeset.git_ref, f"^{base}", "--")
    commits = [record.split("\0") for record in listing.output().decode(errors="replace").split("\0\n")[:-1]]
    people = list(dict.fromkeys((name, email) for name, email, *_ in commits if name))
    if len(commits) == 1 and commits[0][3].strip():
        return f"{commits[0][3].strip()}\n", people
    subjects = "".join(f"* {subject}\n" for _, _, subject, _ in commits[-_MAX_LISTED:])
    return f"{changeset.summary}\n\n{subjects}", people
