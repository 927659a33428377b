"""The table of the paths that a run used, and what each file operation adds to it.

An operation is seen before it happens, so the file system says what it is about to do.
"""

import os

from checks.run.tracer.flags import EXEC, FRESH, LIST, READ, SCRIPT, STAT, UPDATE, WRITE
from checks.run.tracer.processes import link_target
from checks.run.tracer.versions import version_of

MAX_PATHS = 500_000
MAX_BYTES = 64 << 20
_MAX_LINK_DEPTH = 8
_ABSENT = 1 << 16  # the path did not exist at its first access
_VIRTUAL = (b"/proc/", b"/sys/", b"/dev/")
_STREAMS = {b"/dev/stdin": b"/dev/fd/0", b"/dev/stdout": b"/dev/fd/1", b"/dev/stderr": b"/dev/fd/2"}
_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2


class LimitError(Exception):
    """The run used more than the tracer records."""


def exists(path: bytes) -> bool:
    return os.access(path, os.F_OK, effective_ids=True, follow_symlinks=False)


class PathTable:
    def __init__(self) -> None:
        self.flags: dict[bytes, int] = {}
        self.versions: dict[bytes, int] = {}
        self._bytes = 0
        self._removed_links: dict[bytes, set[bytes]] = {}

    def add(self, path: bytes, flags: int) -> None:
        known = self.flags.get(path)
        if known is None:
            if (path + b"/").startswith(_VIRTUAL) and not path.startswith(b"/dev/shm/"):
                return
            self._reserve(path)
            known = 0 if exists(path) else _ABSENT
            if not known:
                self._note_version(path, bool(flags & LIST))
        elif flags & LIST and not known & LIST:
            self._note_version(path, True)
        self.flags[path] = known | flags

    def _note_version(self, path: bytes, is_listed: bool) -> None:
        try:
            self.versions[path] = version_of(os.stat(path), is_listed)
        except OSError:  # a broken link
            return

    def _reserve(self, path: bytes) -> None:
        self._bytes += len(path)
        if len(self.flags) >= MAX_PATHS or self._bytes > MAX_BYTES:
            raise LimitError

    def normalize(self, pid: int, path: bytes) -> bytes | None:
        """Return an absolute path without `.`, `..` or a process's links in /proc. Return None if it names no file."""
        if b"/./" not in path and b"/.." not in path and b"//" not in path:  # noqa: SIM102
            if not path.endswith((b"/", b"/.")) and not path.startswith(_VIRTUAL):
                return path
        current = b""
        for part in path.split(b"/"):
            if part == b"..":
                self.add(current or b"/", STAT)  # the result depends on this folder, though it does not name it
                if not os.path.isdir(current or b"/"):
                    return None
                if os.path.islink(current):
                    current = os.path.realpath(current)
                current = current.rpartition(b"/")[0]
            elif part not in (b"", b"."):
                current += b"/" + part
                if current.startswith(_VIRTUAL):
                    current = _follow_process_link(pid, current)
                    if current and not current.startswith(b"/"):
                        return None
        return current or b"/"

    def open(self, path: bytes, mode: int) -> None:
        if mode & (os.O_PATH | os.O_DIRECTORY):  # O_TMPFILE includes O_DIRECTORY
            self.add(path, STAT)
            return
        access = mode & os.O_ACCMODE
        read = 0 if access == os.O_WRONLY else READ
        if access == os.O_RDONLY and not mode & (os.O_CREAT | os.O_TRUNC):
            self.add(path, READ)
        elif mode & os.O_CREAT and (mode & os.O_EXCL or not exists(path)):
            self.create(path, read)
        elif not exists(path):
            self.add(path, STAT)
        elif mode & os.O_TRUNC and os.access(path, os.W_OK) and not os.path.isdir(path):
            self._replace(path, read if mode & os.O_CREAT else read | STAT)
        elif access == os.O_RDWR and not mode & os.O_APPEND:
            self.add(path, READ | WRITE | UPDATE)
        else:
            self.add(path, READ if access == os.O_RDONLY else read | WRITE)

    def create(self, path: bytes, flags: int = 0) -> None:
        """Record a call that makes a new path, and fails if the path exists or its folder does not."""
        folder = os.path.dirname(path)
        if exists(path) or not os.path.isdir(folder):
            self.add(path, STAT)
        else:
            self.add(folder, STAT)
            self._replace(path, flags)

    def _replace(self, path: bytes, flags: int = 0) -> None:
        known = self.flags.get(path)
        fresh = known is None or (known & _ABSENT and not exists(path))
        self.add(path, flags | WRITE | (FRESH if fresh else 0))

    def remove(self, path: bytes) -> None:
        if not exists(path):
            self.add(path, STAT)
        elif _is_folder(path):
            self.add(path, STAT | WRITE | LIST)  # it succeeds only if the folder is empty
        else:
            self._remember_link(path)
            self.add(path, STAT | WRITE)

    def rename(self, source: bytes, target: bytes, options: int) -> None:
        if not _can_rename(source, target, options):
            self.add(source, STAT)
            self.add(target, STAT | LIST if _is_folder(target) else STAT)
            return
        if options & _RENAME_EXCHANGE:
            self.add(source, READ)
            self._move(target, source)
        elif _is_folder(target):
            self.add(target, LIST)  # only an empty folder can be replaced
        self._remember_link(target)
        self.add(os.path.dirname(target), STAT)
        self._move(source, target)

    def _move(self, source: bytes, target: bytes) -> None:
        """Record a path and everything in it as read, because later reads use the new name."""
        self.add(source, READ | WRITE)
        self._replace(target)
        self._remember_link(source)
        if _is_folder(source):
            self.add(source, LIST)
            for name in os.listdir(source):
                self._move(source + b"/" + name, target + b"/" + name)

    def _remember_link(self, path: bytes) -> None:
        """If a path that is about to be removed is a link, remember where it leads."""
        if not os.path.islink(path):
            return
        target = os.path.realpath(path)
        if target not in self._removed_links.setdefault(path, set()):
            self._reserve(target)
            self._removed_links[path].add(target)

    def add_link_targets(self) -> None:
        """Record what was used through links that the run removed, since nobody can resolve those afterwards."""
        pending = self.flags.copy() if self._removed_links else {}
        for _ in range(_MAX_LINK_DEPTH):
            found: dict[bytes, int] = {}
            for path, flags in pending.items():
                used = flags & (READ | STAT | LIST | EXEC | SCRIPT)
                link = path
                while link:
                    for target in tuple(self._removed_links.get(link, ())):
                        alias = target + path[len(link) :]
                        self.add(alias, used or STAT)
                        found[alias] = found.get(alias, 0) | used
                    link = link.rpartition(b"/")[0]
            pending = found

    def result(self) -> dict[bytes, int]:
        return {path: flags & ~_ABSENT for path, flags in self.flags.copy().items()}


