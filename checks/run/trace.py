"""What a traced command used: the paths that its processes touched, and the servers that they connected to."""

from typing import NamedTuple

READ = 1
STAT = 2
"""The path was looked up, whether or not it existed."""
LIST = 4
EXEC = 8
WRITE = 16
METADATA = 32
"""The mode, owner, times or extended attributes were set."""
FRESH = 64
"""The run created or replaced the path before it used any earlier content."""
SCRIPT = 128
"""The check's own shell or make started the file."""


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
    """The flags of each absolute path. Symbolic links are not resolved."""
    connections: list[Connection]
    """Connections to other hosts, and to processes outside the command's own tree."""
    complete: bool
    """If false, the tracer could not follow everything, and the run counts as untraced."""
    may_have_interfered: bool
    """If true, tracing may have caused a failure, so a failed command must run again untraced."""
    needs_privileges: bool
    """Whether the command executed a setuid or file-capability program, which gains nothing under tracing."""
