"""Explains a check that failed because a port was in use: who has the port, and which key prevents that."""

import contextlib
import re
from collections.abc import Iterable

import psutil

from checks.config.registry import FILE_NAME, format_command
from checks.context import CheckContext
from checks.findings import PORT_IN_USE, Finding

_ERROR = re.compile(
    r"(?i)EADDRINUSE|AddrInUse|address (?:is )?(?:already )?in use|port is already allocated"
    r"|port (?:\d+ )?(?:is|was) (?:already )?in use|:\d+\S* is already used"
)
_RECOVERED = re.compile(r"(?i)trying|instead|retry|falling back")  # Vite and Next.js go on to another port
_PORT = re.compile(r"(?i)(?:(?:localhost|\.\d+|\]|::|\*|tcp ):|\bport\b\W{1,3}|', )(\d{2,5})\b")
_MAX_LINE = 1000
_MAX_PORTS = 3
_MAX_SEARCHED = 30
_SEARCHED_FILES = ["*", ":!*.lock", ":!*lock.json", ":!*lock.yaml", ":!*.sum", ":!*.svg"]

Listeners = dict[int, int | None]
"""The process id for each TCP port that is listened on. None if it is another user's."""


def explain_ports(context: CheckContext, output: str) -> list[Finding]:
    """Return findings if `output` reports a port in use. The check's own processes have all ended by now."""
    lines = (line[:_MAX_LINE] for line in output.splitlines())
    errors = [line for line in lines if _ERROR.search(line) and not _RECOVERED.search(line)]
    if not errors:
        return []
    listeners = _listeners()
    if named := _distinct(port for line in errors for port in _PORT.findall(line)):
        return [_finding(context, f"Port {port}", port, listeners) for port in named[:_MAX_PORTS]]
    if likely := _likely_ports(context, output, listeners):
        return [_finding(context, f"Probably port {port}, which", port, listeners) for port in likely[:_MAX_PORTS]]
    message = "A port was in use. The output does not name it, and another worktree's run may have had it"
    return [Finding(PORT_IN_USE, message, fix=_advice(context))]


def _finding(context: CheckContext, subject: str, port: int, listeners: Listeners) -> Finding:
    message = f"{subject} was in use, and is free now. Another worktree's run may have had it"
    if port in listeners:
        message = f"{subject} is in use by {_describe(context, listeners[port])}"
    fix = _advice(context)
    for name in context.registry.worktree.ports:
        if context.resources[name] == str(port):
            fix = f"That is this worktree's {name}. Stop that server, or give the check its own name in `ports`"
    return Finding(PORT_IN_USE, message, fix=fix)


def _advice(context: CheckContext) -> str:
    return (
        f'Give each worktree its own port: put `ports = ["PORT"]` under [worktree] in the trunk\'s {FILE_NAME}, and '
        f'listen on $PORT. If the port cannot change, put `exclusive = ["port"]` under [checks.{context.check.name}]'
    )


def _likely_ports(context: CheckContext, output: str, listeners: Listeners) -> list[int]:
    """Return the busy ports that the run, or else the project, mentions. Python's error does not name the port."""
    run = " ".join([output, format_command(context.check.command), *context.check.env.values()])
    for text in (run, " ".join(context.resources.values())):
        if ports := [port for port in _distinct(re.findall(r"\b\d{4,5}\b", text)) if port in listeners]:
            return ports
    git = context.checkout.git
    candidates = sorted(port for port in listeners if port >= 1024)[:_MAX_SEARCHED]
    return [port for port in candidates if git.files_matching(f"(^|[^0-9a-z]){port}([^0-9a-z]|$)", _SEARCHED_FILES)]


def _distinct(numbers: Iterable[str]) -> list[int]:
    return list(dict.fromkeys(map(int, numbers)))


def _listeners() -> Listeners:
    try:
        return {
            each.laddr[1]: each.pid for each in psutil.net_connections("tcp") if each.laddr and _listens(each.status)
        }
    except psutil.AccessDenied:  # on macOS, only root may list the whole machine's sockets
        found: Listeners = {}
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                found |= {
                    each.laddr[1]: process.pid for each in process.net_connections("tcp") if _listens(each.status)
                }
        return found


def _listens(status: str) -> bool:
    return status == psutil.CONN_LISTEN


def _describe(context: CheckContext, pid: int | None) -> str:
    """Name a process and its checkout. Its command line is left out, because that may contain a secret."""
    if pid is None:
        return "a process of another user or a container"
    try:
        process = psutil.Process(pid)
        name, folder = process.name(), process.cwd()
    except psutil.Error:
        return f"the process {pid}"
    location = f"in {folder}"
    if owner := context.checkout.foreign_owner(folder):
        location = f"in the checkout {owner}"
    elif context.checkout.relative(folder):
        location = "in this worktree"
    return f"{name} (pid {pid}), which runs {location}"
