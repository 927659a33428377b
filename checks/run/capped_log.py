"""The log of a command's output. The supervisor imports this, so it imports very little."""

import os

from checks.run.masking import MaskedStream

LOG_HEAD_BYTES = 1 << 20
LOG_TAIL_BYTES = 1 << 20


class CappedLog:
    """A size-limited log without secrets. The start is written immediately, and the end is buffered until `close`."""

    def __init__(self, path: str, secrets: list[bytes]) -> None:
        self._masking = MaskedStream(secrets)
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        self._size = 0
        self._tail = bytearray()

    def write(self, data: bytes) -> None:
        self._store(self._masking.feed(data))

    def _store(self, data: bytes) -> None:
        room = max(LOG_HEAD_BYTES - self._size, 0)
        self._size += len(data)
        if room:
            os.write(self._file, data[:room])
        self._tail += data[room:]
        if len(self._tail) > 2 * LOG_TAIL_BYTES:
            del self._tail[:-LOG_TAIL_BYTES]

    def close(self) -> None:
        self._store(self._masking.finish())
        if (dropped := self._size - LOG_HEAD_BYTES - LOG_TAIL_BYTES) > 0:
            os.write(self._file, b"\n[foremerge: %d bytes of output left out]\n" % dropped)
        os.write(self._file, self._tail[-LOG_TAIL_BYTES:])
        os.close(self._file)
