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
from gate.ledger.idle import IdleLedger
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
        self._idle_ledger = IdleLedger()
        self.runs = Runs(self.workspace)
        # A call that waits for a run holds a thread, and must not keep another call from getting one.
        self._threads = ThreadPoolExecutor(max_workers=1000)

    async def call(self, operation: Operation, fields: Mapping[str, Any], caller: Caller) -> Document:
        reply: Future[Document] = Future()

        def work() -> None:
            if reply.set_running_or_notify_cancel():
                # The reply does not wait for the ledger to copy its log into place, which syncs again.
                with contextlib.ExitStack() as afterwards:
                    reply.set_result(self._answer(operation, fields, caller, afterwards))

        self._threads.submit(work)
        return await asyncio.wrap_future(reply)

    def close(self) -> None:
        self.runs.close()
        self._idle_ledger.close()

    @cached_property
    def home(self) -> Workspace:
        """The workspace where the server started. It is only ever copied, so it caches nothing that could go stale."""
        return Workspace(self._cwd, self._database)

    @contextlib.contextmanager
    def workspace(self, request: Request, progress: Progress) -> Iterator[Workspace]:
        here = copy.copy(self.home)
        here.progress = progress
        if ledger := self._idle_ledger.take():
            here.ledger = ledger
        try:
            yield workspace_at(here, request.worktree) if isinstance(request, InWorktree) and request.worktree else here
        finally:
            if here.has_opened_ledger:
                self._idle_ledger.keep(here.ledger)

    def _answer(
        self, operation: Operation, fields: Mapping[str, Any], caller: Caller, afterwards: contextlib.ExitStack
    ) -> Document:
        extra: Document = {}  # fields that go with either a result or an error
        result = None
        try:
            request = operation.request.parse(fields)
            workspace = afterwards.enter_context(self.workspace(request, caller))
            try:
                if isinstance(request, Long):
                    if checked := request.checked_worktree(workspace):
                        extra |= _worktree_fields(request, checked)
                    result = self.runs.run_or_join(request, checked, caller)
                else:
                    result = request.run(workspace)
            finally:
                with contextlib.suppress(GateError):
                    if notices := notices_for(workspace, request.notified_agent(workspace, result)):
                        extra["notices"] = notices
            return success(result) | extra
        except GateError as error:
            return failure(error) | extra
        except Interrupted:
            return failure(GateError("INTERRUPTED", "Interrupted"))
        except Exception as error:
            if os.environ.get("FOREMERGE_DEBUG"):
                traceback.print_exc()
            return failure(unexpected(error))


def _worktree_fields(request: Request, workspace: Workspace) -> Document:
    """Name the worktree, so that an agent elsewhere does not take the primary checkout's verdict for its own."""
    root = workspace.repo.root
    is_implicit = isinstance(request, InWorktree) and not os.path.isabs(request.worktree or "")
    if is_implicit and any(each.path != root for each in workspace.repo.user_worktrees()):
        note = f"This reply is about {root} only. If you work elsewhere, pass that absolute path as `worktree`."
        return {"worktree": root, "note": note}
    return {"worktree": root}
