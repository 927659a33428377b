"""Says what accounts for each ignored path: an install, a tool's cache, a check's output, or nothing."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property

from checks.config.registry import Registry
from checks.files.checkout import Checkout
from checks.files.kinds import INSTALLS, is_cache
from checks.files.memo import list_folder
from checks.files.outputs import Outputs
from checks.setups import Setups

CACHE = ""
"""What `IgnoredFiles.provider` returns for a tool's cache."""

# Editors, agent clients and the gate keep these beside the code. A check that only looks at one does not depend on it.
_PRIVATE_NAMES = frozenset(
    """.agent-context .agent-parent-branch .agents .claude .codex .cursor .direnv .gemini .husky .idea .mcp.json
    .opencode .vscode .worktrees opencode.json opencode.jsonc""".split()  # noqa: SIM905
)
_PRIVATE_SUFFIXES = (".swp", "~", ".local.md")


class IgnoredFiles:
    def __init__(self, checkout: Checkout, registry: Registry, entries: Iterable[str], keyed: Iterable[str]) -> None:
        """`entries` are as in `Checkout.ignored`. `keyed` has the paths that are in the checks' cache keys."""
        self._checkout = checkout
        self._entries = {entry.rstrip("/") for entry in entries}
        setups = Setups(checkout)
        provided = (*keyed, *registry.dependencies, *setups.records, *setups.products)
        self._provided = {path.rstrip("/") for path in provided}
        self._is_ignored: dict[str, bool] = {}
        self._providers: dict[str, str | None] = {}

    @cached_property
    def outputs(self) -> Outputs:
        return Outputs(self._checkout)

    def __contains__(self, path: str) -> bool:
        if path not in self._is_ignored:
            self._is_ignored[path] = path in self._entries or ("/" in path and path.rpartition("/")[0] in self)
        return self._is_ignored[path]

    def provider(self, path: str) -> str | None:
        """Return the install or dependency that an ignored path is part of, `CACHE`, or None if it is neither."""
        if path not in self._providers:
            parent = path.rpartition("/")[0]
            outer = self.provider(parent) if parent and (parent in self or parent in self._provided) else None
            self._providers[path] = self._own_provider(path) if outer is None else outer
        return self._providers[path]

    def unexplained(self, paths: Iterable[str] | None = None) -> Iterator[str]:
        """Yield the files and empty folders at or below `paths` (default: everywhere) that nothing accounts for."""
        return (path for path in self.loose_files(paths) if not self.outputs.is_unchanged(path))

    def loose_files(self, paths: Iterable[str] | None = None) -> Iterator[str]:
        """Yield the files and empty folders at or below `paths` that are not private and have no provider."""
        for path in sorted(self._entries) if paths is None else paths:
            full = self._checkout.root / path
            if self.provider(path) is not None or is_private(path) or full in self._checkout.others:
                continue
            if names := () if full.is_symlink() else list_folder(full):
                yield from self.loose_files(f"{path}/{name}" for name in names)
            elif os.path.lexists(full):
                yield path

    def _own_provider(self, path: str) -> str | None:
        name, full = posixpath.basename(path), f"{self._checkout.root}/{path}"
        if (
            path in self._provided
            or name in INSTALLS
            or name.startswith(".env")
            or os.path.exists(f"{full}/pyvenv.cfg")
        ):
            return path
        # TypeScript's build state decides which outputs are written, so it counts as one of them.
        if (is_cache(name) and not name.endswith(".tsbuildinfo")) or os.path.exists(f"{full}/CACHEDIR.TAG"):
            return CACHE
        return None


def is_private(path: str) -> bool:
    return path.endswith(_PRIVATE_SUFFIXES) or not _PRIVATE_NAMES.isdisjoint(path.split("/"))
