"""Gets the checks' environment variables through the clients that withhold them from an MCP server.

Without them, a commit that is VERIFIED in a shell can be FAILED over MCP.
"""

import contextlib
import fnmatch
import os
import re
from collections.abc import Container, Mapping

from checks.errors import GateError
from checks.run.environment import ALLOWED_VARIABLES
from gate.clients.supported import Client
from gate.registry import active_registry
from gate.workspace import Workspace

_OWN = {"FOREMERGE_DB", "FOREMERGE_TASK", "FOREMERGE_TRACE"}
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_UNSET = "foremerge-unset"
# Gemini CLI withholds a variable whose name looks secret, or whose value is a URL with a password.
_GEMINI_MAY_WITHHOLD = re.compile("CERT|PRIVATE|INDEX|REGISTRY|GOPROXY")


def not_forwarded(workspace: Workspace, client: Client, listed: Container[str]) -> list[str]:
    """Return the variables that the checks may need, that the client withholds, and that are not `listed`."""
    if client.forwards_variables == "env":
        standard = set(filter(_GEMINI_MAY_WITHHOLD.search, ALLOWED_VARIABLES))
    else:
        standard = (_OWN | ALLOWED_VARIABLES) - {"HOME", "LOGNAME", "PATH", "SHELL", "USER"}
    return sorted(name for name in standard | _passed_to_checks(workspace) if name not in listed)


def reference_to(name: str) -> str:
    """Return the value that makes Gemini CLI pass a variable on. Without a default, an unset one arrives empty."""
    return f"${{{name}:-{_UNSET}}}"


def resolved(env: Mapping[str, str]) -> dict[str, str]:
    """Return a server entry's variables, with the references of `reference_to` replaced as the client does."""
    return {name: os.environ.get(name, _UNSET) if value == reference_to(name) else value for name, value in env.items()}


def drop_unset_variables() -> None:
    """Remove the variables that arrived with the default of `reference_to`."""
    for name in [name for name, value in os.environ.items() if value == _UNSET]:
        del os.environ[name]


def _passed_to_checks(workspace: Workspace) -> set[str]:
    """Return the names in every `pass_env`. No client takes a pattern, so each is matched against our environment."""
    names: set[str] = set()
    with contextlib.suppress(GateError):  # `setup` also works before the first commit, and with a broken registry
        for check in active_registry(workspace).registry.checks.values():
            for pattern in check.pass_env:
                names.update([pattern], fnmatch.filter(os.environ, pattern))
    return set(filter(_NAME.fullmatch, names))
