"""Questions about how a branch came to be as it is. A branch's own line is its chain of first parents."""

from gate.git.command import Git
from gate.git.repository import Repository

_MAX_PATHSPECS = 200


def commits_between(repo: Repository, tip: str, commit: str) -> list[str]:
    """What `commit` has and `tip` lacks, each ahead of its parents."""
    return Git(repo.root, "rev-list", "--topo-order", commit, f"^{tip}", "--").text().split()


def commits_touching(repo: Repository, base: str, tip: str, paths: list[str], limit: int) -> list[str]:
    """The newest commits after `base` on `tip`'s own line that change one of `paths`, or any where they are many."""
    walk = ("rev-list", "--first-parent", f"--max-count={limit}", tip, f"^{base}")
    named = paths if len(paths) <= _MAX_PATHSPECS else []
    return Git(repo.root, "--literal-pathspecs", *walk, "--", *named).text().split()


def renames_between(repo: Repository, base: str, tip: str) -> list[tuple[str, str]]:
    """Each rename after `base` on `tip`'s own line, oldest first."""
    request = "".join(f"{commit} {parent}\n" for commit, parent in reversed(_own_line(repo, base, tip)))
    options = ("--stdin", "--no-commit-id", "-r", "-z", "-M", "--diff-filter=R", "--name-status")
    fields = Git(repo.root, "diff-tree", *options, stdin=request.encode()).fields()
    return list(zip(fields[1::3], fields[2::3], strict=True))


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


def _own_line(repo: Repository, base: str, tip: str) -> list[tuple[str, str]]:
    """Each commit with its first parent, newest first."""
    listing = Git(repo.root, "rev-list", "--first-parent", "--parents", tip, f"^{base}", "--").text()
    return [(ids[0], ids[1]) for ids in map(str.split, listing.splitlines()) if len(ids) > 1]
