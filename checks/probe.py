"""One check as it would run here: what the diagnosis examines, and what the runner and the reuse key are given."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from checks.checkout import Checkout
from checks.commands import Invocation
from checks.registry import Check


class Installed(NamedTuple):
    """A file or a folder, outside Git's view, whose content can change a check's result."""

    path: Path
    deep: bool = True
    """False for a machine-wide folder, where only installing, upgrading and removing are noticed."""


class Probe(NamedTuple):
    check: Check
    checkout: Checkout
    env: dict[str, str]
    invocations: list[Invocation]
    installed: list[Installed]

    @property
    def cwd(self) -> Path:
        return self.checkout.root / self.check.cwd

    def which(self, call: Invocation) -> str | None:
        """Where the check's PATH finds the program. Links are not followed: a virtualenv's python is one."""
        folder = self.checkout.root / call.cwd
        if "/" in call.argv[0]:
            return shutil.which(os.path.normpath(folder / call.argv[0]))
        entries = (os.path.join(folder, entry) for entry in self.env["PATH"].split(os.pathsep))
        return shutil.which(call.argv[0], path=os.pathsep.join(entries))
