"""Reads and writes commit objects."""

from typing import NamedTuple

from gate.git import config
from gate.git.command import Git
from gate.git.repository import Repository


class Author(NamedTuple):
    name: str
    email: str


class Commit(NamedTuple):
    author: Author
    subject: str
    message: str


def read_commits(repo: Repository, base: str, tip: str) -> list[Commit]:
    """Return the commits in `base..tip`, oldest first, without merges."""
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%an%x00%ae%x00%s%x00%B%x00")
    listing = Git(repo.root, "rev-list", "--no-merges", "--reverse", *layout, tip, f"^{base}", "--")
    records = (record.split("\0") for record in listing.output().decode(errors="replace").split("\0\n")[:-1])
    return [Commit(Author(name, email), subject, message) for name, email, subject, message in records]


def has_trailer(repo: Repository, commit: str, key: str) -> bool:
    layout = ("--no-commit-header", f"--format=%(trailers:key={key})")
    return bool(Git(repo.root, "rev-list", "--max-count=1", *layout, commit, "--").text().strip())


def tree_and_parents(repo: Repository, commit: str) -> list[str]:
    return Git(repo.root, "rev-parse", f"{commit}^{{tree}}", f"{commit}^@").text().split()


def rebase_identities(repo: Repository, *revisions: str) -> dict[str, str]:
    """Return each commit with its author, date and subject, which a rebase keeps even through a conflict."""
    layout = ("--ignore-missing", "--no-commit-header", "--format=%H %at %ae %s")
    lines = Git(repo.root, "rev-list", *layout, *revisions, "--").text().split("\n")
    return {commit: rest for commit, _, rest in (line.partition(" ") for line in lines if line)}


def write_commit(
    repo: Repository, tree: str, parents: list[str], message: str, trailers: list[str], author: Author | None = None
) -> str:
    """Write a commit as the user, signed if `commit.gpgSign` is set. `commit-tree` does not read that itself."""
    options = [f"--trailer={trailer}" for trailer in trailers]
    text = Git(repo.root, "interpret-trailers", "--no-divider", *options, stdin=message.encode(errors="replace"))
    arguments = [f"-p{parent}" for parent in parents]
    if config.get(repo, "commit.gpgSign", "bool") == "true":
        arguments.append("-S")
    env = {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email} if author else {}
    write = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *arguments, tree)
    return Git(repo.root, *write, stdin=text.output(), env=env).text()


def write_scratch_commit(repo: Repository, tree: str, parents: list[str], message: str = "Scratch") -> str:
    """Write an unsigned commit that no branch will point to. It needs no configured identity."""
    identity = ("-c", "user.name=foremerge", "-c", "user.email=scratch")
    return Git(repo.root, *identity, "commit-tree", *(f"-p{each}" for each in parents), f"-m{message}", tree).text()
