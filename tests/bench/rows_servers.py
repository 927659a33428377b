"""S10, and each operation through the CLI, MCP and HTTP (`make bench ROWS=xinterfaces`).

A CLI call is a whole process. The others are round trips to a running server, as the SDK's client and httpx see them.
"""

import itertools
import json
import time
from collections import defaultdict

from gate.workspace import Workspace
from tests.bench import inputs
from tests.bench.harness import Sample, call
from tests.bench.rows_plans import fill_with_live_intents
from tests.bench.rows_shapes import add_verifications
from tests.support.servers import daemon, data, mcp_server

_numbers = itertools.count()


class Timed:
    """One interface. A step is given as a tool's arguments and as a command line, and it takes its own."""

    def __init__(self, bench, worktree, server=None):
        self.worktree, self.samples = worktree, defaultdict(list)
        self.program, self._server = bench.foremerge, server

    def __call__(self, name, line, /, **arguments):
        began = time.perf_counter()
        if self._server:
            document = self._server(name, **arguments)
        else:
            document = json.loads(call(self.program, "--json", *line.split(), cwd=self.worktree.root))
        self.samples[name].append(Sample(time.perf_counter() - began))
        return data(document)


def _publish(step, agent, key, operation):
    summary, scope = f"plan{next(_numbers)}", {"kind": "symbol", "key": key, "operation": operation}
    line = f"intent publish --agent {agent} --summary {summary} --scope symbol:{key}={operation}"
    return step("publish_intent", line, agent_id=agent, summary=summary, scopes=[scope])


def s10(bench):
    """The server is started in the primary checkout, and the agent works in a worktree."""
    repo = inputs.generated(bench, 200)
    worktree = inputs.agent_worktree(repo)
    with mcp_server(repo.root, bench.foremerge) as tools:
        agent = data(tools("register_agent", name="agent", worktree=worktree.root))["id"]
        sides = [Timed(bench, worktree, tools), Timed(bench, worktree)]
        for _, side in itertools.product(range(31), sides):
            _publish(side, agent, f"Service{next(_numbers)}", "extend")
    mine, theirs = (side.samples["publish_intent"][1:] for side in sides)
    bench.report("`publish_intent` over MCP", mine, "the CLI", theirs, 0.1)


def _every_operation(step, main):
    name, work = f"n{next(_numbers)}", step.worktree
    here = {"worktree": str(work.root)}
    work.git("switch", "-qc", name, "main")
    rival = json.loads(
        call(step.program, "--json", "agent", "register", "--name", "rival", "--no-worktree", cwd=main.root)
    )
    rival = data(rival)["id"]
    agent = step("register_agent", f"agent register --name {name}", name=name, **here)["id"]
    theirs = _publish(step, rival, name, "replace")["intent"]["id"]
    published = _publish(step, agent, name, "extend")
    intent, conflict = published["intent"]["id"], published["conflicts"][0]["id"]
    own = {"agent_id": agent, "intent_id": intent}
    step("check_conflicts", "conflicts check", **own)
    assessment = {"related_intent_id": theirs, "verdict": "conflicts", "rationale": "r", "action": "waiting"}
    step("record_assessment", f"assess record {_flags(assessment)}", **own, **assessment)
    step("claim_work", f"work claim --scope symbol:{name}", **own, scopes=[{"kind": "symbol", "key": name}])
    step("start_work", "work start", **own)
    line = f"coordinate send --from {rival} --to {agent} --message m"
    step("coordinate_with_agent", line, from_agent_id=rival, to_agent_id=agent, message="m")
    step("read_inbox", "coordinate inbox", agent_id=agent)
    settled = {"resolution": "r", "rationale": "r"}
    step(
        "resolve_conflict",
        f"conflicts resolve {conflict} {_flags(settled)}",
        agent_id=agent,
        conflict_id=conflict,
        **settled,
    )
    step(
        "discard_work",
        f"work discard {theirs} --agent {rival} --reason r",
        agent_id=rival,
        intent_id=theirs,
        reason="r",
    )
    work.commit({f"{name}.txt": name})
    id = step("publish_changeset", "changeset publish", **own)["id"]
    step("doctor", "doctor", **here)
    step("run_verification", f"changeset validate {id}", changeset_id=id)
    step("verify", "verify", **here)
    step("accept_changeset", f"changeset accept {id}", changeset_id=id)
    step("accept", "accept", **here)
    step("land", "land", **here)
    step("record_commit", f"changeset commit {id} --git-ref main", changeset_id=id, git_ref="main")
    step("get_intent", f"intent show {intent}", id=intent)
    step("get_changeset", f"changeset show {id}", id=id)
    step("query_work", "work query")
    step("list_agents", "agent list")
    step("status", "status")


def _flags(arguments):
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in arguments.items())


def interfaces(bench):
    for ledger in ("new", "large"):
        main = inputs.generated(bench, 200)
        worktree = inputs.agent_worktree(main)
        if ledger == "large":
            add_verifications(bench, worktree, 100_000)
            with Workspace(worktree.root) as workspace:
                fill_with_live_intents(workspace)
        with mcp_server(main.root, bench.foremerge) as tools, daemon(main.root, bench.foremerge) as api:
            cli, mcp, http = sides = [Timed(bench, worktree, server) for server in (None, tools, api)]
            for _, side in itertools.product(range(6), sides):
                _every_operation(side, main)
                http("get_board", "")
        for name, theirs in cli.samples.items():
            for title, side in (("MCP", mcp), ("HTTP", http)):
                bench.report(f"`{name}` over {title}, {ledger} ledger", side.samples[name][1:], "the CLI", theirs[1:])
        bench.report(f"The board's data, {ledger} ledger", http.samples["get_board"][1:])


ROWS = {"S10": s10, "xinterfaces": interfaces}
