"""Builds and installs the seccomp filter that sends the traced calls to a listener."""

import ctypes
import errno
import os
import struct

from checks.run.tracer.calls import CONDITIONS, LAST_KNOWN, MACHINES, numbers

ALLOW = 0x7FFF0000
NOTIFY = 0x7FC00000
_LOAD, _IF_EQUAL, _IF_GREATER, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 4, 8, 32
_SET_MODE_FILTER = 1
_PR_SET_NO_NEW_PRIVS = 38

libc = ctypes.CDLL(None, use_errno=True)


def build_filter(machine: str) -> bytes:
    """Return the BPF program. An instruction is its code, how far to jump if true and if false, and a constant."""
    notify = (_RETURN, 0, 0, NOTIFY)
    allow = (_RETURN, 0, 0, ALLOW)
    program = [(_LOAD, 0, 0, _ARCH_OFFSET), (_IF_EQUAL, 1, 0, MACHINES[machine][1]), notify]
    program += [(_LOAD, 0, 0, _NUMBER_OFFSET), (_IF_GREATER, 0, 1, LAST_KNOWN), notify]
    for name, number in numbers(machine).items():
        body = [notify]
        if name in CONDITIONS:
            position, bits, when_set = CONDITIONS[name]
            body = [(_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * position), (_IF_ANY_BIT, 0, 1, bits)]
            body += [notify, allow] if when_set else [allow, notify]
        program += [(_IF_EQUAL, 0, len(body), number), *body]
    return b"".join([struct.pack("HBBI", *instruction) for instruction in (*program, allow)])


def install(program: bytes) -> tuple[int, bool]:
    """Filter the calling thread. Return the listener, and whether a received call is safe from signals (Linux 5.19)."""
    word = ctypes.c_long
    libc.prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    call = numbers(os.uname().machine)["seccomp"]
    for killable in (_WAIT_KILLABLE_RECV, 0):
        listener = libc.syscall(
            word(call), word(_SET_MODE_FILTER), word(_NEW_LISTENER | _SPEC_ALLOW | killable), header
        )
        if listener >= 0:
            return listener, bool(killable)
        if ctypes.get_errno() != errno.EINVAL:
            break
    raise OSError(ctypes.get_errno(), "Could not install the seccomp filter")


def can_install() -> bool:
    """Whether a listener can be installed. A filter belongs to one thread, so a temporary thread tries it."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        try:
            os.close(pool.submit(install, struct.pack("HBBI", _RETURN, 0, 0, ALLOW)).result()[0])
        except OSError:
            return False
    return True
