"""The graph of work, as an outline or as Graphviz DOT."""

from checks.text import one_line
from gate.cli.console import Cell, Console, Styled
from gate.cli.views.cells import brief
from gate.reports.graph import Graph

_SHAPES = {"agent": "ellipse", "intent": "box", "scope": "plaintext", "changeset": "note", "conflict": "octagon"}


def show_outline(console: Console, graph: Graph) -> None:
    nodes = {node.id: node for node in graph.nodes}
    edges_of: dict[str, list[list[Cell]]] = {}
    for edge in graph.edges:
        intent, node = (edge.target, nodes[edge.source]) if edge.kind == "owns" else (edge.source, nodes[edge.target])
        name = Styled("" if node.kind == "scope" else f"[{node.id}]", "dim")
        verb = "owned by" if edge.kind == "owns" else edge.kind.replace("_", " ")
        edges_of.setdefault(intent, []).append([Styled(verb, "dim"), brief(node.label, 80), node.status or "", name])
    for id, rows in edges_of.items():
        console.say(Styled(nodes[id].status or "", "bold"), brief(nodes[id].label, 100), Styled(f"[{id}]", "dim"))
        console.table(rows, indent="  ")
    if graph.truncated or not edges_of:
        console.say("Older intents are left out; raise --limit to see them." if edges_of else "No work yet.")


def show_dot(console: Console, graph: Graph) -> None:
    console.say("digraph work {")
    for node in graph.nodes:
        console.say(" ", _quoted(node.id), f"[label={_quoted(brief(node.label))}, shape={_SHAPES[node.kind]}]")
    for edge in graph.edges:
        console.say(" ", _quoted(edge.source), "->", _quoted(edge.target), f"[label={_quoted(edge.kind)}]")
    console.say("}")


def _quoted(text: str) -> str:
    return '"' + one_line(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
