"""Listens on a loopback address until it is stopped."""

import asyncio
import errno
import os
import socket
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from checks.errors import GateError
from gate.http.app import build_app
from gate.http.guard import Credentials, split_address
from gate.service.calls import Service


@dataclass
class Listening:
    url: str
    board: str
    """The key is in the fragment, which a browser sends to no server."""
    token_file: Path


class Daemon(uvicorn.Server):
    def __init__(self, service: Service, bind: str) -> None:
        self._service = service
        credentials = Credentials.load(service.home)
        self._socket = _listen(bind)
        host, port = self._socket.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.listening = Listening(url, f"{url}/#key={credentials.board_key}", credentials.file)
        config = uvicorn.Config(
            build_app(service, credentials),
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        try:
            self.run([self._socket])
        finally:
            self._service.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.to_thread(self._service.close)  # first, since uvicorn waits for the calls that wait for runs
        await super().shutdown(sockets)


def _listen(bind: str) -> socket.socket:
    host, port = split_address(bind) or (None, None)
    if host is None or port is None or port > 65535:
        hint = "For example 127.0.0.1:47811. To reach it from another machine, use an SSH tunnel."
        raise GateError("INVALID_INPUT", f"{bind[:80]!r} is not a loopback address with a port", hint)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(("127.0.0.1" if host == "localhost" else host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            hint = "Another daemon may be running. Stop it, or pass `--bind 127.0.0.1:0` to take any free port."
            raise GateError("IO_ERROR", f"Port {port} is already in use", hint) from None
        raise GateError("IO_ERROR", f"Cannot listen on {bind}: {os.strerror(error.errno or 0)}") from None
    # asyncio sets this only on sockets that it made. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
