"""Access control: the API token, the board key, Host and Origin checks, and security headers."""

import hmac
import ipaddress
import re
import secrets
from pathlib import Path
from typing import NamedTuple, Self

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checks.cache import replace_file
from checks.errors import GateError
from checks.locks import locked
from gate.http.responses import refuse
from gate.workspace import Workspace


class Credentials(NamedTuple):
    file: Path
    token: str

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        """Load the token. Create a new one if it is missing or other users could read it."""
        file = workspace.folder / "daemon.token"
        workspace.folder.mkdir(mode=0o700, exist_ok=True)
        with locked(workspace.locks / "daemon-token"):
            is_private = file.exists() and not file.stat().st_mode & 0o077
            token = file.read_text("ascii", "replace").strip() if is_private else ""
            if not re.fullmatch(r"[\w-]{43,}", token):
                token = secrets.token_urlsafe(32)
                replace_file(file, f"{token}\n".encode())
        return cls(file, token)

    @property
    def board_key(self) -> str:
        """A key for the board's routes only, since its link ends up in scrollback and browser history."""
        return hmac.digest(self.token.encode(), b"board", "sha256").hex()[:32]


_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def split_address(address: str) -> tuple[str, int | None] | None:
    """Parse `HOST[:PORT]`. Return None unless it is a loopback address. No name is looked up."""
    match = re.fullmatch(r"(?:\[([0-9a-f:]+)\]|([\w.]+))(?::([0-9]{1,5}))?", address.lower())
    if not match:
        return None
    host, port = match[1] or match[2], int(match[3]) if match[3] else None
    try:
        return (host, port) if host == "localhost" or ipaddress.ip_address(host).is_loopback else None
    except ValueError:
        return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        host = headers.get("host", "")
        # A foreign name that resolves to loopback is DNS rebinding. Any port will do, since a tunnel changes it.
        if not split_address(host):
            app = refuse(GateError("FORBIDDEN", "The Host header must be localhost or a loopback address"))
        elif any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            app = refuse(GateError("FORBIDDEN", "Pages of another origin may not call this API"))
        await app(scope, receive, send_with_headers)
