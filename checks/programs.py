"""Finds what runs when a program is started: the target of a version manager's shim, or a script's interpreter."""

import os
import re
import subprocess
import threading
from pathlib import Path

from checks.commands.analysis import Invocation
from checks.commands.tasks import MISE_FILES
from checks.context import CheckContext, find_executable
from checks.files.memo import Reads, memoised, read_start

# Basic tools that load no project's packages, and whose arguments are data.
BASIC_TOOLS = frozenset(
    """awk basename bash cat chmod cmp cp cut dash date diff dirname echo env false find git grep head kill ln ls mkdir
    mktemp mv printf rm sed sh sleep sort tail tee test timeout touch tr true uname uniq wc xargs zsh""".split()  # noqa: SIM905
)

_VERSION_FILES = [
    *MISE_FILES,
    *""".python-version .ruby-version .node-version .nvmrc .go-version .tool-versions rust-toolchain rust-toolchain.toml
    package.json""".split(),  # noqa: SIM905
]
_MANAGER_FILES = ("version", "versions", "installs", "shims", "settings.toml", "toolchains")
# The last line of a shim in the style of rbenv, such as `exec "/usr/bin/rbenv" exec "$program" "$@"`.
_SHIM_LINE = rb"""(?m)^exec (?:"([^"$]+)"|([^\s"$]+)) exec """
_TIMEOUT_SECONDS = 30
_sysconfig_lock = threading.Lock()


def locate(context: CheckContext, call: Invocation) -> str | None:
    """Return the program's file, resolving any shim. None if it is missing, or the selected version lacks it."""
    found = context.which(call)
    if not found or call.program in BASIC_TOOLS or not (manager := manager_of(found, context)):
        return found
    program, home = manager
    folder = context.checkout.root / call.cwd
    env = context.env | {f"{os.path.basename(program).upper()}_ROOT": str(home)}  # as rbenv's shims set RBENV_ROOT

    def ask(reads: Reads) -> str | None:
        watch_version_files(reads, folder, context.env)
        for name in _MANAGER_FILES:
            reads.watch(home / name)
        reads.watch(found)
        real = output_of([program, "which", call.program], folder, env).strip()
        reads.watch(real or found)
        return real or None

    real = memoised(context.checkout, ("shim", found, call.cwd, sorted(context.env.items())), ask)
    # Installing into the selected version does not change the manager's files, so a cached miss is checked again.
    real = real or ask(Reads())
    if not real and os.path.basename(program) == "mise":  # its shim then runs the next program of that name
        rest = [entry for entry in context.env["PATH"].split(os.pathsep) if Path(entry) != Path(found).parent]
        return find_executable(call.program, rest)
    return real


def watch_version_files(reads: Reads, folder: Path, env: dict[str, str]) -> None:
    """Watch the files from which a shim in `folder` may select a version."""
    home = Path(env.get("HOME", "/"))
    for parent in (folder, *folder.parents, home):
        for name in _VERSION_FILES:
            reads.watch(parent / name)
    reads.watch(Path(env.get("XDG_CONFIG_HOME", home / ".config"), "mise/config.toml"))


def interpreter_of(script: str, reads: Reads | None = None) -> str | None:
    """Return the interpreter that a script's first lines name, as a path or a name to find on PATH."""
    start = reads.content(script, 2048) if reads else read_start(script, 2048)
    if not start.startswith(b"#!"):
        return None
    first, _, rest = os.fsdecode(start[2:]).partition("\n")
    if rest.startswith("'''exec' "):  # Python installers write this for a long path, or one with a space
        if "$(dirname" in rest.partition("\n")[0]:
            return os.path.join(os.path.dirname(os.path.realpath(script)), "python")
        if quoted := re.match(r"""'''exec' (?:"([^"]+)"|'([^']+)'|(\S+))""", rest):
            return quoted[1] or quoted[2] or quoted[3]
    words = first.split()
    if words and os.path.basename(words[0]) == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return words[0] if words else None


def output_of(argv: list[str], cwd: Path, env: dict[str, str]) -> str:
    """Run a quick command and return its output, or an empty string if it fails."""
    try:
        done = subprocess.run(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)


def manager_of(program: str, context: CheckContext) -> tuple[str, Path] | None:
    """Return the version manager that `program` is a shim of, and the folder with that manager's settings."""
    folder = Path(program).parent
    home = Path(context.env.get("HOME", "/"))
    if folder.name == "shims" and os.path.basename(target := os.path.realpath(program)) == "mise":
        return target, folder.parent
    if folder.name == "shims" and (line := re.search(_SHIM_LINE, read_start(program, 2048))):
        folders = [str(folder.parent / "bin"), *context.env["PATH"].split(os.pathsep)]
        manager = find_executable(os.fsdecode(line[1] or line[2]), folders)
        return (manager, folder.parent) if manager else None
    rustup = folder / "rustup"
    if program != str(rustup) and rustup.exists() and rustup.samefile(program):
        return str(rustup), Path(context.env.get("RUSTUP_HOME") or home / ".rustup")
    return None


def own_uv() -> str:
    """Return the path of the uv that is installed with the gate."""
    from uv import find_uv_bin

    with _sysconfig_lock:  # before Python 3.12, a second thread can see `sysconfig` half initialised
        return find_uv_bin()
