"""What is learnt while one check is examined: the gaps that keep it from running honestly, and their remedies."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from checks.commands.analysis import CommandAnalysis, Invocation
from checks.config.registry import Command, Dependency
from checks.probe import ExternalInput, Probe

Kind = Literal[
    "missing-program", "missing-dependency", "stale-dependency", "foreign-code", "ignored-source", "repository"
]


class Fix(NamedTuple):
    """How `doctor --fix` provides one path."""

    path: str
    setup: Command | None = None
    cwd: str = "."
    inputs: tuple[str, ...] = ()
    """Gitignore patterns for the files that it is made from."""
    copy: bool = False
    """From the primary checkout."""
    stage: Literal["checkout", "install", "declared"] = "install"
    """Remedies run in this order. Those that complete the checkout write to the folder that all worktrees share."""

    @classmethod
    def declared(cls, dependency: Dependency) -> "Fix":
        path, setup, cwd, inputs, copy = dependency
        return cls(path, setup, cwd, tuple(inputs), copy, "declared")


class Gap(NamedTuple):
    kind: Kind
    path: str
    message: str
    remedy: Fix | None = None
    advice: str | None = None
    """What a person can do, where there is no remedy."""
    aside: str | None = None
    """The wrong thing, which must be moved out of the remedy's way."""
    blocking: bool = True
    misleads: bool = False
    """The check could pass on code other than this checkout's, and not merely fail."""
    inferred: bool = False
    """Read from manifests. If it is still so after the project's own setup has run, the project wants it so."""


class Exam:
    """An ecosystem's `probe` writes here. It may also edit `env`, to isolate the check from other checkouts."""

    def __init__(self, probe: Probe, reach: CommandAnalysis, all_calls: Callable[[], list[Invocation]]) -> None:
        """`all_calls` are those of every registered check: one install has to serve them all."""
        self.all_calls = all_calls
        self.probe, self.reach = probe, reach
        self.checkout, self.check, self.env = probe.checkout, probe.check, probe.env
        self.gaps: list[Gap] = []
        self.installs: dict[str, Callable[[], Fix | None]] = {}
        """The installs in this checkout that the check loads, each with the way to make it."""
        self.vouched: dict[str, set[str]] = {}
        """For an install that was held against a lockfile, the files that this has accounted for."""

    def add(self, gap: Gap) -> None:
        self.gaps.append(gap)

    def loads(self, *paths: str | Path, deep: bool = True) -> None:
        """These, from the root or absolute, go into the reuse key."""
        self.probe.installed.extend(ExternalInput(self.checkout.root / path, deep) for path in paths)

    def foreign(
        self, path: str, target: str | Path, how: str, remedy: Fix | None = None, aside: str | None = None
    ) -> bool:
        """Report `path` if `target`, to which it leads in the way that `how` says, is in another checkout."""
        owner = self.checkout.foreign_owner(target)
        if owner:
            real = os.path.realpath(self.checkout.root / target)
            message = f"{path} {how} {real}, in the checkout {owner}"
            advice = f"Make {path} lead into this worktree"
            self.add(Gap("foreign-code", path, message, remedy, advice, aside, misleads=True))
        return owner is not None

    def depends_on(self, manifest: str, targets: Iterable[str]) -> None:
        """Folders that a manifest names by path: another checkout's are refused, and outside ones join the key."""
        for target in targets:
            real = os.path.realpath(self.checkout.root / target)
            if not self.foreign(manifest, real, "depends on") and self.checkout.relative(real) is None:
                self.loads_outside(real)

    def loads_outside(self, path: str) -> None:
        """Somebody's working folder, less its builds and installs. One that holds this checkout is only glanced at."""
        if self.checkout.root.is_relative_to(path) or path.count("/") < 3 or not os.path.isdir(path):
            self.loads(path, deep=False)
            return
        skipped = ("build", "docs", "node_modules", "target", "venv")
        self.loads(*(entry for entry in Path(path).glob("[!.]*") if entry.name not in skipped))


class Candidate(NamedTuple):
    """A check that `init` may register."""

    name: str
    commands: list[Command]
    """In order of preference."""
    tool: str = ""
    """What must be installed for it."""
    env: dict[str, str] | None = None


def uncertain(program: str, cwd: str) -> Invocation:
    """A call that a check might make."""
    return Invocation((program,), cwd, certain=False)
