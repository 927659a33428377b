"""Finds the server behind each address that a traced process connects to."""

import _socket
import os
import stat
import sys

from checks.run.tracer.paths import LimitError
from checks.run.tracer.processes import command_line, link_target, process_and_parent, read_proc

MAX_CONNECTIONS = 10_000
_TCP_LISTEN, _UDP_UNCONNECTED = b"0A", b"07"
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"

Server = tuple[bytes | None, int | None, list[bytes]]
"""The program's name, its process id and its paths."""
_UNKNOWN: Server = (None, None, [])


class Connections:
    def __init__(self) -> None:
        # By address, port and protocol. None is a server in the check's own tree. An address where nothing listens
        # is not stored, because a server may appear before the next attempt.
        self._servers: dict[tuple[bytes, int | None, str], Server | None] = {}

    def result(self) -> list[tuple[object, ...]]:
        outside = {key[:2]: server for key, server in self._servers.copy().items() if server}
        return [(*address, *server) for address, server in outside.items()]

    def _store(self, key: tuple[bytes, int | None, str], server: Server | None) -> None:
        if len(self._servers) >= MAX_CONNECTIONS:
            raise LimitError
        self._servers[key] = server

    def bind_unix(self, address: bytes) -> None:
        """Note a socket of the check's own. /proc/net/unix is no help if it is bound by a relative path."""
        if not os.path.lexists(address):
            self._servers.setdefault((address, None, "unix"), None)

    def connect_unix(self, pid: int, address: bytes) -> None:
        key = (address, None, "unix")
        if key in self._servers:
            return
        abstract = address.startswith(b"@")
        if not abstract and not (os.path.exists(address) and stat.S_ISSOCK(os.stat(address).st_mode)):
            return
        real = address if abstract else os.path.realpath(address)
        inodes = set()
        for line in read_proc(pid, "net/unix").splitlines()[1:]:
            row = line.split(None, 7)
            if len(row) == 8 and (row[7] == real or (row[7].startswith(b"/") and os.path.realpath(row[7]) == real)):
                inodes.add(row[6])
        # A socket file that is not listed may belong to another network namespace, as a mounted docker.sock does.
        if inodes or not abstract:
            self._store(key, _find_owner(inodes))

    def connect_ip(self, pid: int, descriptor: int, host: bytes, port: int) -> None:
        host = host.removeprefix(_MAPPED_IPV4) if len(host) == 16 else host
        family = _socket.AF_INET if len(host) == 4 else _socket.AF_INET6
        text = _socket.inet_ntop(family, host)
        name = os.getxattr(f"/proc/{pid}/fd/{descriptor}", "system.sockprotoname")
        protocol = "udp" if name.startswith(b"UDP") else "tcp"
        key = (text.encode(), port, protocol)
        if key in self._servers or (port == 0 and protocol == "udp"):  # getaddrinfo asks for a route this way
            return
        if not _is_local(family, text):
            self._store(key, _UNKNOWN)
        elif inodes := _listening_sockets(pid, protocol, host, port):
            self._store(key, _find_owner(inodes))


def _is_local(family: int, host: str) -> bool:
    """Whether an address is this machine's, since only then can a socket be bound to it."""
    try:
        probe = _socket.socket(family, _socket.SOCK_DGRAM)
        try:
            probe.bind((host.encode(), 0))
        finally:
            probe.close()
    except OSError:
        return host == "::1"  # IPv6 is off, so the connection fails
    return True


def _listening_sockets(pid: int, protocol: str, host: bytes, port: int) -> set[bytes]:
    """Return the inodes of the sockets that can receive a connection to a local address."""
    if not any(host):  # connecting to 0.0.0.0 or :: reaches the loopback address
        host = b"\x7f\0\0\1" if len(host) == 4 else bytes(15) + b"\1"
    state = _TCP_LISTEN if protocol == "tcp" else _UDP_UNCONNECTED
    suffix = b":%04X" % port
    sockets: dict[bytes, set[bytes]] = {}
    for table in (protocol, protocol + "6"):
        if not os.path.exists(f"/proc/{pid}/net/{table}"):
            continue
        with open(f"/proc/{pid}/net/{table}", "rb") as lines:
            for row in (line.split() for line in lines if suffix in line):
                if row[1].endswith(suffix) and row[3] == state:
                    digits = row[1].removesuffix(suffix)
                    words = (int(digits[start : start + 8], 16) for start in range(0, len(digits), 8))
                    bound = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                    sockets.setdefault(bound.removeprefix(_MAPPED_IPV4), set()).add(row[9])
    return sockets.get(host) or sockets.get(bytes(len(host))) or sockets.get(bytes(16)) or set()


def _find_owner(inodes: set[bytes]) -> Server | None:
    """Describe the process that has one of the sockets. Return None if it is in the check's own tree."""
    links = {b"socket:[%s]" % inode for inode in inodes}
    # The newest processes come first, because most servers are the check's own.
    for pid in sorted((int(name) for name in os.listdir("/proc") if name.isdigit()), reverse=True):
        try:
            if links and _has_descriptor(pid, links):
                return None if _is_ours(pid) else _describe(pid)
        except OSError:
            continue
    return _UNKNOWN


def _has_descriptor(pid: int, links: set[bytes]) -> bool:
    folder = b"/proc/%d/fd/" % pid
    for name in os.listdir(folder):
        try:
            if os.readlink(folder + name) in links:
                return True
        except FileNotFoundError:
            continue
    return False


def _is_ours(pid: int) -> bool:
    """Whether a process descends from the supervisor, which adopts the check's orphans."""
    while pid > 1 and pid != os.getpid():
        pid = process_and_parent(pid)[1]
    return pid == os.getpid()


def _describe(pid: int) -> Server:
    folder = link_target(b"/proc/%d/cwd" % pid)
    program = link_target(b"/proc/%d/exe" % pid)
    values = (word.partition(b"=")[2] if word.startswith(b"-") else word for word in command_line(pid))
    paths = [folder, program, *(value for value in values if value.startswith(b"/"))]
    return os.path.basename(program), pid, list(dict.fromkeys(paths))
