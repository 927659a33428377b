"""Dependencies, stacked branches and tasks' parents."""

import pytest

from gate.landing.land import land
from gate.landing.manual import discard_work
from gate.landing.selection import Request
from gate.verify.reuse import Options
from gate.verify.verify import verify
from gate.workspace import Workspace
from tests.landing.team import (
    COMMITTED,
    DELIVERED,
    DROPS_LIB,
    USES_LIB,
    accepted,
    files,
    landed,
    landed_ids,
    offer,
    push,
    refused,
    tips,
)
from tests.support.crew import call


def declare(change, **columns):
    """Give the change's intent a dependency or a target."""
    with Workspace(change.root) as workspace:
        ledger = workspace.ledger
        if needed := columns.pop("needs", None):
            columns["depends_on"] = [ledger.find("changesets", "chg", needed.id)["intent_id"]]
        ledger.update("intents", ledger.find("changesets", "chg", change.id)["intent_id"], **columns)


def test_nothing_lands_without_its_dependency_which_is_brought_along(main):
    user, library = offer(main, "user"), offer(main, "library", DROPS_LIB)
    declare(user, needs=library)
    offer(library, "stacked")
    push(main, USES_LIB)
    waiting = dict.fromkeys(["user", "stacked"], refused("not-ready"))
    assert landed(main) == {"library": refused("checks-failed"), **waiting}
    push(main, {"needs/lib": None})
    assert landed(main, user) == {"library": DELIVERED, "user": DELIVERED}
    assert landed_ids(main.origin) == [library.id, user.id]


def test_the_result_says_what_lands_unexpectedly(solo):
    bottom = offer(solo, "bottom")
    top = offer(bottom, "top")
    moved = top.commit({"later.txt": ""})
    with Workspace(bottom.root) as workspace:
        discard_work(workspace, None, "a dead end")
        [result] = land(workspace, Request(all=True)).results
    assert result.landed
    assert f"{bottom.id} (bottom, DISCARDED)" in result.message
    assert f"top has since moved to {moved[:8]}" in result.message


@pytest.mark.parametrize(("strategy", "together"), [("merge", False), ("squash", True)])
def test_a_stack_lands_from_the_bottom(team, strategy, together):
    main = team(strategy=strategy)
    bottom = offer(main, "bottom", {"stack.txt": "first\n"})
    top = offer(bottom, "top", {"stack.txt": "second\n"})
    first = {} if together else landed(main, bottom)
    assert first | landed(main, top) == {"bottom": DELIVERED, "top": DELIVERED}
    assert (landed_ids(main.origin), main.origin.git("show", "main:stack.txt")) == ([bottom.id, top.id], "second")


def test_a_branch_goes_on_after_its_squash_and_may_revert_it(team):
    main = team(strategy="squash")
    agent = main.worktree("agent", {"a.txt": ""})
    for debug in ("", None, "", None):
        agent.commit({"debug.txt": debug})
        accepted(agent)
        assert landed(main) == {"agent": DELIVERED}
    assert files(main.origin) & {"a.txt", "debug.txt"} == {"a.txt"}


def test_a_merge_that_would_keep_what_the_branch_took_back_does_not_land(solo):
    agent = solo.worktree("agent", {"a.txt": "", "debug.txt": ""})
    solo.git("merge", "-q", "--squash", "agent")
    solo.commit()
    agent.commit({"debug.txt": None, "b.txt": ""})
    accepted(agent)
    assert landed(solo) == {"agent": refused("content-missing")}


def test_another_agents_unaccepted_commits_do_not_land_with_it(main):
    bottom = main.worktree("bottom", {"draft.txt": ""})
    with Workspace(bottom.root) as workspace:
        verify(workspace, Options())
    offer(bottom, "top")
    assert landed(main) == {"top": refused("not-ready")}
    accepted(bottom)
    assert landed(main) == {"bottom": DELIVERED, "top": DELIVERED}


def test_a_task_lands_in_its_parent_which_stays_local_until_the_remote_has_it(main):
    feature = main.worktree("feature", {"feature.txt": ""})
    declare(offer(feature, "child"), target="feature")
    assert landed(main) == {"child": COMMITTED}
    assert (landed(main), "child.txt" in files(feature, "HEAD"), tips(main.origin)) == ({}, True, [])
    accepted(feature)
    assert landed(main) == {"feature": DELIVERED}
    assert {"child.txt", "feature.txt"} <= files(main.origin)


def test_a_dependency_that_was_discarded_as_landed_is_not_waited_for(solo):
    user, library = offer(solo, "user"), offer(solo, "library")
    declare(user, needs=library)
    carrier = solo.worktree("carrier", {"library.txt": "library\n"})
    call(library, discard_work, None, "it goes in with other work", landed_ref=carrier.head)
    solo.git("merge", "-q", "--no-ff", "--no-commit", "carrier")
    solo.commit({"library.txt": "reworded in the merge\n"})
    assert landed(solo, user) == {"user": COMMITTED}
