"""A damaged ledger, and documents that are nested too deeply."""

import contextlib
import sqlite3

import pytest

from checks.files.memo import Reads
from checks.files.nesting import parse_toml
from gate.ledger import integrity

KEY = ".".join("a" * 60000)
DEEP = [f"{KEY}=1", f"[{KEY}]", f"[[{KEY}]]", f"x={{{KEY}=1}}", "'a' . " * 9000 + "b=1", "x=" + "[" * 9000]


def test_a_deep_registry_or_settings_file_is_refused(project, home):
    main = project(DEEP[0])
    error = main.verify().error
    assert error["code"] == "INVALID_REGISTRY" and "the limit is 32" in error["message"]
    main.commit({"foremerge.toml": '[checks.t]\ncommand = "true"\n'})
    type(main)(home).write({".config/foremerge/config.toml": "x=" + "{a=" * 5000})
    assert "the limit is 32" in main.verify().error["message"]


def test_every_deep_form_is_refused_and_text_is_not_counted(tmp_path):
    for text in DEEP:
        with pytest.raises(ValueError, match="the limit is 32"):
            parse_toml(text)
    noise = "[{a." * 99
    text = f'# {noise}\na = "\\"{noise}"\nb = \'{noise}\'\nc = \'\'\'\n\'{noise}\'\'\'\nd = """\n"{noise}""""\n'
    assert len(parse_toml(f"{text}e = [{'1.5, ' * 99}]\n{'.'.join('f' * 32)} = 1.5")) == 6
    for text in ("[" * 200_000, "- " * 200_000, DEEP[0]):
        (file := tmp_path / "deep").write_text(text)
        assert Reads().json(file) == Reads().toml(file) == Reads().yaml(file) == {}


def test_doctor_and_audit_notice_a_damaged_page(agent):
    assert agent.run("accept").code == agent.run("doctor").code == agent.run("events", "audit").code == 0
    with contextlib.closing(sqlite3.connect(agent.ledger)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'changesets'").fetchone()
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    with agent.ledger.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    for command in (["doctor"], ["events", "audit"]):
        reply = agent.run(*command)
        assert reply.code != 0 and "it is damaged" in reply.stdout


def test_a_large_ledger_is_scanned_once(workspace, monkeypatch):
    monkeypatch.setattr(integrity, "ALWAYS_SCANNED_BYTES", 0)
    statements = []
    workspace.ledger._connection.set_trace_callback(statements.append)
    for _ in range(3):
        integrity.check_quickly(workspace.ledger)
    assert sum("quick_check" in statement for statement in statements) == 1
