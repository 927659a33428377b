"""Reads the arguments of traced calls from their callers' memory."""

import errno
import os
from time import monotonic

_PATH_MAX = 4096
_USUAL_PATH_BYTES = 256
_MAX_OPEN_FILES = 64
_KEEP_SECONDS = 0.1  # far less than it takes for a thread's id to be reused


class Memory:
    """Keeps /proc/PID/mem open between calls, which is faster than `process_vm_readv` through ctypes.

    An open file stays with the address space that the thread had then. So call `forget` before a thread executes a
    program: after `vfork`, the old address space lives on in the parent.
    """

    def __init__(self) -> None:
        self._files: dict[int, int] = {}
        self._expiry = 0.0

    def read(self, pid: int, address: int, size: int) -> bytes:
        """Return up to `size` bytes. They are empty if the address is invalid, so the traced call fails too."""
        try:
            if pid in self._files and monotonic() < self._expiry:
                if data := os.pread(self._files[pid], size, address):
                    return data
                self.forget()  # another thread has executed a program, which ended that address space
            return os.pread(self._open(pid), size, address)
        except OSError as error:
            if error.errno == errno.EIO:
                return b""
            raise

    def string(self, pid: int, address: int) -> bytes | None:
        """Return a C string, or None if it is unreadable or too long for a path. A null pointer gives an empty one."""
        if not address:
            return b""
        text, end, _ = self.read(pid, address, _USUAL_PATH_BYTES).partition(b"\0")
        if not end:
            text, end, _ = self.read(pid, address, _PATH_MAX).partition(b"\0")
        return text if end else None

    def arguments(self, pid: int, address: int, limit: int = 32) -> list[bytes]:
        """Return the first strings of an `argv` array."""
        arguments = []
        for index in range(limit):
            if not (pointer := int.from_bytes(self.read(pid, address + 8 * index, 8), "little")):
                break
            arguments.append(self.string(pid, pointer) or b"")
        return arguments

    def forget(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def _open(self, pid: int) -> int:
        if (now := monotonic()) >= self._expiry or len(self._files) >= _MAX_OPEN_FILES:
            self.forget()
            self._expiry = now + _KEEP_SECONDS
        file = self._files[pid] = os.open(b"/proc/%d/mem" % pid, os.O_RDONLY)
        return file
