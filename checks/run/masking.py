"""Keeps the values in settings files, such as a copied .env, out of text that is shown."""

import re
from collections.abc import Iterable

_SHORTEST = 3
_ALWAYS_TELLING = 6


def masked(text: str, settings: Iterable[str]) -> str:
    """A shell that reads a settings file complains of single words, so each word of a value is masked too."""
    secrets: set[str] = set()
    for line in (line.strip() for content in settings for line in content.splitlines()):
        if not line.startswith("#"):
            value = re.sub(r"^(?:export\s+)?[^\s=]+?\s*(?:=|:\s)\s*", "", line)
            secrets |= {line, value, *re.split(r"""[\s;&|<>()`$'",]+""", value), *re.findall(r":([^:@/]+)@", value)}
    patterns = [
        re.escape(secret) if len(secret) >= _ALWAYS_TELLING else rf"(?<!\w){re.escape(secret)}(?!\w)"
        for secret in sorted(secrets, key=len, reverse=True)
        if len(secret) >= _SHORTEST and secret in text
    ]
    return re.sub("|".join(patterns), "***", text) if patterns else text
