"""Manual and pull-request mode. A second clone plays the host, which squashes pull requests."""

import pytest

from tests.support.crew import FILES, REGISTRY, agent, commits, files, listed, task, traces
from tests.support.servers import code, daemon

OPEN = 'open = \'test ! -e "$HOME/down"; echo "$FOREMERGE_BRANCH $FOREMERGE_TARGET" >> "$HOME/opened"; echo pull/1\''
SLOW = '[checks.slow]\ncommand = "test ! -e slow.txt"\nstage = "land"\n'


@pytest.fixture
def team(project):
    repo = project(f'{REGISTRY}{SLOW}[landing]\nmode = "pull-request"\n{OPEN}\n', FILES)
    repo.origin = repo.with_remote()
    repo.host = repo.origin.clone("host")
    return repo


def reason(reply):
    return reply.code, reply.data["results"][0]["reason"]


def test_a_pull_request_is_pushed_updated_squashed_and_cleaned_up(team, home):
    trunk, host = team.head, team.host
    reply = team.run("task", "one", *agent(commits("a.txt")))
    merge = reply.data["merge"]
    assert (reply.code, merge["landed"], merge["awaits"], merge["cleanup"]) == (0, False, "pull-request", None)
    assert (merge["results"][0]["status"], merge["results"][0]["message"]) == ("ACCEPTED", "pull/1")
    one = type(team)(team.root.with_name(f"{team.root.name}-agent-one"))
    assert (team.head, team.origin.head, team.origin.git("rev-parse", "agent/one")) == (trunk, trunk, one.head)

    assert "in pull request" in team.run("list").stdout

    host.git("pull", "-q")
    host.git("switch", "-q", "agent/one")
    suggested = host.commit({"suggestion.txt": "s\n"})
    host.git("push", "-q")
    one.git("commit", "-q", "--amend", "-m", "Reworded")
    assert reason(one.run("land")) == (4, "push-rejected")
    assert team.origin.git("rev-parse", "agent/one") == suggested
    one.git("pull", "-q", "--rebase")
    one.git("commit", "-q", "--amend", "-m", "Reworded too")
    assert (one.run("land").code, team.origin.git("rev-parse", "agent/one")) == (0, one.head)
    assert (home / "opened").read_text() == "agent/one main\n"
    assert team.run("cleanup").data["results"][0]["action"] == "kept"

    host.git("switch", "-q", "main")
    host.git("fetch", "-q")
    host.git("merge", "-q", "--squash", "origin/agent/one")
    squashed = host.commit()
    host.git("push", "-q")
    assert [each["status"] for each in team.run("reconcile").data["results"]] == ["DELIVERED"]
    assert team.run("cleanup").data["results"][0]["action"] == "removed"
    assert (traces(team), team.head) == ([], trunk)

    again = task(team, "one", {"b.txt": "b\n"})  # the remote still has the old branch of that name
    assert again.git("rev-parse", "HEAD~") == squashed
    assert (team.run("merge", "one").code, team.origin.git("rev-parse", "agent/one")) == (0, again.head)
    assert (home / "opened").read_text() == "agent/one main\n" * 2


def test_a_synced_pull_request_takes_a_review_and_a_follow_up_to_its_squash_is_flagged(team):
    one, host = task(team, "one", {"a.txt": "a\n"}), team.host

    def push_and_squash():
        assert team.run("merge", "one").code == 0
        host.git("fetch", "-q")
        subjects = host.git("log", "--format=%s", "main..origin/agent/one").splitlines()
        host.git("merge", "-q", "--squash", "origin/agent/one")
        host.commit()
        host.git("push", "-q", "origin", "main", ":agent/one")
        team.run("reconcile")
        return subjects

    team.run("merge", "one")
    host.git("pull", "-q")
    host.commit({"other.txt": ""}, "Other")
    host.git("switch", "-q", "agent/one")
    host.commit({"a.txt": "reviewed\n"}, "Review")
    host.git("switch", "-q", "main")
    host.git("push", "-q", "--all")
    team.run("reconcile")
    team.run("sync", "one")
    team.git(*team.run("merge", "one").data["results"][0]["message"].split("`")[1].split()[1:])
    assert push_and_squash()[:-1] == ["Review"]

    one.commit({"a.txt": "more\n"})
    assert "conflicts in a.txt" in team.run("merge", "one").data["results"][0]["message"]
    assert "one: conflicting" in team.run("list", text=True).stdout
    assert "It conflicts with main." in team.run("review", "one", text=True).stdout
    team.run("sync", "one")
    assert len(push_and_squash()) == 1

    team.run("sync", "--all")
    assert team.run("merge", "--all").code == 0
    assert "planned" not in team.run("status", text=True).stdout


