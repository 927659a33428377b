"""`list`."""

import shutil

from gate.git.repository import Repository
from gate.git.snapshots import first_snapshots
from gate.verify.reuse import Options
from gate.verify.verify import verify
from tests.support.crew import FILES, REGISTRY, call, listed, merged, task


def test_every_worktree_is_listed_but_the_gates_own(main):
    task(main, "new")
    task(main, "landed", {"a.txt": "a\n"})
    merged(main, "landed", cleanup=False)
    task(main, "clashing", {"notes.txt": "theirs\n"})
    shutil.rmtree(main.worktree("gone", {"b.txt": "b\n"}).root)
    plain = main.worktree("plain", {"c.txt": "c\n"})
    plain.git("update-index", "--assume-unchanged", "state.txt")
    plain.write({"state.txt": "evil\n", "new.txt": ""})
    main.commit({"notes.txt": "ours\n"})

    facts = ("ahead", "behind", "uncommitted", "conflicts", "landed")
    lines = listed(main)
    assert {name: tuple(getattr(line, fact) for fact in facts) for name, line in lines.items()} == {
        "main": (None, None, 0, None, None),
        "new": (0, 3, 0, None, "empty"),
        "landed": (0, 2, 0, None, "yes"),
        "clashing": (1, 1, 0, ["notes.txt"], "unknown"),
        "gone": (1, 1, None, None, "no"),
        "plain": (1, 1, 2, None, "no"),
    }
    text = main.run("list", text=True).stdout
    assert all(words in text for words in ("conflicts with main", "notes.txt", "2 files", "VERIFIED", "is gone"))


def test_a_verdict_is_current_only_for_the_same_content_and_registry(main):
    worktree = task(main, "one", {"a.txt": "a\n"})

    def is_current():
        return listed(main)["one"].last_verification.current

    call(worktree, verify, Options())
    main.commit({"b.txt": "b\n"})
    assert is_current()
    worktree.write({"a.txt": "b\n"})
    assert not is_current()
    worktree.commit()
    assert not is_current()
    call(worktree, verify, Options())
    main.commit({"foremerge.toml": REGISTRY + '[checks.more]\ncommand = ["true"]\n'})
    assert not is_current()


def test_readiness_is_each_worktrees_own(project):
    main = project(REGISTRY + '[dependencies.build]\nsetup = "mkdir build; touch build/out"\n', FILES)
    task(main, "one")
    assert {name: line.ready for name, line in listed(main).items()} == {"main": False, "one": True}
    main.commit({"foremerge.toml": "[malformed"})
    assert not listed(main)["one"].ready


def test_large_new_worktrees_are_read_by_several_processes(main, monkeypatch):
    monkeypatch.setattr(first_snapshots, "_WORTH_A_PROCESS_BYTES", 0)
    worktree = main.worktree("plain")
    worktree.write({"notes.txt": "edited"})
    repos = [Repository.discover(each.root) for each in (main, worktree)]
    first_snapshots.snapshot_in_parallel(first_snapshots.unproven(repos), 2)
    assert first_snapshots.unproven(repos) == []
    assert listed(main)["plain"].uncommitted_paths == ["notes.txt"]
