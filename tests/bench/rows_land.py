"""Landing: a batch against one change at a time, and the proof of delivery."""

import itertools

from tests.bench import inputs
from tests.bench.harness import Side, call

_ROUNDS = itertools.count()
_LOOP = 'for tree; do git -C "$tree" rebase -q main; (cd "$tree"; sh check.sh); git merge -q --ff-only {}; done'


def _eight_changes(bench, files):
    repo = inputs.generated(bench, files)
    quick = repo.root.with_name("quick")
    repo.write({"check.sh": f"cat *.txt >/dev/null; test -e {quick} || sleep 2\n"})
    inputs.register(repo, {"test": ["sh", "check.sh"]})
    fleet = [repo.worktree(f"agent{number}") for number in range(8)]

    def commit():
        for worktree in fleet:
            worktree.git("reset", "-q", "--hard", "main")
            worktree.commit({f"{worktree.root.name}.txt": f"{next(_ROUNDS)}\n"})

    def commit_and_accept():
        """Acceptance is not timed, so its check need not take two seconds. Landing reuses none of those passes."""
        commit()
        quick.touch()
        for worktree in fleet:
            call(bench.foremerge, "accept", cwd=worktree.root)
        quick.unlink()

    loop = ["sh", "-ec", _LOOP.format('"${tree##*/}"'), "sh", *(worktree.root for worktree in fleet)]
    serial = Side("rebase, check, fast-forward", [(repo.root, loop)], commit)
    return bench.ours(repo.root, "land", "--all", prepare=commit_and_accept), serial


def s7(bench):
    bench.compare("Landing 8 accepted changes, a 2 s check", *_eight_changes(bench, 200), 0.25, runs=3)


def large(bench):
    ours, serial = _eight_changes(bench, 20_000)
    bench.compare("Landing 8 accepted changes, a 2 s check, 20,000 files", ours, serial, None, runs=3)
    bench.measure("`reconcile` after that", bench.ours(ours.commands[0][0], "reconcile"))


ROWS = {"S7": s7, "xland": large}
