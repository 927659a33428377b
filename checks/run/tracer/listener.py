"""Receives the traced calls, has each one recorded, and lets it continue.

A traced call waits until it is answered, and fails with ENOSYS once nobody has the listener. So a thread answers,
whatever else the supervisor is doing, and a standby process takes over if a traced process outlives the supervisor.
The standby cannot do the recording: Yama lets only an ancestor read a process's memory.
"""

import _thread
import ctypes
import errno
import mmap
import os
import select
import signal
import struct
from fcntl import ioctl

from checks.run.tracer.recorder import Recorder

_RECEIVE = ctypes.c_ulong(0xC0502100)
_SEND = 0xC0182101
_SET_FLAGS = ctypes.c_ulong(0x40082104)
_SYNC_WAKE_UP = 1
_CONTINUE, _REFUSE = (0, 1), (-errno.ENOSYS, 0)  # the error and the flags
_NOTIFICATION = struct.Struct("QI4xiI8x6Q")  # id, thread, call number, architecture, arguments
_RESPONSE = struct.Struct("QqiI")  # id, result, error, flags
_EMPTY = bytes(_NOTIFICATION.size)
_WHOLE = slice(_NOTIFICATION.size)
_direct_ioctl = ctypes.CDLL(None).ioctl


class Tracer:
    def __init__(self, listener: int, root: int, killable: bool, sentinel: int, sentinel_trigger: int) -> None:
        self.helpers = [sentinel]
        """The supervisor's children that are not the command's."""
        self._sentinel = sentinel
        self._sentinel_trigger = sentinel_trigger
        self._listener = listener
        self._killable = killable
        self._recorder = Recorder(root)
        self._received = mmap.mmap(-1, mmap.PAGESIZE)  # shared with the standby
        self._address = ctypes.byref(ctypes.c_char.from_buffer(self._received))
        self._response = bytearray(_RESPONSE.size)  # given `bytes`, `ioctl` first builds and drops an exception

    def start(self) -> bool:
        """Start answering. Return false if the machine has no room for another process or thread."""
        _direct_ioctl(self._listener, _SET_FLAGS, ctypes.c_ulong(_SYNC_WAKE_UP))  # faster; it fails before Linux 6.6
        try:
            supervisor_alive, _ = os.pipe()
            standby = os.fork()
            if standby == 0:
                try:
                    self._stand_by(supervisor_alive)
                finally:
                    os._exit(0)
            self.helpers.append(standby)
            _thread.start_new_thread(self._serve, ())
        except (OSError, RuntimeError):
            return False
        return True

    def command_ended(self) -> None:
        """Have the sentinel make a last call. An interrupted call shows only as a gap before a later one."""
        os.close(self._sentinel_trigger)
        try:
            if os.waitpid(self._sentinel, 0)[1]:
                self._recorder.may_have_interfered = True
        except ChildProcessError:
            self._recorder.may_have_interfered = True

    def finished(self) -> bool:
        """Whether every traced process has ended."""
        poll = select.poll()
        poll.register(self._listener, select.POLLHUP)
        return any(events & select.POLLHUP for _, events in poll.poll(0))

    def report(self) -> dict[str, object]:
        return self._recorder.report()

    def _serve(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP))
        received = self._received
        recorder = self._recorder
        expected = None
        while True:
            if not self._receive():
                if self.finished():
                    return
                continue
            call = _NOTIFICATION.unpack_from(received)
            # Ids are consecutive. A missing one is a call that a signal interrupted, which may have failed with EINTR.
            if call[0] != expected and expected is not None:
                recorder.may_have_interfered = True
            expected = call[0] + 1
            refused = False
            try:
                refused = recorder.record(call[1], call[2], call[3], call[4:])
            except (FileNotFoundError, ProcessLookupError):
                pass  # the descriptor is invalid or the caller was killed, so the call does nothing
            except Exception:
                recorder.complete = False
            if not self._answer(call[0], refused) and not self._killable:
                recorder.may_have_interfered = True

    def _receive(self) -> bool:
        """Wait for a call, and have the kernel write it to the shared page. Return false if there is none after all."""
        self._received[_WHOLE] = _EMPTY
        # `fcntl.ioctl` either copies the buffer, which loses the call if we are killed, or waits with the GIL.
        return not _direct_ioctl(self._listener, _RECEIVE, self._address)

    def _answer(self, identifier: int, refused: bool = False) -> bool:
        """Let a call continue, or fail it with ENOSYS. Return whether its caller was still waiting."""
        _RESPONSE.pack_into(self._response, 0, identifier, 0, *(_REFUSE if refused else _CONTINUE))
        while True:
            try:
                ioctl(self._listener, _SEND, self._response)
            except InterruptedError:
                continue
            except OSError:
                return False
            return True

    def _stand_by(self, supervisor_alive: int) -> None:
        """Wait for the supervisor to end, then answer calls until the last traced process has ended."""
        os.setsid()  # the runner kills the session of a supervisor that was killed
        signal.set_wakeup_fd(-1)
        os.chdir("/")
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if descriptor not in (self._listener, supervisor_alive):
                os.closerange(descriptor, descriptor + 1)
        poll = select.poll()
        poll.register(self._listener, select.POLLHUP)
        poll.register(supervisor_alive, select.POLLHUP)
        while not self.finished() and supervisor_alive not in dict(poll.poll()):
            continue
        poll.unregister(supervisor_alive)
        poll.modify(self._listener, select.POLLIN)
        while True:
            # The first answer is to the call that the supervisor may have received just before it was killed.
            self._answer(_NOTIFICATION.unpack_from(self._received)[0])
            events = poll.poll()[0][1]
            if events & select.POLLHUP:
                return
            if events & select.POLLIN:
                self._receive()