def _is_folder(path: bytes) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _can_rename(source: bytes, target: bytes, options: int) -> bool:
    """Whether a rename will replace its target. After one that fails, the target keeps its earlier content."""
    folder = os.path.dirname(target)
    if not exists(source) or not os.access(folder + b"/", os.W_OK) or (target + b"/").startswith(source + b"/"):
        return False
    if os.stat(os.path.dirname(source)).st_dev != os.stat(folder).st_dev:
        return False
    if options & _RENAME_EXCHANGE:
        return exists(target)
    if not exists(target):
        return True
    if options & _RENAME_NOREPLACE or _is_folder(source) != _is_folder(target):
        return False
    return not (_is_folder(target) and os.listdir(target))


def _follow_process_link(pid: int, path: bytes) -> bytes:
    """Return where a path such as /proc/self/cwd or /dev/fd/3 leads for the caller. Return any other path as it is."""
    path = _STREAMS.get(path, path)
    if path.startswith(b"/dev/fd/"):
        path = b"/proc/self" + path.removeprefix(b"/dev")
    parts = path.split(b"/")
    if parts[1] != b"proc" or len(parts) < 4:
        return path
    if parts[-1] not in (b"cwd", b"root", b"exe") and parts[-2] != b"fd":
        return path
    if parts[2] in (b"self", b"thread-self"):
        parts[2] = b"%d" % pid
    try:
        return link_target(b"/".join(parts)).rstrip(b"/")
    except OSError:
        return path
