"""Finds sibling migrations: files that merge cleanly, but claim the same position in a database's history."""

import re
from collections.abc import Iterable

from gate.git.repository import Repository
from gate.git.trees import Change, read_small_blobs

_FOLDER = re.compile(r"(?i)(?:^|/)(?:[^/]*migrations?|migrate|alembic|drizzle|versions)/")
_NUMBERED = re.compile(r"(?P<folder>(?:[^/]+/)*?)(?P<name>[Vv]?(?P<number>\d+(?:[._-]\d+)*)[_-][^/]+)")
_ALEMBIC_PARENT = re.compile(rb"""(?m)^down_revision\b[^=\n]*=\s*(?:None|["']([^"']+))""")
_MAX_FILE_BYTES = 1 << 20

Positions = dict[str, set[str]]
"""Maps a position, such as a number in one folder, to the new migrations that claim it."""


def added_migrations(repo: Repository, changes: Iterable[Change]) -> Positions:
    """Return the positions that new migrations claim. Alembic names a parent; other tools number their files."""
    added = {path: new.oid for path, old, new in changes if new and not old and _FOLDER.search(path)}
    scripts = [oid for path, oid in added.items() if path.endswith(".py")]
    blobs = read_small_blobs(repo, scripts, _MAX_FILE_BYTES) if scripts else {}
    positions: Positions = {}
    for path, oid in added.items():
        if parent := _ALEMBIC_PARENT.search(blobs.get(oid, b"")):
            positions.setdefault(f"{path.rpartition('/')[0]} after {parent[1]!r}", set()).add(path)
        elif (folder := _FOLDER.search(path)) and (numbered := _NUMBERED.match(path, folder.end())):
            position = f"{path[: numbered.start('name')]} number {numbered['number'].lstrip('0')}"
            positions.setdefault(position, set()).add(path[: numbered.end()])
    return positions


def sibling_migrations(ours: Positions, theirs: Positions) -> list[str]:
    """Return the migrations of both sides that claim the same position. One that both sides have is no sibling."""
    paths: set[str] = set()
    for position in ours.keys() & theirs.keys():
        if ours[position] - theirs[position] and theirs[position] - ours[position]:
            paths |= ours[position] ^ theirs[position]
    return sorted(paths)
