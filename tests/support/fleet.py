"""Agents of one repository, driven in-process where a sweep through the command line would cost too much."""

from gate.conflicts.scopes import parse_scope
from gate.work.agents import register_agent
from gate.work.changesets import changeset_for
from gate.work.declaring import publish_intent
from gate.work.resolution import list_conflicts
from gate.workspace import Workspace


def call(repo, operation, *arguments, **options):
    with Workspace(repo.root) as workspace:
        return operation(workspace, *arguments, **options)


def offer(repo, files=None):
    """Commit, record the changeset as `verify` does, and return the open conflicts."""
    if files:
        repo.commit(files)
    with Workspace(repo.root) as workspace:
        head = workspace.repo.head()
        changeset_for(workspace, head)
        return list_conflicts(workspace, status="OPEN")


def declare(workspace, name, *scopes, summary=None, **options):
    """An agent with no worktree publishes a plan. By default its summary is like no other."""
    agent = register_agent(workspace, name, no_worktree=True)
    return publish_intent(workspace, summary or name, [*map(parse_scope, scopes)], agent_id=agent.id, **options)


def plan(repo, summary, *scopes, more=()):
    """`intent publish` through the command line."""
    return repo.run("intent", "publish", "--summary", summary, *(f"--scope={scope}" for scope in scopes), *more)


def resolve(repo, conflict_id, *more):
    return repo.run("conflicts", "resolve", conflict_id, "--resolution", "agreed", "--rationale", "we talked", *more)


def kinds(conflicts):
    return sorted((conflict.severity, conflict.kind) for conflict in conflicts)
