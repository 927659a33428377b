"""Drives a headless Firefox over Marionette, its built-in protocol of length-prefixed JSON."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support.repos import PATIENCE_SECONDS

_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "fission.autostart": False}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()  # the greeting
        self.send("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result

    def wait_for(self, expression):
        """Return the value of a JavaScript expression once it is truthy."""
        return _wait(lambda: self.send("ExecuteScript", script=f"return {expression}", args=[])["value"], expression)

    def click(self, selector):
        [element] = self.wait_for(f"document.querySelector({selector!r})").values()
        self.send("ElementClick", id=element)


def _wait(ask, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := ask()):
        assert time.monotonic() < deadline, what
        time.sleep(0.1)
    return value


@contextmanager
def firefox(profile):
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            file = profile / "MarionetteActivePort"
            port = _wait(lambda: file.exists() and file.read_text(), "Firefox did not start")
            connection = socket.create_connection(("127.0.0.1", int(port)), PATIENCE_SECONDS)
            with connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
