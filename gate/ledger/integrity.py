"""Looks for damaged pages in the ledger's file."""

import contextlib
import time
from pathlib import Path

from gate.ledger.store import Ledger, damaged

ALWAYS_SCANNED_BYTES = 32 << 20
_SCAN_VALID_SECONDS = 86400


def scan(ledger: Ledger, *, compare_indexes: bool = False) -> None:
    """Read every page, and raise if one is damaged."""
    with contextlib.suppress(OSError):
        _last_scan(ledger).unlink()
    problem = ledger.value("PRAGMA integrity_check(1)" if compare_indexes else "PRAGMA quick_check(1)")
    if problem != "ok":
        raise damaged(ledger.path, str(problem).splitlines()[-1])
    with contextlib.suppress(OSError):
        _last_scan(ledger).touch(0o600)


def check_quickly(ledger: Ledger) -> None:
    """Raise if the ledger is damaged. A large one is scanned once a day; in between, only the ends of its tables."""
    last = _last_scan(ledger)
    is_recent = last.exists() and 0 <= time.time() - last.stat().st_mtime < _SCAN_VALID_SECONDS
    if not is_recent or ledger.path.stat().st_size <= ALWAYS_SCANNED_BYTES:
        scan(ledger)
        return
    for table in ledger.column("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        ledger.rows(f'SELECT * FROM "{table}" LIMIT 1')
        if not ledger.value("SELECT wr FROM pragma_table_list(?)", table):  # `wr`: it has no rowid
            ledger.rows(f'SELECT * FROM "{table}" ORDER BY rowid DESC LIMIT 100')
        for index in ledger.column("SELECT name FROM pragma_index_list(?) WHERE NOT partial", table):
            if column := ledger.value("SELECT name FROM pragma_index_info(?)", index):
                ledger.rows(f'SELECT "{column}" FROM "{table}" INDEXED BY "{index}" ORDER BY 1 DESC LIMIT 1')


def _last_scan(ledger: Ledger) -> Path:
    """Return the file whose time is that of the last scan, if that found no damage."""
    return ledger.path.with_name(f"{ledger.path.name}.scanned")
