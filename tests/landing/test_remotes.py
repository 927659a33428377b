"""Remotes that refuse, race, forget, ask for a password or say nothing."""

import http.server
import threading

import pytest

from tests.landing.team import (
    COMMITTED,
    DELIVERED,
    DROPS_LIB,
    FILES,
    USES_LIB,
    accepted,
    edit,
    failure,
    files,
    hook,
    is_green,
    landed,
    offer,
    outcomes,
    push,
    refused,
    results,
    tips,
)
from tests.support.processes import is_alive, lines


def test_a_rejected_push_is_not_delivery(main):
    agent, tip = offer(main, "agent"), main.head
    refusal = hook(main.origin, "pre-receive", "echo main is protected; exit 1")
    reply = agent.run("land")
    assert (reply.code, outcomes(reply)) == (4, {"agent": refused("push-rejected")})
    assert "main is protected" in results(reply)["agent"]["message"]
    assert (main.head, main.origin.head) == (tip, tip)
    refusal.unlink()
    assert landed(main) == {"agent": DELIVERED}


@pytest.mark.parametrize(("theirs", "outcome"), [({"rival.txt": ""}, DELIVERED), (USES_LIB, refused("checks-failed"))])
def test_after_a_rivals_push_it_is_merged_and_checked_again(main, theirs, outcome):
    agent, rival = offer(main, "agent", DROPS_LIB), main.origin.clone("rival")
    rival.commit(theirs)
    hook(main, "pre-push", f'rm "$0"; unset GIT_DIR; git -C {rival.root} push -q')
    assert landed(main, agent) == {"agent": outcome}
    assert rival.head in main.origin.git("rev-list", "main")
    assert all(is_green(main.origin, tip) for tip in tips(main.origin))


def test_a_remote_that_keeps_moving_is_given_up_on(main, monkeypatch):
    monkeypatch.setattr("gate.landing.land.MAX_RESTARTS", 2)
    offer(main, "agent")
    rival = main.origin.clone("rival")
    hook(main, "pre-push", f"unset GIT_DIR; cd {rival.root}; git commit -qm Again --allow-empty; git push -q")
    assert landed(main) == {"agent": refused("push-rejected")}
    assert len(tips(main.origin)) == 2


