from typing import Annotated

from typer import Option

from checks.text import one_line
from gate.cli.app import Context
from gate.cli.console import Cell, Console, Styled
from gate.cli.options import Limit
from gate.cli.views.plans import brief
from gate.reports.graph import Graph, work_graph

PANEL = "The record"

_SHAPES = {"agent": "ellipse", "intent": "box", "scope": "plaintext", "changeset": "note", "conflict": "octagon"}


def command(
    ctx: Context, dot: Annotated[bool, Option("--dot", help="Write it for Graphviz.")] = False, limit: Limit = 100
) -> None:
    """Show how agents, intents, scopes, changesets and conflicts are tied together."""
    ctx.obj.reply(work_graph(ctx.obj.workspace, limit), _show_dot if dot else _show_outline)


def _show_outline(console: Console, graph: Graph) -> None:
    nodes = {node.id: node for node in graph.nodes}
    ties: dict[str, list[list[Cell]]] = {}
    for edge in graph.edges:
        intent, node = (edge.target, nodes[edge.source]) if edge.kind == "owns" else (edge.source, nodes[edge.target])
        name = Styled("" if node.kind == "scope" else f"[{node.id}]", "dim")
        verb = "owned by" if edge.kind == "owns" else edge.kind.replace("_", " ")
        ties.setdefault(intent, []).append([Styled(verb, "dim"), brief(node.label, 80), node.status or "", name])
    for id, rows in ties.items():
        console.say(Styled(nodes[id].status or "", "bold"), brief(nodes[id].label, 100), Styled(f"[{id}]", "dim"))
        console.table(rows, indent="  ")
    if graph.truncated or not ties:
        console.say("Older intents are left out; raise --limit to see them." if ties else "No work yet.")


def _show_dot(console: Console, graph: Graph) -> None:
    console.say("digraph work {")
    for node in graph.nodes:
        console.say(" ", _quoted(node.id), f"[label={_quoted(brief(node.label))}, shape={_SHAPES[node.kind]}]")
    for edge in graph.edges:
        console.say(" ", _quoted(edge.source), "->", _quoted(edge.target), f"[label={_quoted(edge.kind)}]")
    console.say("}")


def _quoted(text: str) -> str:
    return '"' + one_line(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
