"""Which intent a worktree's work belongs to. Every `verify` asks, so this imports little."""

from pathlib import Path

from checks.cache import digest
from gate.git.repository import Head, Repository
from gate.ledger.events import record
from gate.ledger.store import Ledger, Row, new_id, timestamp
from gate.work.lifecycle import LANDED, LIVE, UNACCEPTED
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
    query = f"SELECT * FROM intents WHERE worktree = ? AND status IN {LIVE} ORDER BY status IN {UNACCEPTED} DESC,"
    earlier = ledger.row(f"{query} seq DESC LIMIT 1", repo.root)
    if not earlier or not _carries_on(workspace, earlier, head):
        return None
    is_renamed = earlier["branch"] and not repo.resolve(f"refs/heads/{earlier['branch']}")
    with ledger.transaction():
        for plan in (earlier, *earlier_plans(workspace, earlier)):
            if plan["status"] in (LIVE if is_renamed else UNACCEPTED) and plan["worktree"] == earlier["worktree"]:
                place_intent(ledger, plan["id"], repo, head.branch)
                if is_renamed:
                    ledger.execute("UPDATE changesets SET branch = ? WHERE intent_id = ?", head.branch, plan["id"])
    return str(earlier["id"])


def _carries_on(workspace: Workspace, intent: Row, head: Head) -> bool:
    repo, trunk = workspace.repo, workspace.trunk.name
    if head.branch == trunk or not repo.state.get(("intent", intent["id"])):
        return False  # a look at the trunk, or a new worktree where an old one stood
    tip = repo.resolve(f"refs/heads/{intent['branch']}") if intent["branch"] not in (None, trunk) else None
    if intent["status"] not in UNACCEPTED:  # finished work follows only its own branch, to a new name
        query = "SELECT git_ref FROM changesets WHERE intent_id = ? AND +status = ?"
        accepted = workspace.ledger.row(query, intent["id"], intent["status"])
        return tip is None and accepted is not None and repo.is_ancestor(accepted["git_ref"], head.commit)
    return tip is None or (not intent["inferred"] and repo.is_ancestor(tip, head.commit))


def place_intent(ledger: Ledger, id: str, repo: Repository, branch: str | None) -> None:
    """Make an intent this worktree's and this branch's. In a task, it is bound for that task's parent."""
    with ledger.transaction():
        if not ledger.row("SELECT 1 FROM intents WHERE id = ? AND worktree = ? AND branch IS ?", id, repo.root, branch):
            ledger.update("intents", id, worktree=repo.root, branch=branch)
            record(ledger, "intent.placed", id, worktree=repo.root, branch=branch)
        # Left with no target, it would take a task's later work to the trunk.
        if task := task_at(ledger, repo.root, branch):
            ledger.execute("UPDATE intents SET target = ? WHERE id = ? AND target IS NULL", task["parent"], id)
    repo.state.put(("intent", id), True)


def task_at(ledger: Ledger, worktree: Path, branch: str | None) -> Row | None:
    """The open task that has this branch, or else this worktree."""
    query = "SELECT * FROM tasks WHERE state = 'open' AND (branch = ?1 OR worktree = ?2) ORDER BY branch = ?1 DESC"
    return ledger.row(f"{query}, seq DESC LIMIT 1", branch, worktree)


def infer_intent(workspace: Workspace, branch: str | None, summary: str) -> str:
    """Open an intent for work that nobody declared."""
    from gate.work.agents import ensure_agent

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


def earlier_plans(workspace: Workspace, intent: Row) -> list[Row]:
    """The intents before this one on its branch that have not landed, whoever declared them.

    Many agents declare on the trunk before they go their own ways, so there only the same agent's count.
    """
    place = "branch = ?1" if intent["branch"] else "worktree = ?2 AND +branch IS NULL"
    query = f"SELECT * FROM intents WHERE {place} AND seq < ?3 AND +status NOT IN {LANDED}"
    return workspace.ledger.rows(
        f"{query} AND (?4 OR +agent_id = ?5) ORDER BY status IN {LIVE} DESC, seq DESC LIMIT 200",
        *(intent[column] for column in ("branch", "worktree", "seq")),
        intent["branch"] != workspace.trunk.name,
        intent["agent_id"],
    )


def parent_of(ledger: Ledger, intent_id: str | None) -> str | None:
    """The branch that an intent is for, where a task has named one."""
    intent = ledger.row("SELECT target FROM intents WHERE id = ?", intent_id)
    return intent["target"] if intent else None


def target_tip(workspace: Workspace, intent_id: str) -> str:
    parent = parent_of(workspace.ledger, intent_id)
    return (parent and workspace.repo.resolve(f"refs/heads/{parent}")) or workspace.trunk.commit
