"""`verify`: reused, after a commit, and from a whole fleet at once."""

import functools
import itertools
import os
import sys

from tests.bench import inputs
from tests.bench.harness import Side

_COMMITS = itertools.count()


def new_commit(*worktrees):
    content = f"{next(_COMMITS)}\n"
    for worktree in worktrees:
        worktree.write({"change.txt": content})
        worktree.git("commit", "-qm", "Change one file", "change.txt")


def _unchanged(bench, work, worktree, against, target):
    others = [inputs.peer(bench, name, worktree) for name in ("turbo", "pre-commit", "prek", "lefthook")]
    bench.compare(work, bench.ours(worktree.root, "verify"), others.pop(against), target, *others)


@functools.cache
def _large(bench):
    return inputs.generated(bench, 50_000)


def s1(bench):
    _unchanged(bench, "`verify` again, 50,000 files", inputs.agent_worktree(_large(bench)), 0, 0.5)


def s2(bench):
    django = inputs.register(inputs.source_archive(bench, "django==5.2.7"), inputs.NO_OP)
    _unchanged(bench, "`verify` again, Django's source archive", inputs.agent_worktree(django), 0, 1.0)


def s3(bench):
    _unchanged(bench, "`verify` again, 200 files", inputs.agent_worktree(inputs.generated(bench, 200)), 1, 0.8)


def s4(bench):
    repo = inputs.register(_large(bench), {name: ["cat", "change.txt"] for name in ("one", "two", "three")})
    worktree = inputs.agent_worktree(repo, "committer")
    commit = functools.partial(new_commit, worktree)
    pre_commit, *others = (
        inputs.peer(bench, name, worktree, prepare=commit) for name in ("pre-commit", "turbo", "prek", "lefthook")
    )
    ours = bench.ours(worktree.root, "verify", prepare=commit)
    bench.compare("`verify` after a commit, three checks, 50,000 files", ours, pre_commit, 0.5, *others)


def s6(bench):
    repo = inputs.generated(bench, 200)
    repo.write({"burn.py": "import time\nopen('change.txt').read()\nwhile time.process_time() < 2:\n    pass\n"})
    inputs.register(repo, {"burn": [os.path.realpath(sys.executable), "burn.py"]})
    fleet = [inputs.agent_worktree(repo, f"agent{number}") for number in range(8)]
    commit = functools.partial(new_commit, *fleet)
    ours = Side("foremerge", [(each.root, [bench.foremerge, "verify"]) for each in fleet], commit)
    bench.compare("8 worktrees at once, a 2 s check", ours, inputs.peer(bench, "prek", *fleet), 0.4, runs=5)


ROWS = {"S1": s1, "S2": s2, "S3": s3, "S4": s4, "S6": s6}
