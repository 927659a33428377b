"""Rebuild the repository that freeze.py recorded, in another folder."""

import ast
import hashlib
import json
import marshal
import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_cache_dir

from tests.support.repos import Repo

FIXTURE = Path(__file__).with_name("released")
ROOT = Path("/tmp/foremerge-release")
LEDGER = "shop/.git/foremerge-gate/ledger.sqlite3"
REPOSITORIES = {"shop/.git": "shop.fast-export", "origin.git": "origin.fast-export"}

_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_LOG_FOLDER = re.compile(r"/logs/\d{4}-\d\d-\d\d/")


def read(name):
    text = (FIXTURE / name).read_text("utf-8")
    return json.loads(text) if name.endswith(".json") else text


def load_ledger(path, dump):
    with closing(sqlite3.connect(path)) as ledger:
        ledger.executescript(f"PRAGMA synchronous = OFF; {dump}")
    return path


def thaw(root):
    """Return the primary checkout. The ledger's paths and times are changed, so its event hashes no longer match."""

    def relocate(text):
        old_checkouts = _checkouts(ROOT / "home/.cache/foremerge", ROOT)
        new_checkouts = _checkouts(user_cache_dir("foremerge"), root)
        moves = {old_checkouts: new_checkouts, str(ROOT): str(root)}
        text = _LOG_FOLDER.sub(f"/logs/{datetime.now(UTC):%Y-%m-%d}/", text)  # old logs get deleted
        return re.sub("|".join(map(re.escape, moves)), lambda match: moves[match[0]], text)

    def write(name, content):
        path = Path(relocate(str(ROOT / name)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    for folder, stream in REPOSITORIES.items():
        Repo.create(root / folder, "--bare")
        subprocess.run(["git", "fast-import", "--quiet"], cwd=root / folder, input=read(stream).encode(), check=True)
    for name, text in read("files.json").items():
        # The ledger has the hash of .agent-context, so with new paths it would count as edited.
        write(name, (text if name.endswith("/.agent-context") else relocate(text)).encode())
    for name, literal in read("state.json").items():
        write(name, marshal.dumps(ast.literal_eval(relocate(literal))))
    load_ledger(root / LEDGER, _shift_to_now(relocate(read("ledger.sql"))))

    shop = Repo(root / "shop")
    for worktree in worktrees(shop):
        Repo(worktree).git("read-tree", "HEAD")
        Repo(worktree).git("update-index", "--refresh")
    return shop


def worktrees(repo):
    lines = repo.git("worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def _checkouts(cache, root):
    """Return the folder where the release keeps the clean checkout. Its name is a hash of the repository's path."""
    name = hashlib.sha256(ascii((str(root / "shop/.git"),)).encode()).hexdigest()[:12]
    return f"{cache}/checkouts/{name}"


def _shift_to_now(dump):
    """Move the last event to the present, so that no claim or conflict expires as the fixture ages."""
    events = [line for line in dump.splitlines() if line.startswith('INSERT INTO "events"')]
    age = datetime.now(UTC) - datetime.fromisoformat(_TIME.search(events[-1])[0])

    def shift(match):
        return (datetime.fromisoformat(match[0]) + age).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    return _TIME.sub(shift, dump)
