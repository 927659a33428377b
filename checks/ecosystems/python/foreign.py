"""Detects a virtualenv, a tox or nox folder, or a dmypy daemon that belongs to another checkout."""

import contextlib
import os
import re

from checks.ecosystems.python import environments, site_packages
from checks.ecosystems.python.use import PythonUse
from checks.files.checkout import joined
from checks.files.memo import list_folder, read_start
from checks.findings import Fix, Kind, blocker


def points_elsewhere(use: PythonUse) -> bool:
    """Report the virtualenv and return True if it is a link to another, a copy, or has lost its interpreter."""
    context, venv = use.context, use.venv
    path = use.checkout.root / venv
    if use.checkout.foreign_owner(venv):
        return context.foreign(venv, venv, "is a link to", use.fix(anew=True), aside=venv)
    if use.syncs and path.is_symlink():  # `uv run` would repoint it while the other checkout uses it
        for other in (each for each in use.checkout.others if (each / venv).resolve() == path.resolve()):
            message = f"{venv} is a link to {path.resolve()}, which {other} uses too"
            context.add(blocker("foreign-code", venv, message, use.fix(anew=True), aside=venv, misleads=True))
            return True
    for part in (f"{path}/pyvenv.cfg", f"{path}/bin", *environments.sites_of(str(path))):
        if use.checkout.foreign_owner(part):
            return context.foreign(venv, part, "has a link to", use.fix(anew=True), aside=venv)
    for script, origin in site_packages.origins(use.checkout, str(path)):
        if use.checkout.foreign_owner(origin):
            how = f"is a copy: its bin/{script} uses"
            return context.foreign(venv, origin, how, use.fix(anew=True), aside=venv)
        if script == use.call.program:
            message = f"{venv} was moved or copied: its bin/{script} uses {origin}"
            kind: Kind = "foreign-code" if os.path.exists(origin) else "missing-program"
            context.add(blocker(kind, venv, message, use.fix(anew=True), aside=venv, misleads=True))
            return True
    if (path / "bin/python").is_symlink() and not (path / "bin/python").exists():
        message = f"The interpreter of {venv}, {os.path.realpath(path / 'bin/python')}, is gone"
        context.add(blocker("missing-program", venv, message, use.fix(anew=True), aside=venv))
        return True
    return False


def examine_tool_environments(use: PythonUse, folder: str) -> None:
    context, root = use.context, use.checkout.root
    if not context.foreign(folder, folder, "is a link to", Fix(folder), aside=folder):
        for prefix in (f"{root}/{folder}/{name}" for name in list_folder(root / folder)):
            context.loads(*environments.sites_of(prefix))
            for script, origin in site_packages.origins(use.checkout, prefix):
                context.foreign(folder, origin, f"is a copy: its {script} uses", Fix(folder), aside=folder)


def examine_daemon(use: PythonUse) -> None:
    """Report a copied status file. It makes dmypy ask another checkout's daemon, which checks that one's files."""
    argv = [word for each in use.call.argv for word in each.split("=", 1)]
    named = argv[argv.index("--status-file") + 1 :][:1] if "--status-file" in argv else []
    status = joined(use.call.cwd, *named or [".dmypy.json"])
    if pid := re.search(rb'"pid": *(\d+)', read_start(use.checkout.root / status)):
        import psutil

        with contextlib.suppress(psutil.Error):
            folder, inside = psutil.Process(int(pid[1])).cwd(), use.checkout.relative(status)
            fix = Fix(status) if inside else None
            use.context.foreign(status, folder, "names a daemon that runs in", fix, inside)
