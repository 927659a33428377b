"""Gives a checkout what its checks need."""

from collections.abc import Callable, Mapping
from pathlib import Path

from checks.checkout import Checkout
from checks.environment import setup_environment
from checks.findings import Finding
from checks.process import Request, run, tail
from checks.registry import Registry, argv_of, spelled

SETUP_TIMEOUT_SECONDS = 1800


def provision(
    checkout: Checkout, registry: Registry, caller: Mapping[str, str], log: Path, report: Callable[[str, str], None]
) -> list[Finding]:
    """Run the `setup` of each declared dependency that is absent. Returns a finding for each that failed."""
    failures = []
    for dependency in registry.dependencies.values():
        if dependency.setup and not (checkout.root / dependency.path).exists():
            report(dependency.path, spelled(dependency.setup))
            env = setup_environment(checkout, caller)
            cwd = checkout.root / dependency.cwd
            if not run(Request(argv_of(dependency.setup), cwd, env, log, SETUP_TIMEOUT_SECONDS)).passed:
                message = f"The setup of {dependency.path} failed:\n{tail(log)}"
                failures.append(Finding("missing-dependency", message, True, path=dependency.path))
    return failures


def is_worth_keeping(checkout: Checkout, registry: Registry, ignored: str) -> bool:
    """Whether an ignored path is an install or a tool's cache, which the next tree in this folder can use too."""
    path = ignored.rstrip("/")
    declared = any(f"{each.path}/".startswith(f"{path}/") for each in registry.dependencies.values() if each.setup)
    kept = (".venv", "venv", "node_modules", "__pycache__", "_cache", ".egg-info")
    return declared or path.endswith(kept)
