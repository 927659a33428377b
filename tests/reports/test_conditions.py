"""`list`, `status` and the board agree on each piece of work, and put what needs a person first."""

import shutil

import pytest

from gate.conflicts.migrations import added_migrations, sibling_migrations
from gate.git import ref_cache
from gate.git.diffs.merges import Sandbox
from gate.git.trees import changes_between
from gate.landing.queue.journal import calling, enqueue
from gate.ledger.landings import Route
from gate.reports import overlaps
from gate.reports.board import fleet_board
from gate.reports.status import fleet_status
from gate.tasks.worktrees import task_lock
from gate.verify.reuse import Options
from gate.verify.verify import verify
from gate.work.declaring import publish_intent
from gate.workspace import Workspace
from tests.support.crew import REGISTRY, agent, call, commits, listed, merged, task


def conditions(main):
    """Return each worktree's condition, after checking that all three views have the same one."""
    in_list = {line.condition.name: line.condition for line in listed(main).values()}
    in_list = {name: each for name, each in in_list.items() if each.state != "no work"}
    status, board = call(main, fleet_status, 50), call(main, fleet_board, 50)
    for items in (status.work + status.worktrees_without_intent, [c for each in board.columns for c in each.cards]):
        assert {each.condition.name: each.condition for each in items} == in_list
    assert {card.condition.name for card in board.needs_person} == {n for n, c in in_list.items() if c.needs_person}
    return in_list


def states(main):
    return {name: each.state for name, each in conditions(main).items()}


def test_the_views_agree_and_put_what_needs_a_person_first(main):
    main.worktree("idle")
    main.worktree("plain", {"plain.txt": "x"})
    main.run("task", "stopped", *agent("echo x > left.txt; exit 1"))
    task(main, "passed", {"passed.txt": "x"}).verify()
    stale = main.worktree("stale", {"stale.txt": "1"})
    call(stale, verify, Options())
    stale.commit({"stale.txt": "2"})
    red = main.worktree("red")
    red.write({"state.txt": "bad\n"})
    call(red, verify, Options())
    main.worktree("gate", {"foremerge.toml": '[checks.test]\ncommand = ["true"]\n'}).verify()
    late = task(main, "late", {"notes.txt": "late\n"})
    task(main, "early", {"notes.txt": "early\n"})
    task(main, "behind", {"notes.txt": "behind\n"})
    shutil.rmtree(task(main, "gone").root)
    assert merged(main, "early", cleanup=False).landed and not merged(main, "late").landed

    assert states(main) == {
        "red": "failed",
        "gate": "awaiting review",
        "late": "failed to land",
        "behind": "conflicting",
        "stopped": "stopped with unverified work",
        "gone": "worktree removed",
        "stale": "stale",
        "plain": "not checked",
        "passed": "verified",
        "early": "landed",
    }
    for command in ("list", "status"):
        lines = main.run(command, text=True).stdout.splitlines()
        assert [line.strip() for line in lines[: lines.index("")] if line[:4] != "    "] == [
            "Needs a person",
            "red: failed",
            "gate: awaiting review",
            "late: failed to land",
            "behind: conflicting",
            "stopped: stopped with unverified work",
        ]
        assert "    $ foremerge sync behind" in lines

    late.git("reset", "-q", "--hard", "main")
    late.commit({"late.txt": "x"})
    assert states(main)["late"] == "stale"

    main.commit({"foremerge.toml": REGISTRY + '[checks.more]\ncommand = ["true"]\n'})
    assert states(main)["red"] == "stale"
    for command in ("list", "status"):
        assert "FAILED (stale)" in main.run(command, text=True).stdout


