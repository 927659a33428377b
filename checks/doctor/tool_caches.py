"""Stops a tool's own cache of results from answering for a check. Compile caches are left alone."""

import os

from checks.commands.analysis import Files
from checks.context import CheckContext
from checks.run.environment import ESLINT_OPTION

# Both hash only a task's declared inputs, and share results between worktrees and machines.
_BY_CONFIGURATION = {
    "turbo.json": {"TURBO_FORCE": "true"},
    "turbo.jsonc": {"TURBO_FORCE": "true"},
    "nx.json": {"NX_SKIP_NX_CACHE": "true", "NX_SKIP_REMOTE_CACHE": "true", "NX_DAEMON": "false"},
    "lerna.json": {"NX_SKIP_NX_CACHE": "true"},
}


def bypass_result_caches(context: CheckContext, files: Files) -> None:
    """Edit the check's environment. A variable that the registry sets is kept."""
    env = context.env
    settings: dict[str, str] = {}
    for name, variables in _BY_CONFIGURATION.items():
        if files.named(name):
            settings |= variables
    if files.named("go.mod"):
        # Its entries name the files of the worktree that made them. Cache keys leave out this folder's location.
        settings["GOLANGCI_LINT_CACHE"] = str(context.checkout.state.folder / "golangci-lint")
    env |= {name: value for name, value in settings.items() if name not in context.check.env}
    is_installed = os.path.exists(context.cwd / "node_modules/.bin/eslint") or files.named("eslint.config.*")
    if is_installed or any(call.program == "eslint" for call in context.invocations):
        env["NODE_OPTIONS"] = f"{env.get('NODE_OPTIONS', '')} {ESLINT_OPTION}".strip()
