"""Refs that are read from their files give the same answers as Git."""

import pytest

from gate.git.repository import Repository


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_branch_has_the_tip_that_git_gives_it(project, is_packed):
    main = project("")
    first = main.head
    main.git("branch", "release/1.0")
    main.git("symbolic-ref", "refs/heads/alias", "refs/heads/release/1.0")
    if is_packed:
        main.git("pack-refs", "--all")
    main.commit({"a": ""})
    main.write({".git/refs/heads/main.lock": f"{first}\n", ".git/ORIG_HEAD": f"{first}\n"})
    tips = {"main": main.head, "release/1.0": first, "alias": first}
    tips |= dict.fromkeys(["release", "absent", "main.lock", "./main", "../../ORIG_HEAD"])
    assert {name: Repository.discover(main.root).branch_tip(name) for name in tips} == tips


def test_head_is_read_again_after_every_kind_of_move(project):
    main = project("")
    repo = Repository.discover(main.root)
    moves = ["commit --allow-empty -m A", "switch -c other", "switch --detach", "commit --allow-empty -m B"]
    for move in [*moves, "switch main", "pack-refs --all", "reset HEAD^"]:
        before = repo.head()
        main.git(*move.split())
        assert repo.is_at(before) == (before.commit == main.head)
        assert (repo.head().commit, repo.head().branch or "") == (main.head, main.git("branch", "--show-current"))
