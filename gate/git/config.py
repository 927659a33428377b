"""Reads and writes Git's configuration."""

import time

from gate.git.command import ANY_EXIT, Git
from gate.git.repository import Repository

_WRITE_ATTEMPTS = 10


def get(repo: Repository, key: str, type: str | None = None) -> str:
    """Return the key's value, or an empty string if it is not set."""
    options = [f"--type={type}"] if type else []
    return Git(repo.root, "config", *options, key, ok=(0, 1)).text()


def set(repo: Repository, key: str, value: str) -> None:
    _write(repo, key, value)


def unset(repo: Repository, key: str) -> None:
    _write(repo, "--unset-all", key)


def remove_section(repo: Repository, section: str) -> None:
    _write(repo, "--remove-section", section)


def _write(repo: Repository, *args: str) -> None:
    """Retry while the file is locked, as by an agent's `git push -u`. Git itself does not wait."""
    for attempt in range(_WRITE_ATTEMPTS):
        time.sleep(0.02 * attempt)
        if "could not lock" not in Git(repo.root, "config", "--local", *args, ok=ANY_EXIT).stderr():
            return
