"""Chooses the folder for a repository's clean checkouts, and removes the ones that were made elsewhere.

Tools treat some paths specially: Express serves nothing below a dot folder, and Jest's usual patterns skip `.cache`.
So a clean checkout is at `<project>-foremerge/<number>/<project>`, normally beside the repository.
"""

import contextlib
import itertools
import os
import re
import tempfile
from pathlib import Path

from checks.cache import replace_file
from checks.errors import GateError
from checks.files.memo import list_folder, read_start
from checks.files.removal import delete_path
from gate.git.checkouts import clean_checkout_entries, is_linked_to
from gate.workspace import Workspace

_MARKER = "ABOUT.txt"
_ABOUT = b"Foremerge's clean checkouts. They are reset without warning, and can be deleted when idle. Repository:\n"
_SPECIAL_NAME = r"(?i)^\.|cache|^(?:node_modules|te?mp|tests?|build|dist|vendor)$"
# Tools look for these in every folder above a project.
_INHERITED = r"""(?x) node_modules | package\.json
    | pyproject\.toml | setup\.cfg | tox\.ini | pytest\.ini | conftest\.py
    | Cargo\.toml | go\.work | tsconfig\.json | pnpm-workspace\.yaml | \.?ruff\.toml | .*\.config\.[cm]?[jt]s
    | \.(?:editorconfig|eslintrc.*|prettierrc.*|babelrc.*|env|venv)"""


def project_name(common_dir: Path) -> str:
    return _project_folder(common_dir).name.removesuffix(".git") or "checkout"


def pool_folder(workspace: Workspace) -> Path:
    """Return the folder, and create it if necessary. A marker file in it names the repository."""
    common = workspace.repo.common_dir
    for container in _containers(workspace):
        with contextlib.suppress(OSError):  # it is read-only
            for number in itertools.count(1):
                suffix = f"-{number}" if number > 1 else ""
                folder = container / f"{project_name(common).lstrip('.')}-foremerge{suffix}"
                if _owner(folder) == common or _claim(workspace, folder):
                    return folder
    raise GateError("IO_ERROR", "No folder can be created for the clean checkout", "Set `worktrees_dir`.")


def checkouts_elsewhere(workspace: Workspace, pool: Path) -> dict[Path, Path]:
    """Map each clean checkout outside `pool` to its Git folder, as after an upgrade, a move or a new setting."""
    entries = clean_checkout_entries(workspace.repo)
    return {root: git_dir for root, git_dir in entries.items() if not root.is_relative_to(pool)}


def retire(root: Path, git_dir: Path) -> None:
    """Remove Git's entry for a clean checkout, and its folder unless that belongs to a copy of this repository."""
    pool = root.parent.parent
    if is_linked_to(root, git_dir) or _is_abandoned(pool):
        delete_path(root)
        with contextlib.suppress(OSError):
            root.parent.rmdir()
            if _owner(pool) and list_folder(pool) == [_MARKER]:
                delete_path(pool)
    delete_path(git_dir)


def _project_folder(common_dir: Path) -> Path:
    return common_dir.parent if common_dir.name in (".git", ".bare") else common_dir


def _containers(workspace: Workspace) -> list[Path]:
    """Return the folders that could contain the pool, best first."""
    project, chosen = _project_folder(workspace.repo.common_dir), workspace.settings.worktrees_dir
    preferred = [(project / os.path.expanduser(chosen)).resolve()] if chosen else []
    # A submodule's parent is in its superproject, so the pool goes beside that.
    enclosing = [folder.parent for folder in project.parents if os.path.lexists(folder / ".git")]
    nearby, home = [project.parent, *enclosing[-1:]], Path.home().resolve()
    # A checkout's own parents are harmless, however they are named. A separate Git folder may be hidden away.
    is_hidden = project == workspace.repo.common_dir and "/." in str(project.parent)
    shared = set() if is_hidden else set(project.parents)
    ordinary = [folder for folder in (*preferred, *nearby, home) if _is_ordinary(folder, shared)]
    return [*ordinary, project.parent, home, *preferred, Path(tempfile.gettempdir()).resolve()]


def _is_ordinary(container: Path, shared: set[Path]) -> bool:
    """Whether a folder is in no checkout, and has no special name or configuration that the project lacks."""
    folders = (container, *container.parents)
    if any(os.path.lexists(folder / ".git") for folder in folders):
        return False
    return not any(
        re.search(_SPECIAL_NAME, folder.name) or any(re.fullmatch(_INHERITED, name) for name in list_folder(folder))
        for folder in folders
        if folder not in shared
    )


def _owner(folder: Path) -> Path | None:
    text = b"" if folder.is_symlink() else read_start(folder / _MARKER)
    return Path(os.fsdecode(text.removeprefix(_ABOUT)[:-1])) if text.startswith(_ABOUT) else None


def _is_abandoned(folder: Path) -> bool:
    """Whether this is the pool of a repository that was moved or deleted."""
    owner = _owner(folder)
    return owner is not None and not os.path.lexists(owner)


def _claim(workspace: Workspace, folder: Path) -> bool:
    """Create or adopt a pool. Return False if the folder is somebody else's."""
    common = workspace.repo.common_dir
    with workspace.lock_common_dir("clean checkout"):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:
            if not _is_abandoned(folder):
                return _owner(folder) == common
        replace_file(folder / _MARKER, _ABOUT + os.fsencode(common) + b"\n")
    return True
