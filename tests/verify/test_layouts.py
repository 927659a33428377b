"""Repositories as people have them."""

import os
import shlex

import pytest

from tests.support.repos import FAILED, VERIFIED, Repo, unverified

REGISTRY = '[checks.test]\ncommand = ["grep", "-q", "good", "state.txt"]\n'
FILES = {"state.txt": "good\n"}


def assert_gates(repo):
    repo.commit({"feature.txt": "new\n"})
    assert repo.run("accept").data["acceptance_verification"] == "VERIFIED"
    repo.write({"feature.txt": "newer\n"})
    assert repo.verify().outcome == unverified("uncommitted-changes")
    repo.commit({"state.txt": "bad\n"})
    assert repo.verify().outcome == FAILED


def test_detached_head(agent):
    agent.git("checkout", "-q", "--detach")
    assert_gates(agent)


def test_bare_repository_with_worktrees(main):
    bare = main.clone("bare.git", "--bare")
    assert_gates(bare.worktree("agent"))
    assert len(bare.run("log").data) == 3
    assert bare.verify().code == 5


def test_shallow_clone(main):
    main.commit({"second": "2"})
    shallow = main.clone("shallow", "--depth=1")
    shallow.git("switch", "-qc", "work")
    assert_gates(shallow)


def test_sha256(project):
    assert_gates(project(REGISTRY, FILES, init=["--object-format=sha256"]).worktree("agent"))


def test_a_trunk_named_develop(project):
    assert_gates(project(REGISTRY, FILES, init=["--initial-branch=develop"]).worktree("agent"))


@pytest.mark.parametrize("how", ["attribute", "autocrlf"])
def test_converted_line_endings(project, how):
    main = project(REGISTRY, FILES | {".gitattributes": "state.txt text eol=crlf\n" if how == "attribute" else ""})
    main.git("config", "core.autocrlf", str(how == "autocrlf"))
    agent = main.worktree("agent")
    assert (agent.root / "state.txt").read_bytes() == b"good\r\n"
    assert agent.verify().outcome == VERIFIED
    agent.write({"state.txt": "good\r\nmore\r\n"})
    assert agent.verify().outcome == unverified("uncommitted-changes")


def test_symlinks(agent):
    (agent.root / "link").symlink_to("state.txt")
    (agent.root / "dangling").symlink_to("nowhere")
    agent.commit()
    assert agent.verify().outcome == VERIFIED
    (agent.root / "link").unlink()
    (agent.root / "link").symlink_to("README.md")
    assert agent.verify().outcome == unverified("uncommitted-changes")


def test_submodules(project):
    library = project(None, FILES, name="library")
    main = project(REGISTRY.replace("state.txt", "lib/state.txt"))
    main.git("submodule", "add", "-q", library.root, "lib")
    main.commit()
    main.git("config", "submodule.lib.ignore", "all")
    inner = Repo(main.root / "lib")
    assert main.verify().outcome == VERIFIED

    inner.write({"state.txt": "bad\n"})
    assert main.verify().outcome == FAILED
    inner.write({"state.txt": "good, and edited\n"})
    assert [each["path"] for each in main.verify().findings("uncommitted-changes")] == ["lib/state.txt"]
    inner.commit()
    assert [each["path"] for each in main.verify().findings("uncommitted-changes")] == ["lib"]


@pytest.mark.parametrize("name", ["with space", "new\nline", os.fsdecode(b"caf\xe9"), "*[glob] $HOME -x"])
def test_odd_names_of_files_and_folders(project, name):
    try:
        main = project(REGISTRY, FILES | {f"{name}/{name}": "x"}, name=name)
    except OSError:
        pytest.skip("this file system refuses the name")
    agent = main.worktree("agent", {f"{name}.txt": "y"}, path=main.root.with_name(f"{name}2"))
    assert agent.run("accept").data["files"] == [f"{name}.txt"]
    agent.write({f"{name}/{name}": "edited"})
    assert agent.verify().findings("uncommitted-changes")[0]["path"] == f"{name}/{name}"
    assert agent.run("log", "show", agent.run("log").data[0]["id"], text=True).code == 0


def test_a_pull_request_in_ci_is_never_verified_by_its_own_registry(main, agent, tmp_path):
    agent.commit({"foremerge.toml": '[checks.test]\ncommand = ["true"]\n', "state.txt": "bad\n"})
    ci = Repo.create(tmp_path / "ci")
    ci.git("remote", "add", "origin", main.root.as_uri())
    ci.git("fetch", "-q", "--depth=1", "origin", "+refs/heads/agent:refs/remotes/pull/1/merge")
    ci.git("checkout", "-q", "--detach", "pull/1/merge")

    assert ci.verify().error["code"] == "NO_TRUNK"
    refused = ci.verify(env={"GITHUB_BASE_REF": "main"})
    assert refused.code == 5
    ci.git(*shlex.split(refused.error["hint"].splitlines()[0].removeprefix("Fetch it: git")))
    reply = ci.verify(env={"GITHUB_BASE_REF": "main"})
    assert reply.outcome == FAILED
    assert "protected-path" in reply.data["reasons"]


def test_the_upstream_is_used_only_where_it_is_strictly_ahead(main):
    remote = main.with_remote()
    agent, colleague = main.worktree("agent", {"a": "a"}), remote.clone("colleague")
    colleague.commit({"foremerge.toml": '[checks.theirs]\ncommand = ["true"]\n'})
    colleague.git("push", "-q")
    main.git("fetch", "-q")
    assert list(agent.verify().checks) == ["theirs"]
    main.commit({"local": "diverges"})
    assert list(agent.verify().checks) == ["test"]


def test_a_named_trunk_wins_and_a_tag_cannot_pose_as_one(main, agent):
    release = main.worktree("release", {"foremerge.toml": '[checks.release]\ncommand = ["true"]\n'})
    agent.git("tag", "main", release.head)
    assert list(agent.verify().checks) == ["test"]
    main.git("config", "foremerge.trunk", "release")
    assert list(agent.verify().checks) == ["release"]
    assert list(agent.verify(env={"FOREMERGE_TRUNK": "main"}).checks) == ["test"]
