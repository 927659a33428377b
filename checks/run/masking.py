"""Hides the values from settings files, such as a copied .env, in displayed text."""

import io
import re
from collections.abc import Iterable, Iterator

_MIN_LENGTH = 3
_MIN_LENGTH_INSIDE_WORD = 6


def masked(text: str, settings: Iterable[str]) -> str:
    """Replace each value with `***`. Its single words are masked too, because a shell's errors quote them."""
    secrets = {secret for content in settings for secret in _secrets(content)}
    patterns = [
        re.escape(secret) if len(secret) >= _MIN_LENGTH_INSIDE_WORD else rf"(?<!\w){re.escape(secret)}(?!\w)"
        for secret in sorted(secrets, key=len, reverse=True)
        if len(secret) >= _MIN_LENGTH and secret in text
    ]
    return re.sub("|".join(patterns), "***", text) if patterns else text


def _secrets(content: str) -> Iterator[str]:
    from dotenv.parser import parse_stream

    values = [binding.value for binding in parse_stream(io.StringIO(content)) if binding.value]
    # The file may be YAML, INI or a malformed .env, so the raw text after any key is a secret too.
    for line in map(str.strip, content.splitlines()):
        if not line.startswith("#"):
            yield line
            values.append(re.sub(r"^(?:export\s+)?[^\s=]+?\s*(?:=|:\s)\s*", "", line))
    for value in values:
        yield value
        yield from re.split(r"""[\s;&|<>()`$'",]+""", value)
        yield from re.findall(r":([^:@/]+)@", value)  # the password in a URL
