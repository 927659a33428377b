"""`verify` on shapes that nothing was tuned to (`make bench ROWS=xshapes`)."""

import functools
import os
import shutil
import time
from dataclasses import replace

from gate.ledger.store import new_id, timestamp
from gate.verify.verifications import list_verifications, store
from gate.workspace import Workspace
from tests.bench import inputs
from tests.bench.harness import Side, call
from tests.bench.rows_verify import new_commit


def add_verifications(bench, worktree, number):
    """Copies of a real verification, each with its event and its check's run."""
    call(bench.foremerge, "verify", cwd=worktree.root)
    with Workspace(worktree.root) as workspace, workspace.ledger.transaction():
        [real] = list_verifications(workspace, limit=1)
        run = workspace.ledger.row("SELECT * FROM check_runs")
        for _ in range(number):
            store(workspace.ledger, replace(real, id=new_id("ver")))
            workspace.ledger.insert("check_runs", **run | {"seq": None, "key": os.urandom(16).hex(), "at": timestamp()})


def _cold_and_warm(bench, work, worktree):
    def forget():
        for path in ("--git-dir", "--git-common-dir"):
            shutil.rmtree(worktree.root / worktree.git("rev-parse", path) / "foremerge-gate", ignore_errors=True)

    bench.measure(f"{work}: first `verify`", bench.ours(worktree.root, "verify", prepare=forget), runs=1)
    bench.measure(f"{work}: again", bench.ours(worktree.root, "verify"))
    commit = functools.partial(new_commit, worktree)
    bench.measure(f"{work}: after a commit", bench.ours(worktree.root, "verify", prepare=commit), runs=3)


def many_files(bench):
    for files in (50_000, 500_000):
        repo = inputs.generated(bench, files, size=40)
        repo.commit({"change.txt": ""})
        time.sleep(1.1)
        _cold_and_warm(bench, f"{files:,} small files", repo)
        shutil.rmtree(repo.root)


def large_files(bench):
    repo = inputs.generated(bench, 200)
    repo.git("config", "core.compression", "0")
    repo.commit({f"data/{number}.bin": os.urandom(1 << 20) * 500 for number in range(3)})
    _cold_and_warm(bench, "Three files of 500 MB", inputs.agent_worktree(repo))


def node_modules(bench):
    repo = inputs.generated(bench, 200)
    repo.commit({"foremerge.toml": '[checks.one]\ncommand = ["true"]\n[dependencies.node_modules]\n'})
    worktree = inputs.agent_worktree(repo)
    worktree.write({f"node_modules/p{n // 50}/lib{n // 10 % 5}/f{n}.js": f"// {n}\n" * 400 for n in range(50_000)})
    time.sleep(1.1)
    _cold_and_warm(bench, "A node_modules of 50,000 files", worktree)


def many_worktrees(bench):
    repo = inputs.generated(bench, 200)
    fleet = [repo.worktree(f"agent{number}", {"change.txt": ""}) for number in range(49)]
    _cold_and_warm(bench, "One of 50 worktrees", inputs.agent_worktree(repo))
    together = [(each.root, [bench.foremerge, "verify"]) for each in [repo, *fleet]]
    bench.measure("All 50 at once", Side("foremerge", together), runs=3)


def many_checks(bench):
    repo = inputs.generated(bench, 7000, {f"check{number}": ["true"] for number in range(100)})
    _cold_and_warm(bench, "100 checks, 7,000 files", inputs.agent_worktree(repo))


ROWS = {
    f"xshapes-{shape.__name__}": shape for shape in (many_files, large_files, node_modules, many_worktrees, many_checks)
}
