"""Finds the parts of a secret that remain when a program abbreviates, wraps or diffs it."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import compress, count

MIN_FRAGMENT = 8
MAX_INDEXED_BYTES = 1 << 17
_MIN_RANDOM_IN_FRAGMENT = 4
_END_LENGTHS = range(40, 2, -1)

_ELLIPSIS = rb"\.\.\.(?!\.)|\xe2\x80\xa6|\[\d{1,9} chars\]"
_ESCAPE = re.compile(rb"%[0-9A-F]{2}|\\[nrt]")
_PUBLIC = re.compile(
    rb"eyJ[\w-]{8,200}\.(?=eyJ)"  # a JSON Web Token's header
    rb"|MII...IBADANBgkqhkiG9w0BAQEFAASC|b3BlbnNzaC1rZXktdjEAAAAA"  # how private keys start
    rb"|(?<![\w.-])(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,12}(?![\w.-])"  # a host
)
_LETTERS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHORT_WORD = re.compile(rb"(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,4})\d{0,2}")
_UNPRONOUNCEABLE = re.compile(rb"(?i)[^aeiouy]{5}|^[^aeiouy]+$")
_SEQUENCES = b"01234567890abcdefghijklmnopqrstuvwxyz"


class Fragments:
    """An index of secrets. A search takes time in proportion to the output, however many secrets there are."""

    def __init__(self, secrets: tuple[bytes, ...]) -> None:
        self._secrets = []
        self._windows: set[bytes] = set()
        self._random_windows: set[bytes] = set()
        room = MAX_INDEXED_BYTES
        for secret in sorted(secrets, key=len):
            if (room := room - len(secret)) < 0:
                break
            self._secrets.append(secret)
            if random_windows := set(_random_windows_in(secret)):
                self._random_windows |= random_windows
                self._windows.update(_windows_in(secret))
        starts = b"".join(window[offset : offset + 4] for window in self._windows for offset in range(4))
        self._integers = set(memoryview(starts).cast("I"))

    def spans(self, data: bytes) -> list[tuple[int, int]]:
        """Return the ranges of `data` to hide. They may overlap."""
        return [*self._random_runs(data), *self._abbreviations(data)]

    def _random_runs(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield each run of a secret's characters that includes some of its random part."""
        start, end, is_random = 0, 0, False
        for position in self._window_positions(data):
            if position > end:
                if is_random:
                    yield start, end
                start, is_random = position, False
            end = position + MIN_FRAGMENT
            is_random = is_random or data[position:end] in self._random_windows
        if is_random:
            yield start, end

    def _window_positions(self, data: bytes) -> Iterator[int]:
        """Yield where `data` has a window. Each covers an aligned 4-byte integer, and those are quick to look up."""
        if not self._windows:
            return
        integers = memoryview(data)[: len(data) // 4 * 4].cast("I")
        for aligned in compress(count(0, 4), map(self._integers.__contains__, integers)):
            for position in range(max(aligned - 3, 0), aligned + 1):
                if data[position : position + MIN_FRAGMENT] in self._windows:
                    yield position

    def _abbreviations(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield each `START...END` of a secret. With both ends present, they need not be long or random."""
        for match in re.finditer(_ELLIPSIS, data):
            left, right = match.span()
            if data[left - 3 : left] in self._head_endings:
                heads = (size for size in _END_LENGTHS if size <= left and data[left - size : left] in self._heads)
                tails = (size for size in _END_LENGTHS if data[right : right + size] in self._tails)
                if (head := next(heads, 0)) and (tail := next(tails, 0)):
                    yield left - head, min(right + tail, len(data))

    @cached_property
    def _heads(self) -> set[bytes]:
        return {secret[:size] for secret in self._secrets for size in _END_LENGTHS}

    @cached_property
    def _head_endings(self) -> set[bytes]:
        return {head[-3:] for head in self._heads}

    @cached_property
    def _tails(self) -> set[bytes]:
        return {secret[-size:] for secret in self._secrets for size in _END_LENGTHS}


fragments_of = lru_cache(maxsize=4)(Fragments)


def _windows_in(text: bytes) -> Iterator[bytes]:
    """Yield every run of `MIN_FRAGMENT` bytes."""
    return (text[start : start + MIN_FRAGMENT] for start in range(len(text) - MIN_FRAGMENT + 1))


def _random_windows_in(secret: bytes) -> Iterator[bytes]:
    """Yield the windows that unrelated output is unlikely to contain."""
    private = secret
    for pattern in (_ESCAPE, _PUBLIC):
        private = pattern.sub(lambda match: b" " * len(match[0]), private)
    marks = re.sub(rb"[A-Za-z\d]+", lambda match: (b" " if _is_words(match[0]) else b"r") * len(match[0]), private)
    for window, marked in zip(_windows_in(secret), _windows_in(marks), strict=True):
        if marked.count(b"r") >= _MIN_RANDOM_IN_FRAGMENT and not _is_ordinary(window):
            yield window


def _is_words(token: bytes) -> bool:
    """Whether a run of letters and digits reads as words and numbers, like `live`, `api03` or `myPassword2024`."""
    parts = _LETTERS.findall(token)
    letters = b"".join(parts).lower()
    vowels, rare = sum(map(letters.count, b"aeiouy")), sum(map(letters.count, b"jqxz"))
    if len(re.findall(rb"\d+", token)) > 2 or (len(letters) >= 14 and (10 * vowels < 3 * len(letters) or rare > 1)):
        return False
    in_words = sum(len(part) for part in parts if len(part) >= 3 and not _UNPRONOUNCEABLE.search(part))
    return 4 * in_words >= 3 * len(letters) or _SHORT_WORD.fullmatch(token) is not None


def _is_ordinary(window: bytes) -> bool:
    is_word = window.isalpha() and window[1:].islower() and not _UNPRONOUNCEABLE.search(window)
    return is_word or window.isdigit() or len(set(window)) < 3 or window.lower() in _SEQUENCES
