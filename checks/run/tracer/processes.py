"""Reads what /proc says about another process."""

import os

AT_FDCWD = -100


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
