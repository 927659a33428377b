"""One check as it would run in one checkout. The diagnosis fills it in; the runner and the cache key read it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from checks.commands.analysis import CommandAnalysis, Invocation
from checks.config.registry import Check, Registry
from checks.files.checkout import Checkout
from checks.files.fingerprint import ExternalInput
from checks.findings import Finding, Fix, blocker

Calls = Callable[[], list[Invocation]]


class CheckContext:
    def __init__(
        self,
        check: Check,
        registry: Registry,
        checkout: Checkout,
        env: dict[str, str],
        analysis: CommandAnalysis,
        all_calls: Calls,
        resources: dict[str, str],
    ) -> None:
        self.check = check
        self.registry = registry
        self.checkout = checkout
        self.cwd = checkout.root / check.cwd
        self.env = env
        """An ecosystem may edit this, to isolate the check from other checkouts."""
        self.resources = resources
        """The variables for this checkout's id, ports and `[worktree]` env."""
        self.analysis = analysis
        self.invocations = analysis.invocations
        self.all_calls = all_calls
        """Returns the calls of every registered check, because one install has to serve them all."""
        self.findings: list[Finding] = []
        self.external_inputs: list[ExternalInput] = []
        self.installs: dict[str, Callable[[], Fix | None]] = {}
        """The installs in this checkout that the check loads, each with a function that returns its fix."""
        self.compared_inputs: dict[str, set[str]] = {}
        """For each install that was compared with its lockfile, the manifests that the comparison covers."""

    def which(self, call: Invocation) -> str | None:
        """Find a program on the check's PATH. Links are not followed, because a virtualenv's python is one."""
        folder, name = f"{self.checkout.root}/{call.cwd}", call.argv[0]
        entries = [""] if "/" in name else self.env["PATH"].split(os.pathsep)
        return find_executable(name, (os.path.join(folder, entry) for entry in entries))

    def add(self, finding: Finding) -> None:
        self.findings.append(finding)

    def loads(self, *paths: str | Path, deep: bool = True) -> None:
        """Add paths to the cache key. They are absolute, or relative to the checkout's root."""
        self.external_inputs.extend(ExternalInput(self.checkout.root / path, deep) for path in paths)

    def foreign(
        self, path: str, target: str | Path, how: str, fix: Fix | None = None, aside: str | None = None
    ) -> bool:
        """If `target` is in another checkout, report `path` and return True. `how` is a verb, such as "links to"."""
        owner = self.checkout.foreign_owner(target)
        if owner:
            real = os.path.realpath(self.checkout.root / target)
            message = f"{path} {how} {real}, in the checkout {owner}"
            advice = f"Make {path} point into this worktree"
            self.add(blocker("foreign-code", path, message, fix, advice, aside, misleads=True))
        return owner is not None

    def depends_on(self, manifest: str, targets: Iterable[str]) -> None:
        """Report the path dependencies that are in another checkout, and add those outside any to the cache key."""
        for target in targets:
            real = os.path.realpath(self.checkout.root / target)
            if not self.foreign(manifest, real, "depends on") and self.checkout.relative(real) is None:
                self.loads_outside(real)

    def loads_outside(self, path: str) -> None:
        """Add an outside folder to the cache key, without builds and installs. A very broad one is only listed."""
        if self.checkout.root.is_relative_to(path) or path.count("/") < 3 or not os.path.isdir(path):
            self.loads(path, deep=False)
            return
        skipped = ("build", "docs", "node_modules", "target", "venv")
        self.loads(*(entry for entry in Path(path).glob("[!.]*") if entry.name not in skipped))


def uncertain(program: str, cwd: str) -> Invocation:
    return Invocation((program,), cwd, certain=False)


def find_executable(name: str, folders: Iterable[str]) -> str | None:
    """Like `shutil.which`, whose import would add a millisecond or two to every call of the gate."""
    paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
