"""Decides whether a process is part of the check's own command line, and not something that a test started."""

import os

from checks.run.tracer.processes import command_line, link_target, process_and_parent

SHELLS = {b"sh", b"bash", b"dash", b"ash", b"zsh", b"ksh", b"ksh93", b"mksh", b"yash", b"fish", b"csh", b"tcsh"}
_SCRIPT_READERS = SHELLS | {b"make", b"gmake", b"bmake", b"just"}
_WRAPPERS = set(
    b"env flock timeout xargs find nice ionice chrt taskset nohup setsid stdbuf time prlimit run-parts direnv mise "
    b"npm npm-cli npx npx-cli pnpm pnpx yarn yarnpkg corepack cross-env run-s run-p npm-run-all "
    b"uv uvx poetry pdm pipenv hatch pixi".split()
)
_RUN_SUBCOMMANDS = {b"bun": b"run", b"deno": b"task"}  # these are test runners too
_MAX_CACHED = 256

OTHER, WRAPPER, SCRIPT_READER = range(3)


def program_name(pid: int) -> bytes:
    """Return the name of a process's executable, or of the program that Node, Python or BusyBox is running."""
    name = os.path.basename(link_target(b"/proc/%d/exe" % pid))
    if name in (b"busybox", b"coreutils"):
        return os.path.basename(command_line(pid)[0])
    if not name.startswith((b"node", b"python")):
        return name
    title, *arguments = command_line(pid)
    if title.startswith(b"npm"):  # it overwrites its arguments with "npm run test"
        return b"npm"
    script = next((word for word in arguments if word and not word.startswith(b"-")), name)
    script = os.path.basename(script).partition(b".")[0]
    if script.startswith(b"yarn-"):  # .yarn/releases/yarn-4.1.0.cjs
        return b"yarn"
    return script if script in _WRAPPERS else name


def runs_stdin(arguments: list[bytes]) -> bool:
    """Whether a shell with these arguments reads its commands from stdin."""
    words = iter(arguments[1:])
    for word in words:
        if not word.startswith((b"-", b"+")):
            return word in (b"/dev/stdin", b"/dev/fd/0")
        if word.startswith(b"--"):
            continue
        if b"s" in word:
            return True
        if word.endswith((b"o", b"O")):
            next(words, None)
    return True


class Roles:
    """The role of each process. It is OTHER unless the process and all its ancestors are shells, make or wrappers."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._supervisor = os.getpid()
        self._cached: dict[int, int] = {}

    def of(self, pid: int) -> int:
        role = self._cached.get(pid)
        if role is None:
            if len(self._cached) >= _MAX_CACHED:  # long before a process id can be reused
                self._cached.clear()
            try:
                role = self._find(pid)
            except (FileNotFoundError, ProcessLookupError):
                role = OTHER
            self._cached[pid] = role
        return role

    def forget(self, pid: int) -> None:
        """Forget a process that is about to execute another program."""
        self._cached.pop(pid, None)

    def _find(self, pid: int) -> int:
        name = program_name(pid)
        if name in _SCRIPT_READERS:
            role = SCRIPT_READER
        elif name in _WRAPPERS or _RUN_SUBCOMMANDS.get(name) in command_line(pid)[1:2]:
            role = WRAPPER
        else:
            return OTHER
        process, parent = process_and_parent(pid)
        if process == self._root:
            return role
        # An orphan's real parent is unknown.
        return role if parent != self._supervisor and self._find(parent) else OTHER
