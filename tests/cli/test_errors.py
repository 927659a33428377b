"""Bad input gets one message that names the cause, and changes nothing."""

import os
import resource
import sqlite3

import pytest

from gate import __version__
from tests.support.repos import VERIFIED, Repo


def assert_clear(reply, words, code=5):
    assert (reply.code, reply.stdout) == (code, "")
    assert reply.stderr.startswith("error: ") and reply.stderr.count("error: ") == 1
    assert words in reply.stderr


def test_not_a_repository(tmp_path):
    assert_clear(Repo(tmp_path).verify(text=True), "is not in a Git repository")
    assert Repo(tmp_path).verify().error["code"] == "NOT_A_REPOSITORY"


def test_no_commits_yet(tmp_path):
    repo = Repo.create(tmp_path / "new")
    for command in ("verify", "accept", "doctor"):
        assert_clear(repo.run(command, text=True), "no commits yet")
    assert not repo.ledger.parent.exists()


def test_malformed_toml(project):
    main = project('[checks.test]\ncommand = ["true"\nx = 1\n')
    assert_clear(main.verify(text=True), "foremerge.toml on main is not valid TOML")
    assert not main.ledger.exists()


def test_a_read_only_git_folder(agent):
    def give_up_roots_override():
        import ctypes

        drop_from_bounding_set, dac_override = 24, 1
        ctypes.CDLL(None).prctl(drop_from_bounding_set, dac_override, 0, 0, 0)

    git_folder = agent.ledger.parents[1]
    git_folder.chmod(0o555)
    reply = agent.verify(text=True, preexec_fn=give_up_roots_override if os.geteuid() == 0 else None)
    git_folder.chmod(0o755)
    assert_clear(reply, "Permission denied")


def test_a_full_disk(agent):
    agent.verify()
    reply = agent.verify("--fresh", text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert_clear(reply, "disk")
    assert len(agent.run("log").data) == 1
    assert agent.verify().outcome == VERIFIED


@pytest.mark.parametrize(("harm", "words"), [("garbage", "damaged"), ("newer", "Upgrade"), ("foreign", "another")])
def test_a_ledger_that_cannot_be_used_is_left_untouched(main, harm, words):
    main.verify()
    if harm == "garbage":
        main.ledger.write_bytes(b"not a database" * 500)
    else:
        ledger = sqlite3.connect(main.ledger)
        ledger.execute("PRAGMA user_version = 999" if harm == "newer" else "PRAGMA application_id = 1")
        ledger.close()
    before = main.ledger.read_bytes()
    assert_clear(main.verify(text=True), words)
    assert main.ledger.read_bytes() == before


@pytest.mark.parametrize("arguments", [["verfy"], ["verify", "--frsh"], ["log", "--limit", "x"], ["verify", "--cwd"]])
def test_wrong_usage_is_a_document_too(main, arguments):
    reply = main.run(*arguments)
    assert (reply.code, reply.error["code"]) == (2, "USAGE")


def test_a_text_field_past_the_limit(agent):
    reply = agent.run("accept", "--allow-failed", "--override-reason", "x" * (64 * 1024 + 1), text=True)
    assert_clear(reply, "longer than 64 KiB")
    assert not agent.ledger.exists()


def test_settings_come_from_the_environment_and_then_the_file(main, home):
    main.write({home / ".config/foremerge/config.toml": "jbos = 2\n"})
    config = {"XDG_CONFIG_HOME": str(home / ".config")}
    assert_clear(main.verify(text=True, env=config), "did you mean 'jobs'")
    main.write({home / ".config/foremerge/config.toml": "jobs = 0\n"})
    assert_clear(main.verify(text=True, env=config), "config.toml: jobs")
    assert_clear(main.verify(text=True, env=config | {"FOREMERGE_JOBS": "many"}), "FOREMERGE_JOBS")
    assert main.verify(env=config | {"FOREMERGE_JOBS": "1"}).outcome == VERIFIED


def test_global_options_stand_before_or_after_the_command(main, tmp_path):
    outside = Repo(tmp_path)
    assert outside.run("verify", "--json", f"--cwd={main.root}", "--database", "own.db", text=True).outcome == VERIFIED
    assert len(outside.run("--cwd", main.root, "log", env={"FOREMERGE_DB": "own.db"}).data) == 1
    assert not main.ledger.exists()
    assert outside.run("--version", text=True).stdout == f"foremerge-gate {__version__}\n"