def test_a_working_agent_a_refused_merge_and_a_killed_landing(main):
    main.run("task", "one", "--no-merge", *agent(commits("a.txt")))
    [stopped, _] = conditions(main)["one"].flags
    assert (stopped.state, stopped.command) == ("stopped with unverified work", "foremerge review one")
    worktree = type(main)(main.root / listed(main)["one"].worktree)
    with Workspace(main.root) as workspace:
        with task_lock(workspace, "one"):
            assert states(main) == {"one": "agent working"}
            assert [column.total for column in call(main, fleet_board, 5).columns] == [0, 1, 0, 0, 0, 0]

        worktree.git("bisect", "start")
        assert main.run("merge", "one").code
        [refused, *_] = conditions(main)["one"].flags
        assert (refused.state, "bisection is in progress" in refused.detail) == ("failed to land", True)
        worktree.git("bisect", "reset")

        changeset_id = worktree.run("accept").data["id"]
        assert states(main) == {"one": "accepted"}
        main.run("attach", "one", *agent("touch left.txt"))
        assert states(main) == {"one": "stopped with unverified work"}
        table = main.run("list", text=True).stdout
        assert ("$ foremerge attach one" in table, "(stale)" in table) == (True, False)
        worktree.write({"left.txt": None})
        with calling(workspace) as caller:
            enqueue(workspace.ledger, changeset_id, Route("main"), caller, None)
            assert states(main) == {"one": "landing"}
    [killed, *_] = conditions(main)["one"].flags
    assert (killed.state, "killed" in killed.detail, killed.command) == ("failed to land", True, "foremerge merge one")


def test_in_manual_mode_accepted_work_awaits_landing_even_without_its_worktree(main):
    main.commit({"foremerge.toml": REGISTRY + '[landing]\nmode = "manual"\n'})
    removed, deleted = main.worktree("removed", {"a.txt": "a"}), task(main, "deleted", {"b.txt": "b"})
    ids = {name: each.run("accept").data["id"] for name, each in (("removed", removed), ("deleted", deleted))}
    task(main, "passed", {"c.txt": "c"}).verify()
    main.git("worktree", "remove", removed.root)
    shutil.rmtree(deleted.root)

    on_board = {card.condition.name: card.condition.flags for card in call(main, fleet_board, 5).needs_person}
    assert {name: (flags[0].state, flags[0].command) for name, flags in on_board.items()} == {
        name: ("awaiting landing", f"foremerge land {id}") for name, id in ids.items()
    }
    for command in ("list", "status"):
        assert "  removed: awaiting landing" in main.run(command, text=True).stdout.splitlines()
    assert listed(main)["passed"].condition.flags[0].command == "foremerge land passed"
    assert main.run("land", *ids.values()).code == 0
    assert not call(main, fleet_board, 5).needs_person


def test_old_work_that_fails_comes_first_among_many_intents(main, workspace):
    old = main.worktree("old", {"state.txt": "bad\n"})
    intent = call(old, publish_intent, "The oldest", []).intent
    for number in range(30):
        publish_intent(workspace, f"Plan {number}", [])
    call(old, verify, Options())
    main.git("worktree", "remove", old.root)

    first = call(main, fleet_status, 2).work[0]
    assert (first.intent_id, [flag.state for flag in first.condition.flags]) == (
        intent.id,
        ["failed", "worktree removed"],
    )
    [card] = call(main, fleet_board, 2).needs_person
    assert card.updated_at > intent.updated_at
    assert [column.total for column in call(main, fleet_board, 2, "PLAN 2").columns] == [11, 0, 0, 0, 0, 0]


