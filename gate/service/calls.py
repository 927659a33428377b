"""Answers a server's calls with the documents that `--json` prints. This is both servers' error boundary."""

import asyncio
import contextlib
import copy
import os
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from checks.errors import GateError, unexpected
from gate.documents import failure, success
from gate.progress import Interrupted, Progress
from gate.service.operations import Operation
from gate.service.requests import InWorktree, Long, Request
from gate.service.runs import Caller, Runs
from gate.work.agents import workspace_at
from gate.work.notices import notices_for
from gate.workspace import Workspace

Document = dict[str, Any]


class Service:
    def __init__(self, cwd: Path, database: Path | None) -> None:
        self._cwd, self._database = cwd.absolute(), database
        self.runs = Runs(self.workspace)
        # A call that waits for a run holds a thread, and must not keep another call from getting one.
        self._threads = ThreadPoolExecutor(max_workers=1000)

    async def call(self, operation: Operation, fields: Mapping[str, Any], caller: Caller) -> Document:
        reply: Future[Document] = Future()

        def work() -> None:
            if reply.set_running_or_notify_cancel():
                # The reply does not wait for the ledger to close, which copies its log into place and syncs again.
                with contextlib.ExitStack() as afterwards:
                    reply.set_result(self._answer(operation, fields, caller, afterwards))

        self._threads.submit(work)
        return await asyncio.wrap_future(reply)

    def close(self) -> None:
        self.runs.close()

    @cached_property
    def home(self) -> Workspace:
        """Where the server was started. It is only ever copied, so it remembers nothing that could go stale."""
        return Workspace(self._cwd, self._database)

    @contextlib.contextmanager
    def workspace(self, request: Request, progress: Progress) -> Iterator[Workspace]:
        with copy.copy(self.home) as here:
            here.progress = progress
            yield workspace_at(here, request.worktree) if isinstance(request, InWorktree) and request.worktree else here

    def _answer(
        self, operation: Operation, fields: Mapping[str, Any], caller: Caller, afterwards: contextlib.ExitStack
    ) -> Document:
        beside: Document = {}
        try:
            request = operation.request.parse(fields)
            workspace = afterwards.enter_context(self.workspace(request, caller))
            return success(self._perform(request, workspace, caller, beside)) | beside
        except GateError as error:
            return failure(error) | beside
        except Interrupted:
            return failure(GateError("INTERRUPTED", "Interrupted"))
        except Exception as error:
            if os.environ.get("FOREMERGE_DEBUG"):
                traceback.print_exc()
            return failure(unexpected(error))

    def _perform(self, request: Request, workspace: Workspace, caller: Caller, beside: Document) -> object:
        """`beside` is given what goes with the result, or with the error."""
        result = None
        try:
            if isinstance(request, Long):
                site = request.subject(workspace)
                beside |= _whereabouts(request, site) if site else {}
                result = self.runs.attend(request, site, caller)
            else:
                result = request.run(workspace)
            return result
        finally:
            with contextlib.suppress(GateError):
                if notices := notices_for(workspace, request.party(workspace, result)):
                    beside["notices"] = notices


def _whereabouts(request: Request, workspace: Workspace) -> Document:
    """A server is often started in the primary checkout, whose verdict an agent elsewhere must not take for its own."""
    root = workspace.repo.root
    is_implicit = isinstance(request, InWorktree) and not os.path.isabs(request.worktree or "")
    if is_implicit and any(each.path != root for each in workspace.repo.user_worktrees()):
        note = f"This reply is about {root} only. If you work elsewhere, pass that absolute path as `worktree`."
        return {"worktree": root, "note": note}
    return {"worktree": root}
