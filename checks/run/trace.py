"""What a traced command used: the paths that its processes touched, and the servers that they connected to."""

import os
import re
import sys
from functools import cache
from typing import NamedTuple

from checks.run.tracer.flags import CHANGED, EXEC, FRESH, LIST, METADATA, READ, SCRIPT, STAT, UPDATE, WRITE

__all__ = ["CHANGED", "EXEC", "FRESH", "LIST", "METADATA", "READ", "SCRIPT", "STAT", "UPDATE", "WRITE"]
__all__ += ["Connection", "Trace", "tracing_available"]


class Connection(NamedTuple):
    address: str
    """An IP address, or a Unix socket's path. An abstract socket's name starts with `@`."""
    port: int | None
    server: str | None
    """The name of the listening program, if it is local and can be seen."""
    pid: int | None
    paths: list[str]
    """The server's working directory, executable and absolute arguments."""


class Trace(NamedTuple):
    paths: dict[str, int]
    """The flags of each absolute path, in the order of first use. Symbolic links are not resolved."""
    connections: list[Connection]
    """Connections to other hosts, and to processes outside the command's own tree."""
    complete: bool
    """If false, the tracer could not follow everything, and the run counts as untraced."""
    may_have_interfered: bool
    """If true, tracing may have caused a failure, so a failed command must run again untraced."""
    needs_privileges: bool
    """Whether the command executed a setuid or file-capability program, which gains nothing under tracing."""
    versions: dict[str, int]
    """The version of each path that was present at its first use. That of a listed folder is from its first listing."""


@cache
def tracing_available() -> bool:
    """Whether commands can be traced here. A run can still turn out untraced."""
    if sys.platform != "linux" or sys.maxsize < 2**32 or os.uname().machine not in ("x86_64", "aarch64"):
        return False
    # Before 5.8, a listener does not report that its last process has ended.
    if [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] < [5, 8]:
        return False
    try:
        with open("/proc/self/status", "rb") as status:
            if b"\nSeccomp:\t0\n" in status.read():
                return True
    except OSError:
        return False
    from checks.run.tracer.seccomp import can_install  # the filter that is already there may forbid ours

    return can_install()
