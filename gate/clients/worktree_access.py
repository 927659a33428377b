"""Works out what a client must be started with to work in a task's worktree."""

import json
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gate.clients import jsonc
from gate.git.repository import Repository


class Access(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    notes: list[str]
    """What the user has to do."""


def worktree_access(argv: Sequence[str], repo: Repository) -> Access:
    """Return the command line, with what its client needs. The client is known by its program's name."""
    program, *args = argv
    name = os.path.basename(program)
    if name == "codex":
        # Its shared daemon would keep the worktree in use, and give the next task this one's environment.
        options = [] if "--no-daemon" in args else ["--no-daemon"]
        # Its sandbox keeps the worktree's own Git folder read-only unless that is named too. `--add-dir` will not do:
        # with it, Codex refuses to start in a project that is read-only or not trusted yet.
        roots = json.dumps([*_codex_roots(), str(repo.common_dir), str(repo.git_dir)], ensure_ascii=False)
        options += ["--config", f"sandbox_workspace_write.writable_roots={roots}"]
        return Access([program, *options, *args], {}, [])
    if name != "gemini" or (is_trusted := _gemini_trusts(repo.root)):
        return Access(list(argv), {}, [])
    primary = repo.worktrees()[0].path
    # Only the user's own decision about the repository is extended, to a worktree that they have no rule for.
    if is_trusted is None and _gemini_trusts(primary):
        return Access(list(argv), {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, [])
    note = f"Gemini CLI loads the gate's tools and hooks only in a trusted folder. Trust {primary}, or this worktree."
    return Access(list(argv), {}, [note])


def _codex_roots() -> list[str]:
    """Return the writable folders in the user's own configuration, since our option replaces that list."""
    config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    try:
        roots = tomllib.loads(config.read_text("utf-8"))["sandbox_workspace_write"]["writable_roots"]
        return [str(config.parent / os.path.expanduser(root)) for root in roots]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _gemini_trusts(folder: Path) -> bool | None:
    """Return what Gemini CLI's most specific rule says about a folder, or None if no rule covers it."""
    default = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/trustedFolders.json")
    try:
        rules = dict(jsonc.loads(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or default).read_text("utf-8")))
    except (OSError, ValueError, TypeError):
        return None
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(covered.resolve()):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return None
