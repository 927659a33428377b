"""The types that describe what a command starts."""

import posixpath
from collections.abc import Callable, Iterable
from typing import NamedTuple

from checks.cache import Cache
from checks.commands.options import all_options, leading_options


class Invocation(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
    """Relative to the worktree's root."""
    certain: bool
    """The check cannot pass unless this program is found on its PATH."""
    launcher: str | None = None
    """The tool that finds and starts it, such as `uv`, `poetry` or `npx`, if PATH alone does not."""
    must_succeed: bool = False
    """The check stops unless this command runs and succeeds."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.argv[0])

    @property
    def module(self) -> str | None:
        rest = leading_options(self.argv[1:])[1]
        return rest[1] if len(rest) > 1 and rest[0] == "-m" else None

    @property
    def options(self) -> dict[str, str]:
        return all_options(self.argv[1:])[0]

    @property
    def operands(self) -> list[str]:
        return all_options(self.argv[1:])[1]


class Setting(NamedTuple):
    """A part of a file that decides what a check runs."""

    path: str
    """A `*` matches any characters."""
    keys: tuple[str, ...] = ()
    """The keys that lead to a value in the parsed file. Each key is a glob, or several that `|` separates."""
    rule: str = "keys"
    """How two versions are compared. See `settings.RULES`."""


class Line(NamedTuple):
    """Shell text that a task runner would run."""

    text: str
    cwd: str
    source: str
    launcher: str | None = None
    is_required: bool = False
    """The runner fails unless this line runs and succeeds."""
    has_pipefail: bool = False
    is_ignored: bool = False
    """The runner carries on if the line fails, as after a leading `-` in a Makefile."""


class Masked(NamedTuple):
    """A command whose exit status is lost."""

    call: Invocation
    source: str
    how: str
    """One of `pipe`, `or`, `sequence` and `ignored`."""


class CommandAnalysis(NamedTuple):
    invocations: list[Invocation]
    scripts: list[str]
    """The files that decide what runs, including missing ones that would be used if added. A `*` is a glob."""
    settings: list[Setting]
    """The parts of other files that decide what runs, including missing ones that would be used if added."""
    sourced: list[str]
    """The files that a shell sources, such as a virtualenv's `activate`."""
    assigned: list[tuple[str, str]]
    """Each `NAME=VALUE`, with the working folder of its command."""
    computed: list[Invocation]
    """The commands whose program is known only at run time."""
    file_targets: list[str]
    """The make targets that would not run if a path of that name existed."""
    masked: list[Masked]
    guessed: list[Invocation]
    """The commands that might run, behind an unknown wrapper or in an unknown folder. They are never diagnosed."""


class Files(NamedTuple):
    read: Callable[[str], str | None]
    named: Callable[[str], Iterable[str]]
    """Returns the paths with this file name, which may be a glob."""
    cache: Cache | None = None
    """Stores parsed shell text, so that a repeated analysis does not import the parser."""
