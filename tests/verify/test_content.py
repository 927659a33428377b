"""The verdict is about the commit, whatever the worktree contains and whatever Git has been told."""

import os
import sys

import pytest

from tests.support.processes import eventually, lines, until_exists
from tests.support.repos import FAILED, VERIFIED, finish, unverified

UNCOMMITTED = unverified("uncommitted-changes")
CHANGED = unverified("changed-during-run")


def paths(reply, kind):
    return [finding["path"] for finding in reply.findings(kind)]


@pytest.mark.parametrize("broken", [{"state.txt": "bad\n"}, {"state.txt": None}], ids=["edited", "untracked"])
def test_an_uncommitted_fix_counts_once_it_is_committed(agent, broken):
    agent.commit(broken)
    agent.write({"state.txt": "good\n"})

    dirty = agent.verify()
    assert dirty.outcome == UNCOMMITTED
    assert paths(dirty, "uncommitted-changes") == ["state.txt"]
    refused = agent.run("accept")
    assert (refused.code, refused.error["code"]) == (3, "UNVERIFIED")
    assert refused.error["details"]["verification"]["reason"] == "uncommitted-changes"

    agent.commit()
    committed = agent.verify()
    assert committed.outcome == VERIFIED
    assert committed.checks["test"]["reused_from"] == dirty.data["id"]


@pytest.mark.parametrize("trick", ["assume-unchanged", "skip-worktree", "restored-time", "lossy-filter"])
def test_a_fix_that_git_status_does_not_show(agent, trick):
    file = agent.root / "state.txt"
    agent.commit({"state.txt": "evil\n", ".gitattributes": "state.txt filter=lossy\n"})
    os.utime(file, (1e9, 1e9))
    agent.git("status")
    assert agent.verify().outcome == FAILED
    file.write_text("good\n")
    if trick == "restored-time":
        agent.git("config", "core.trustctime", "false")
        os.utime(file, (1e9, 1e9))
    elif trick == "lossy-filter":
        agent.git("config", "filter.lossy.clean", "sed s/good/evil/")
    else:
        agent.git("update-index", f"--{trick}", "state.txt")
    assert agent.git("status", "--porcelain") == ""

    reply = agent.verify()
    assert reply.outcome == UNCOMMITTED
    assert paths(reply, "uncommitted-changes") == ["state.txt"]
    if trick != "restored-time":  # there the gate gives the file a new time, so Git sees it too
        assert paths(reply, "hidden-from-status") == ["state.txt"]


def test_a_mode_or_an_untracked_file_that_git_is_told_to_overlook(agent):
    agent.git("config", "core.fileMode", "false")
    agent.git("config", "status.showUntrackedFiles", "no")
    (agent.root / "state.txt").chmod(0o755)
    agent.write({"extra.txt": "x"})
    assert agent.git("status", "--porcelain") == ""
    assert paths(agent.verify(), "uncommitted-changes") == ["extra.txt", "state.txt"]


def test_a_replace_ref_cannot_replace_the_commit(agent):
    good = agent.head
    agent.git("replace", agent.commit({"state.txt": "bad\n"}), good)
    agent.write({"state.txt": "good\n"})
    assert agent.verify().outcome == UNCOMMITTED


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("echo more >> README.md", "README.md"),
        ("cp -p README.md $HOME/kept; echo x > README.md; cp -p $HOME/kept README.md", "README.md"),
        ("mv README.md $HOME/away; mv $HOME/away README.md", "README.md"),
        ("rm README.md", "README.md"),
        ("git commit -q --allow-empty -m moved", "HEAD"),
        ("git commit -q --allow-empty -m moved; git reset -q --soft HEAD~", "HEAD"),
    ],
)
def test_a_check_that_touches_the_commit_invalidates_the_run(project, script, named):
    agent = project(f"[checks.test]\ncommand = '{script}'\n").worktree("agent", {"a": "a"})
    reply = agent.verify()
    assert reply.outcome == CHANGED
    assert paths(reply, "changed-during-run") == [named]


def test_the_agent_fixes_the_code_during_the_run_and_puts_it_back(project, tmp_path):
    steps = f"echo >> {tmp_path}/started; {until_exists(tmp_path / 'fixed')}; grep -qx good state.txt"
    steps += f"; echo >> {tmp_path}/read; {until_exists(tmp_path / 'restored')}"
    agent = project(f"[checks.test]\ncommand = '{steps}'\n").worktree("agent", {"state.txt": "evil\n"})
    running = agent.start("verify")
    eventually(lambda: lines(tmp_path / "started"))
    agent.write({"state.txt": "good\n", tmp_path / "fixed": ""})
    eventually(lambda: lines(tmp_path / "read"))
    agent.write({"state.txt": "evil\n", tmp_path / "restored": ""})

    assert finish(running).outcome == CHANGED
    assert agent.verify().outcome == FAILED, "the void pass must not be reused"


