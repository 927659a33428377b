"""Sums up a file's state in one number, so that a change after a run's first use of it can be seen."""

import os
import stat

ABSENT, _PRESENT = 0, 1


def version_of(status: os.stat_result | None, is_listed: bool) -> int:
    """`status` is of the end of any links. A folder's entries count only if `is_listed`.

    The ctime is left out, because making a hard link changes it.
    """
    if status is None or stat.S_ISLNK(status.st_mode):
        return ABSENT
    if stat.S_ISREG(status.st_mode):
        return hash((status.st_ino, status.st_size, status.st_mode, status.st_mtime_ns))
    return status.st_mtime_ns if is_listed else _PRESENT
