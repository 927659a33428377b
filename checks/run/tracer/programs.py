"""Examines a file that is about to be executed."""

import os
import stat
import struct

_PT_INTERP = 3


def is_runnable(path: bytes) -> bool:
    return os.access(path, os.X_OK) and os.path.isfile(path)


def is_privileged(path: bytes) -> bool:
    """Whether a program is setuid or setgid, or has file capabilities."""
    mode = os.stat(path).st_mode
    if mode & stat.S_ISUID or (mode & stat.S_ISGID and mode & stat.S_IXGRP):
        return True
    try:
        return bool(os.getxattr(path, "security.capability"))
    except OSError:
        return False


def interpreter(path: bytes) -> bytes | None:
    """Return the file that the kernel loads to run a program: a script's interpreter, or the ELF loader."""
    with open(path, "rb") as file:
        head = file.read(256)
        if head.startswith(b"#!"):
            words = head[2:].partition(b"\n")[0].partition(b"\0")[0].split()
            return words[0] if words else None
        if not head.startswith(b"\x7fELF\x02\x01") or len(head) < 64:
            return None
        table, entry_size, count = struct.unpack_from("<32xQ14xHH", head)
        for index in range(count):
            file.seek(table + index * entry_size)
            kind, offset, size = struct.unpack("<I4xQ16xQ", file.read(40))
            if kind == _PT_INTERP:
                file.seek(offset)
                return file.read(min(size, 4096)).partition(b"\0")[0]
    return None
