"""One check as it would run here: what the diagnosis examines, and what the runner and the reuse key are given."""

import os
from pathlib import Path
from typing import NamedTuple

from checks.commands.analysis import Invocation
from checks.config.registry import Check
from checks.files.checkout import Checkout


class ExternalInput(NamedTuple):
    """A file or a folder, outside Git's view, whose content can change a check's result."""

    path: Path
    deep: bool = True
    """False for a machine-wide folder, where only installing, upgrading and removing are noticed."""


class Probe(NamedTuple):
    check: Check
    checkout: Checkout
    env: dict[str, str]
    invocations: list[Invocation]
    installed: list[ExternalInput]

    @property
    def cwd(self) -> Path:
        return self.checkout.root / self.check.cwd

    def which(self, call: Invocation) -> str | None:
        """Where the check's PATH finds the program. Links are not followed: a virtualenv's python is one."""
        folder, name = f"{self.checkout.root}/{call.cwd}", call.argv[0]
        entries = [""] if "/" in name else self.env["PATH"].split(os.pathsep)
        paths = (os.path.normpath(os.path.join(folder, entry, name)) for entry in entries)
        return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
