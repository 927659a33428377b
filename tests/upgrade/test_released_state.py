"""The current code opens a repository that the released version left behind, and lands its work."""

import sqlite3
import tomllib
from contextlib import closing

import pytest

from tests.support.repos import Repo
from tests.upgrade.thaw import load_ledger, read, thaw, worktrees

FACTS = read("facts.json")
VERIFICATIONS = FACTS["verifications"]
CHANGESETS = FACTS["changesets"]


@pytest.fixture
def shop(tmp_path):
    return thaw(tmp_path)


@pytest.fixture
def origin(shop, tmp_path):
    return Repo(tmp_path / "origin.git")


@pytest.fixture
def frozen_ledger(tmp_path):
    """The ledger exactly as the release wrote it. Its hashes cover paths and times, which `thaw` changes."""
    return load_ledger(tmp_path / "frozen.sqlite3", read("ledger.sql"))


def tables(path):
    with closing(sqlite3.connect(path)) as ledger:
        ledger.row_factory = sqlite3.Row
        names = [row["name"] for row in ledger.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {name: [dict(row) for row in ledger.execute(f'SELECT * FROM "{name}"')] for name in names}


def changeset(shop, branch):
    return shop.run("changeset", "show", CHANGESETS[branch]["id"]).data


def test_opening_the_ledger_keeps_every_row(shop):
    before = tables(shop.ledger)
    del before["terms"]  # a search index, which a migration may rebuild
    assert {name for name, rows in before.items() if not rows} == {"assessments"}

    assert shop.run("log").code == 0

    after = tables(shop.ledger)
    for name, rows in before.items():
        for row in rows:  # a migration may add columns and rows
            assert any(row.items() <= kept.items() for kept in after[name]), (name, row)


def test_the_audit_accepts_old_events_and_new_ones_after_them(main, frozen_ledger):
    def audit():
        return main.run("--database", frozen_ledger, "events", "audit")

    assert audit().data["valid"]
    events = {event["seq"]: event["hash"] for event in tables(frozen_ledger)["events"]}
    assert events[FACTS["audit"]["events"]] == FACTS["audit"]["head"]

    assert main.run("--database", frozen_ledger, "verify").code == 0
    extended = audit().data
    assert extended["valid"]
    assert extended["events"] > FACTS["audit"]["events"]


def test_the_audit_notices_an_edit_to_an_old_verification(main, frozen_ledger):
    failed = VERIFICATIONS["failed"]["id"]
    with closing(sqlite3.connect(frozen_ledger)) as ledger, ledger:
        ledger.execute("UPDATE verifications SET record = replace(record, 'FAILED', 'VERIFIED') WHERE id = ?", [failed])

    reply = main.run("--database", frozen_ledger, "events", "audit")

    assert reply.code == 5
    assert failed in reply.stdout


def test_log_reads_old_verifications(shop):
    listed = {entry["id"]: entry for entry in shop.run("log").data}
    shown = {name: shop.run("log", "show", recorded["id"]) for name, recorded in VERIFICATIONS.items()}

    assert listed.keys() == {row["id"] for row in tables(shop.ledger)["verifications"]}
    for name, recorded in VERIFICATIONS.items():
        assert recorded.items() <= listed[recorded["id"]].items()
        assert recorded.items() <= shown[name].data.items()
    assert [check["status"] for check in shown["verified"].checks.values()] == ["passed", "passed"]
    assert {check["reused_from"] for check in shown["reused"].checks.values()} == {VERIFICATIONS["verified"]["id"]}
    assert [finding["path"] for finding in shown["unverified"].findings("protected-path")] == ["ci/deploy.txt"]
    assert "bad" in shop.run("log", "show", VERIFICATIONS["failed"]["id"], text=True).stdout.split()


def test_status_reads_old_intents_conflicts_claims_and_messages(shop, tmp_path):
    status = shop.run("status").data
    inbox = Repo(tmp_path / "paypal").run("coordinate", "inbox").data

    assert {work["branch"]: work["status"] for work in status["work"]} == {
        "agent/search": "INTENT",
        "paypal": "INTENT",
        "stripe": "PROVISIONAL",
        "accepted": "ACCEPTED",
        "overridden": "ACCEPTED",
        "delivered": "DELIVERED",
    }
    [conflict] = status["conflicts"]
    assert (conflict["kind"], conflict["severity"], conflict["status"]) == ("destructive_vs_additive", "HIGH", "OPEN")
    assert [(claim["agent_name"], claim["scope"]["key"]) for claim in status["claims"]] == [
        ("stripe", "PaymentService")
    ]
    assert [(message["from_name"], message["message"]) for message in inbox] == [("stripe", "Wait for PaymentProvider")]


def test_list_finds_the_task_and_the_old_verdicts(shop):
    listed = {entry["branch"]: entry for entry in shop.run("list").data["worktrees"]}

    assert listed.keys() == {"main", "agent/search", "paypal", *CHANGESETS}  # and not the clean checkout
    expected = {"task": "search", "parent": "main", "ahead": 1, "uncommitted": 0, "ready": True, "landed": "no"}
    assert expected.items() <= listed["agent/search"].items()
    assert listed["delivered"]["landed"] == "yes"
    verdicts = [listed[branch]["last_verification"]["verdict"] for branch in ("accepted", "overridden", "stripe")]
    assert verdicts == ["VERIFIED", "FAILED", "UNVERIFIED"]


def test_an_old_setup_runs_again_when_its_input_changes(shop, tmp_path):
    paypal = Repo(tmp_path / "paypal")
    paypal.commit({"library.lock": "library 2.0\n"})
    (paypal.root / "vendor/library.txt").touch()  # so that only the setup's record shows that it is stale

    assert paypal.run("doctor").code == 3
    assert paypal.run("doctor", "--fix").code == 0
    assert (paypal.root / "vendor/library.txt").read_text() == "library 2.0\n"


def test_changeset_show_reads_old_changesets(shop):
    shown = {branch: changeset(shop, branch) for branch in CHANGESETS}

    assert {branch: (data["status"], data["git_ref"]) for branch, data in shown.items()} == {
        "delivered": ("DELIVERED", CHANGESETS["delivered"]["commit"]),
        "accepted": ("ACCEPTED", CHANGESETS["accepted"]["commit"]),
        "overridden": ("ACCEPTED", CHANGESETS["overridden"]["commit"]),
        "stripe": ("PROVISIONAL", CHANGESETS["stripe"]["commit"]),
    }
    assert shown["accepted"]["override"] is None
    assert shown["overridden"]["override"]["reason"] == "The check is wrong"


def test_land_delivers_accepted_work_and_replaces_the_old_clean_checkout(shop, origin, home):
    before = worktrees(shop)
    [old] = [path for path in before if path.is_relative_to(home)]
    clean_checkout = Repo(shop.root.with_name("shop-foremerge") / "1/shop")

    reply = shop.run("land", CHANGESETS["accepted"]["id"])

    assert reply.code == 0, reply.stdout
    assert changeset(shop, "accepted")["status"] == "DELIVERED"
    assert origin.git("show", "main:accepted.txt", "main:delivered.txt").split() == ["accepted", "delivered"]
    assert origin.head == shop.head == clean_checkout.head
    assert set(worktrees(shop)) == {*before, clean_checkout.root} - {old}
    assert not old.exists()


def test_an_old_override_still_lets_failed_work_land(shop, origin):
    reply = shop.run("land", CHANGESETS["overridden"]["id"])

    assert reply.code == 0, reply.stdout
    assert changeset(shop, "overridden")["status"] == "DELIVERED"
    assert origin.git("show", "main:state.txt") == "bad"


def test_merge_lands_an_old_task_and_removes_its_worktree(shop, origin, tmp_path):
    task = tmp_path / "shop-agent-search"
    assert (task / ".mcp.json").exists()

    reply = shop.run("merge", "search")

    assert reply.code == 0, reply.stdout
    assert origin.git("diff", "--name-only", "main^", "main") == "search.txt"
    assert not task.exists()
    assert task not in worktrees(shop)
    assert shop.git("branch", "--list", "agent/search") == ""
    assert "includeIf" not in (shop.root / ".git/config").read_text()


def test_a_registry_with_every_format_1_key_is_still_valid(shop):
    written = tomllib.loads((shop.root / "foremerge.toml").read_text())

    registry = shop.run("checks", "list").data

    assert (registry["source"], registry["policy"]) == ("trunk", written["policy"])
    checks = {check["name"]: check for check in registry["checks"]}
    for name, keys in written["checks"].items():
        assert keys.items() <= checks[name].items()
    dependencies = {dependency["path"]: dependency for dependency in registry["dependencies"]}
    for path, keys in written["dependencies"].items():
        assert keys.items() <= dependencies[path].items()
