"""Landings that are killed, interrupted or kept waiting."""

import os
import shutil
import signal

import pytest

from gate.landing.reconcile import reconcile
from gate.landing.targets import landing_lock
from gate.workspace import Workspace
from tests.landing.team import (
    DELIVERED,
    accepted,
    landed,
    landed_ids,
    offer,
    outcomes,
    push,
    refused,
    status,
)
from tests.support.processes import eventually, until_exists
from tests.support.repos import Repo, finish


def killed_at(repo, verb, when, folder):
    """Run `land --all`, and kill its whole process group before or after its `git VERB`."""
    git = f'{shutil.which("git")} "$@"'
    shim = f"""#!/bin/sh
case " $* " in *" {verb} "*) ;; *) exec {git} ;; esac
{git if when == "after" else ""}
{until_exists(folder / "pid")}
kill -9 -"$(cat {folder}/pid)"
exit 1
"""
    Repo(folder).write({"git": shim})
    call = repo.start("land", "--all", env={"PATH": f"{folder}:{os.environ['PATH']}"}, start_new_session=True)
    (folder / "pid").write_text(str(call.pid))
    assert finish(call).code == -signal.SIGKILL


STEPS = [
    (True, "worktree add", "after"),
    (True, "push", "before"),
    (True, "push", "after"),
    (True, "--ff-only", "before"),
    (False, "--ff-only", "before"),
    (False, "--ff-only", "after"),
]


@pytest.mark.parametrize(("remote", "verb", "when"), STEPS)
def test_a_killed_landing_is_finished_or_undone(team, tmp_path, remote, verb, when):
    main = team(remote=remote, strategy="squash")
    target, arrived = (main.origin, "DELIVERED") if remote else (main, "COMMITTED")
    changes = [offer(main, "one"), offer(main, "two")]
    killed_at(main, verb, when, tmp_path / "shim")
    assert {status(change) for change in changes} == {"INTEGRATING"}
    if when == "before":
        with Workspace(main.root) as workspace:
            reconcile(workspace)
        assert {status(change) for change in changes} == {arrived if landed_ids(target) else "ACCEPTED"}
    landed(main)
    assert {status(change) for change in changes} == {arrived}
    assert landed_ids(target) == [change.id for change in changes]
    assert (main.head, main.git("status", "--porcelain")) == (target.head, "")


def test_a_killed_push_that_was_reverted_meanwhile_is_not_delivered(main, tmp_path):
    agent = offer(main, "agent")
    killed_at(main, "push", "after", tmp_path / "shim")
    push(main, {"agent.txt": None})
    assert landed(main, agent) == {"agent": refused("content-missing")}


def test_a_waiter_takes_over_from_a_killed_holder_and_lands_only_its_own(team, tmp_path):
    go = tmp_path / "go"
    go.touch()
    main = team(test=f"touch {tmp_path}/started; {until_exists(go, is_input=True)}")
    first, second = offer(main, "first"), offer(main, "second")
    go.unlink()
    (tmp_path / "started").unlink()
    holder = main.start("land", first.id)
    eventually((tmp_path / "started").exists)
    waiter = main.start("land", second.id)
    eventually(lambda: status(second) == "INTEGRATING")
    holder.kill()
    finish(holder)
    go.touch()
    assert outcomes(finish(waiter)) == {"second": DELIVERED}
    assert (status(first), landed_ids(main.origin)) == ("ACCEPTED", [second.id])


def test_a_waiter_that_gives_up_or_is_stopped_leaves_the_queue(main):
    agent = offer(main, "agent")
    with Workspace(main.root) as workspace, landing_lock(workspace):
        reply = agent.run("land", env={"FOREMERGE_LANDING_WAIT_SECONDS": "0"})
        assert (reply.code, outcomes(reply)) == (4, {"agent": refused("lock-timeout")})
        waiter = main.start("land", agent.id)
        eventually(lambda: status(agent) == "INTEGRATING")
        agent.commit({"agent.txt": "better\n"})
        accepted(agent)
        waiter.terminate()
        assert (finish(waiter).code, status(agent)) == (143, "SUPERSEDED")