def test_rewrites_are_compared_by_their_content_at_the_end(project):
    registry = '[checks.gen]\ncommand = "cp source gen/out"\nrewrites = ["gen/"]\n'
    agent = project(registry, {"source": "1", "gen/out": "1"}).worktree("agent", {"a": "a"})
    assert agent.verify().outcome == VERIFIED
    agent.commit({"source": "2"})
    assert agent.verify().outcome == CHANGED


def test_what_a_run_leaves_invalidates_nothing_until_somebody_edits_it(project):
    agent = project('[checks.test]\ncommand = "echo $RANDOM$$ > coverage.xml"\n').worktree("agent", {"a": "a"})
    assert agent.verify().outcome == VERIFIED
    assert agent.verify("--fresh").outcome == VERIFIED
    assert agent.run("accept").data["status"] == "ACCEPTED"
    agent.write({"coverage.xml": "by hand"})
    assert agent.verify().outcome == UNCOMMITTED


def test_source_code_that_a_run_leaves_is_uncommitted_work(project):
    agent = project('[checks.test]\ncommand = "touch conftest.py"\n').worktree("agent", {"a": "a"})
    assert paths(agent.verify(), "uncommitted-changes") == ["conftest.py"]


def test_a_formatter_cannot_turn_an_untracked_file_into_its_output(project):
    agent = project('[checks.test]\ncommand = "echo >> data.json"\n').worktree("agent", {"a": "a"})
    agent.write({"data.json": "{}"})
    assert [agent.verify().outcome for _ in range(2)] == [UNCOMMITTED, UNCOMMITTED]


def test_a_same_size_edit_within_the_second_of_its_bytecode(project):
    check = f'[checks.test]\ncommand = ["{os.path.realpath(sys.executable)}", "-c", "import app; assert app.OK"]\n'
    agent = project(check).worktree("agent", {"app.py": "OK = 1\n"})
    second = (agent.root / "app.py").stat().st_mtime
    assert agent.verify().outcome == VERIFIED
    assert list(agent.root.glob("__pycache__/app.*.pyc"))
    agent.write({"app.py": "OK = 0\n"})
    os.utime(agent.root / "app.py", (second, second))
    agent.git("commit", "-qam", "Break it")
    assert agent.verify().outcome == FAILED


def test_a_deleted_package_does_not_live_on_in_its_bytecode(project):
    check = f'[checks.test]\ncommand = ["{os.path.realpath(sys.executable)}", "-c", "import pkg"]\n'
    agent = project(check, {".gitignore": "__pycache__/\n"}).worktree("agent", {"pkg/__init__.py": ""})
    assert agent.verify().outcome == VERIFIED
    agent.commit({"pkg/__init__.py": None})
    assert agent.verify().outcome == FAILED


def test_a_file_moved_back_with_its_old_time_is_built_again(project):
    files = {"Makefile": "test: out\n\tgrep -qx good out\nout: state.txt\n\tcp state.txt out\n", ".gitignore": "out\n"}
    agent = project('[checks.test]\ncommand = ["make"]\n', files).worktree("agent", {"state.txt": "good\n"})
    assert agent.verify().outcome == VERIFIED
    agent.write({"state.txt": "broken\n"})
    os.utime(agent.root / "state.txt", (1e9, 1e9))
    agent.commit()
    assert agent.verify().outcome == FAILED


def test_a_nested_worktree_is_no_part_of_the_checkout_around_it(main):
    nested = main.worktree("nested", {"state.txt": "bad\n"}, path=main.root / ".claude/worktrees/x")
    assert main.verify().outcome == VERIFIED
    assert nested.verify().outcome == FAILED
    (nested.root / ".git").unlink()
    assert "lost its .git file" in nested.verify().error["message"]


def test_a_snapshot_that_a_failing_test_wrote_cannot_make_it_pass(project):
    command = "echo $$ > coverage.xml; test -e expected.json || { touch expected.json; exit 1; }"
    agent = project(f'[checks.test]\ncommand = "{command}"\n').worktree("agent", {"a": "a"})
    assert agent.verify().outcome == FAILED
    for _ in range(2):
        assert paths(agent.verify(), "uncommitted-changes") == ["expected.json"]
    agent.git("add", "expected.json")
    agent.git("commit", "-qm", "Add the snapshot")
    assert agent.verify().outcome == VERIFIED
