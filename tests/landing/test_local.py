"""Landing in a local branch, which somebody may have checked out and be working in."""

import shutil
import subprocess

import pytest

from tests.landing.team import (
    COMMITTED,
    DROPS_LIB,
    FILES,
    TEST,
    accepted,
    edit,
    failure,
    files,
    landed,
    offer,
    outcomes,
    refused,
    registry,
    results,
)

BLOCKED = refused("target-checkout-blocked")


def test_unrelated_edits_stay_whatever_the_settings(solo):
    agent = offer(solo, "agent")
    solo.git("config", "branch.main.mergeOptions", "--squash")
    solo.write({"lib.txt": "staged\n"})
    solo.git("add", "lib.txt")
    solo.write({"notes.txt": "edited\n", "untracked.txt": ""})
    before = solo.git("status", "--porcelain")
    reply = agent.run("land")
    assert (reply.code, outcomes(reply)) == (0, {"agent": COMMITTED})
    assert (solo.git("status", "--porcelain"), (solo.root / "agent.txt").read_text()) == (before, "agent\n")


@pytest.mark.parametrize(("mine", "theirs"), [("notes.txt", "notes.txt"), (".env", ".env"), ("build/out", "build")])
def test_a_file_in_the_way_blocks_only_the_change_that_would_overwrite_it(solo, mine, theirs):
    agent = solo.worktree("agent")
    agent.write({theirs: "theirs\n"})
    agent.git("add", "-f", theirs)
    agent.commit()
    agent.id = accepted(agent)
    offer(solo, "other")
    solo.git("config", "merge.autoStash", "true")
    solo.write({mine: "mine\n"})
    assert (landed(solo), failure(agent).paths) == ({"agent": BLOCKED, "other": COMMITTED}, [theirs])
    assert ((solo.root / mine).read_text(), solo.git("stash", "list")) == ("mine\n", "")


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("-c sequence.editor=true rebase -i --exec=false HEAD~", "rebase --abort"),
        ("bisect start @ @~2", "bisect reset"),
    ],
)
def test_a_target_in_mid_rebase_is_left_alone(solo, start, end):
    solo.commit({"one.txt": ""})
    tip = solo.commit({"two.txt": ""})
    offer(solo, "agent")
    subprocess.run(["git", *start.split()], cwd=solo.root, capture_output=True)
    assert (landed(solo), solo.git("rev-parse", "main")) == ({"agent": BLOCKED}, tip)
    solo.git(*end.split())
    assert landed(solo) == {"agent": COMMITTED}


def test_a_blocked_checkout_does_not_undo_a_delivery(main):
    offer(main, "agent", edit(3, "ours"))
    main.write({"notes.txt": "mine\n"})
    result = results(main.run("land", "--all"))["agent"]
    assert (result["status"], "still behind" in result["message"]) == ("DELIVERED", True)
    assert (main.root / "notes.txt").read_text() == "mine\n"


@pytest.mark.usefixtures("untraced")
def test_a_commit_on_the_target_during_the_checks_is_merged_and_checked_too(project, tmp_path):
    once = tmp_path / "once"
    once.touch()
    solo = project(registry(remote=False, test=f"cat {once} | sh; {TEST}"), FILES)
    offer(solo, "agent", DROPS_LIB)
    once.write_text(f": > {once}; cd {solo.root}; printf lib.txt > needs/lib; git add needs; git commit -qm Meanwhile")
    assert landed(solo) == {"agent": refused("checks-failed")}
    assert solo.git("log", "-1", "--format=%s") == "Meanwhile"


def test_into_a_branch_that_is_checked_out_nowhere_takes_only_the_changes_own_commits(solo):
    solo.git("branch", "release")
    tip = solo.commit({"unreleased.txt": ""})
    offer(solo, "agent")
    for dry_run in (True, False):
        assert landed(solo, into="nowhere", dry_run=dry_run) == {"agent": refused("integration-error")}
    assert landed(solo, into="release") == {"agent": COMMITTED}
    assert (files(solo, "release") ^ files(solo), solo.head) == ({"agent.txt", "unreleased.txt"}, tip)


def test_a_squash_keeps_the_authors_and_the_message(project):
    solo = project(registry(remote=False, strategy="squash"), FILES)
    agent = solo.worktree("agent")
    agent.write({"a.txt": ""})
    agent.git("add", "-A")
    agent.git("commit", "-qsm", "Add a\n\nWhy.", "--author=Änn <ann@example.invalid>")
    id = accepted(agent)
    landed(solo)
    assert solo.git("log", "-1", "--format=%an%n%B").splitlines() == [
        *("Änn", "Add a", "", "Why.", ""),
        "Signed-off-by: Test <test@example.invalid>",
        f"Foremerge-Changeset: {id}",
        "Foremerge-Verdict: VERIFIED",
    ]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_the_landing_commit_is_signed_where_commits_are(solo, tmp_path):
    offer(solo, "agent")
    for key, value in {"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": tmp_path / "key"}.items():
        solo.git("config", key, value)
    assert landed(solo) == {"agent": refused("integration-error")}
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    assert landed(solo) == {"agent": COMMITTED}
    assert "BEGIN SSH SIGNATURE" in solo.git("cat-file", "commit", "main")
