"""The incremental proof against Git's own answer from scratch."""

import os
import random
import shutil
import subprocess
import time

import pytest

from checks.cache import Cache
from gate.git.repository import Repository
from gate.git.snapshots.content import Content
from gate.git.snapshots.snapshot import Snapshot
from gate.git.snapshots.stat_index import racy_cutoff_ns
from tests.support.processes import eventually

NAMES = ["a", "b", "d/a", "d/b", "d/e/a", "d-e", "e"]


def let_files_settle():
    now = time.time_ns()
    eventually(lambda: racy_cutoff_ns() > now)


def tree_from_scratch(repo, tmp_path):
    env = os.environ | {"GIT_INDEX_FILE": str(tmp_path / "scratch-index")}
    script = "rm -f $GIT_INDEX_FILE; git read-tree HEAD; git add -A; git write-tree"
    return subprocess.check_output(["sh", "-ec", script], cwd=repo.root, env=env, text=True).strip()


def clear(path, root):
    """Make room for a file, whether a file or a folder is in the way."""
    for parent in path.relative_to(root).parents:
        if (root / parent).is_symlink() or (root / parent).is_file():
            (root / parent).unlink()
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)


@pytest.mark.parametrize("seed", range(2))
def test_the_content_named_is_what_committing_everything_would_give(project, tmp_path, seed):
    chance = random.Random(seed)
    repo = project(None, dict.fromkeys(NAMES, "0") | {f"bulk/{number}": "0" for number in range(30)})
    repository = Repository.discover(repo.root)
    let_files_settle()
    for _ in range(60):
        path = repo.root / chance.choice([*NAMES, "d", "d/e", "e/a"])
        action = chance.choice(["write", "write", "delete", "link", "executable", "commit", "commit", "untrack"])
        if action == "commit":
            repo.commit()
        elif action == "untrack":
            repo.git("rm", "-qrf", "--cached", "--ignore-unmatch", path.relative_to(repo.root))
            repo.git("commit", "-q", "--allow-empty", "-m", "Untrack")
        else:
            clear(path, repo.root)
            if action == "link":
                path.symlink_to(chance.choice(["bulk", "nowhere"]))
            elif action != "delete":
                path.write_text(chance.choice("01"))
                path.chmod(0o755 if action == "executable" else 0o644)
        snapshot = Snapshot(repository)
        changes = snapshot.edited | {name: reading.entry for name, reading in snapshot.untracked.items()}
        expected = tree_from_scratch(repo, tmp_path)
        assert Content(snapshot, changes, Cache(tmp_path / "cache", "")).tree == expected
        assert bool(changes) == (expected != snapshot.head.tree)
        assert snapshot.changes()[:4] == ([], [], False, {})


def test_a_file_that_the_index_trusts_cannot_change_unseen(project):
    repo = project(None, {f"f{number}": "0" for number in range(30)})
    repository = Repository.discover(repo.root)
    let_files_settle()
    snapshot = Snapshot(repository)
    before = (repo.root / "f1").stat()
    for content in ("1", "0"):
        repo.write({"f1": content})
        os.utime(repo.root / "f1", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert list(Snapshot(repository).edited) == ["f1"] * (content == "1")
    assert snapshot.changes()[:2] == (["f1"], ["f1"])


def test_a_folder_swapped_for_a_hidden_link_to_equal_files_is_a_change(project, tmp_path):
    repo = project(None, {"src/a": "0"})
    (repo.root / "src").rename(tmp_path / "elsewhere")
    (repo.root / "src").symlink_to(tmp_path / "elsewhere")
    repo.write({".git/info/exclude": "src\n"})
    assert Snapshot(Repository.discover(repo.root)).edited == {"src/a": None}


def test_a_damaged_index_is_rewritten(main):
    repository = Repository.discover(main.root)
    Snapshot(repository).index.path.write_bytes(b"DIRC but no more")
    main.write({"state.txt": "edited"})
    assert list(Snapshot(repository).edited) == ["state.txt"]


def test_when_many_files_change_at_once_each_is_still_proven(project, monkeypatch):
    monkeypatch.setattr("gate.git.snapshots.snapshot._MANY_SUSPECTS", 3)
    names = [f"d{number % 3}/f{number}" for number in range(12)]
    repo = project(None, dict.fromkeys(names, "0"))
    repository = Repository.discover(repo.root)
    let_files_settle()
    Snapshot(repository)
    repo.commit(dict.fromkeys(names[:6], "1") | {names[6]: None, "d1/added": "1"})
    repo.write({names[0]: "0", names[7]: "1", names[8]: None})
    let_files_settle()
    assert [sorted(Snapshot(repository).edited) for _ in range(2)] == [sorted([names[0], names[7], names[8]])] * 2


def test_the_private_index_stands_in_for_gits_only_while_the_paths_are_the_same(project):
    repo = project(None, {"a": "0", ".gitattributes": ""})
    repository = Repository.discover(repo.root)
    first = Snapshot(repository).paths_index
    repo.commit({"a": "1"})
    assert first and Snapshot(repository).paths_index == first
    repo.write({"new": ""})
    assert Snapshot(repository).paths_index is None
    repo.commit()
    assert Snapshot(repository).paths_index != first
