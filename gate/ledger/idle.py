"""Keeps a server's connection to the ledger open for its next call, which then reuses the prepared statements."""

import contextlib
import threading

from checks.errors import GateError
from gate.ledger.store import Ledger

IDLE_SECONDS = 10


class IdleLedger:
    """At most one unused connection. It is soon closed, so that an unused ledger is one file that can be moved."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[Ledger, threading.Timer] | None = None

    def take(self) -> Ledger | None:
        """Return the connection, unless there is none or the file has been replaced or upgraded."""
        ledger = self._swap(None)
        if ledger and not ledger.is_current():
            ledger.close()
            return None
        return ledger

    def keep(self, ledger: Ledger) -> None:
        with contextlib.suppress(GateError):
            ledger.checkpoint()
        timer = threading.Timer(IDLE_SECONDS, self.close)
        timer.daemon = True
        timer.start()
        if earlier := self._swap((ledger, timer)):
            earlier.close()

    def close(self) -> None:
        if ledger := self._swap(None):
            ledger.close()

    def _swap(self, new: tuple[Ledger, threading.Timer] | None) -> Ledger | None:
        with self._lock:
            old, self._kept = self._kept, new
        if old is None:
            return None
        ledger, timer = old
        timer.cancel()
        return ledger
