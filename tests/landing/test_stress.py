"""Three clones land 24 changes on one remote at once, and are killed at random. STRESS_SEEDS=20 runs more seeds."""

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
from tests.support.repos import finish

KILLS = 2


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


@pytest.mark.parametrize("seed", range(int(os.environ.get("STRESS_SEEDS", "1"))))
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
