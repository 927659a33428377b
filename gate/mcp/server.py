"""Serves the operations as tools. The SDK's high-level server is not used, since it drops unknown arguments."""

import asyncio
import os
import re
import signal

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from checks.config.validation import nearest
from checks.errors import GateError
from gate import __version__
from gate.documents import failure
from gate.mcp.definitions import definition
from gate.mcp.replies import encodable, tool_result
from gate.mcp.roots import ask_for_roots, worktree_among
from gate.progress import State
from gate.service.calls import Service
from gate.service.operations import TOOLS
from gate.service.requests import InWorktree
from gate.service.runs import Caller

WAIT_SECONDS = 45
"""Several clients give up on a call after 60."""

_INSTRUCTIONS = """\
A gate for agents that work in Git worktrees. Call publish_intent before you edit. Commit, then call verify until its \
verdict is VERIFIED, then accept. Only then is the work done.
Always pass `worktree`, the absolute path of the worktree that you edit: this server may have been started in another. \
An agent_id or intent_id that is left out is that worktree's.
A reply is {ok, data} or {ok, error: {code, message, hint}}. `ok` means an answer, not that the checks passed. \
If data.status is "running", make the same call again. Act on `notices`: your open conflicts and unread messages."""

_OPERATIONS = {operation.name: operation for operation in TOOLS}
_CLIENT_ARGUMENTS = {"wait_for_previous"}  # Gemini CLI adds it to every tool, for its own scheduler
# A cancel and a timeout send the same notification. For a timeout, the SDKs' reason says "timed out" or "timeout".
_TIMED_OUT = re.compile(r"timed?[ _-]?out|deadline", re.IGNORECASE)


class _ToolCall(Caller):
    def __init__(self, context: ServerRequestContext) -> None:
        super().__init__(WAIT_SECONDS)
        self._session, self._loop, self._reports = context.session, asyncio.get_running_loop(), 0

    def step(self, name: str, state: State, detail: str = "") -> None:
        self._reports += 1
        report = self._session.report_progress(self._reports, None, encodable(f"{name}: {state} {detail}".strip()))
        asyncio.run_coroutine_threadsafe(report, self._loop)


def serve(service: Service, *, follow_roots: bool) -> None:
    """Serve until stdin closes or a signal arrives. Either way, stop running checks first."""
    try:
        asyncio.run(_serve(service, follow_roots))
    finally:
        service.close()


async def _serve(service: Service, follow_roots: bool) -> None:
    calls: dict[str, _ToolCall] = {}

    async def list_tools(_context: ServerRequestContext, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[definition(operation) for operation in TOOLS])

    async def call_tool(
        context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in _OPERATIONS:
            message = f"There is no tool {params.name[:80]!r}; {nearest(params.name[:80], _OPERATIONS)}"
            return tool_result(failure(GateError("NOT_FOUND", message)))
        operation = _OPERATIONS[params.name]
        arguments = {name: value for name, value in (params.arguments or {}).items() if name not in _CLIENT_ARGUMENTS}
        if follow_roots and issubclass(operation.request, InWorktree) and not arguments.get("worktree"):
            roots = await ask_for_roots(context, params)
            if isinstance(roots, types.InputRequiredResult):
                return roots
            arguments["worktree"] = worktree_among(roots, service)
        call = calls[str(context.request_id)] = _ToolCall(context)
        document = await service.call(operation, arguments, call)
        calls.pop(str(context.request_id), None)  # a cancelled call stays, for `cancelled` to find
        return tool_result(document)

    async def cancelled(_context: ServerRequestContext, params: types.CancelledNotificationParams) -> None:
        if call := calls.pop(str(params.request_id), None):
            call.leave(cancel=not _TIMED_OUT.search(params.reason or ""))

    def stop(number: int) -> None:
        service.close()
        os._exit(128 + number)  # an orderly exit would wait for the thread that reads stdin

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    server = Server(
        "foremerge", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.add_notification_handler("notifications/cancelled", types.CancelledNotificationParams, cancelled)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    for call in calls.values():
        call.leave(cancel=True)
