"""Edits a user's file and preserves its line endings, byte-order mark and mode."""

import codecs
import os
from pathlib import Path

from checks.cache import replace_file
from checks.errors import GateError


class UserFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.exists = self.path.exists()
        self._saved = self.path.read_bytes() if self.exists else b""
        self._crlf = self._saved.count(b"\r\n") == self._saved.count(b"\n") > 0
        try:
            text = self._saved.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise GateError("INVALID_INPUT", f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
        self.text = text.replace("\r\n", "\n") if self._crlf else text

    @property
    def content(self) -> bytes:
        mark = codecs.BOM_UTF8 if self._saved.startswith(codecs.BOM_UTF8) else b""
        return mark + (self.text.replace("\n", "\r\n") if self._crlf else self.text).encode()

    @property
    def changed(self) -> bool:
        return self.content != self._saved

    def save(self) -> None:
        mode = self.path.stat().st_mode if self.exists else 0o666
        self.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self.path, self.content, mode)
        if self.exists:
            os.chmod(self.path, mode)  # restore the bits that the umask cleared
