"""Gives a checkout its id and ports, and stores them for as long as the checkout exists."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from checks.cache import Cache, digest
from checks.config.registry import Command
from checks.errors import GateError
from checks.locks import locked

# Below the ports that Linux and macOS give to outgoing connections, and above the usual ones of servers.
PORTS = range(20000, 30000)


class Allocation(NamedTuple):
    id: str
    ports: dict[str, int]
    folder: str
    """Where it was stored. If that is another folder that still exists, this repository is a copy."""
    setup: Command | None = None
    """The `[worktree]` setup that was last started. A teardown clears it."""
    was_ready: bool = False
    """Whether a setup has succeeded since the last teardown."""


class Allocator:
    def __init__(self, state: Cache, gate_folder: Path) -> None:
        """`state` is the checkout's own storage. `gate_folder` is shared by the repository's checkouts."""
        self._state = state
        self._folder = str(state.folder)
        self._gate_folder = gate_folder
        self._lock = gate_folder / "locks/resources"
        self._owners = Cache(gate_folder / "ports", "1")

    def stored(self) -> Allocation | None:
        if not (fields := self._state.get("resources")):
            return None
        found = Allocation(*fields)
        is_copy = found.folder != self._folder and os.path.exists(found.folder)
        return None if is_copy else found

    def allocate(self, port_names: Sequence[str] = ()) -> Allocation:
        """Return the checkout's allocation, after giving it an id and each named port that it lacks."""
        found = self.stored()
        if found and found.folder == self._folder and found.ports.keys() >= set(port_names):
            return found
        try:
            self._gate_folder.mkdir(mode=0o700, exist_ok=True)
            with locked(self._lock):
                return self._extend(port_names)
        except OSError:  # a read-only repository can still be diagnosed
            if port_names:
                raise
            return found or Allocation(f"w{digest(self._folder)[:9]}", {}, self._folder)

    def save(self, allocation: Allocation) -> None:
        self._state.put("resources", tuple(allocation))

    def record_setup(self, setup: Command | None, *, was_ready: bool) -> None:
        with locked(self._lock):
            self.save(self._extend(())._replace(setup=setup, was_ready=was_ready))

    def _extend(self, port_names: Sequence[str]) -> Allocation:
        # The id is random, so that a new worktree never inherits the database of a deleted one with the same name.
        found = self.stored() or Allocation(f"w{os.urandom(5).hex()[:9]}", {}, self._folder)
        found = found._replace(folder=self._folder)
        for name in port_names:
            if name not in found.ports:
                found.ports[name] = self._free_port(found)
        self.save(found)
        if self.stored() != found:
            raise PermissionError(0, "The worktree's id and ports cannot be stored", self._folder)
        for port in found.ports.values():
            self._owners.put(port, self._folder)
        return found

    def _free_port(self, own: Allocation) -> int:
        """Return a port that no process uses and no checkout has. The random start keeps repositories apart."""
        start = int.from_bytes(os.urandom(4)) % len(PORTS)
        for port in itertools.chain(PORTS[start:], PORTS[:start]):
            owner = self._owners.get(port)
            is_taken = port in own.ports.values() or (owner and os.path.exists(owner))
            if not is_taken and not _is_in_use(port):
                return port
        raise GateError("RESOURCE_LIMIT", f"No port from {PORTS[0]} to {PORTS[-1]} is free", "Remove some worktrees.")


def _is_in_use(port: int) -> bool:
    import errno
    import socket

    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as probe:
                probe.bind(("", port))
        except OSError as error:  # any other error means that IPv6 is off, or that a sandbox forbids sockets
            if error.errno == errno.EADDRINUSE:
                return True
    return False
