"""Decides which values are secrets, and lists the forms in which a program may print one."""

import base64
import io
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from checks.run.masking import masked

MIN_LENGTH = 6
_MIN_UNNAMED_LENGTH = 8
_MIN_UNNAMED_WORDS_LENGTH = 16

_SECRET_NAME = re.compile(
    r"secret|token(?!iz)|passw|passphrase|credential|(?:key|pass|pw|_pwd|_pat|auth|authorization|salt|cookie)s?(?:_|$)"
)
_DESCRIPTIVE_NAME = re.compile(
    r"(?:^|_)(?:name|host|hostname|domain|user|username|port|env|mode|level|region|module|project|app|db|database|bucket"
    r"|queue|model|version|path|file|dir|sock|type|algorithm|ttl|timeout|email|title|image|branch|command|tz)$"
)
_ORDINARY = re.compile(
    r"(?i:true|false|enabled|disabled|localhost|default|development|production|staging|testing|example|changeme"
    r"|password|secret|postgres|bearer|keyring)"
    r"|\$\{?\w+\}?|-----[A-Z ]+(?:-----)?|[A-Z]+-----"  # a reference to a variable, and the frame of a key
    r"|[\d.:]{1,7}|\d+(?:\.\d+){2,3}(?::\d+)?|localhost:\d+"
)
_PATH = re.compile(r"(?:~|\.{1,2})?(?:/[\w.@ -]+)+/?|[\w.-]+(?:/[\w.-]+)+")
_WORDS = re.compile(r"(?:(?:[A-Za-z]+\d{0,2}|\d{1,5})(?:[-_.,:@/ ]+|$))+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{16,}")
_JSON_MEMBER = re.compile(r'"((?:[^"\\\n]|\\.){1,200})"\s*[:,]\s*(?=("(?:[^"\\\n]|\\.)*"))')
_SETTING = re.compile(r"(?:export\s+|-\s+)?([^\s=\"]+?)\s*(?:=|:\s)\s*(?!=)(.+)")


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names and values in a .env, JSON, YAML, INI or key file. A line without a name has the name ""."""
    if text.lstrip().startswith("{"):
        for name, value in _JSON_MEMBER.findall(text):  # also pairs such as "--token", "value"
            try:
                yield name, json.loads(value)
            except ValueError:
                yield name, value[1:-1]
        return
    from dotenv.parser import parse_stream

    yield from ((each.key, each.value) for each in parse_stream(io.StringIO(text)) if each.key and each.value)
    yield from _lines_in(text)


def without_secrets(dotenv: str) -> str:
    """Return the text of a .env file with its secrets masked. It imports only the standard library."""
    settings = (each for each in _lines_in(dotenv) if not each[0].endswith("PATH"))
    secrets = (secret for name, value in settings for secret in secrets_in(name, value, from_file=True))
    return masked(dotenv, [secret.encode() for secret in secrets])


def _lines_in(text: str) -> Iterator[tuple[str, str]]:
    for line in map(str.strip, text.splitlines()):
        if line.startswith(("#", "[")):
            continue
        if setting := _SETTING.fullmatch(line):
            yield setting[1], setting[2].partition(" #")[0].strip("\"', ")
        elif " " not in line:
            yield "", line.strip("\"',")


def secrets_in(name: str, value: str, *, from_file: bool) -> Iterator[str]:
    """Yield the secret parts of a setting. A variable's name must look secret, but a value in a file need not."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    is_named = bool(_SECRET_NAME.search(name))
    if "://" in value and not value.startswith("{"):
        yield from _url_secrets(value, in_path=from_file or is_named or "webhook" in name)
    elif (is_named or from_file) and not _DESCRIPTIVE_NAME.search(name) and _is_secret(value, is_named=is_named):
        yield value
        # A program may print one line of a key, and a shell's errors quote single words.
        parts = re.split(r"""\\n|[\s;&|<>()`'",]+""", value)
        yield from (part for part in parts if _is_secret(part, is_named=False))


def printed_forms(secrets: Iterable[str]) -> set[bytes]:
    """Return each secret as it is, URL-encoded, escaped for JSON or Python, and in Base64. None spans two lines."""
    forms = set()
    for secret in secrets:
        raw = secret.encode(errors="backslashreplace")
        texts = [quote(raw), quote(raw, safe=""), quote(raw, safe="!*'()"), quote_plus(raw), repr(secret)[1:-1]]
        texts += [json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
        texts.append(json.dumps(secret)[1:-1].replace("/", "\\/"))
        forms |= {raw, base64.b64encode(raw).rstrip(b"="), *(text.encode(errors="backslashreplace") for text in texts)}
    return {form for form in forms if b"\n" not in form and b"\r" not in form}


def _is_secret(value: str, *, is_named: bool) -> bool:
    if len(value) < (MIN_LENGTH if is_named else _MIN_UNNAMED_LENGTH) or _ORDINARY.fullmatch(value):
        return False
    if any(map(_RANDOM.fullmatch, re.split(r"[^A-Za-z\d]", value))):
        return True
    if _PATH.fullmatch(value) and (not is_named or value.startswith(("/", "./", "../", "~"))):
        return False
    if is_named or not _WORDS.fullmatch(value):
        return True
    # Words, such as a project's name or a host, are ordinary unless they are long enough for a passphrase.
    return len(value) >= _MIN_UNNAMED_WORDS_LENGTH and not re.search(r"[.,@ ]", value)


def _url_secrets(url: str, *, in_path: bool) -> Iterator[str]:
    for password in re.findall(r"://[^\s/:@]*:(\S+)@", url) + re.findall(r"(?i)(?:password|token|key)=([^&;\s]+)", url):
        if _is_secret(password, is_named=True):
            yield from (password, unquote(password))
    if in_path:  # a webhook's token is part of its path
        yield from filter(_RANDOM.fullmatch, re.split(r"[^A-Za-z\d]", url))
