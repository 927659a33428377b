"""Open the ledger, upgrade its schema, and provide the read and write helpers that the table modules use."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from checks.errors import SANDBOX_HINT, GateError
from checks.locks import locked
from gate.documents import to_json

Row = dict[str, Any]
T = TypeVar("T")

MAX_PAGE = 1000
APPLICATION_ID = int.from_bytes(b"FMGT")
MIGRATIONS = Path(__file__).with_name("migrations")

sqlite3.register_converter("JSON", json.loads)


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(6).hex()}"


def timestamp(offset_seconds: float = 0) -> str:
    return format_time(time.time() + offset_seconds)


def format_time(epoch_seconds: float) -> str:
    """Return the time as RFC 3339 in UTC, which sorts as text."""
    seconds, milliseconds = divmod(int(epoch_seconds * 1000), 1000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{milliseconds:03}Z"


def page_size(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise GateError("INVALID_INPUT", f"The limit must be from 1 to {MAX_PAGE}, not {limit}")
    return limit


def from_row(cls: type[T], row: Row) -> T:
    """Build a dataclass from the columns that it has fields for. SQLite returns booleans as integers."""
    present = [each for each in fields(cls) if each.name in row]  # type: ignore[arg-type]
    return cls(**{each.name: bool(row[each.name]) if each.type is bool else row[each.name] for each in present})


class Ledger:
    """An open ledger. Lists, dicts and dataclasses are stored as JSON, and `JSON TEXT` columns are decoded.

    Table and column names are always our own literals; values are always bound.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._errors():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Never open a file that exists: closing it would drop this process's SQLite locks on it.
            with contextlib.suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, detect_types=sqlite3.PARSE_DECLTYPES, check_same_thread=False
            )
            try:
                ensure_current(self._connection, path)
                self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            except BaseException:
                self.close()
                raise
            self._connection.row_factory = _row
            self._opened = self._identity()

    def is_current(self) -> bool:
        """Whether the path still leads to the file that was opened, and its schema is the same."""
        try:
            return self._identity() == self._opened
        except (OSError, GateError):
            return False

    def _identity(self) -> tuple[int, int | None]:
        return self.path.stat().st_ino, self.value("PRAGMA user_version")

    def checkpoint(self) -> None:
        """Copy the write-ahead log into the file, as closing the last connection does."""
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        self._connection.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock before the first read. A nested call joins the outer one. Never run a check inside."""
        if self._connection.in_transaction:
            yield
            return
        try:
            self.execute("BEGIN IMMEDIATE")
            yield
            self.execute("COMMIT")
        finally:
            self._connection.rollback()

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement, and return the number of rows that it changed."""
        with self._errors():
            return self._connection.execute(sql, [_stored(value) for value in values]).rowcount

    def rows(self, sql: str, *values: object) -> list[Row]:
        with self._errors():
            return self._connection.execute(sql, [_stored(value) for value in values]).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def records(self, cls: type[T], sql: str, *values: object) -> list[T]:
        return [from_row(cls, row) for row in self.rows(sql, *values)]

    def first(self, cls: type[T], sql: str, *values: object) -> T | None:
        return next(iter(self.records(cls, sql, *values)), None)

    def column(self, sql: str, *values: object) -> list[Any]:
        """Return the first column of each row."""
        return [next(iter(row.values())) for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any | None:
        """Return the first column of the first row, or None if there is no row."""
        return next(iter(self.column(sql, *values)), None)

    def insert(self, table: str, /, **columns: object) -> None:
        names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join("?" * len(columns))
        self.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", *columns.values())

    def update(self, table: str, id: str, /, **columns: object) -> None:
        assignments = ", ".join(f'"{name}" = ?' for name in columns)
        self.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", *columns.values(), id)

    def find(self, table: str, prefix: str, id: str) -> Row:
        """Return the row with this id, which may be abbreviated and may lack its prefix."""
        start = id if id.startswith(f"{prefix}_") else f"{prefix}_{id}"
        found = self.rows(f"SELECT * FROM {table} WHERE id >= ? AND id < ? LIMIT 6", start, f"{start}~")
        noun = table.removesuffix("s")
        if not found or start == f"{prefix}_":
            raise GateError("NOT_FOUND", f"There is no {noun} {id[:80]!r}")
        if len(found) > 1:
            ids = ", ".join(row["id"] for row in found)
            raise GateError("INVALID_INPUT", f"{id!r} matches more than one {noun}: {ids}", "Type more of the id.")
        return found[0]

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OverflowError:
            raise GateError("INVALID_INPUT", "A number is too large") from None
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            hint = "Check that the disk has room and that the folder can be written to."
            if not os.access(next(folder for folder in self.path.parents if folder.exists()), os.W_OK):
                hint = f"Check that the folder can be written to. {SANDBOX_HINT}"
            if type(error) in (sqlite3.DatabaseError, json.JSONDecodeError):
                raise damaged(self.path, str(error)) from None
            raise GateError("LEDGER_ERROR", f"Cannot use the ledger {self.path}: {cause}", hint) from None


def damaged(path: Path, cause: str) -> GateError:
    hint = "Restore it from a backup, or move it aside to start a new one. It contains no commits."
    return GateError("LEDGER_ERROR", f"Cannot use the ledger {path}: it is damaged ({cause})", hint)


def within_span(column: str) -> str:
    """Return the SQL condition that joins `json_each` of a list of [low, high) ranges to an indexed column."""
    return f"{column} >= json_extract(value, '$[0]') AND {column} < json_extract(value, '$[1]')"


def _stored(value: object) -> object:
    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:  # a path or a branch need not be UTF-8, and SQLite's text must be
            return value.encode(errors="surrogatepass")
    return value if value is None or isinstance(value, str | int | float) else to_json(value)


def _row(cursor: sqlite3.Cursor, values: tuple[object, ...]) -> Row:
    return {
        column[0]: value.decode(errors="surrogatepass") if isinstance(value, bytes) else value
        for column, value in zip(cursor.description, values, strict=True)
    }


def ensure_current(connection: sqlite3.Connection, path: Path, migrations: Path = MIGRATIONS) -> None:
    """Create or upgrade the schema. Version N is the SQL files in migrations/N/, applied to version N - 1."""
    latest = max(int(name) for name in os.listdir(migrations) if name.isdigit())
    if supported_version(connection, path, latest) == latest:
        return
    # SQLite does not wait for its own lock when it first switches to WAL.
    with locked(path.with_name(f"{path.name}.lock"), holder="another command that is upgrading the ledger"):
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
