"""The contents of foremerge.toml as plain values. Validation is in `schema`, so that this module imports quickly."""

import shlex
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from checks.errors import GateError

FILE_NAME = "foremerge.toml"
MAX_BYTES = 256 * 1024
MAX_CHECKS = 200
DEFAULT_TIMEOUT_SECONDS = 300
ID_VARIABLE = "FOREMERGE_WORKTREE_ID"
PLACEHOLDER = r"\{(?P<literal>\{[A-Za-z_]\w*\})\}|\{(?P<name>[A-Za-z_]\w*)\}"
WORKTREE_SETUP = "[worktree]"
"""What records and findings call the `[worktree]` setup, where a dependency's setup has its path."""

Command = str | list[str]
Policy = Literal["strict", "advisory"]


def argv_of(command: Command) -> list[str]:
    """Return the argv of a command. A string runs in bash, which stops at a failing step or pipeline."""
    return ["bash", "-eo", "pipefail", "-c", command] if isinstance(command, str) else command


def format_command(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def refuse_oversize(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise GateError("RESOURCE_LIMIT", f"{source} is larger than 256 KiB", "Move long commands into scripts.")


class Check(NamedTuple):
    name: str
    command: Command
    timeout_seconds: float
    cwd: str
    after: list[str]
    needs: list[str] | None
    inputs: list[str] | None
    env: dict[str, str]
    pass_env: list[str]
    exclusive: list[str]
    rewrites: list[str]
    reuse: bool
    report: str | None
    retries: int
    stage: Literal["verify", "land"]
    trace: bool
    shared_ports: list[int]


class Dependency(NamedTuple):
    """A gitignored path that checks need."""

    path: str
    setup: Command | None
    cwd: str
    inputs: list[str]
    copy: bool


class Landing(NamedTuple):
    remote: str | None = None
    strategy: Literal["merge", "squash"] = "merge"
    mode: Literal["queue", "manual", "pull-request"] = "queue"
    open: Command | None = None
    """Runs after the first push of a pull request's branch."""


class Tests(NamedTuple):
    changes: Literal["review", "allow"] = "review"
    paths: tuple[str, ...] = ()
    """Patterns that add to the detected test files or, with `!`, remove from them."""


class Resources(NamedTuple):
    """The `[worktree]` table."""

    ports: tuple[str, ...] = ()
    env: Mapping[str, str] = MappingProxyType({})
    setup: Command | None = None
    teardown: Command | None = None


class Registry(NamedTuple):
    policy: Policy = "strict"
    protected: tuple[str, ...] = ()
    checks: Mapping[str, Check] = MappingProxyType({})
    dependencies: Mapping[str, Dependency] = MappingProxyType({})
    landing: Landing = Landing()
    tests: Tests = Tests()
    worktree: Resources = Resources()

    @classmethod
    def from_validated(cls, data: dict[str, Any]) -> "Registry":
        checks = {name: Check(name, **fields) for name, fields in data["checks"].items()}
        dependencies = {path: Dependency(path, **fields) for path, fields in data["dependencies"].items()}
        landing, tests = Landing(**data["landing"]), Tests(data["tests"]["changes"], tuple(data["tests"]["paths"]))
        worktree = Resources(**data["worktree"] | {"ports": tuple(data["worktree"]["ports"])})
        return cls(data["policy"], tuple(data["protected"]), checks, dependencies, landing, tests, worktree)

    def needs_of(self, check: Check) -> list[Dependency]:
        return [self.dependencies[path] for path in (self.dependencies if check.needs is None else check.needs)]

    def with_predecessors(self, names: Iterable[str]) -> list[Check]:
        """Return the named checks and every check that they run `after`, predecessors first."""
        ordered: dict[str, Check] = {}

        def visit(name: str) -> None:
            if name not in ordered:
                for earlier in self.checks[name].after:
                    visit(earlier)
                ordered[name] = self.checks[name]

        for name in names:
            visit(name)
        return list(ordered.values())