@pytest.mark.parametrize("review", ["amend", "merge"])
def test_following_the_advice_to_merge_a_rewritten_or_merged_pull_request(team, review):
    one, host = task(team, "one", {"a.txt": "a\n"}), team.host
    team.run("merge", "one")
    host.git("pull", "-q")
    host.commit({"first.txt": ""}, "First")
    host.git("switch", "-q", "agent/one")
    host.commit({"review.txt": ""}, "Review")
    if review == "amend":
        host.git("reset", "-q", "--soft", "HEAD~2")
        host.commit(message="Rewritten")
    else:
        host.git("merge", "-q", "--no-edit", "main")
    theirs = host.head
    host.git("switch", "-q", "main")
    host.commit({"second.txt": ""}, "Second")
    host.git("push", "-qf", "--all")
    team.run("reconcile")
    assert team.run("sync", "one").data["note"].endswith("foremerge merge one")
    flag = listed(team)["one"].condition.flags[0]
    assert (flag.state, flag.command) == ("pull request outdated", "foremerge merge one")

    reply = team.run("merge", "one")
    advice = reply.data["results"][0]["message"].split("`")[1]
    assert (reason(reply), advice) == ((4, "push-rejected"), f"git -C {one.root} pull --no-rebase origin agent/one")
    assert team.origin.git("rev-parse", "agent/one") == theirs
    team.git(*advice.split()[1:])
    assert (reason(team.run("merge", "one")), team.origin.git("rev-parse", "agent/one")) == ((0, None), one.head)
    assert team.origin.git("diff", "--name-only", "main...agent/one").split() == ["a.txt", "review.txt"]
    assert team.origin.git("merge-base", theirs, "agent/one") == theirs


def test_nothing_is_pushed_past_a_landing_check_or_with_unpushed_commits_and_open_is_retried(team, home):
    one = task(team, "one", {"slow.txt": ""})
    team.commit({"private.txt": ""})
    task(team, "two", {"b.txt": ""})
    reply = team.run("merge", "--all")
    assert (reply.code, [each["results"][0]["reason"] for each in reply.data["results"]]) == (
        4,
        ["checks-failed", "not-ready"],
    )
    assert reason(team.run("land")) == (4, "not-ready")  # the trunk's own commit
    assert (team.origin.git("branch", "--format=%(refname:short)"), files(team.origin) & {"private.txt"}) == (
        "main",
        set(),
    )

    one.commit({"slow.txt": None, "a.txt": ""})
    (home / "down").touch()
    assert reason(team.run("merge", "one")) == (4, "integration-error")
    (home / "down").unlink()
    assert reason(team.run("merge", "one")) == (0, None)
    assert (home / "opened").read_text() == "agent/one main\n"


def test_manual_mode_accepts_and_waits_for_a_person(project):
    main = project(f'{REGISTRY}[landing]\nmode = "manual"\n', FILES)
    trunk = main.head
    reply = main.run("task", "one", *agent(commits("a.txt")), text=True)
    assert (reply.code, reply.stdout.split()[0], main.head) == (0, "ACCEPTED", trunk)
    assert "foremerge land one" in reply.stdout
    assert "one: awaiting landing" in main.run("status", text=True).stdout
    with daemon(main.root) as api:
        assert code(api("land", all=True)) == "FORBIDDEN"
    assert main.run("land", "--all", env={"CLAUDECODE": "1"}).error["code"] == "FORBIDDEN"
    main.commit({"later.txt": ""})
    assert main.run("sync", "one").code == 0
    [flag] = listed(main)["one"].condition.flags
    assert (flag.state, flag.command) == ("awaiting landing", "foremerge land one")
    assert main.run("review", "one").data["status"] == "VALIDATED"
    assert (main.run("land", "--all").code, "a.txt" in files(main)) == (0, True)
    assert [each["task"] for each in main.run("sync", "--all").data["skipped"]] == ["one"]
    assert main.run("land", "one").data["results"][0]["reason"] == "content-already-integrated"
    status, line = main.run("status").data, listed(main)["one"]
    assert [each["condition"]["name"] for each in status["work"] + status["worktrees_without_intent"]] == ["one"]
    assert (line.condition.state, line.ahead, line.condition.stale) == ("landed", 0, False)
    assert (main.run("merge", "one").data["landed"], traces(main)) == (True, [])
    assert [each["status"] for each in main.run("status").data["work"]] == ["COMMITTED"]

    task(main, "two", {"foremerge.toml": f"{REGISTRY}# edited\n"})
    assert "foremerge land two --allow-protected" in main.run("review", "two").data["next_step"]
