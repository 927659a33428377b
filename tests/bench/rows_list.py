"""`list`, on a fleet of large worktrees."""

import itertools
import time

from tests.bench import inputs
from tests.bench.harness import call
from tests.support.repos import Repo


def fleet(bench):
    repo, rounds = inputs.generated(bench, 7000), itertools.count()
    for number in range(20):
        call(bench.foremerge, "task", f"t{number}", "--no-launch", cwd=repo.root)
        Repo(repo.root.with_name(f"repo-agent-t{number}")).commit({f"t{number}.txt": "work\n"})
    time.sleep(1.1)  # a file can be trusted only once its second is over

    def move_trunk():
        repo.commit({"trunk.txt": f"{next(rounds)}\n"})

    work = "`list`, 20 worktrees of 7,000 files"
    bench.measure(f"{work}, the first time", bench.ours(repo.root, "list"), runs=1)
    bench.measure(f"{work} (target: 1,000 ms)", bench.ours(repo.root, "list"))
    bench.measure(f"{work}, after the trunk has moved", bench.ours(repo.root, "list", prepare=move_trunk))


ROWS = {"list": fleet}
