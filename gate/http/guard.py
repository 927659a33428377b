"""Keeps out web pages of other origins, and keeps the board from running or loading anything that is not its own."""

import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checks.errors import GateError
from gate.http.responses import refuse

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
    """The host and the port of `HOST[:PORT]`. None unless it is a loopback address; no name is looked up."""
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
