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


async def current_worktree(context: ServerRequestContext, service: Service) -> str | None:
    """Return the first of the client's roots that is in this repository, unless it is the server's own worktree.

    The path is relative, so that the reply still warns that the caller named no worktree.
    """
    session = context.session
    if not (session.can_send_request and session.client_capabilities and session.client_capabilities.roots):
        return None
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
        home = service.home
    except (MCPError, GateError, TimeoutError, ValueError):
        return None
    folders = [Path(unquote(urlsplit(str(root.uri)).path)) for root in answer.roots]
    return await asyncio.to_thread(_first_worktree, home, folders)


def _first_worktree(home: Workspace, folders: list[Path]) -> str | None:
    for folder in folders:
        try:
            repo = Workspace(folder).repo
        except (GateError, OSError):
            continue
        if repo.common_dir == home.repo.common_dir:
            return None if repo.root == home.repo.root else os.path.relpath(repo.root, home.cwd.resolve())
    return None
