"""Recognises an install inside a check's own command, as in `npm ci && npm test`."""

from checks.commands.analysis import Invocation
from checks.files.checkout import joined
from checks.files.package_managers import NODE_MANAGERS

_HARMLESS_OPTIONS = frozenset(
    """--prefix --dir --cwd -C --silent -s --quiet -q --loglevel --reporter --no-audit --no-fund --no-progress --offline
    --prefer-offline --ignore-scripts --frozen-lockfile --immutable --legacy-peer-deps --non-interactive --no-save
    --include""".split()  # noqa: SIM905
)


def folder_of(call: Invocation) -> str:
    named = (value for name, value in call.options.items() if name in ("--prefix", "--dir", "--cwd", "-C"))
    return joined(call.cwd, next(named, ".")) if call.program in NODE_MANAGERS else call.cwd


def is_install(call: Invocation) -> bool:
    is_verb = call.operands[:1] in (["ci"], ["install"], ["i"]) or (call.program == "yarn" and not call.operands)
    return call.program in NODE_MANAGERS and is_verb and not call.options.keys() & {"-g", "--global", "--version"}


def surely_installs(calls: list[Invocation], folder: str, *, is_locked: bool) -> bool:
    """Whether the whole of the project in `folder` is installed before any of its code can run."""
    harmless = _HARMLESS_OPTIONS if is_locked else _HARMLESS_OPTIONS | {"--no-package-lock", "--no-lockfile"}
    for call in calls:
        if call.program not in NODE_MANAGERS:
            break
        is_whole = len(call.operands) < 2 and call.options.keys() <= harmless and folder_of(call) == folder
        if call.vital and is_install(call) and is_whole:
            return True
    return False
