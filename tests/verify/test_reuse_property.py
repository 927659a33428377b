"""After any edits, the verdict with reuse is the verdict of a fresh run."""

import os
import random

import pytest

from gate.verify.reuse import Options
from gate.verify.verify import verify
from gate.workspace import Workspace

REGISTRY = """
[checks.content]
command = "grep -qv bad src/a; grep -qv bad setup.cfg; test ! -x src/a; test ! -e src/extra"
inputs = ["src/"]

[checks.build]
command = "cat lib/b > built"

[checks.test]
command = "grep -qv bad built; grep -qv bad deps/pkg/index; grep -qv bad .env; test $MODE != bad"
after = ["build"]
pass_env = ["MODE"]

[dependencies.deps]
"""
TRACKED = ["src/a", "lib/b", "setup.cfg", "README.md"]
IGNORED = ["deps/pkg/index", ".env"]


def verdict_of(repo, **options):
    with Workspace(repo.root) as workspace:
        verification = verify(workspace, Options(**options))
    statuses = {check.name: check.status for check in verification.checks}
    return (verification.verdict, verification.reason, statuses), sum(check.reused for check in verification.checks)


def edit(repo, chance, monkeypatch):
    value = chance.choice(["ok1", "ok2", "ok1", "bad"])  # one size, so that only content tells them apart
    match chance.choice(["file", "file", "backdated", "mode", "extra", "environment"]):
        case "file":
            repo.write({chance.choice(TRACKED + IGNORED): value})
        case "backdated":
            path = repo.root / chance.choice(TRACKED + IGNORED)
            before = path.stat()
            path.write_text(value)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        case "mode":
            (repo.root / "src/a").chmod(0o755 if value == "bad" else 0o644)
        case "extra":
            repo.write({"src/extra": "" if value == "bad" else None})
        case "environment":
            monkeypatch.setenv("MODE", value)
    if chance.random() < 0.6:
        repo.commit()


@pytest.mark.parametrize("seed", range(2))
def test_reuse_never_changes_a_verdict(project, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setenv("MODE", "ok1")
    main = project(REGISTRY, dict.fromkeys(TRACKED, "ok1") | {".gitignore": "built\ndeps/\n.env\n"})
    worktrees = [main.worktree("one"), main.worktree("two")]
    for worktree in worktrees:
        worktree.write(dict.fromkeys(IGNORED, "ok1"))
    verdicts, reuses = set(), 0
    for _ in range(22):
        worktree = chance.choice(worktrees)
        edit(worktree, chance, monkeypatch)
        with_reuse, count = verdict_of(worktree)
        assert with_reuse == verdict_of(worktree, fresh=True)[0]
        verdicts.add(with_reuse[0])
        reuses += count
    assert reuses and len(verdicts) > 1
