"""Checks that outlast a call. Each is held until the test lets it go."""

import asyncio
import json
import signal
import subprocess
from contextlib import contextmanager

import pytest
from mcp import MCPError

from gate.service.calls import Service
from gate.service.operations import TOOLS
from gate.service.runs import Caller, Running
from tests.support.held import Held
from tests.support.processes import eventually, is_alive
from tests.support.servers import data, mcp_server


@pytest.fixture
def held(project, tmp_path):
    return Held(project, tmp_path)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_run_survives_a_timeout_but_not_the_cancellation_of_its_last_caller(held, mode):
    with mcp_server(held.main.root, mode=mode) as tools:

        def waiting_call():
            heard = []

            async def hear(_done, _total, message):
                heard.append(message)

            call = tools.start("verify", held.here, progress_callback=hear)
            eventually(lambda: any(each.startswith("test: running") for each in heard))
            return call

        first, pid = waiting_call(), held.started()
        assert data(tools("status"))["work"], "other calls are served meanwhile"
        waiting_call().cancel()
        assert data(tools("verify", **held.here, wait_seconds=0.2))["steps"] == {"test": "running"}
        assert held.pids == [pid] and is_alive(pid)
        first.cancel()
        eventually(lambda: not is_alive(pid))

        assert data(tools("verify", **held.here, wait_seconds=0))["status"] == "running"
        pid = held.started(2)
        with pytest.raises(MCPError, match="timed out"):
            tools.start("verify", held.here, read_timeout_seconds=0.3).result()
        last = waiting_call()
        held.release()
        assert data(last.result().structured_content)["verdict"] == "VERIFIED"
        assert held.pids[1:] == [pid]


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_check_outlives_the_server_and_stdout_is_the_protocols(held, ending):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "verify", "arguments": held.here}},
    ]
    with held.main.start("mcp", stdin=subprocess.PIPE) as server:
        print(*(json.dumps({"jsonrpc": "2.0"} | each) for each in messages), sep="\n", file=server.stdin, flush=True)
        pid = held.started()
        if ending:
            server.send_signal(ending)
            server.wait(60)
        stdout, stderr = server.communicate(timeout=60)
    assert eventually(lambda: not is_alive(pid))
    assert {json.loads(line)["jsonrpc"] for line in stdout.splitlines()} == {"2.0"} and not stderr
    assert [each["reason"] for each in held.agent.run("log").data] == ["interrupted"]


@contextmanager
def in_process(held):
    """Gives a function that calls a tool in the agent's worktree, and one that waits until no run is in progress."""
    service, operations = Service(held.main.root, None), {each.name: each for each in TOOLS}

    def call(name, **fields):
        return asyncio.run(service.call(operations[name], held.here | fields, Caller()))

    def begin(name, **fields):
        assert isinstance(data(call(name, **fields, wait_seconds=0)), Running)
        held.started()

    call.begin = begin
    call.settle = lambda: eventually(lambda: not service.runs.busy)
    try:
        yield call
    finally:
        service.close()


CHANGES = {
    "a commit": lambda agent: agent.commit({"state.txt": "bad\n"}),
    "an edit": lambda agent: agent.write({"state.txt": "bad\n"}),
    "a .env": lambda agent: agent.write({".env": "bad\n"}),
}


@pytest.mark.parametrize(
    ("change", "finished"), [("a commit", False), ("an edit", False), *((each, True) for each in CHANGES)]
)
def test_a_joined_run_gives_no_verdict_on_content_that_has_changed(held, change, finished):
    with in_process(held) as call:
        call.begin("verify")
        if finished:
            held.release()
            call.settle()
        CHANGES[change](held.agent)
        call("verify", wait_seconds=0)
        held.release()
        verification = data(call("verify"))
    assert (verification.verdict, verification.commit) == ("FAILED", held.agent.head)
    assert "changed-during-run" not in verification.reasons


def test_a_run_that_was_invalidated_by_an_undone_edit_is_not_reused(held):
    with in_process(held) as call:
        call.begin("accept")
        held.agent.write({"state.txt": "bad\n"})
        held.agent.write({"state.txt": "good\n"})
        held.release()
        call.settle()
        assert data(call("accept")).status == "ACCEPTED"


def test_a_failure_that_nobody_waited_for_is_returned_once(project, tmp_path):
    held = Held(project, tmp_path, first="date > coverage.xml")
    held.agent.commit({"state.txt": "bad\n"})
    with in_process(held) as call:
        call.begin("accept")
        held.release()
        call.settle()
        assert (call("accept")["error"]["code"], len(held.pids)) == ("CHECK_FAILED", 2)  # with the base's run
        assert (call("accept")["error"]["code"], len(held.pids)) == ("CHECK_FAILED", 3)


def test_a_check_that_always_edits_the_worktree_still_gets_its_verdict(project, tmp_path):
    held = Held(project, tmp_path, first="echo more >> feature.txt")
    with in_process(held) as call:
        call.begin("verify")
        held.release()
        for _ in range(2):
            call.settle()
            answer = data(call("verify", wait_seconds=0))
    assert (answer.reason, len(held.pids)) == ("changed-during-run", 2)


def test_a_refusal_whose_cause_is_gone_is_not_reused(held):
    with in_process(held) as call:
        scope = {"kind": "symbol", "key": "Payments"}
        call("publish_intent", summary="Swap it", scopes=[scope | {"operation": "replace"}], worktree=None)
        [conflict] = data(
            call("publish_intent", summary="Add to it", scopes=[scope | {"operation": "extend"}])
        ).conflicts
        call.begin("accept")
        held.release()
        call.settle()
        data(call("resolve_conflict", conflict_id=conflict.id, resolution="Mine first", rationale="Agreed"))
        assert data(call("accept")).status == "ACCEPTED"


def test_landing_again_after_another_commit_lands_that_commit(held):
    with in_process(held) as call:
        call.begin("land")
        held.release()
        call.settle()
        held.agent.commit({"more.txt": "more\n"})
        assert data(call("land")).succeeded
    assert held.main.git("show", "main:more.txt") == "more"


def test_an_acceptance_that_was_discarded_meanwhile_is_not_reused(agent):
    service = Service(agent.root, None)

    def call(name, **fields):
        operation = next(each for each in TOOLS if each.name == name)
        return asyncio.run(service.call(operation, fields, Caller()))["data"]

    assert isinstance(call("accept", wait_seconds=0), Running)
    eventually(lambda: not service.runs.busy)
    discarded = agent.run("log").data[0]["changeset_id"]
    call("discard_work", reason="no longer wanted")
    assert call("accept").id != discarded
