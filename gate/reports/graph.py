"""`graph`: builds the graph of agents, intents, scopes, changesets and conflicts."""

from dataclasses import dataclass

from gate.ledger.changesets import get_changeset, newest_changeset_id
from gate.ledger.claims import live_claims
from gate.ledger.conflicts import MAX_LISTED, open_conflicts_of
from gate.ledger.intents import Intent, load_intents, newest_intent_ids
from gate.ledger.store import page_size
from gate.workspace import Workspace


@dataclass(frozen=True)
class Node:
    id: str
    kind: str
    label: str
    status: str | None = None


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    kind: str
    """`owns`, `depends_on`, `claims`, `offers`, `party_to`, or an intent's operation on a scope."""


@dataclass
class Graph:
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool


def work_graph(workspace: Workspace, limit: int = 100) -> Graph:
    """Return the graph of the newest `limit` intents, live ones first, and the intents that they depend on."""
    ledger = workspace.ledger
    ids = newest_intent_ids(ledger, page_size(limit) + 1)
    intents = load_intents(ledger, ids[:limit])
    needed = load_intents(ledger, [id for intent in intents for id in intent.depends_on])
    nodes = {intent.id: Node(intent.id, "intent", intent.summary[:200], intent.status) for intent in intents + needed}
    edges: dict[Edge, None] = {}

    def link(intent: Intent, kind: str, node: Node) -> None:
        nodes.setdefault(node.id, node)
        edges[Edge(node.id, intent.id, kind) if kind == "owns" else Edge(intent.id, node.id, kind)] = None

    for intent in intents:
        link(intent, "owns", Node(intent.agent_id, "agent", intent.agent_name))
        for id in intent.depends_on:
            link(intent, "depends_on", nodes[id])
        for scope in [*intent.scopes, *(claim.on for claim in live_claims(ledger, intent.id))]:
            link(intent, scope.operation or "claims", Node(scope.name.lower(), "scope", scope.name))
        if changeset_id := newest_changeset_id(ledger, intent.id):
            changeset = get_changeset(ledger, changeset_id)
            link(intent, "offers", Node(changeset.id, "changeset", changeset.git_ref[:8], changeset.status))
        for each in open_conflicts_of(ledger, intent.id)[:MAX_LISTED]:
            link(intent, "party_to", Node(each.id, "conflict", f"{each.severity} {each.kind}", each.status))
    return Graph(list(nodes.values()), list(edges), len(ids) > limit)