LOSSES = {
    "rewound": "git update-ref $ref $old",
    "reverted": "git update-ref $ref $(git commit-tree -m Undo -p $new $old^{tree})",
    "overwritten": "git update-ref $ref $(git commit-tree -m Other -p $new other^{tree})",
    "deleted": "git update-ref -d $ref",
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_remote_that_takes_the_push_and_loses_the_content(main, loss):
    agent, tip = offer(main, "agent", edit(3, "ours")), main.head
    main.worktree("other", edit(3, "other")).git("push", "-q", "origin", "other")
    hook(main.origin, "post-receive", f"read old new ref; {LOSSES[loss]}")
    assert landed(main, agent) == {"agent": refused("remote-content-mismatch")}
    assert (failure(agent).paths, main.head) == (["notes.txt"], tip)


def test_the_command_line_does_not_call_lost_content_delivered(main):
    agent = offer(main, "agent")
    hook(main.origin, "post-receive", "read old new ref; git update-ref $ref $old")
    reply = agent.run("land")
    [result] = reply.data["results"]
    assert (reply.code, result["status"], result["reason"]) == (4, "ACCEPTED", "remote-content-mismatch")


def test_what_the_remote_has_lost_since_is_landed_again(main):
    agent, tip = offer(main, "agent"), main.head
    assert landed(main) == {"agent": DELIVERED}
    main.origin.git("update-ref", "refs/heads/main", tip)
    assert landed(main, agent) == {"agent": DELIVERED}
    assert main.origin.head == main.head != tip


def test_commits_that_were_dropped_from_the_remote_do_not_come_back(main):
    tip = main.head
    push(main, {"secret.txt": "oops\n"})
    offer(main, "agent")
    main.origin.git("update-ref", "refs/heads/main", tip)
    assert landed(main) == {"agent": DELIVERED}
    assert main.origin.git("log", "main", "--", "secret.txt") == ""


def test_local_commits_and_tags_are_never_pushed(main):
    main.git("config", "push.followTags", "true")
    main.git("tag", "-am", "Private", "v0")
    offer(main, "before")
    local = main.commit({"private.txt": "not yet\n"})
    offer(main, "after")
    reply = main.run("land", "--all")
    assert outcomes(reply) == {"before": DELIVERED, "after": DELIVERED}
    assert "left as it is" in results(reply)["after"]["message"]
    assert files(main.origin) - set(FILES) == {"README.md", "foremerge.toml", "before.txt", "after.txt"}
    assert local not in main.origin.git("rev-list", "--all")
    assert (main.head, main.origin.git("tag")) == (local, "")


def test_what_landed_here_is_pushed_later_as_the_same_commits(team):
    main = team(remote=False)
    late, early = offer(main, "late"), offer(main, "early")
    assert landed(main, early) | landed(main, late) == {"early": COMMITTED, "late": COMMITTED}
    assert (tips(main.origin), landed(main)) == ([], {})
    tip = main.head
    assert landed(main, push=True) == {"early": DELIVERED, "late": DELIVERED}
    assert main.origin.head == main.head == tip


@pytest.mark.parametrize("strategy", ["merge", "squash"])
def test_work_on_the_trunk_itself(team, strategy):
    main = team(strategy=strategy)
    main.commit({"one.txt": ""})
    main.commit({"two.txt": ""})
    accepted(main)
    assert landed(main) == {"main": DELIVERED}
    assert main.origin.head == main.head
    assert {"one.txt", "two.txt"} <= files(main.origin)
    assert main.git("log", "-1", "--format=%s") == (
        "Merge local commits into main" if strategy == "merge" else "Change"
    )


def test_a_remote_that_hangs_is_stopped(main, tmp_path, monkeypatch):
    offer(main, "agent")
    main.git("config", "remote.origin.uploadpack", f"echo $$ > {tmp_path}/pid; exec sleep 600 #")
    monkeypatch.setenv("FOREMERGE_REMOTE_TIMEOUT_SECONDS", "1")
    result = results(main.run("land", "--all"))["agent"]
    assert (result["status"], result["reason"]) == refused("integration-error")
    assert "no answer in 1s" in result["message"]
    assert not any(is_alive(pid) for pid in lines(tmp_path / "pid"))


def test_a_remote_that_wants_a_password_gets_no_prompt(main, monkeypatch):
    class AsksForPassword(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    offer(main, "agent")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), AsksForPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        main.git("config", "remote.origin.pushurl", f"http://127.0.0.1:{server.server_port}/project.git")
        result = results(main.run("land", "--all"))["agent"]
        server.shutdown()
    assert (result["status"], result["reason"]) == refused("push-rejected")
    assert "credential helper" in result["message"]


@pytest.mark.parametrize("clone", [["--bare"], ["--depth=1"], ["--filter=blob:none"]])
def test_other_kinds_of_clone(main, clone):
    push(main, {"earlier.txt": ""})
    main.origin.git("config", "uploadpack.allowFilter", "true")
    repo = main.origin.clone("clone", *clone)
    offer(repo, "agent", edit(3, "ours"))
    push(main, edit(25, "theirs"))
    assert landed(repo) == {"agent": DELIVERED}
    assert repo.head == main.origin.head
    assert {"ours", "theirs"} <= set(main.origin.git("show", "main:notes.txt").splitlines())


def test_sha256_odd_paths_and_a_tag_named_like_the_trunk(team):
    main = team(init=["--object-format=sha256", "--initial-branch=develop"], strategy="squash")
    main.git("config", "foremerge.trunk", "develop")
    odd = "a b\n\udcff.txt"
    offer(main, "one", {odd: "one\n"})
    two = offer(main, "two", {odd: "two\n"})
    main.git("tag", "develop", two.head)
    reply = main.run("land", "--all")
    assert outcomes(reply) == {"one": DELIVERED, "two": refused("merge-conflict")}
    assert (results(reply)["two"]["paths"], (main.root / odd).read_text()) == ([odd], "one\n")
