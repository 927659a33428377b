"""Decodes each traced call, and records what it uses."""

from __future__ import annotations

import _socket
import os

from checks.run.tracer import programs, scripts
from checks.run.tracer.calls import CALLS, MACHINES, numbers
from checks.run.tracer.flags import EXEC, LIST, METADATA, READ, SCRIPT, STAT
from checks.run.tracer.memory import Memory
from checks.run.tracer.paths import LimitError, PathTable, exists
from checks.run.tracer.processes import AT_FDCWD, descriptor_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from checks.run.tracer.connections import Connections

_PLAIN_KINDS = {"stat": STAT, "list": LIST, "metadata": METADATA}
_MAX_INTERPRETERS = 6
_MAX_SOCKET_ADDRESS = 128
_RESOLVE_IN_ROOT = 0x10
_SYSTEM_FOLDERS = (b"/etc/", b"/lib/", b"/lib64/", b"/usr/lib", b"/usr/share/")


class Recorder:
    def __init__(self, root: int) -> None:
        self.complete = True
        self.may_have_interfered = False
        self._needs_privileges = False
        machine = os.uname().machine
        self._architecture = MACHINES[machine][1]
        self._calls = {number: CALLS[name][2:] for name, number in numbers(machine).items()}
        self._memory = Memory()
        self._paths = PathTable()
        self._roles = scripts.Roles(root)
        self._started = False
        self._connections: Connections | None = None
        self._last_script: dict[int, bytes] = {}

    def report(self) -> dict[str, object]:
        try:
            self._paths.add_link_targets()
        except LimitError:
            self.complete = False
        return {
            "paths": self._paths.result(),
            "versions": self._paths.versions.copy(),
            "connections": self._connections.result() if self._connections else [],
            "complete": self.complete and self._started,  # a tracer that missed the first call saw nothing
            "may_have_interfered": self.may_have_interfered or self._needs_privileges,
            "needs_privileges": self._needs_privileges,
        }

    def record(self, pid: int, number: int, architecture: int, arguments: tuple[int, ...]) -> bool:
        """Record a call that is about to run. Return whether it must be refused."""
        call = self._calls.get(number)
        if call is None or architecture != self._architecture:
            self.complete = False
            return False
        kind, descriptor_at, path_at, extra_at = call
        name = self._memory.string(pid, arguments[path_at]) if path_at is not None else b""
        if kind == "stat" and self._paths.flags.get(name or b"", 0) & STAT:  # most calls repeat an absolute path
            return False
        if kind == "execute":
            self._memory.forget()
        extra = 0 if extra_at is None else arguments[extra_at]
        if descriptor_at is None and path_at is None:
            return self._record_other(pid, kind, arguments, extra_at or 0)
        descriptor = AT_FDCWD if descriptor_at is None else arguments[descriptor_at]
        path = self._path_of(pid, descriptor, name, kind)
        if path is None:
            return False
        if kind in _PLAIN_KINDS:
            self._paths.add(path, _PLAIN_KINDS[kind])
        elif kind == "open":
            self._open(pid, path, extra)
        elif kind == "redirect":
            self._redirect_stdin(pid, path)
        else:
            assert path_at is not None
            self._record_rare(pid, kind, path, arguments[path_at + 1 :], descriptor_at is not None, extra)
        return False

    def _record_rare(self, pid: int, kind: str, path: bytes, rest: tuple[int, ...], at: bool, options: int) -> None:
        """Record a less common call. `rest` has the arguments after the path; `at` says if paths have descriptors."""
        if kind == "execute":
            self._execute(pid, path, rest[0])
        elif kind == "create":
            self._paths.create(path)
        elif kind == "remove":
            self._paths.remove(path)
        elif kind == "creat":
            self._paths.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        elif kind == "truncate":
            self._paths.open(path, os.O_RDWR if rest[0] else os.O_WRONLY | os.O_TRUNC)
        elif kind == "openat2":
            how = self._memory.read(pid, rest[0], 24)
            if int.from_bytes(how[16:], "little") & _RESOLVE_IN_ROOT:  # a chroot for one call
                self.complete = False
            self._open(pid, path, int.from_bytes(how[:8], "little"))
        else:
            self._rename_or_link(pid, kind, path, rest if at else (AT_FDCWD, *rest), options)

    def _rename_or_link(self, pid: int, kind: str, source: bytes, rest: tuple[int, ...], options: int) -> None:
        """`rest` starts with the target's descriptor and path."""
        if not (target := self._path_of(pid, rest[0], self._memory.string(pid, rest[1]), kind)):
            return
        if kind == "rename":
            self._paths.rename(source, target, options)
        else:
            self._paths.add(source, READ | METADATA)
            if exists(source) or os.path.basename(source).startswith(b"#"):  # /proc names an O_TMPFILE file #INODE
                self._paths.create(target)

    def _record_other(self, pid: int, kind: str, arguments: tuple[int, ...], address_at: int) -> bool:
        """Record a call that takes no path. Return whether it must be refused."""
        if kind in ("connect", "bind"):
            size = min(arguments[address_at + 1] & 0xFFFFFFFF, _MAX_SOCKET_ADDRESS)
            self._use_socket(pid, kind, arguments[0] & 0xFFFFFFFF, self._memory.read(pid, arguments[address_at], size))
        elif kind == "listener":  # the kernel refuses a second one
            self.may_have_interfered = True
        elif kind == "io_uring":
            # Its operations bypass seccomp. Node asks for it at every start, and is known to work without it.
            if not os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("node"):
                self.may_have_interfered = True
            return True
        else:
            self.complete = False
        return False

    def _path_of(self, pid: int, descriptor: int, name: bytes | None, kind: str) -> bytes | None:
        if name is None:
            return None
        # Without a name, a call either fails or acts on the descriptor.
        if not name and (descriptor == AT_FDCWD or kind in ("open", "openat2", "create", "remove", "rename")):
            return None
        return self._resolve(pid, descriptor, name)

    def _resolve(self, pid: int, descriptor: int, name: bytes) -> bytes | None:
        if not name.startswith(b"/"):
            folder = descriptor_path(pid, descriptor)
            if not folder.startswith(b"/"):
                return None
            name = folder + b"/" + name if name else folder
        return self._paths.normalize(pid, name)

    def _open(self, pid: int, path: bytes, mode: int) -> None:
        self._paths.open(path, mode)
        if self._roles.of(pid) != scripts.SCRIPT_READER:
            return
        self._last_script.pop(pid, None)
        if mode & (os.O_ACCMODE | os.O_CREAT | os.O_PATH) or self._paths.flags.get(path, SCRIPT) & SCRIPT:
            return
        loaded_by_libc = mode & os.O_CLOEXEC and path.startswith(_SYSTEM_FOLDERS)
        if not loaded_by_libc and os.path.isfile(path):
            self._paths.add(path, SCRIPT)
            self._last_script[pid] = path

    def _redirect_stdin(self, pid: int, path: bytes) -> None:
        """Unmark a file that a shell opened for `< file`. Until this call, that looks the same as `. file`."""
        opened = self._last_script.pop(pid, None)
        if opened and os.path.realpath(opened) == path:
            self._paths.flags[opened] &= ~SCRIPT

    def _execute(self, pid: int, path: bytes, argv_address: int) -> None:
        if not programs.is_runnable(path):
            self._paths.add(path, STAT)
            return
        own = not self._started or self._roles.of(pid) != scripts.OTHER
        self._started = True
        self._roles.forget(pid)
        self._last_script.pop(pid, None)
        if own and os.path.basename(path) in scripts.SHELLS:
            argv = self._memory.arguments(pid, argv_address)
            self._memory.forget()
            if scripts.runs_stdin(argv) and os.path.isfile(b"/proc/%d/fd/0" % pid):
                self._paths.add(descriptor_path(pid, 0), READ | SCRIPT)
        flags = EXEC | SCRIPT if own else EXEC
        for _ in range(_MAX_INTERPRETERS):
            self._needs_privileges |= programs.is_privileged(path)
            self._paths.add(path, flags)
            name = programs.interpreter(path)
            interpreter = name and self._resolve(pid, AT_FDCWD, name)
            if not interpreter:
                return
            if not programs.is_runnable(interpreter):
                self._paths.add(interpreter, STAT)
                return
            path = interpreter
            flags = EXEC

    def _use_socket(self, pid: int, kind: str, descriptor: int, address: bytes) -> None:
        if self._connections is None:
            from checks.run.tracer.connections import Connections

            self._connections = Connections()
        family = int.from_bytes(address[:2], "little")
        if family == _socket.AF_UNIX and address[2:3] == b"\0":
            if kind == "connect":
                self._connections.connect_unix(pid, address[2:].replace(b"\0", b"@"))
        elif family == _socket.AF_UNIX and address[2:]:
            if path := self._resolve(pid, AT_FDCWD, address[2:].partition(b"\0")[0]):
                if kind == "bind":
                    self._paths.create(path)
                    self._connections.bind_unix(path)
                else:
                    self._paths.add(path, STAT)
                    self._connections.connect_unix(pid, path)
        elif kind == "connect" and family in (_socket.AF_INET, _socket.AF_INET6):
            host = address[4:8] if family == _socket.AF_INET else address[8:24]
            self._connections.connect_ip(pid, descriptor, host, int.from_bytes(address[2:4], "big"))
