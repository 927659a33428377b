"""A small project, scripts that stand in for agents, and the operations called in this process."""

from gate.reports.worktrees import list_worktrees
from gate.tasks.cleanup import cleanup
from gate.tasks.merge import merge
from gate.tasks.run import start_task
from gate.workspace import Workspace
from tests.support.repos import Repo

REGISTRY = '[checks.test]\ncommand = ["grep", "-qx", "good", "state.txt"]\n'
FILES = {"state.txt": "good\n", "notes.txt": "notes\n", ".gitignore": ".env\nbuild/\n"}


def commits(name, text="work"):
    """Shell that commits one file, the way agents do."""
    return f"echo {text} > {name} && git add -A && git commit -qm {name}"


def agent(script):
    return "--", "sh", "-ec", script


def call(repo, operation, *args, **options):
    with Workspace(repo.root) as workspace:
        return operation(workspace, *args, **options)


def task(repo, name, files=None):
    """A task's worktree, with `files` committed."""
    worktree = Repo(repo.root.with_name(call(repo, start_task, name).worktree.rpartition("/")[2]))
    if files:
        worktree.commit(files, f"Work on {name}")
    return worktree


def landed_task(repo, name="done"):
    """One that `cleanup` would remove. It was merged by hand, which is quicker than the gate."""
    worktree = task(repo, name, {f"{name}.txt": "work\n"})
    repo.git("merge", "-q", "--no-ff", "--no-edit", f"agent/{name}")
    return worktree


def merged(repo, name, **options):
    return call(repo, merge, name, **options)


def cleaned(repo, **options):
    """For each worktree, by its task or its branch: the action, or the kinds of reason that kept it."""
    results = call(repo, cleanup, **options).results
    return {each.task or each.branch: {reason.kind for reason in each.reasons} or each.action for each in results}


def listed(repo):
    return {line.task or line.branch: line for line in call(repo, list_worktrees).worktrees}


def traces(repo):
    """All that a task adds to a repository and beside it."""
    folders = sorted(path.name for path in repo.root.parent.iterdir() if "agent-" in path.name or "remov" in path.name)
    entries = [line for line in repo.git("worktree", "list").splitlines() if "agent-" in line]
    config = [line for line in repo.git("config", "--local", "-l").splitlines() if "agent" in line]
    return [*folders, *entries, *config, *repo.git("branch", "--list", "agent/*").split()]


def files(repo, ref="main"):
    return set(repo.git("ls-tree", "-r", "--name-only", ref).splitlines())
