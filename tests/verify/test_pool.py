"""The pool of clean checkouts: where it is, which checkout a run gets, and what it may delete."""

import os
import shutil
from pathlib import Path

from checks.locks import locked
from tests.support.doctoring import registry
from tests.support.repos import VERIFIED, Repo

WHERE = 'pwd -P > "$HOME/where"'


def used(repo, home, **options):
    assert repo.verify("--clean", "--fresh", **options).outcome == VERIFIED
    return Path((home / "where").read_text().strip())


def test_a_busy_checkout_is_not_waited_for_and_one_with_the_right_install_is_preferred(project, home, tmp_path):
    declared = 'dependencies.lib = { setup = "mkdir -p lib; cp lock lib/", inputs = ["lock"] }\n'
    main = project(declared + registry(WHERE), {"lock": "1", ".gitignore": "lib\n"})
    locks, pool = main.root / ".git/foremerge-gate/locks", tmp_path / "main-foremerge"
    assert used(main, home) == pool / "1/main"
    main.commit({"lock": "2"})
    with locked(locks / "clean-checkout"):
        assert used(main, home) == pool / "2/main"
        with locked(locks / "clean-checkout-2"), locked(locks / "clean-checkout-3"), locked(locks / "clean-checkout-4"):
            error = main.verify("--clean", env={"FOREMERGE_LANDING_WAIT_SECONDS": "0"}).error
            assert error["code"] == "LOCK_TIMEOUT" and "clean checkouts" in error["message"]
    assert used(main, home) == pool / "2/main"
    main.commit({"lock": "1"})
    assert used(main, home) == pool / "1/main"


def test_only_the_repositorys_own_folders_are_used_or_deleted(project, home, tmp_path):
    main = project(registry(WHERE))
    notes = tmp_path / "main-foremerge/1/main/notes"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    first = used(main, home, env={"FOREMERGE_WORKTREES_DIR": ".worktrees"})
    assert first == tmp_path / "main-foremerge-2/1/main" and notes.exists()

    copy = Repo(Path(shutil.copytree(main.root, tmp_path / "copy")))
    assert used(copy, home) == tmp_path / "copy-foremerge/1/copy" and first.exists()
    moved = Repo(main.root.rename(tmp_path / "moved"))
    assert used(moved, home) == tmp_path / "moved-foremerge/1/moved"
    assert not (tmp_path / "main-foremerge-2").exists() and len(moved.git("worktree", "list").splitlines()) == 2


def test_read_only_output_does_not_break_the_next_run(project, home):
    command = f"{WHERE}; test ! -e out && mkdir -p out/ro && touch out/ro/f && chmod 0 out/ro && chmod a-w out"
    main = project(registry(command), {".gitignore": "out\n"})
    inode = os.stat(used(main, home) / "README.md").st_ino
    root = used(main, home)
    assert os.stat(root / "README.md").st_ino == inode
    for folder in ("out", "out/ro"):
        (root / folder).chmod(0o700)
