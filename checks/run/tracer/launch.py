"""Starts a command under the seccomp filter."""

import _socket
import ctypes
import os
import signal
import struct

from checks.run.tracer import seccomp
from checks.run.tracer.listener import Tracer

_CLONE = {"x86_64": 56, "aarch64": 220}
_CLONE_PARENT = 0x8000
_GREETING = struct.Struct("i?")  # the sentinel's id, and whether received calls are safe from signals


def start_traced(
    argv: list[str], env: dict[str, str], output: int, default_signals: tuple[int, ...]
) -> tuple[int, Tracer] | None:
    """Return the command's process id and its tracer.

    Return None if the command did not start, for any reason. The caller then starts it untraced, or reports why not.
    """
    program = seccomp.build_filter(os.uname().machine)
    ours, theirs = _socket.socketpair()
    sentinel_wait, sentinel_trigger = os.pipe()
    try:
        pid = os.fork()
    except OSError:
        return None
    if pid == 0:
        try:
            ours.close()
            _prepare_child(output, default_signals)
            inherited = set(map(int, os.listdir("/proc/self/fd")))
            listener, killable = seccomp.install(program)
            greeting = _GREETING.pack(
                _start_sentinel(sentinel_wait, {*inherited, listener} - {sentinel_wait}), killable
            )
            theirs.sendmsg([greeting], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
            os.close(listener)
            os.setpgid(0, 0)
            _execute(argv, env)
        finally:
            try:
                theirs.send(b"failed")
            finally:
                os._exit(127)
    theirs.close()
    message, descriptors, _, _ = ours.recvmsg(_GREETING.size, _socket.CMSG_SPACE(4), _socket.MSG_CMSG_CLOEXEC)
    tracer = None
    if descriptors:
        sentinel, killable = _GREETING.unpack(message)
        tracer = Tracer(struct.unpack("i", descriptors[0][2])[0], pid, killable, sentinel, sentinel_trigger)
        # A successful exec closes the child's end without a message.
        if tracer.start() and not ours.recv(16):
            return pid, tracer
    for child in [pid, *tracer.helpers] if tracer else [pid]:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return None


def _start_sentinel(wait: int, inherited: set[int]) -> int:
    """Start a process that makes one traced call when a pipe closes. See `Tracer.command_ended`.

    It is the caller's sibling, because the command must not find a child that it did not start.
    """
    arguments = map(ctypes.c_long, (_CLONE[os.uname().machine], _CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0))
    pid: int = seccomp.libc.syscall(*arguments)
    if pid < 0:
        raise OSError("Could not start the sentinel")
    if pid == 0:
        try:
            for descriptor in inherited:
                os.closerange(descriptor, descriptor + 1)
            os.read(wait, 1)
            os.access("/proc", os.F_OK)
        finally:
            os._exit(0)
    return pid


def _prepare_child(output: int, default_signals: tuple[int, ...]) -> None:
    """Give the child the streams and signals that an untraced command gets."""
    signal.set_wakeup_fd(-1)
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
