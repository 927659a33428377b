"""The three functions that each ecosystem module provides."""

from collections.abc import Collection
from importlib import import_module
from typing import Protocol, cast

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.files.checkout import Checkout
from checks.findings import Fix
from checks.proposals import Proposal


class Ecosystem(Protocol):
    def propose_checks(self, checkout: Checkout, folder: str) -> list[Proposal]:
        """Return the checks that the project in `folder` seems to have."""

    def diagnose(self, context: CheckContext, calls: list[Invocation]) -> None:
        """Record in `context` what these calls would load, and any problems with it."""

    def install_fix(self, checkout: Checkout, folder: str, tools: Collection[str]) -> Fix | None:
        """Return the fix that installs the project's dependencies and `tools`, or None if nothing is needed."""


def load_ecosystem(name: str) -> Ecosystem:
    """Import an ecosystem's module. Only the ones that a check uses are imported, to keep start-up fast."""
    module = f"{name}.ecosystem" if name in ("python", "node") else name
    return cast(Ecosystem, import_module(f"checks.ecosystems.{module}"))
