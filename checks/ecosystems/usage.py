"""Works out which ecosystems a check uses, from the programs that it starts, and loads their modules."""

import os
import re
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from checks.commands.analysis import Invocation
from checks.context import CheckContext, uncertain
from checks.ecosystem_catalog import BY_PROGRAM, ECOSYSTEMS, of_file
from checks.files.checkout import Checkout, parent_folders
from checks.findings import Fix
from checks.programs import BASIC_TOOLS, interpreter_of, locate

if TYPE_CHECKING:
    from checks.proposals import Proposal

# Task runners whose configuration is not read here, so they may start anything.
_RUNNERS = frozenset("task mise pre-commit prek lefthook bazel ctest ninja meson bats parallel direnv".split())  # noqa: SIM905


def calls_by_ecosystem(context: CheckContext) -> dict[str, list[Invocation]]:
    """Group the check's calls by ecosystem. An ecosystem that the check only might use has an empty list."""
    found: dict[str, list[Invocation]] = {}
    for call in (*context.invocations, *_guessed_calls(context)):
        if name := _of_call(context, call):
            found.setdefault(name, []).append(call)
    return {name: [] for name in _possible_ecosystems(context)} | found


def _guessed_calls(context: CheckContext) -> Iterator[Invocation]:
    """Take `$ROOT/.venv/bin/pytest` to mean this worktree's install. Without one, it may use the primary checkout's."""
    computed = (path for path in context.analysis.sourced if "$" in path)
    activated = (uncertain(path.removesuffix("activate") + "python", ".") for path in computed)
    for call in (*context.analysis.computed, *activated):
        if installed := re.search(r"/((?:\.?venv/|node_modules/\.)bin/[^/$]+)$", call.argv[0]):
            for folder in parent_folders(context.check.cwd):
                path = f"{folder}/{installed[1]}"
                if os.path.exists(context.checkout.root / path) or context.checkout.in_primary(path):
                    yield Invocation((installed[1], *call.argv[1:]), folder, certain=False)


def _of_program(path: str) -> str | None:
    name = os.path.basename(path)
    return BY_PROGRAM.get(name) or BY_PROGRAM.get(name.rstrip("0123456789."))


def _of_call(context: CheckContext, call: Invocation) -> str | None:
    if call.program in BASIC_TOOLS:
        return None
    found = context.which(call) or call.argv[0]
    if "node_modules/" in found:
        return "node"
    if "venv/bin/" in found:
        return "python"
    if name := _of_program(call.program):
        return name
    program = locate(context, call)
    if name := _of_program((program and interpreter_of(program)) or call.launcher or ""):
        return name
    if "vendor/bin/" in found:
        return "composer"
    return None if program or "/" in found else _provider_of(context.checkout, call)


def _provider_of(checkout: Checkout, call: Invocation) -> str | None:
    """Return the ecosystem that should have installed a missing program, going by the primary checkout or manifests."""
    homes = {".venv/bin": "python", "venv/bin": "python", "node_modules/.bin": "node"}
    for folder in parent_folders(call.cwd):
        for home, name in homes.items():
            texts = (checkout.read_text(f"{folder}/{manifest}") or "" for manifest in ECOSYSTEMS[name].manifests)
            is_named = any(
                re.search(rf"""(?m)(?:^|["'\s]){re.escape(call.program)}(?:$|["'\s\[<>=~])""", text) for text in texts
            )
            if is_named or checkout.in_primary(f"{folder}/{home}/{call.program}"):
                return name
    return None


def _possible_ecosystems(context: CheckContext) -> list[str]:
    """Return the ecosystems that unanalysed text mentions, and all of the project's if a program is computed."""
    analysis, checkout = context.analysis, context.checkout
    indirect = [call for call in analysis.invocations if call.program in ("find", "xargs")]
    words = [word for call in (*analysis.computed, *indirect) for word in call.argv]
    words += [word for word, _ in analysis.assigned if "$(" in word or "`" in word]
    words += [word for call in analysis.invocations for word in call.argv if "$(" in word or "`" in word]
    words = re.findall(r"[\w.-]+", " ".join(words)) if words else []
    for script in analysis.scripts:
        if of_file(script) and (text := checkout.read_text(script)):
            words += re.findall(r"""["'`]([a-z0-9]+)["'` ]""", text)
    names = [BY_PROGRAM[word] for word in words if word in BY_PROGRAM]
    if analysis.computed or any(call.program in _RUNNERS for call in analysis.invocations):
        names += [name for name, traits in ECOSYSTEMS.items() if checkout.nearest(context.check.cwd, *traits.manifests)]
    return names


class Ecosystem(Protocol):
    def propose_checks(self, checkout: Checkout, folder: str) -> "list[Proposal]":
        """Return the checks that the project in `folder` seems to have."""

    def diagnose(self, context: CheckContext, calls: list[Invocation]) -> None:
        """Record in `context` what these calls would load, and any problems with it."""

    def install_fix(self, checkout: Checkout, folder: str, tools: Collection[str]) -> Fix | None:
        """Return the fix that installs the dependencies and `tools`, if any. Only if `Traits.installs` is set."""


def load_ecosystem(name: str) -> Ecosystem:
    """Import an ecosystem's module. Only the ones that a check uses are imported, to keep start-up fast."""
    module = f"{name}.ecosystem" if name in ("python", "node") else name
    return cast(Ecosystem, import_module(f"checks.ecosystems.{module}"))
