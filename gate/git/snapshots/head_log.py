"""Tells from HEAD's reflog whether HEAD has been on another commit since some moment, even if it is back."""

from checks.files.memo import read_start
from gate.git.git_folder import head_history, uses_reftable
from gate.git.repository import Repository


def log_position(repo: Repository) -> int:
    """Return the reflog's current end, for `commits_since`. It starts no Git unless a reftable has changed."""
    if not uses_reftable(repo.git_dir):
        file = repo.git_dir / "logs" / "HEAD"
        return file.stat().st_size if file.exists() else 0
    tables = read_start(repo.git_dir / "reftable" / "tables.list")  # every update changes it
    known: tuple[bytes, int] | None = repo.state.get("reflog length")
    if known is None or known[0] != tables:
        known = tables, len(head_history(repo.git_dir))
        repo.state.put("reflog length", known)
    return known[1]


def commits_since(repo: Repository, position: int) -> set[str]:
    """Return the commits that HEAD was set to after `position`."""
    if log_position(repo) <= position:
        return set()
    if uses_reftable(repo.git_dir):
        return set(head_history(repo.git_dir)[position:])
    with (repo.git_dir / "logs" / "HEAD").open("rb") as reflog:
        reflog.seek(position)
        return {line.partition(b" ")[2].partition(b" ")[0].decode(errors="replace") for line in reflog}
