"""Creates and upgrades the schema. Version N is the SQL files in migrations/N/, applied to version N - 1."""

import contextlib
import os
import sqlite3
from pathlib import Path

from checks.errors import GateError
from checks.locks import locked

APPLICATION_ID = int.from_bytes(b"FMGT")
MIGRATIONS = Path(__file__).with_name("migrations")


def ensure_current(connection: sqlite3.Connection, path: Path, migrations: Path = MIGRATIONS) -> None:
    latest = max(int(name) for name in os.listdir(migrations) if name.isdigit())
    if supported_version(connection, path, latest) == latest:
        return
    # SQLite does not wait for its own lock when it first switches to WAL.
    with locked(path.with_name(f"{path.name}.lock")):
        version = supported_version(connection, path, latest)
        if 0 < version < latest:
            backup = path.with_name(f"{path.name}.v{version}.backup")
            backup.touch(0o600)
            with contextlib.closing(sqlite3.connect(backup)) as copy:
                connection.backup(copy)
        connection.execute("PRAGMA journal_mode = WAL")
        steps = (sorted((migrations / str(number)).glob("*.sql")) for number in range(version + 1, latest + 1))
        script = "".join(file.read_text("utf-8") for step in steps for file in step)
        label = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {latest};"
        connection.executescript(f"BEGIN IMMEDIATE; {script} {label} COMMIT")


def supported_version(connection: sqlite3.Connection, path: Path, latest: int) -> int:
    """Return the file's schema version, or 0 if it is new. Raise if it is another program's, or too new."""
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise GateError("LEDGER_ERROR", f"{path} is another program's database", "Pass another --database.")
    if version > latest:
        message = f"The ledger {path} has schema version {version}, and this foremerge knows up to {latest}"
        raise GateError("LEDGER_ERROR", message, "Upgrade foremerge-gate. The ledger was not touched.")
    return int(version)
