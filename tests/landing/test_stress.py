"""Landings run at once and are killed at random, while files are saved and secrets printed.

STRESS_SEEDS=20 runs more seeds.
"""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from tests.landing.team import (
    ALREADY,
    DROPS_LIB,
    USES_LIB,
    edit,
    files,
    is_green,
    landed,
    landed_ids,
    offer,
    push,
    status,
    tips,
)
from tests.support.crew import task
from tests.support.processes import eventually, until_exists
from tests.support.repos import finish

KILLS = 2
SEEDS = range(int(os.environ.get("STRESS_SEEDS", "1")))


def plan(rng):
    """Each change's files. A bad one passes alone and fails on the remote; of two rivals, exactly one can land."""
    changes = {f"good{number}": edit(2 * number, f"good {number}") if number < 6 else {} for number in range(16)}
    changes |= {f"bad{number}": DROPS_LIB for number in range(2)}
    for side in "ab":
        changes |= {f"rival{line}{side}": edit(line, side) for line in (20, 25)}
    changes |= {"rival0a": {"needs/spare": "spare.txt"}, "rival0b": {"spare.txt": None}}
    return {name: changes[name] | {f"{name}.txt": name} for name in rng.sample(sorted(changes), len(changes))}


def land_under_fire(clone, changes, origin, rng):
    for _ in range(KILLS):
        ids = [change.id for change in rng.sample(changes, 3)]
        call = clone.start("land", *rng.choice([ids, ["--all"]]), start_new_session=True)
        list(islice(call.stderr, rng.randrange(1, 16)))  # each step of a landing prints a line
        time.sleep(rng.random() / 20)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(call.pid, signal.SIGKILL)
        finish(call)
        delivered = {f"{change.root.name}.txt" for change in changes if status(change) == "DELIVERED"}
        assert delivered <= files(origin)
    return {reason for _, reason in landed(clone).values()}


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clones_land_every_good_change_exactly_once(team, seed):
    rng, main = random.Random(seed), team(strategy=("squash", "merge")[seed % 2])
    push(main, {"spare.txt": ""})
    clones = [main.origin.clone(f"clone{number}") for number in range(3)]
    changes = {name: offer(clones[number % 3], name, edits) for number, (name, edits) in enumerate(plan(rng).items())}
    push(main, USES_LIB)

    shares = [list(changes.values())[number::3] for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        dice = [random.Random(rng.random()) for _ in clones]
        reasons = set().union(*pool.map(land_under_fire, clones, shares, [main.origin] * 3, dice))

    assert reasons <= {None, ALREADY, "checks-failed", "merge-conflict"}
    arrived = {name for name in changes if f"{name}.txt" in files(main.origin)}
    expected = [f"good{number}" for number in range(16)] + ["rival0", "rival20", "rival25"]
    assert sorted(name.rstrip("ab") for name in arrived) == sorted(expected)
    assert sorted(landed_ids(main.origin)) == sorted(changes[name].id for name in arrived)
    assert all(is_green(main.origin, tip) for tip in tips(main.origin))
    for name, change in changes.items():
        assert status(change) == ("DELIVERED" if name in arrived else "ACCEPTED"), name


def merge_while_saving(main, worktree, saved, kill, signals):
    """Save files while the task's check runs, perhaps kill that run, and merge again. Returns all the output."""
    name = worktree.root.name
    call = main.start("merge", worktree.root, text=True, start_new_session=True)
    eventually((signals / f"{name}.running").exists)
    worktree.write(saved)
    if kill:
        os.killpg(call.pid, signal.SIGKILL)
    (signals / f"{name}.go").touch()
    return [finish(call), main.run("merge", worktree.root)]


@pytest.mark.parametrize("trace", ["true", "false"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_saved_file_is_lost_and_no_printed_secret_is_kept(team, tmp_path, monkeypatch, seed, trace):
    rng = random.Random(f"{seed} {trace}")
    secrets = in_file, in_variable, in_url = [f"planted{rng.getrandbits(64):x}" for _ in range(3)]
    monkeypatch.setenv("FOREMERGE_TRACE", trace)
    monkeypatch.setenv("SERVICE_TOKEN", in_variable)
    monkeypatch.setenv("SERVICE_URL", f"https://user:{in_url}@example.invalid/")
    own = f'{tmp_path}/"${{PWD##*/}}"'
    pause = f"case $PWD in *-agent-*) touch {own}.running; {until_exists(f'{own}.go')};; esac"
    build = "test -e nothing.txt || { mkdir -p build; date > build/out; }"
    script = f"cat .env *.txt; echo printed $SERVICE_TOKEN $SERVICE_URL >&2; {build}; {pause}"
    check = f"[checks.noisy]\ncommand = '''{script}; test ! -e bad.txt'''\npass_env = ['SERVICE_*']\n"
    main = team(more=f'{check}[dependencies.".env"]\ncopy = true\n')
    main.write({".env": f"PASSWORD={in_file}\n"})
    untracked, ignored = (
        rng.choice(["DESIGN.md", "page.html", "docs/plan.yaml"]),
        f"build/{rng.choice(['a.md', 'b.js'])}",
    )
    saved = {"untracked": {untracked: "work"}, "ignored": {ignored: "work"}, "bad": {untracked: "1", ignored: "2"}}
    saved["nothing"] = {}
    tasks = {name: task(main, name, {f"{name}.txt": name}) for name in saved}
    killed = rng.choice(sorted(saved))

    with ThreadPoolExecutor(len(tasks)) as pool:
        runs = [
            pool.submit(merge_while_saving, main, tasks[name], saved[name], name == killed, tmp_path) for name in tasks
        ]
        replies = [reply for run in runs for reply in run.result()]
    replies += [main.run("log", "bad"), main.run("cleanup", "--yes"), main.run("list")]

    for name, contents in saved.items():
        assert {path: (tasks[name].root / path).read_text() for path in contents} == contents
    assert {"ignored.txt", "nothing.txt"} <= files(main.origin)
    assert not tasks["nothing"].root.exists()
    output = "".join(reply.stdout + reply.stderr for reply in replies)
    stored = b"".join(path.read_bytes() for path in (main.root / ".git").rglob("*") if path.is_file())
    objects = main.git("cat-file", "--batch-all-objects", "--batch")
    assert "printed" in output and b"PASSWORD=" in stored
    assert [secret for secret in secrets if secret in output + objects or secret.encode() in stored] == []
