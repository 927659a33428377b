"""Starts a command under the seccomp filter."""

import _socket
import os
import signal
import struct

from checks.run.tracer import seccomp
from checks.run.tracer.listener import Tracer


def start_traced(
    argv: list[str], env: dict[str, str], output: int, default_signals: tuple[int, ...]
) -> tuple[int, Tracer] | None:
    """Return the command's process id and its tracer.

    Return None if the command did not start, for any reason. The caller then starts it untraced, or reports why not.
    """
    program = seccomp.build_filter(os.uname().machine)
    ours, theirs = _socket.socketpair()
    pid = os.fork()
    if pid == 0:
        try:
            ours.close()
            _prepare_child(output, default_signals)
            listener, killable = seccomp.install(program)
            theirs.sendmsg([bytes([killable])], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
            os.close(listener)
            _execute(argv, env)
        finally:
            try:
                theirs.send(b"failed")
            finally:
                os._exit(127)
    theirs.close()
    message, descriptors, _, _ = ours.recvmsg(1, _socket.CMSG_SPACE(4), _socket.MSG_CMSG_CLOEXEC)
    tracer = None
    if descriptors:
        tracer = Tracer(struct.unpack("i", descriptors[0][2])[0], pid, killable=bool(message[0]))
        # A successful exec closes the child's end without a message.
        if tracer.start() and not ours.recv(16):
            return pid, tracer
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    if tracer and tracer.standby:
        os.waitpid(tracer.standby, 0)
    return None


def _prepare_child(output: int, default_signals: tuple[int, ...]) -> None:
    """Give the child the process group, streams and signals that an untraced command gets."""
    signal.set_wakeup_fd(-1)
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    for number in default_signals:
        signal.signal(number, signal.SIG_DFL)


def _execute(argv: list[str], env: dict[str, str]) -> None:
    """Search PATH as `posix_spawnp` does. `os.execvpe` imports a module, which would appear in the trace."""
    folders = [""] if "/" in argv[0] else env.get("PATH", os.defpath).split(":")
    for folder in folders:
        try:
            os.execve(os.path.join(folder, argv[0]), argv, env)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
