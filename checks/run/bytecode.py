"""Deletes Python bytecode that could be used instead of newer source.

Python trusts a .pyc whose source has the same size and the same second of mtime, so a quick edit can go unseen.
A fresh PYTHONPYCACHEPREFIX would also work, but costs pytest half a second on every run.
"""

import contextlib
import os

from checks.files.checkout import Checkout


def drop_stale_bytecode(checkout: Checkout) -> None:
    for entry in checkout.ignored:
        folder = os.path.join(checkout.root, entry)
        if entry.endswith("__pycache__/"):
            _drop_stale(folder)
        elif entry.endswith("/") and _contains_only_bytecode(folder):
            for parent, _, _ in os.walk(folder, topdown=False):
                if parent.endswith("__pycache__"):
                    _drop_stale(parent + "/")


def _contains_only_bytecode(folder: str) -> bool:
    """Whether only bytecode remains of a deleted package. It would still import as a namespace package."""
    if not os.path.isdir(folder + "__pycache__"):
        return False
    return all(parent.endswith("__pycache__") or not files for parent, _, files in os.walk(folder))


def _drop_stale(folder: str) -> None:
    package = folder.removesuffix("__pycache__/")
    with contextlib.suppress(OSError):
        for compiled in os.scandir(folder):
            if compiled.name.endswith(".pyc"):
                source = f"{package}{compiled.name.partition('.')[0]}.py"
                with contextlib.suppress(FileNotFoundError):
                    if not os.path.exists(source) or os.stat(source).st_ctime_ns >= compiled.stat().st_mtime_ns:
                        os.unlink(compiled)
        if os.listdir(package) == ["__pycache__"]:
            os.rmdir(folder)
            os.rmdir(package)
