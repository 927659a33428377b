"""A project whose check can be broken by one change or by two together, and agents that publish changes to it."""

from gate.accept.accept import accept
from gate.accept.policy import Overrides
from gate.landing.land import land
from gate.landing.outcomes import last_failure
from gate.landing.selection import Request
from gate.ledger.changesets import get_changeset
from gate.workspace import Workspace

LINES = "".join(f"line {number}\n" for number in range(30))
# Green while every file that needs/ names exists.
TEST = 'for need in needs/*; do test -e "$(cat "$need")"; done'
FILES = {"needs/readme": "README.md", "lib.txt": "lib\n", "notes.txt": LINES, ".gitignore": ".env\nbuild/\n"}
USES_LIB = {"needs/lib": "lib.txt"}
DROPS_LIB = {"lib.txt": None}


def registry(*, remote=True, strategy="merge", test=TEST, more=""):
    landing = f'strategy = "{strategy}"\n' + 'remote = "origin"\n' * remote
    return f"{more}\n[checks.test]\ncommand = '''{test}'''\n[landing]\n{landing}"


def edit(number, text):
    return {"notes.txt": LINES.replace(f"line {number}\n", f"{text}\n")}


def accepted(worktree, **overrides):
    """Accept in this process, which is much quicker. Returns the changeset's id."""
    with Workspace(worktree.root) as workspace:
        return accept(workspace, Overrides(**overrides, reason="a person said so" if overrides else None)).id


def offer(repo, branch, files=None, **overrides):
    """A worktree with one accepted commit. Its `id` is the changeset's."""
    worktree = repo.worktree(branch, files or {f"{branch}.txt": f"{branch}\n"})
    worktree.id = accepted(worktree, **overrides)
    return worktree


def landed(repo, *changes, **request):
    """Land these, or all, in this process. Returns each branch's status and reason."""
    with Workspace(repo.root) as workspace:
        report = land(workspace, Request([each.id for each in changes], all=not changes, **request))
    return {each.branch: (each.status, each.reason) for each in report.results}


def failure(change):
    with Workspace(change.root) as workspace:
        return last_failure(workspace.ledger, change.id)


def results(reply):
    return {each["branch"]: each for each in reply.data["results"]}


def outcomes(reply):
    return {branch: (each["status"], each["reason"]) for branch, each in results(reply).items()}


def status(change):
    with Workspace(change.root) as workspace:
        return get_changeset(workspace.ledger, change.id).status


def files(repo, ref="main"):
    return set(repo.git("ls-tree", "-r", "--name-only", ref).splitlines())


def landed_ids(repo, ref="main"):
    """The changesets that the commits' trailers name, oldest first."""
    return repo.git("log", "--reverse", "--format=%(trailers:key=Foremerge-Changeset,valueonly)", ref).split()


def tips(remote):
    """Every commit that the remote's main has been at."""
    return remote.git("reflog", "--format=%H", "main").split()


def is_green(repo, commit):
    present = files(repo, commit)
    return set(repo.git("grep", "-h", "", commit, "--", "needs").splitlines()) <= present


def hook(repo, name, script):
    git_dir = repo.root / ".git" if (repo.root / ".git").exists() else repo.root
    repo.write({git_dir / "hooks" / name: f"#!/bin/sh\n{script}\n"})
    return git_dir / "hooks" / name


def push(repo, files, message="Change"):
    """Commit straight to the remote's main, as somebody who does not use the gate."""
    repo.git("pull", "-q", "--ff-only")
    repo.commit(files, message)
    repo.git("push", "-q")
    return repo.head


DELIVERED = ("DELIVERED", None)
COMMITTED = ("COMMITTED", None)
ALREADY = "content-already-integrated"


def refused(reason):
    return "ACCEPTED", reason
