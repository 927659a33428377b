"""Questions about how a branch came to be as it is. A branch's own line is its chain of first parents."""

from typing import NamedTuple

from gate.git.command import Git
from gate.git.repository import Repository
from gate.git.trees import read_blobs

_MAX_PATHSPECS = 200
_ALIKE = 50  # Git's own measure of a rename, in percent


class Step(NamedTuple):
    commit: str
    parent: str


def commits_between(repo: Repository, base: str, tip: str, *excluded: str) -> list[str]:
    """Return the commits in `base..tip` that no `excluded` commit contains, each before its parents."""
    request = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in (base, *excluded))])
    return Git(repo.root, "rev-list", "--topo-order", "--stdin", stdin=request.encode()).text().split()


def has_merge_commits(repo: Repository, base: str, tip: str) -> bool:
    return bool(Git(repo.root, "rev-list", "--merges", "-1", tip, f"^{base}", "--").text())


def reflog_fork_point(repo: Repository, branch: str, commit: str) -> str | None:
    """Return the newest ancestor of `commit` that `branch` has ever pointed to, according to its reflog."""
    return Git(repo.root, "merge-base", "--fork-point", f"refs/heads/{branch}", commit, ok=(0, 1, 128)).text() or None


def as_pathspecs(paths: list[str]) -> list[str]:
    """None, which means all, where they are too many for a command line."""
    return paths if len(paths) <= _MAX_PATHSPECS else []


def steps_touching(
    repo: Repository, base: str, tip: str, paths: list[str], limit: int = -1, *, merged_too: bool = False
) -> list[Step]:
    """The commits after `base` on `tip`'s own line, or any that it has merged, that change one of `paths`.

    The newest come first.
    """
    scope = "--full-history" if merged_too else "--first-parent"
    walk = ("rev-list", scope, "--no-commit-header", "--format=%H %P", f"--max-count={limit}")
    listing = Git(repo.root, "--literal-pathspecs", *walk, tip, f"^{base}", "--", *as_pathspecs(paths)).text()
    return [Step(*ids[:2]) for ids in map(str.split, listing.splitlines()) if len(ids) > 1]


def renames_between(repo: Repository, base: str, tip: str) -> list[tuple[str, str]]:
    """Each rename after `base` on `tip`'s own line, oldest first. One that keeps every line may add any number."""
    request = "".join(f"{commit} {parent}\n" for commit, parent in reversed(_own_line(repo, base, tip)))
    options = ("--stdin", "--no-commit-id", "-r", "-z", "-M1%", "--diff-filter=R")
    fields = Git(repo.root, "diff-tree", *options, stdin=request.encode()).fields()
    renames = []
    for header, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        *_, old_blob, new_blob, score = header.split(" ")
        if int(score[1:]) >= _ALIKE or _keeps_every_line(repo, old_blob, new_blob):
            renames.append((old, new))
    return renames


def _keeps_every_line(repo: Repository, old_blob: str, new_blob: str) -> bool:
    blobs = read_blobs(repo, [old_blob, new_blob])
    rest = iter(blobs[new_blob].splitlines())
    return all(line in rest for line in blobs[old_blob].splitlines())


def steps_between(repo: Repository, base: str, tip: str) -> dict[str, set[str]]:
    """The commits between `base` and `tip` on its own line, newest first, each with what the next one changes."""
    parents = dict(_own_line(repo, base, tip)[:-1])
    request = "".join(f"{commit} {parent}\n" for commit, parent in parents.items()).encode()
    options = ("--stdin", "-r", "-z", "--no-renames", "--name-only")
    steps: dict[str, set[str]] = {}
    paths: set[str] = set()
    for field in Git(repo.root, "diff-tree", *options, stdin=request).fields() if parents else ():
        if field in parents:
            paths = steps[parents[field]] = set()
        else:
            paths.add(field)
    return steps


def fork_point(repo: Repository, commit: str, tip: str) -> str | None:
    """Where the work that ends in `commit` left `tip`'s line, even if it has been merged since.

    That is `commit` itself where it lies on that line, and None where the two share no history.
    """
    base = repo.merge_base(commit, tip)
    if base != commit or commit == tip:
        return base
    descendants = set(Git(repo.root, "rev-list", "--ancestry-path", tip, f"^{commit}", "--").text().split())
    before_merge = [parent for each, parent in _own_line(repo, commit, tip) if each in descendants][-1]
    return repo.merge_base(commit, before_merge)


def is_on_line(repo: Repository, commit: str, tip: str) -> bool:
    """Whether `tip` is `commit` or grew from it, and did not merely merge it."""
    return commit == tip or any(step.parent == commit for step in _own_line(repo, commit, tip))


def _own_line(repo: Repository, base: str, tip: str) -> list[Step]:
    return steps_touching(repo, base, tip, [])
