"""Installs the contestants, and times them."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[2]
KEPT = PROJECT / ".bench"
UV = str(Path(sys.executable).with_name("uv"))
_DROPPED_VARIABLES = ("FOREMERGE_", "GIT_DIR", "VIRTUAL_ENV", "MAKE", "PYTHON")

# A small process of its own, because a child's peak memory starts from its parent's.
_STOPWATCH = """
import json, os, sys, time
began, pids = time.perf_counter(), []
for cwd, argv in json.loads(sys.argv[1]):
    os.chdir(cwd)
    pids.append(os.posix_spawnp(argv[0], argv, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)]))
ended = [os.wait4(pid, 0) for pid in pids]
seconds = time.perf_counter() - began
print(json.dumps([seconds, max(each[2].ru_maxrss for each in ended), any(each[1] for each in ended)]))
"""


class Side(NamedTuple):
    name: str
    commands: list[tuple[Path, list[str]]]
    """Each a folder and an argv. They start together, and all must succeed."""
    prepare: Callable[[], object] = lambda: None
    """Called before each run, and not timed."""


class Sample(NamedTuple):
    seconds: float
    megabytes: float | None = None


def call(*argv, cwd=None):
    done = subprocess.run([str(word) for word in argv], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Bench:
    def __init__(self, scratch):
        self.scratch = scratch
        self.row = ""
        self._lines = []
        # Checks under the gate do not get PYTHONUNBUFFERED and the like, so the peers' must not either.
        for name in [name for name in os.environ if name.startswith(_DROPPED_VARIABLES)]:
            del os.environ[name]
        (scratch / "gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        )
        os.environ.setdefault("UV_CACHE_DIR", call(UV, "cache", "dir").strip())
        os.environ.update(
            GIT_CONFIG_GLOBAL=str(scratch / "gitconfig"),
            XDG_CACHE_HOME=str(scratch / "cache"),
            XDG_CONFIG_HOME=str(scratch / "config"),
            TURBO_TELEMETRY_DISABLED="1",
            TURBO_DAEMON="false",
            TURBO_NO_UPDATE_NOTIFIER="1",
        )

    @cached_property
    def foremerge(self):
        """Installed from a wheel into an environment of its own, as users have it."""
        return str(self.virtualenv(self.scratch / "ours", "--reinstall-package=foremerge-gate", PROJECT) / "foremerge")

    def peer(self, name):
        """The path of pre-commit, or of the native binary of prek, lefthook or turbo."""
        if name == "turbo":
            if not (KEPT / "node_modules/turbo").exists():
                call("npm", "install", "--no-package-lock", "--prefix", KEPT, "turbo")
            return str(next(path for path in KEPT.glob("node_modules/**/*-*64/bin/turbo")))
        if not (KEPT / "peers/bin/lefthook").exists():
            self.virtualenv(KEPT / "peers", "pre-commit", "prek", "lefthook")
        if name == "lefthook":
            machine = {"aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)
            return str(next(KEPT.glob(f"peers/lib/**/lefthook-{sys.platform}-{machine}/lefthook")))
        return str(KEPT / "peers/bin" / name)

    def virtualenv(self, path, *requirements):
        call(UV, "venv", "--clear", "--python", sys.executable, path)
        call(UV, "pip", "install", "--compile-bytecode", "--python", path, *requirements)
        return path / "bin"

    def ours(self, cwd, *args, prepare=lambda: None):
        return Side("foremerge", [(cwd, [self.foremerge, *args])], prepare)

    def compare(self, work, ours, theirs, target, *others, runs=15):
        """`target` is for ours over `theirs`."""
        sides = [ours, theirs, *others]
        mine, *peers = self.time_in_turn(sides, runs)
        for side, samples in zip(sides[1:], peers, strict=True):
            self.report(work, mine, side.name, samples, target if side is theirs else None)

    def time_in_turn(self, sides, runs):
        """Return each side's samples, after one warm-up each."""
        return zip(*[[self.time(side) for side in sides] for _ in range(runs + 1)][1:], strict=True)

    def measure(self, work, side, runs=5):
        self.report(work, [self.time(side) for _ in range(runs)])

    def time(self, side):
        side.prepare()
        commands = json.dumps([(str(cwd), [str(word) for word in argv]) for cwd, argv in side.commands])
        done = subprocess.run(
            [sys.executable, "-S", "-c", _STOPWATCH, commands], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        seconds, memory, failed = json.loads(done.stdout or "[0, 0, true]")
        if failed:
            sys.exit(f"{self.row}: {side.name} failed:\n{done.stderr[-4000:]}")
        return Sample(seconds, memory / (2**20 if sys.platform == "darwin" else 2**10))

    def report(self, work, mine, peer="", theirs=(), target=None):
        """Add a line to the table, from lists of `Sample`. For times that are not a whole process's."""
        ratio = verdict = ""
        if theirs:
            median = _median(mine) / _median(theirs)
            pairs = [one.seconds / other.seconds for one, other in zip(mine, theirs, strict=True)]
            low, _, high = statistics.quantiles(pairs, method="inclusive")
            ratio = f"{median:.2f} ({low:.2f} to {high:.2f})"
            verdict = "" if target is None else f"{target} {'met' if median <= target else 'MISSED'}"
        self._lines.append([self.row.split("-")[0], work, _cell(mine), peer, _cell(theirs), ratio, verdict])
        print(" | ".join(self._lines[-1]), file=sys.stderr, flush=True)

    def table(self):
        header = ["#", "Work", "Ours", "Against", "Theirs", "Ratio (quartiles)", "Target"]
        return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *self._lines])


def _median(samples):
    return statistics.median(sample.seconds for sample in samples)


def _cell(samples):
    if not samples:
        return ""
    milliseconds, memory = _median(samples) * 1000, max(sample.megabytes or 0 for sample in samples)
    return f"{milliseconds:,.{int(milliseconds < 20)}f} ms" + (f", {memory:.0f} MB" if memory else "")
