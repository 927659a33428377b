"""A finding is something that the gate noticed. A fix is what `doctor --fix` does about one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from checks.config.registry import Command, Dependency

Kind = Literal[
    "missing-program",
    "missing-dependency",
    "stale-dependency",
    "foreign-code",
    "ignored-source",
    "repository",
    "wrong-version",
    "untrusted-config",
]
PORT_IN_USE = "port-in-use"
# Field metadata: `to_json` reads "json", and pydantic reads "exclude" for the OpenAPI schema.
NOT_IN_JSON = {"json": False, "exclude": True}


class Fix(NamedTuple):
    """How `doctor --fix` provides one path."""

    path: str
    setup: Command | None = None
    cwd: str = "."
    inputs: tuple[str, ...] = ()
    """Gitignore patterns for the files that the path is made from."""
    copy: bool = False
    stage: Literal["checkout", "install", "declared"] = "install"
    """Fixes run in this order. A `checkout` fix (submodules, LFS) writes to the Git folder that worktrees share."""

    @classmethod
    def declared(cls, dependency: Dependency) -> "Fix":
        path, setup, cwd, inputs, copy = dependency
        return cls(path, setup, cwd, tuple(inputs), copy, "declared")


@dataclass
class Finding:
    """Something that the gate noticed. One that blocks keeps a check from running, or its pass from counting."""

    kind: str
    message: str
    blocking: bool = False
    check: str | None = None
    """The check that it affects. A cause that affects several checks gives a finding for each."""
    path: str | None = None
    worktree: str | None = None
    fix: str | None = None
    """The command or advice that is shown to the user."""
    auto_fix: Fix | None = field(default=None, metadata=NOT_IN_JSON)
    aside: str | None = field(default=None, metadata=NOT_IN_JSON)
    """A path that must be moved away before `auto_fix` runs."""
    misleads: bool = field(default=False, metadata=NOT_IN_JSON)
    """The check could pass on code other than this checkout's, rather than just fail."""
    inferred: bool = field(default=False, metadata=NOT_IN_JSON)
    """Inferred from manifests. If it remains after the project's own setup has run, it is taken to be intended."""
    cause: str = field(default="", metadata=NOT_IN_JSON)
    """The message without `fix_failure`."""
    fix_failure: str = field(default="", metadata=NOT_IN_JSON)
    """What went wrong when `auto_fix` was last tried."""

    @property
    def fixed_path(self) -> str | None:
        return self.auto_fix.path if self.auto_fix else None


def lacked_a_port(findings: Iterable[Finding], check: str) -> bool:
    """Whether the check failed on a port in use. Such a failure says nothing about the code."""
    return any(finding.kind == PORT_IN_USE and finding.check == check for finding in findings)


def blocker(
    kind: Kind,
    path: str,
    message: str,
    fix: Fix | None = None,
    advice: str | None = None,
    aside: str | None = None,
    *,
    misleads: bool = False,
    inferred: bool = False,
) -> Finding:
    """Return a finding that stops a check from running. `advice` is shown if there is no `fix`, or it did not help."""
    return Finding(kind, message, True, None, path, None, advice, fix, aside, misleads, inferred, cause=message)
