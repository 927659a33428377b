"""Searches the text of a commit's files."""

from collections.abc import Iterable

from gate.git.command import Git
from gate.git.repository import Repository


def files_with_any(repo: Repository, commit: str, words: Iterable[str]) -> list[str]:
    """Return the files that have one of these words. Attributes cannot hide a file by calling it binary."""
    patterns = "".join(f"{word}\n" for word in words if word and "\n" not in word).encode(errors="surrogateescape")
    if not patterns:
        return []
    options = ("-l", "-z", "-a", "-w", "-F", "--no-color", "--no-recurse-submodules", "--full-name", "-f", "-")
    search = Git(repo.root, "grep", *options, commit, "--", stdin=patterns, ok=(0, 1))
    return [hit.removeprefix(f"{commit}:") for hit in search.fields()]


def files_with_word(repo: Repository, tree: str, word: str) -> list[str]:
    """Return the text files that have the word."""
    search = Git(repo.root, "grep", "-l", "-z", "-I", "-w", "-F", "--full-name", "-e", word, tree, "--", ok=(0, 1))
    return [hit.removeprefix(f"{tree}:") for hit in search.fields()]
