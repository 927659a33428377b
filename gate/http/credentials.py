"""The API's token, and the board's key."""

import hmac
import re
import secrets
from pathlib import Path
from typing import NamedTuple, Self

from checks.cache import replace_file
from checks.locks import locked
from gate.workspace import Workspace


class Credentials(NamedTuple):
    file: Path
    token: str

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        """The token lasts from one start to the next, unless others could have read it."""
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
        """It is in a printed link, and so in scrollback and browser history. It opens only what the board reads."""
        return hmac.digest(self.token.encode(), b"board", "sha256").hex()[:32]
