"""Asks the client which worktree its agent is in. Claude Code moves to another without restarting the server."""

import asyncio
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from checks.errors import GateError
from gate.service.calls import Service
from gate.workspace import Workspace

_ANSWER_SECONDS = 5


async def ask_for_roots(
    context: ServerRequestContext, params: types.CallToolRequestParams
) -> list[types.Root] | types.InputRequiredResult:
    """Return the client's roots, or the reply that makes it repeat the call with them."""
    session = context.session
    if not (session.client_capabilities and session.client_capabilities.roots):
        return []
    if session.can_send_request:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return (await session.send_request(types.ListRootsRequest(), types.ListRootsResult)).roots
        except (MCPError, TimeoutError, ValueError):
            return []
    # From protocol 2026-07-28 on, a server sends no requests.
    if params.input_responses is None:
        return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
    answer = params.input_responses.get("roots")
    return answer.roots if isinstance(answer, types.ListRootsResult) else []


def worktree_among(roots: list[types.Root], service: Service) -> str | None:
    """Return the first root that is in this repository, unless it is the server's own worktree.

    The path is relative, so that the reply still warns that the caller named no worktree.
    """
    for root in roots:
        try:
            home, repo = service.home, Workspace(Path(unquote(urlsplit(str(root.uri)).path))).repo
        except (GateError, OSError):
            continue
        if repo.common_dir == home.repo.common_dir:
            return None if repo.root == home.repo.root else os.path.relpath(repo.root, home.cwd)
    return None
