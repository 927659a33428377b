"""Which registry verifies a landing, and what an override waives."""

import pytest

from gate.accept.policy import Overrides
from tests.landing.team import (
    DELIVERED,
    DROPS_LIB,
    LINES,
    USES_LIB,
    accepted,
    edit,
    failure,
    landed,
    offer,
    outcomes,
    push,
    refused,
    registry,
    results,
)

BY_A_PERSON = ("--allow-protected", "--override-reason", "new runner")
BROKEN = {"needs/x": "nothing"}


def test_a_person_replaces_the_test_runner(main):
    agent = main.worktree("agent", {"foremerge.toml": registry(test="test -e README.md"), **BROKEN})
    reply = agent.run("land", *BY_A_PERSON)
    assert (reply.code, outcomes(reply)) == (0, {"agent": DELIVERED})
    assert main.origin.git("log", "-1", "--format=%(trailers)").splitlines()[1:] == [
        "Foremerge-Verdict: UNVERIFIED (protected-path)",
        "Foremerge-Override: new runner",
    ]
    record = main.run("log", "show", results(reply)["agent"]["verification_id"]).data
    assert (record["verdict"], record["reason"]) == ("UNVERIFIED", "protected-path")


def test_a_person_repairs_a_malformed_registry(main):
    offer(main, "waiting")
    push(main, {"foremerge.toml": "[checks"})
    assert main.run("land", "--all").error["code"] == "INVALID_REGISTRY"
    offer(main, "repair", {"foremerge.toml": registry()}, allow_protected=True)
    assert landed(main) == {"repair": DELIVERED, "waiting": DELIVERED}


@pytest.mark.parametrize(
    ("theirs", "reason"),
    [(registry(test="test ! -e agent.txt"), "checks-failed"), ("[checks", "not-ready"), ("", "not-ready")],
)
def test_the_registry_is_the_remotes_as_of_the_landing(main, theirs, reason):
    offer(main, "agent")
    push(main.origin.clone("rival"), {"foremerge.toml": theirs})
    assert landed(main) == {"agent": refused(reason)}


def test_an_unpushed_registry_does_not_verify_what_goes_to_the_remote(main):
    main.commit({"foremerge.toml": registry(test="true")})
    offer(main, "agent", BROKEN)
    accepted(main)
    assert landed(main) == {"agent": refused("checks-failed"), "main": refused("not-ready")}


@pytest.mark.parametrize("moved", [False, True])
def test_a_path_that_became_protected_after_acceptance_needs_a_person(main, moved):
    agent, path = offer(main, "agent", edit(3, "ours")), "guarded.txt" if moved else "notes.txt"
    push(main, {"notes.txt": None} | {path: LINES, "foremerge.toml": registry(more=f'protected = ["{path}"]')})
    assert (landed(main), failure(agent).paths) == ({"agent": refused("not-ready")}, [path])
    assert "--allow" not in failure(agent).message
    assert landed(main, agent, overrides=Overrides(allow_protected=True, reason="fine")) == {"agent": DELIVERED}
    assert "Foremerge-Verdict: UNVERIFIED (protected-path)" in main.origin.git("log", "-1")


def test_one_changes_override_waives_nothing_for_another(main):
    offer(main, "excused", BROKEN, allow_failed=True)
    offer(main, "guilty", DROPS_LIB)
    offer(main, "good")
    push(main, USES_LIB)
    assert landed(main) == {"guilty": refused("checks-failed"), "good": DELIVERED, "excused": DELIVERED}
    assert "Foremerge-Verdict: FAILED (check-failed)" in main.origin.git("log", "-1")


def test_an_override_waives_only_the_checks_that_it_was_for(main):
    offer(main, "excused", BROKEN, allow_failed=True)
    push(main, {"foremerge.toml": registry(more='[checks.lint]\ncommand = "test ! -e needs/x"')})
    assert landed(main) == {"excused": refused("checks-failed")}


def test_unverified_work_lands_while_the_policy_is_advisory(team):
    absent = '[checks.absent]\ncommand = ["no-such-program"]'
    main = team(more=f'policy = "advisory"\n{absent}')
    first, second = offer(main, "first"), offer(main, "second")
    assert landed(main, first) == {"first": DELIVERED}
    assert "Foremerge-Verdict: UNVERIFIED (not-ready)" in main.origin.git("log", "-1")
    push(main, {"foremerge.toml": registry(more=absent)})
    assert landed(main, second) == {"second": refused("not-ready")}
