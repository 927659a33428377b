"""Digests of what a check depends on outside Git: its programs, installed packages and ignored files.

Within the checkout a digest is of content, with the checkout's own path blanked, so that equal installs in two
worktrees agree. Outside it, worktrees share the very same files, and file stamps are enough.
"""

import contextlib
import hashlib
import marshal
import os
import stat
import time
from collections.abc import Iterator

from checks.cache import digest
from checks.checkout import Checkout
from checks.probe import Installed

Stamp = tuple[int, int, int, int, int]

# Tools write these as they run, or fill them with the time and place of the install.
_VOLATILE = frozenset(
    """__pycache__ .cache .vite .vite-temp .vitest .tmp .git .lock .mypy_cache .pytest_cache .ruff_cache RECORD
    uv_cache.json .modules.yaml .pnpm-workspace-state.json .pnpm-workspace-state-v1.json .yarn-state.yml
    activate activate.bat activate.csh activate.fish activate.nu activate.ps1 activate.xsh activate_this.py
    Activate.ps1""".split()  # noqa: SIM905
)
_MAY_NAME_THE_ROOT_BYTES = 1 << 20
_CLOCK_TICK_NS = 20_000_000


def stamp(status: os.stat_result) -> Stamp:
    """Changes whenever the file does. Programs can set mtime, but not ctime."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size, status.st_mode


class Fingerprints:
    """Each path is read once in this object's life. Make a new one to look again."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._root = str(checkout.root)
        self._known: dict[Installed, str] = {}

    def portable(self, text: str) -> str:
        """`text` as it would read in any worktree."""
        return text.replace(self._root, "\0root")

    def of(self, installed: Installed) -> str:
        if installed not in self._known:
            self._known[installed] = ""  # a link may lead back here
            self._known[installed] = self._digest(os.path.realpath(installed.path), installed.deep)
        return self._known[installed]

    def _digest(self, path: str, deep: bool) -> str:
        started = time.time_ns()
        stamps = dict(_stamps(path, deep))
        summary = hashlib.sha256(marshal.dumps(stamps, 2)).hexdigest()
        if not path.startswith(self._root + "/"):
            return summary
        state = self._checkout.state
        known_summary, content, links = state.get(("fingerprint", path)) or (None, "", [])
        if summary != known_summary:
            earlier = state.get(("fingerprint-files", path)) or {}
            files = {
                name: earlier[name] if name in earlier and earlier[name][0] == now else (now, self._hash(name, now))
                for name, now in stamps.items()
            }
            content = digest(sorted((name[len(path) :], entry[1]) for name, entry in files.items()))
            targets = (os.path.realpath(name) for name, now in stamps.items() if stat.S_ISLNK(now[4]))
            links = sorted({target for target in targets if not target.startswith(self._root + "/")} - {self._root})
            # A file written in this very tick of the clock could change again and keep its stamp.
            settled = {name: entry for name, entry in files.items() if entry[0][0] < started - _CLOCK_TICK_NS}
            state.put(("fingerprint-files", path), settled)
            if len(settled) == len(files):
                state.put(("fingerprint", path), (summary, content, links))
        return digest(content, [self.of(Installed(self._checkout.root / link)) for link in links])

    def _hash(self, path: str, known: Stamp) -> bytes:
        *_, size, mode = known
        hashed = hashlib.sha256(b"%o " % (stat.S_IFMT(mode) | mode & stat.S_IXUSR))
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if stat.S_ISLNK(mode):
                hashed.update(os.fsencode(self.portable(os.readlink(path))))
            elif stat.S_ISREG(mode):
                with open(path, "rb", buffering=0) as file:
                    if size > _MAY_NAME_THE_ROOT_BYTES:
                        return hashlib.file_digest(file, lambda: hashed).digest()
                    hashed.update(file.read().replace(os.fsencode(self._root), b"\0root"))
        return hashed.digest()


def _stamps(path: str, deep: bool) -> Iterator[tuple[str, Stamp]]:
    if not os.path.isdir(path):
        with contextlib.suppress(OSError):
            yield path, stamp(os.lstat(path))
        return
    folders = [path]
    while folders:
        with contextlib.suppress(OSError):
            for entry in os.scandir(folders.pop()):
                if entry.name in _VOLATILE:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path, stamp(entry.stat(follow_symlinks=False))
                elif deep:
                    folders.append(entry.path)
                else:
                    # A package's folder changes when bytecode is written to it; its metadata folder does not.
                    status = entry.stat()
                    yield entry.path, (status.st_ctime_ns * entry.name.endswith("-info"), 0, status.st_ino, 0, 0)
