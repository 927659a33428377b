"""The tools, through the SDK's client and a real server that was started in the primary checkout."""

import asyncio
import json
import os

import pytest
from mcp import types

from gate.mcp.replies import MAX_CHARACTERS, tool_result
from gate.service.calls import Service
from gate.service.operations import TOOLS
from gate.service.runs import Caller
from gate.workspace import Workspace
from tests.support.repos import Repo
from tests.support.servers import code, data, mcp_server, whole_lifecycle


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_whole_lifecycle_runs_through_every_tool(main, mode):
    with mcp_server(main.root, mode=mode) as tools:
        listed = tools.listed()
        assert whole_lifecycle(tools, main) == {tool.name for tool in listed}
    assert len(listed) == 24
    assert all(tool.output_schema for tool in listed)
    sent_to_the_model = [[tool.name, tool.description, tool.input_schema] for tool in listed]
    assert len(json.dumps(sent_to_the_model, separators=(",", ":"))) < 5900
    for tool, operation in zip(listed, TOOLS, strict=True):
        assert {*tool.input_schema.get("required", ())} <= tool.input_schema["properties"].keys()
        assert tool.input_schema["properties"].keys() <= operation.request.model_fields.keys()
    run_commands = {tool.name for tool in listed if tool.annotations.open_world_hint}
    assert run_commands == {"doctor", "verify", "accept", "land", "run_verification", "accept_changeset"}


def test_bad_calls_are_refused_and_change_nothing(main, agent, tmp_path):
    remote, stranger = main.with_remote(), Repo.create(tmp_path / "stranger")
    refusals = [
        ("FORBIDDEN", "accept", {"allow_failed": True, "override_reason": "Trust me"}),
        ("FORBIDDEN", "accept_changeset", {"changeset_id": "chg_1", "allow_high_conflicts": True}),
        ("FORBIDDEN", "verify", {"allow_protected": True}),
        ("FORBIDDEN", "land", {"push": True}),
        ("FORBIDDEN", "verify", {"worktree": stranger.root}),
        ("FORBIDDEN", "register_agent", {"name": "a", "worktree": tmp_path}),
        ("INVALID_INPUT", "verify", {"worktree": tmp_path / "gone"}),
        ("INVALID_INPUT", "verify", {"work_tree": agent.root}),
        ("INVALID_INPUT", "run_verification", {"changeset_id": "chg_1", "command": ["true"]}),
        ("INVALID_INPUT", "publish_intent", {"summary": "s", "scopes": [{"kind": "file", "key": "a", "op": "add"}]}),
        ("INVALID_INPUT", "publish_intent", {"summary": ["s"]}),
        ("INVALID_INPUT", "publish_intent", {}),
        ("RESOURCE_LIMIT", "publish_intent", {"summary": "s" * 70_000}),
        ("NOT_FOUND", "verify", {"checks": ["true"]}),
        ("NOT_FOUND", "set_check", {}),
    ]
    with mcp_server(main.root) as tools:
        assert [code(tools(name, **arguments)) for _, name, arguments in refusals] == [each[0] for each in refusals]
        assert data(tools("status"))["as_of_event"] == 0

        pushed = remote.head
        assert [each["status"] for each in data(tools("land", worktree=agent.root))["results"]] == ["COMMITTED"]
        assert remote.head == pushed != main.head


def test_replies_say_what_was_verified_and_stay_short(project):
    main = project('[checks.test]\ncommand = "seq 100000; echo the end; test ! -e bad"\n')
    agent = main.worktree("agent", {"bad": ""})
    with mcp_server(main.root) as tools:
        unnamed, named = tools("verify"), tools("verify", worktree=agent.root)
        assert (data(unnamed)["verdict"], unnamed["worktree"]) == ("VERIFIED", str(main.root))
        assert str(main.root) in unnamed["note"] and "note" not in named
        assert data(named)["checks"][0]["output_tail"].endswith("the end\n")
        assert len(json.dumps(unnamed)) < 2000 < len(json.dumps(named)) < 10_000

        agent.git("switch", "-qc", os.fsdecode(b"caf\xe9"))
        assert data(tools("verify", worktree=agent.root))["branch"] == "caf\\udce9"


def test_a_server_outside_a_repository_starts_and_says_why_it_cannot_work(tmp_path):
    assert code(asyncio.run(Service(tmp_path, None).call(TOOLS[0], {"name": "a"}, Caller()))) == "NOT_A_REPOSITORY"


def test_cutting_a_reply_keeps_failures_and_every_new_message():
    checks = [{"name": str(n), "status": "passed", "output_tail": "ok", "command": "x" * 500} for n in range(300)]
    checks[250] |= {"status": "failed", "output_tail": "noise\n" * 2500 + "the cause"}
    messages = [{"id": n, "message": "m" * 60_000, "read_at": None} for n in range(20)]
    plans = [{"metadata": {str(n): n for n in range(5000)}, "summary": "s" * 60_000}] * 60
    results = [tool_result({"ok": True, "data": each}) for each in ({"checks": checks}, messages, plans)]
    assert all(len(each.content[0].text) <= MAX_CHARACTERS and each.structured_content["abridged"] for each in results)
    assert results[0].structured_content["data"]["checks"][-1]["output_tail"].endswith("the cause")
    assert len(results[1].structured_content["data"]) == 20


def test_what_a_server_remembers_of_a_worktree_follows_git(main, agent):
    moves = (
        "commit --allow-empty -m Next",
        "switch -c other",
        "pack-refs --all",
        "reset --hard HEAD~",
        "switch --detach",
    )
    for move in moves:
        Workspace(agent.root).repo.head()
        agent.git(*move.split())
        branch = agent.git("branch", "--show-current") or None
        assert Workspace(agent.root).repo.head() == (agent.head, agent.git("rev-parse", "HEAD^{tree}"), branch)

    main.git("worktree", "remove", agent.root)
    clone = main.clone("clone")
    clone.worktree("stranger", path=agent.root)
    assert Workspace(agent.root).repo.common_dir == clone.root / ".git"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_call_that_names_no_worktree_follows_the_clients_roots(main, tmp_path, mode):
    agent = main.worktree("agent", {"state.txt": "bad"}, path=tmp_path / "with space")
    roots = [main.root]

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    with mcp_server(main.root, mode=mode, list_roots_callback=list_roots) as tools:
        assert tools("verify", wait_for_previous=True)["worktree"] == str(main.root)
        roots[:] = [tmp_path, agent.root]
        moved = tools("verify")
        assert (moved["worktree"], data(moved)["verdict"]) == (str(agent.root), "FAILED") and moved["note"]
        assert data(moved)["next_step"] == "Fix the failure, commit, and call the `verify` tool again."
        assert tools("verify", worktree=main.root)["worktree"] == str(main.root)
