"""Copied files after a move, and how the work of `list` and `cleanup` grows."""

import cProfile
import shutil
from pathlib import Path

from gate.reports.positions import _measure
from gate.reports.worktrees import list_worktrees
from gate.workspace import Workspace
from tests.support.repos import Repo

CONFIG = {".mcp.json": '{"mcpServers": {"x": {"env": {"TOKEN": "fake-0123456789"}}}}'}


def new_task(main, name):
    assert main.run("task", name, "--no-launch").code == 0
    paths = [line[9:] for line in main.git("worktree", "list", "--porcelain").split("\n") if line[:9] == "worktree "]
    return Repo(Path(next(path for path in paths if path.endswith(name))))


def test_copies_stay_ignored_after_a_move(project, tmp_path, home):
    main = project('[checks.t]\ncommand = "true"\n')
    main.write(CONFIG)
    task = new_task(main, "a")
    main = Repo(main.root.rename(tmp_path / "moved"))
    main.git("worktree", "repair")
    assert task.git("status", "--porcelain") == ""
    main.git("worktree", "move", task.root, tmp_path / "elsewhere")
    task = Repo(tmp_path / "elsewhere")
    assert task.git("status", "--porcelain") == "" and main.git("status", "--porcelain") == "?? .mcp.json"
    shutil.rmtree(home / ".local/state")  # as on another machine
    assert main.run("attach", "a", "--", "sh", "-c", "echo 1 > f; git add -A; git commit -qm f").code == 0
    assert main.git("ls-tree", "--name-only", "main").split() == ["README.md", "f", "foremerge.toml"]
    assert not list((home / ".local/state/foremerge/excludes").iterdir())


def test_a_force_added_copy_with_a_secret_does_not_land(project):
    main = project('[checks.t]\ncommand = "true"\n')
    main.write(CONFIG)
    task = new_task(main, "a")
    task.git("add", "-f", ".mcp.json")
    task.commit({"f": "1"})
    task.commit({".mcp.json": None})
    start, reply = main.head, main.run("merge", "a")
    assert reply.code != 0 and "contains secrets: .mcp.json" in reply.stdout and main.head == start


def test_list_is_linear_in_conflicting_hunks(project, monkeypatch):
    counts = []

    def counted(*args):
        with cProfile.Profile() as profile:
            position = _measure(*args)
        counts.append(sum(entry.callcount for entry in profile.getstats()))
        return position

    monkeypatch.setattr("gate.reports.positions._measure", counted)
    totals = []
    for size in (300, 1200):
        ours, theirs, base = (
            {
                "lock": "".join(
                    f"p{n}\na{n}\n{side and f'{side}{n} '}\nb{n}\n".replace("\n\n", "\n") for n in range(size)
                )
            }
            for side in ("x", "y", "")
        )
        main = project('[checks.t]\ncommand = "true"\n', base, name=f"main{size}")
        main.worktree(f"agent{size}", ours)
        main.commit(theirs)
        assert main.run("list").data["worktrees"][1]["conflicts"] == ["lock"]
        with Workspace(main.root) as workspace:
            shutil.rmtree(workspace.cache.folder)
            vars(workspace)["settings"] = workspace.settings._replace(jobs=0)  # one thread, so one profiler
            list_worktrees(workspace)
        totals.append(counts[-1])
    assert totals[1] < 4.5 * totals[0]


def test_a_dry_run_lists_the_worktrees_a_fixed_number_of_times(project, tmp_path):
    main, counts = project('[checks.t]\ncommand = "true"\n'), []
    for names in (["one"], ["two", "three"]):
        for name in names:
            new_task(main, name)
        trace = tmp_path / f"trace-{name}"
        reply = main.run("cleanup", "--dry-run", env={"GIT_TRACE": str(trace)})
        counts.append((len(reply.data["results"]), trace.read_text().count("worktree list")))
    assert counts == [(1, counts[0][1]), (3, counts[0][1])]


def test_large_edits_of_one_file_merge_like_small_ones(project):
    def lock(first, second):
        return {"my lock[1]": "".join(f"p{n}\n{first}{n}\na{n}\nb{n}\n{second}{n}\nc{n}\n" for n in range(1200))}

    main = project('[checks.t]\ncommand = "true"\n', lock("old", "old"))
    new_task(main, "a").commit(lock("x", "old"))
    main.commit(lock("old", "y"))
    assert main.run("merge", "a").code == 0
    assert (main.root / "my lock[1]").read_text() == lock("x", "y")["my lock[1]"]
