"""Deletes files and folders, including the read-only ones that Go, Bazel or a permissions test leave."""

import os
import shutil
from pathlib import Path


def delete_path(path: Path) -> None:
    """Delete a file or folder, if it exists. A link is deleted, never its target."""
    if path.is_dir() and not path.is_symlink():
        make_writable(path)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def make_writable(folder: Path) -> None:
    """Give the owner full access to a folder and to every folder below it. Links are not followed."""
    pending = [str(folder)]
    while pending:
        current = pending.pop()
        if (mode := os.lstat(current).st_mode) & 0o700 != 0o700:
            os.chmod(current, mode | 0o700)
        with os.scandir(current) as entries:
            pending += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