def test_open_branches_that_cannot_both_land_are_flagged(main, monkeypatch):
    text = "".join(f"{number}\n" for number in range(20))
    main.commit({"a.txt": text, "b.txt": text})
    one = main.worktree("one", {"a.txt": f"one\n{text}", "b.txt": f"one\n{text}", "db/migrations/0002_a.sql": ""})
    main.worktree("two", {"a.txt": f"two\n{text}", "b.txt": f"two\n{text}"})
    main.worktree("apart", {"a.txt": f"{text}apart\n"})
    main.worktree("sibling", {"db/migrations/0002_b.sql": ""})
    monkeypatch.setattr(overlaps, "MAX_NEW_MERGES", 2)
    assert [call(main, fleet_status).uncompared_pairs for _ in range(2)] == [1, 0]

    with monkeypatch.context() as patch:
        patch.delattr(Sandbox, "merge")  # every pair is cached now
        found = {name: [flag.paths for flag in each.flags if flag.paths] for name, each in conditions(main).items()}
    migrations = ["db/migrations/0002_a.sql", "db/migrations/0002_b.sql"]
    assert found == {
        "one": [["a.txt", "b.txt"], migrations],
        "two": [["a.txt", "b.txt"]],
        "apart": [],
        "sibling": [migrations],
    }

    for command in ("list", "status"):
        rows = {line.split()[0]: line for line in main.run(command, text=True).stdout.splitlines() if line}
        assert "  conflicts with one" in rows["sibling"]
        assert "  conflicts with one" in rows["two"] and "conflicts with" not in rows["apart"]

    assert one.run("land").code == 0
    [flag, *_] = conditions(main)["sibling"].flags
    assert (flag.paths, flag.command) == (migrations, "foremerge sync sibling")
    assert main.run("sync", "sibling").code == 0


def test_a_repeated_status_runs_no_git_until_a_ref_or_worktree_changes(main, monkeypatch, tmp_path):
    monkeypatch.setattr(ref_cache, "CLOCK_TICK_NS", 0)
    plain = main.worktree("deep/plain", {"a.txt": "a"}, path=tmp_path / "plain")
    call(plain, verify, Options())
    assert states(main) == {"deep/plain": "verified"}
    with Workspace(main.root) as workspace, monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert fleet_status(workspace).work[0].condition.state == "verified"
    plain.commit({"a.txt": "b"})
    assert states(main) == {"deep/plain": "stale"}
    main.commit({"a.txt": "c"})
    assert states(main) == {"deep/plain": "conflicting"}
    main.git("worktree", "remove", plain.root)
    assert call(main, fleet_status).work[0].condition.state == "worktree removed"


ALEMBIC = "down_revision: str | None = '{}'\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "are_siblings"),
    [
        ({"shop/migrations/0002_a.py": ""}, {"shop/migrations/0002_b.py": ""}, True),
        ({"shop/migrations/0002_a.py": ""}, {"blog/migrations/0002_b.py": ""}, False),
        ({"db/migration/pg/V2__a.sql": ""}, {"db/migration/pg/V2__b.sql": ""}, True),
        ({"db/migration/V2_1__a.sql": ""}, {"db/migration/V2_2__b.sql": ""}, False),
        ({"migrations/02_a/up.sql": ""}, {"migrations/2_b/up.sql": ""}, True),
        ({"db/migrate/20250101120000_a.rb": ""}, {"db/migrate/20250101120500_b.rb": ""}, False),
        ({"alembic/versions/f3_a.py": ALEMBIC.format("x")}, {"alembic/versions/9c_b.py": ALEMBIC.format("x")}, True),
        ({"alembic/versions/f3_a.py": ALEMBIC.format("x")}, {"alembic/versions/9c_b.py": ALEMBIC.format("y")}, False),
        ({"migrations/2_a.sql": ""}, {"migrations/2_a.sql": "", "migrations/3_b.sql": ""}, False),
        ({"docs/02_a.md": ""}, {"docs/02_b.md": ""}, False),
    ],
)
def test_sibling_migrations(main, ours, theirs, are_siblings):
    base, positions = main.head, []
    with Workspace(main.root) as workspace:
        for files in (ours, theirs):
            main.git("reset", "-q", "--hard", base)
            main.commit(files)
            positions.append(added_migrations(workspace.repo, changes_between(workspace.repo, base, main.head)))
    assert bool(sibling_migrations(*positions)) == are_siblings
