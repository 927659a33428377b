"""Replaces secrets, and credentials inside URLs, with `***`. The supervisor imports this, so it imports very little."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MASK = b"***"
_LONGEST_LINE = 1 << 16
_LONGEST_CREDENTIALS = 4096
_URL_CREDENTIALS = (
    rb":\\?/\\?/(?:"  # some JSON escapes each slash
    rb"((?:[\w-]{20,2048}|(?=[a-zA-Z_-]{0,19}\d)[\w-]{12,19})(?::[^\s/\"'<>]{0,1024})?)"  # a token in place of the user
    rb"|[^\s/:\"'<>]{0,256}:([^\s/\"'<>]{1,2048})"  # a password
    rb"|[\w.@-]{1,256}:(?!\d*/)([\w+/=]{1,256})(?<!/)"  # one with slashes, as in Base64, that is no port
    rb")@"
)
_QUERY_SECRETS = rb"[?&](?:\w{0,20}[_-]){0,2}(?i:token|password|secret|signature|sig|api_?key)=([\w%.~+/=-]{8,2048})"


def masked(text: str, secrets: Sequence[bytes] = ()) -> str:
    data = text.encode(errors="backslashreplace")
    spans = _spans(data, secrets)
    return _replace(data, spans).decode(errors="replace") if spans else text


class MaskedStream:
    """Masks output that arrives in pieces. No secret contains a line break, so only an unfinished line is delayed."""

    def __init__(self, secrets: Sequence[bytes]) -> None:
        self._secrets = secrets
        self._overlap = max([_LONGEST_CREDENTIALS, *map(len, secrets)])
        self._pending = b""

    def feed(self, data: bytes) -> bytes:
        """Return the output that is now safe to store."""
        data = self._pending + data
        cut = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - cut > _LONGEST_LINE + self._overlap:
            cut = len(data) - self._overlap
            for start, end in _spans(data, self._secrets, with_context=True):
                if start < cut < end:  # never cut inside a secret
                    cut = start or end
        self._pending = data[cut:]
        return _replace(data[:cut], _spans(data[:cut], self._secrets))

    def finish(self) -> bytes:
        return _replace(self._pending, _spans(self._pending, self._secrets))


def _spans(data: bytes, secrets: Sequence[bytes], *, with_context: bool = False) -> list[tuple[int, int]]:
    """Return the ranges to hide, sorted and merged. The context includes the start of a URL."""
    found = []
    for secret in secrets:
        start = data.find(secret)
        while start >= 0:
            found.append((start, start + len(secret)))
            start = data.find(secret, start + len(secret))
    if secrets:
        from checks.run.fragments import fragments_of

        found += fragments_of(tuple(secrets)).spans(data)
    for pattern, signs in ((_URL_CREDENTIALS, (b"://", rb":\/")), (_QUERY_SECRETS, (b"?", b"&"))):
        if signs[0] in data or signs[1] in data:
            import re

            for match in re.finditer(pattern, data):
                found.append(match.span() if with_context else match.span(match.lastindex or 0))
    merged: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _replace(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    kept, position = [], 0
    for start, end in spans:
        kept.append(data[position:start])
        position = end
    return MASK.join([*kept, data[position:]])
