"""The ledger under many writers, kills, tampering and upgrades."""

import shutil
import sqlite3
import stat
import subprocess
import sys

import pytest

from gate.ledger.events import audit_chain, list_events, record
from gate.ledger.store import MIGRATIONS, Ledger, ensure_current
from tests.support.repos import VERIFIED, finish

WRITER = """
import sys, pathlib
from gate.ledger.events import record
from gate.ledger.store import Ledger
ledger = Ledger(pathlib.Path(sys.argv[1]))
for number in range(10**9):
    record(ledger, "test", f"{sys.argv[2]}-{number}")
    print(f"{sys.argv[2]}-{number}", flush=True)
"""


def test_32_processes_open_a_new_ledger_at_once(agent):
    replies = [finish(run) for run in [agent.start("verify") for _ in range(32)]]
    assert {reply.outcome for reply in replies} == {VERIFIED}
    assert len({reply.data["changeset_id"] for reply in replies}) == 1
    assert sum(not reply.checks["test"]["reused"] for reply in replies) == 1
    assert len(agent.run("log", "--limit", "100").data) == 32
    assert agent.run("events", "audit").data["valid"]


def test_killed_writer_loses_no_committed_event(tmp_path):
    acknowledged = set()
    for name in "abcd":
        argv = [sys.executable, "-c", WRITER, tmp_path / "ledger", name]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as writer:
            acknowledged.update(writer.stdout.readline().strip() for _ in range(20))
            writer.kill()
    ledger = Ledger(tmp_path / "ledger")
    assert acknowledged <= {row["subject"] for row in ledger.rows("SELECT subject FROM events")}
    assert audit_chain(ledger).valid


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        ("UPDATE events SET kind = 'other' WHERE seq = 2", "Event 2 does not match"),
        ("DELETE FROM events WHERE seq = 2", "Event 2 is missing"),
        ("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)", "is missing"),
        ("UPDATE verifications SET record = replace(record, 'FAILED', 'VERIFIED')", "is not what event"),
    ],
)
def test_the_audit_finds_tampering(agent, tampering, problem):
    agent.commit({"state.txt": "bad\n"})
    agent.verify()
    with sqlite3.connect(agent.ledger) as ledger:
        ledger.execute(tampering)
    reply = agent.run("events", "audit")
    assert (reply.code, reply.data["valid"]) == (5, False)
    assert problem in reply.data["problem"]


def test_a_change_and_its_event_commit_together_or_not_at_all(tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    with pytest.raises(ZeroDivisionError), ledger.transaction():
        record(ledger, "test", "undone")
        raise ZeroDivisionError
    record(ledger, "test", "kept", path="caf\udce9")
    assert [(event.seq, event.subject, event.payload) for event in list_events(ledger)] == [
        (1, "kept", {"path": "caf\udce9"})
    ]


def test_an_older_ledger_is_backed_up_and_then_migrated(tmp_path):
    path, migrations = tmp_path / "ledger", tmp_path / "migrations"
    record(Ledger(path), "test", "kept")
    shutil.copytree(MIGRATIONS, migrations)
    version = len(list(migrations.iterdir()))
    (migrations / str(version + 1)).mkdir()
    (migrations / str(version + 1) / "note.sql").write_text("ALTER TABLE events ADD COLUMN note DEFAULT 'new';")

    connection = sqlite3.connect(path, isolation_level=None)
    ensure_current(connection, path, migrations)
    assert connection.execute("SELECT subject, note FROM events").fetchall() == [("kept", "new")]
    assert [event.subject for event in list_events(Ledger(tmp_path / f"ledger.v{version}.backup"))] == ["kept"]


def test_the_ledger_and_the_logs_are_private(agent):
    log = agent.verify().checks["test"]["log"]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (agent.ledger.parent, agent.ledger, agent.root / log)]
    assert modes == [0o700, 0o600, 0o600]


def test_old_logs_are_removed(main):
    old = main.ledger.parent / "logs/2001-01-01/ver_old.log"
    main.write({old: "old"})
    main.verify()
    assert not old.parent.exists()


def test_log_filters_pages_and_shows(main, agent):
    passed = agent.verify().data
    agent.commit({"state.txt": "bad\n"})
    failed = agent.verify().data
    on_trunk = main.verify().data

    def listed(*options):
        return [each["id"] for each in main.run("log", *options).data]

    assert listed() == [on_trunk["id"], failed["id"], passed["id"]]
    assert listed("--verdict", "failed") == [failed["id"]]
    assert listed("--intent", passed["intent_id"][:9]) == [failed["id"], passed["id"]]
    assert listed("--changeset", passed["changeset_id"]) == [passed["id"]]
    assert listed("--before", on_trunk["id"], "--limit", "1") == [failed["id"]]
    assert main.run("log", "show", failed["id"][4:10]).data == failed
    assert [each["seq"] for each in main.run("events", "list", "--after-seq", "2", "--limit", "2").data] == [3, 4]
