"""Collects the secrets that a check or a setup can see. They stay in memory: nothing here caches a value."""

import contextlib
import os
import posixpath
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from checks.config.registry import Registry
from checks.doctor.dependencies import included, is_installed_by
from checks.files.checkout import Checkout, joined
from checks.files.kinds import is_cache
from checks.files.memo import Reads, list_folder, memoised, read_start
from checks.run.secret_values import printed_forms, secrets_in, settings_in

MAX_FILE_BYTES = 1 << 16
MAX_FILES_IN_FOLDER = 200
MAX_FOLDERS = 2000
MAX_SECRETS = 500
_EXAMPLES = ("example", "sample", "template", "dist", "defaults")
# The files in which agents' clients keep tokens. `foremerge task` copies them.
_CLIENT_CONFIG = (
    ".mcp.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
)


def find_secrets(checkout: Checkout, registry: Registry, *envs: Mapping[str, str]) -> list[bytes]:
    """Return every printed form of the secrets in `envs`, and in .env and copied files here and in the primary."""
    roots = list(dict.fromkeys(root for root in (checkout.root, checkout.primary) if root))
    public = {root.name for root in roots} | {value for each in registry.checks.values() for value in each.env.values()}
    variables = dict.fromkeys(variable for env in envs for variable in env.items())
    found = [secret for name, value in variables for secret in secrets_in(name, value, from_file=False)]
    for root in roots:
        for path in dict.fromkeys([*_dotenv_files(checkout, root), *_copied_files(checkout, registry, root)]):
            secrets = secrets_in_file(root / path)
            if path.endswith(_EXAMPLES) and path in checkout.tracked:
                public.update(secrets)
            else:
                found += secrets
        for path in _CLIENT_CONFIG:  # most of their values are commands and options
            found += secrets_in_file(root / path, named_only=True)
    return sorted(printed_forms(islice((each for each in dict.fromkeys(found) if each not in public), MAX_SECRETS)))


def secrets_in_file(file: Path, *, named_only: bool = False) -> list[str]:
    content = read_start(file, MAX_FILE_BYTES)
    settings = [] if not content or b"\0" in content else settings_in(content.decode("utf-8-sig", "replace"))
    return [secret for name, value in settings for secret in secrets_in(name, value, from_file=not named_only)]


def _dotenv_files(checkout: Checkout, root: Path) -> Iterator[str]:
    """Yield the .env files in the folders nearest to `root`, and the ignored ones at any depth."""

    def search(reads: Reads) -> list[str]:
        folders, found = ["."], []
        for folder in islice(folders, MAX_FOLDERS):  # the list grows meanwhile
            reads.watch(f"{root}/{folder}")
            with contextlib.suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
                for entry in entries:
                    if entry.name.startswith(".env"):
                        found.append(joined(folder, entry.name))
                    elif entry.is_dir() and _is_project_folder(path := joined(folder, entry.name)):
                        folders.append(path)
        return sorted(found)

    yield from memoised(checkout, (".env files", str(root)), search)
    yield from (path for path in checkout.ignored if posixpath.basename(path).startswith(".env"))
    for folder in (path for path in checkout.ignored if path.endswith("/") and _is_project_folder(path[:-1])):
        yield from (folder + name for name in list_folder(root / folder) if name.startswith(".env"))


def _is_project_folder(path: str) -> bool:
    return not (path == ".git" or is_cache(posixpath.basename(path)) or is_installed_by(f"{path}/"))


def _copied_files(checkout: Checkout, registry: Registry, root: Path) -> Iterator[str]:
    for path in [*(each.path for each in registry.dependencies.values() if each.copy), *included(checkout)]:
        yield path
        if not is_installed_by(f"{path.rstrip('/')}/"):
            yield from (os.path.relpath(file, root) for file in islice((root / path).rglob("*"), MAX_FILES_IN_FOLDER))
