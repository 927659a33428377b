"""Which intent a worktree's work belongs to. Every `verify` asks, so this imports little."""

from pathlib import Path

from checks.cache import digest
from gate.coordination.lifecycle import LIVE, UNACCEPTED
from gate.git.repository import Head, Repository
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.workspace import Workspace


def current_intent_id(ledger: Ledger, worktree: Path, branch: str | None) -> str | None:
    """The live intent of this branch or, with HEAD detached, of this worktree."""
    live = f"status IN {LIVE} ORDER BY seq DESC LIMIT 1"
    if branch:
        row = ledger.row(f"SELECT id FROM intents WHERE branch = ? AND +{live}", branch)
    else:
        row = ledger.row(f"SELECT id FROM intents WHERE worktree = ? AND {live}", worktree)
    return row["id"] if row else None


def intent_here(workspace: Workspace, head: Head) -> str | None:
    """As `current_intent_id`, but an intent follows its worktree onto a branch that was made or renamed since."""
    ledger, repo = workspace.ledger, workspace.repo
    if id := current_intent_id(ledger, repo.root, head.branch):
        return id
    query = f"SELECT * FROM intents WHERE worktree = ? AND status IN {UNACCEPTED} ORDER BY seq DESC LIMIT 1"
    earlier = ledger.row(query, repo.root)
    if not earlier or not _carries_on(workspace, earlier, head):
        return None
    place_intent(ledger, earlier["id"], repo, head.branch)
    return str(earlier["id"])


def _carries_on(workspace: Workspace, intent: Row, head: Head) -> bool:
    repo, trunk = workspace.repo, workspace.trunk.name
    if head.branch == trunk or not repo.state.get(("intent", intent["id"])):
        return False  # a look at the trunk, or a new worktree where an old one stood
    tip = repo.resolve(f"refs/heads/{intent['branch']}") if intent["branch"] not in (None, trunk) else None
    return tip is None or (not intent["inferred"] and repo.is_ancestor(tip, head.commit))


def place_intent(ledger: Ledger, id: str, repo: Repository, branch: str | None) -> None:
    """Make an intent this worktree's and this branch's."""
    with ledger.transaction():
        if not ledger.row("SELECT 1 FROM intents WHERE id = ? AND worktree = ? AND branch IS ?", id, repo.root, branch):
            ledger.update("intents", id, worktree=repo.root, branch=branch)
            record(ledger, "intent.placed", id, worktree=repo.root, branch=branch)
    repo.state.put(("intent", id), True)


def infer_intent(workspace: Workspace, branch: str | None, summary: str) -> str:
    """Open an intent for work that nobody declared."""
    from gate.coordination.agents import ensure_agent

    ledger, repo = workspace.ledger, workspace.repo
    id, now = new_id("int"), timestamp()
    with ledger.transaction():
        agent_id = ensure_agent(ledger, repo.root)
        fields = {"agent_id": agent_id, "summary": summary, "worktree": repo.root, "branch": branch}
        times = {"created_at": now, "updated_at": now}
        ledger.insert(
            "intents", id=id, status="IN_PROGRESS", inferred=True, **task_of(branch or summary), **times, **fields
        )
        record(ledger, "intent.inferred", id, **fields)
        place_intent(ledger, id, repo, branch)
    return id


def task_of(task: str) -> dict[str, str]:
    """Intents that name the same task share its id."""
    return {"task": task, "task_id": f"tsk_{digest(task)[:12]}"}


def same_line_of_work(ledger: Ledger, id: str) -> list[Row]:
    """An intent and the latest others of its branch. Declaring a new one leaves nothing of theirs behind."""
    intent = ledger.find("intents", "int", id)
    column = "branch" if intent["branch"] else "worktree"
    query = f"SELECT * FROM intents WHERE {column} = ? AND id != ? ORDER BY seq DESC LIMIT 50"
    return [intent, *ledger.rows(query, intent[column], id)]
