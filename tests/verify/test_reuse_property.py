"""After any edits, each result with reuse is the result of running the check in a fresh clone.

REUSE_SEEDS=50 tries more seeds.
"""

import json
import os
import random
import shutil
import subprocess

import pytest

from checks.run.trace import tracing_available

SEEDS = int(os.environ.get("REUSE_SEEDS", "1"))
STEPS = 20
COMMANDS = {
    "read": "grep -q ok read/a; test $MODE != bad; grep -q ok $OUTSIDE/a; test ! -e $OUTSIDE/b",
    "list": 'test "$(ls list | wc -l)" -eq 2',
    "stat": "test ! -x stat/a; test -s stat/a; test ! -e stat/b; test ! -e local/b; test -d stat/sub || test -e stat/c",
    "link": "grep -q ok link/current || grep -q ok local/a",
    "git": "if git grep -q bad -- git; then exit 1; fi",
    # It rebuilds only what is out of date, and never deletes an output.
    "build": "mkdir -p out; for f in lib/*; do if [ ! out/${f#lib/} -nt $f ]; then cat $f > out/${f#lib/}; fi; done",
    "test": "grep -q ok out/a; if grep -q bad out/*; then exit 1; fi",
}
FILES = dict.fromkeys(
    ["read/a", "list/a", "list/b", "stat/a", "stat/sub/a", "link/a", "link/b", "git/a", "lib/a", "lib/b", "docs/a"],
    "ok1",
) | {".gitignore": "/out/\n/local/\n*.tmp\n"}
NEW = ["list/c", "list/new/a", "stat/b", "stat/c", "git/b", "lib/c", "docs/b"]
IGNORED = ["local/a", "local/b", "list/a.tmp", "lib/a.tmp", "out/a", "out/c"]
EMPTY_FOLDERS = ["list/new", "stat/sub", "docs/new"]


def registry():
    tables = (
        f'[checks.{name}]\ncommand = {json.dumps(command)}\npass_env = ["MODE", "OUTSIDE"]\n'
        for name, command in COMMANDS.items()
    )
    return "".join(tables) + 'after = ["build"]\n'


def passes_in_fresh_clone(repo, commit):
    clone = repo.clone("fresh", "--no-checkout")
    clone.git("checkout", "-q", commit)
    passed = {}
    for name, command in COMMANDS.items():
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=clone.root, capture_output=True)
        passed[name] = done.returncode == 0 and (name != "test" or passed["build"])
    shutil.rmtree(clone.root)
    return passed


def point_link(repo, target):
    (repo.root / "link").mkdir(exist_ok=True)
    (repo.root / "link/current").unlink(missing_ok=True)
    (repo.root / "link/current").symlink_to(target)


def edit(repo, chance, outside, monkeypatch):
    """Make one random edit, and return a description of it."""
    value = chance.choice(["ok2", "ok3", "bad"])  # one size, so that only content tells them apart
    existing = chance.choice([name for name in FILES if "/" in name and (repo.root / name).exists()])
    path, new = repo.root / existing, chance.choice(NEW)
    kinds = "content backdated new delete rename mode link folder ignored force-add outside environment"
    kind = chance.choice(kinds.split())
    match kind:
        case "content":
            path.write_text(value)
        case "backdated":
            before = path.stat()
            path.write_text(value)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        case "new":
            repo.write({new: value})
        case "delete":
            path.unlink()  # which may leave an empty folder
        case "rename":
            (repo.root / new).parent.mkdir(parents=True, exist_ok=True)
            path.rename(repo.root / new)
        case "mode":
            path.chmod(path.stat().st_mode ^ 0o111)
        case "link":
            point_link(repo, chance.choice(["a", "b", "missing", "../docs/a", "../local/a"]))
        case "folder":
            (repo.root / chance.choice(EMPTY_FOLDERS)).mkdir(parents=True, exist_ok=True)
        case "ignored":
            new = chance.choice(IGNORED)
            repo.write({new: chance.choice([value, value, None])})
        case "force-add":
            new = chance.choice(["local/a", "local/b"])
            repo.write({new: value})
            repo.git("add", "-f", new)
        case "outside":
            if tracing_available() and "FOREMERGE_TRACE" not in os.environ:  # only a trace shows such a file
                (outside / chance.choice("aab")).write_text(value)
        case "environment":
            monkeypatch.setenv("MODE", value)
    return kind, existing, new, value


def restore(repo, outside, monkeypatch):
    """Go back to the trunk's files, so that most checks pass most of the time. Ignored files stay."""
    repo.git("reset", "-q", "--hard", "main")
    repo.git("clean", "-qf")
    monkeypatch.setenv("MODE", "ok1")
    (outside / "b").unlink(missing_ok=True)
    if (outside / "a").read_text() == "bad":
        (outside / "a").write_text("ok1")


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("mode", ["traced", "untraced"])
def test_reuse_never_changes_a_verdict(project, monkeypatch, tmp_path, request, seed, mode):
    if mode == "untraced":
        request.getfixturevalue("untraced")
    elif not tracing_available():
        pytest.skip("tracing is unavailable")
    chance, outside = random.Random(f"{mode} {seed}"), tmp_path / "outside"
    monkeypatch.setenv("MODE", "ok1")
    monkeypatch.setenv("OUTSIDE", str(outside))
    main = project(registry(), FILES | {outside / "a": "ok1"})
    point_link(main, "a")
    main.commit()
    worktrees = [main.worktree("one"), main.worktree("two")]
    history, passes, reuses = [], 0, 0
    for _ in range(STEPS if mode == "traced" else STEPS // 4):
        repo = chance.choice(worktrees)
        history.append(
            [repo.root.name, *(edit(repo, chance, outside, monkeypatch) for _ in range(chance.randint(1, 2)))]
        )
        if mode == "untraced":  # only a trace shows that an empty folder was used
            subprocess.run(["find", ".", "-type", "d", "-empty", "-delete"], cwd=repo.root, check=True)
        # An ignored file counts as content only once it is committed.
        if chance.random() < 0.25 and repo.git("status", "--porcelain", "--", ":!local"):
            history.append("verify before the commit")
            assert repo.verify().data["verdict"] != "VERIFIED", history
        expected = passes_in_fresh_clone(main, repo.commit())
        reply = repo.verify()
        assert {name: check["status"] == "passed" for name, check in reply.checks.items()} == expected, history
        assert reply.data["verdict"] == ("VERIFIED" if all(expected.values()) else "FAILED"), history
        passes += sum(expected.values())
        reuses += sum(check["reused"] for check in reply.checks.values())
        if chance.random() < 0.25:
            history.append("land")
            before = main.head
            has_landed = repo.run("land").code == 0
            if main.head != before:
                assert all(passes_in_fresh_clone(main, main.head).values()), history
            elif all(expected.values()) and before == repo.git("merge-base", "HEAD", "main"):
                assert has_landed, history
        if not all(expected.values()) and chance.random() < 0.7:
            history.append("restore")
            restore(repo, outside, monkeypatch)
    if mode == "traced":
        assert reuses > passes / 4
