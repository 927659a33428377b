"""Remembers why a worktree's last `merge` was refused. No landing starts then, so the ledger has no record of it."""

from typing import NamedTuple

from gate.git.repository import Repository
from gate.ledger.store import timestamp

_KEY = "merge-refusal"


class Refusal(NamedTuple):
    commit: str
    message: str
    at: str


def remember_refusal(repo: Repository, commit: str, message: str) -> None:
    repo.state.put(_KEY, (commit, message, timestamp()))


def last_refusal(repo: Repository) -> Refusal | None:
    stored = repo.state.get(_KEY)
    return Refusal(*stored) if stored else None
