"""The real MCP server and the real daemon, each with a client, and what their tests share."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from gate.service.operations import ROUTES
from tests.support.repos import FOREMERGE, PATIENCE_SECONDS


class Tools:
    """Blocking calls. `start` gives a future, whose `cancel` cancels the request."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def listed(self):
        return self._portal.call(self._client.list_tools).tools

    def start(self, tool, arguments, **options):
        plain = {name: os.fspath(each) if isinstance(each, os.PathLike) else each for name, each in arguments.items()}
        return self._portal.start_task_soon(lambda: self._client.call_tool(tool, plain, **options))

    def __call__(self, tool, /, **arguments):
        result = self.start(tool, arguments).result()
        assert result.is_error != result.structured_content["ok"]
        return result.structured_content


@contextmanager
def mcp_server(cwd, program=FOREMERGE, **options):
    server = StdioServerParameters(command=program, args=["mcp"], cwd=cwd, env=dict(os.environ))
    with (
        open(os.dup(2), "w") as stderr,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, errlog=stderr), **options)) as client,
    ):
        yield Tools(portal, client)


class Api:
    """Call it as `Tools` is called, or use `http`, which sends the token."""

    def __init__(self, process):
        self.process, listening = process, data(json.loads(process.stdout.readline()))
        self.url, self.board, self.token_file = listening["url"], listening["board"], Path(listening["token_file"])
        self.token = self.token_file.read_text().strip()
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)

    def __call__(self, name, /, **arguments):
        [route] = [each for each in ROUTES if each.name == name]
        path = re.sub(r"{(\w+)}", lambda field: arguments.pop(field[1]), route.path)
        where = "json" if route.method == "POST" else "params"
        response = self.http.request(route.method, f"/v1{path}", **{where: arguments})
        assert response.is_success == response.json()["ok"]
        return response.json()


@contextmanager
def daemon(cwd, program=FOREMERGE):
    """On a free port. Once it has been stopped, it must have printed nothing more."""
    command = [program, "--json", "daemon", "--bind", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            api = Api(process)
            with api.http:
                yield api
        finally:
            process.terminate()
            rest = process.communicate(timeout=PATIENCE_SECONDS)[0]
    assert not rest, rest


def data(document):
    assert document["ok"], document
    return document["data"]


def code(document):
    assert not document["ok"], document
    return document["error"]["code"]


def whole_lifecycle(call, main):
    """Use every tool while two agents conflict, resolve it and deliver. Return the names called."""
    called = set()

    def reply(name, /, **arguments):
        called.add(name)
        return call(name, **arguments)

    def do(name, /, **arguments):
        return data(reply(name, **arguments))

    remote = main.with_remote()
    main.commit({"foremerge.toml": (main.root / "foremerge.toml").read_text() + '[landing]\nremote = "origin"\n'})
    main.git("push", "-q")
    stripe, paypal, place = main.worktree("stripe"), main.worktree("paypal"), {"kind": "symbol", "key": "Payments"}
    one = {"agent_id": do("register_agent", name="one", worktree=str(stripe.root))["id"]}
    two = {"agent_id": do("register_agent", name="two", worktree=str(paypal.root))["id"]}
    first = do("publish_intent", **one, task="t", summary="Swap in Stripe", scopes=[place | {"operation": "replace"}])
    plan = {"scopes": [place | {"operation": "extend"}], **two}
    assert do("check_conflicts", intent="Add PayPal", **plan)["blocking"]
    second = do("publish_intent", task="u", summary="Add PayPal", **plan)
    [conflict] = second["conflicts"]
    one["intent_id"], two["intent_id"] = first["intent"]["id"], second["intent"]["id"]
    assessment = {"verdict": "conflicts", "rationale": "The same class", "action": "waiting"}
    assert do("record_assessment", **two, related_intent_id=one["intent_id"], **assessment)["action"] == "waiting"
    assert do("claim_work", **one, scopes=[place])["advisory_only"]
    assert do("start_work", **one)["status"] == "IN_PROGRESS"
    do("coordinate_with_agent", from_agent_id=two["agent_id"], conflict_id=conflict["id"], message="You first")

    here = {"worktree": str(stripe.root)}
    stripe.commit({"state.txt": "bad\n"})
    assert do("doctor", **here)["ready"]
    failed = reply("verify", **here)
    assert (data(failed)["verdict"], failed["worktree"]) == ("FAILED", str(stripe.root))
    assert (failed["notices"]["open_conflicts"], failed["notices"]["unread_messages"]) == (1, 1)
    assert [each["message"] for each in do("read_inbox", agent_id=one["agent_id"])] == ["You first"]
    refused = reply("accept", **here)
    assert (code(refused), refused["error"]["details"]["verification"]["verdict"]) == ("CHECK_FAILED", "FAILED")
    assert refused["notices"]["unread_messages"] == 0
    stripe.commit({"state.txt": "good\n", "stripe.txt": "new\n"})
    review = do("review", **here)
    assert (review["verification"]["verdict"], review["current"], len(review["conflicts"])) == ("FAILED", False, 1)
    assert code(reply("accept", **here)) == "BLOCKING_CONFLICT"
    settled = {"conflict_id": conflict["id"], "resolution": "Stripe first", "rationale": "Agreed"}
    assert do("resolve_conflict", agent_id=one["agent_id"], **settled)["status"] == "RESOLVED"
    assert do("accept", **here)["accepted_commit"] == stripe.head
    assert [each["status"] for each in do("land", **here)["results"]] == ["DELIVERED"]
    assert remote.git("show", "main:stripe.txt") == "new"

    paypal.commit({"paypal.txt": "new\n"})
    id = do("publish_changeset", **two, summary="PayPal", tests=[{"command": "pytest", "status": "passed"}])["id"]
    validated = reply("run_verification", changeset_id=id, check="test")
    assert (data(validated)["passed"], validated["worktree"]) == (True, str(paypal.root))
    assert do("accept_changeset", changeset_id=id)["status"] == "ACCEPTED"
    assert code(reply("record_commit", changeset_id=id, git_ref="main")) == "TARGET_DIVERGED"
    main.git("merge", "-q", "--no-edit", "paypal")
    assert do("record_commit", changeset_id=id, git_ref="main")["status"] == "COMMITTED"

    idea = do("publish_intent", agent_id=two["agent_id"], summary="Rewrite it all")["intent"]["id"]
    assert do("discard_work", agent_id=two["agent_id"], intent_id=idea, reason="No")["status"] == "DISCARDED"
    assert do("get_intent", id=one["intent_id"]) == main.run("intent", "show", one["intent_id"]).data
    assert do("get_changeset", id=id) == main.run("changeset", "show", id).data
    assert [each["intent"]["id"] for each in do("query_work", status="DELIVERED")] == [one["intent_id"]]
    assert {each["name"] for each in do("list_agents")} == {"one", "two"}
    assert {each["status"] for each in do("status")["work"]} == {"COMMITTED", "DELIVERED"}
    return called
