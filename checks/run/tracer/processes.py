"""Reads another process's memory, and what /proc says about it."""

import ctypes
import errno
import os

from checks.run.tracer.seccomp import libc

AT_FDCWD = -100
_PAGE = 4096
_PATH_MAX = 4096

_buffer = ctypes.create_string_buffer(_PAGE)
_view = memoryview(_buffer).cast("B")
_local = (ctypes.c_size_t * 2)(ctypes.addressof(_buffer), _PAGE)
_remote = (ctypes.c_size_t * 2)()
_ONE = ctypes.c_ulong(1)
_readv = libc.process_vm_readv


def read_memory(pid: int, address: int, size: int) -> bytes:
    """Return up to a page of memory. It is empty if the address is invalid, so the traced call fails too."""
    _remote[0] = address
    _remote[1] = size
    count = _readv(pid, _local, _ONE, _remote, _ONE, None)
    if count >= 0:
        return _view[:count].tobytes()
    if ctypes.get_errno() == errno.EFAULT:
        return b""
    raise OSError(ctypes.get_errno(), "Could not read the process's memory")


def read_string(pid: int, address: int) -> bytes | None:
    """Return a C string, or None if it is unreadable or too long for a path. A null pointer gives an empty one."""
    if not address:
        return b""
    text = b""
    while len(text) < _PATH_MAX:
        start = address + len(text)
        chunk = read_memory(pid, start, min(256, _PAGE - start % _PAGE))  # the next page may be unmapped
        if not chunk:
            break
        if (end := chunk.find(0)) >= 0:
            return text + chunk[:end]
        text += chunk
    return None


def read_arguments(pid: int, address: int, limit: int = 32) -> list[bytes]:
    """Return the first strings of an `argv` array."""
    arguments = []
    for index in range(limit):
        if not (pointer := int.from_bytes(read_memory(pid, address + 8 * index, 8), "little")):
            break
        arguments.append(read_string(pid, pointer) or b"")
    return arguments


def link_target(link: bytes) -> bytes:
    """Return the target of a link in /proc, without the note that marks a deleted file."""
    target = os.readlink(link)
    if target.endswith(b" (deleted)") and not os.path.lexists(target):
        return target.removesuffix(b" (deleted)")
    return target


def descriptor_path(pid: int, descriptor: int) -> bytes:
    """Return the path of a descriptor or AT_FDCWD. That of a pipe or socket has no leading slash."""
    descriptor &= 0xFFFFFFFF
    if descriptor == AT_FDCWD & 0xFFFFFFFF:
        return link_target(b"/proc/%d/cwd" % pid)
    return link_target(b"/proc/%d/fd/%d" % (pid, descriptor))


def read_proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()


def command_line(pid: int) -> list[bytes]:
    return read_proc(pid, "cmdline").split(b"\0")


def process_and_parent(thread: int) -> tuple[int, int]:
    """Return the ids of a thread's process and of that process's parent."""
    status = read_proc(thread, "status")
    process, parent = (int(status.partition(field)[2].split(None, 1)[0]) for field in (b"\nTgid:", b"\nPPid:"))
    return process, parent
