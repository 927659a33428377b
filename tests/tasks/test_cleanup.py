"""`cleanup` takes only what we made and whose content has landed, and never anything else with it."""

import shutil
import subprocess

import pytest

from gate.accept.accept import accept
from gate.accept.policy import Overrides
from gate.landing.reconcile import reconcile
from gate.tasks import removal
from gate.tasks import removal_blockers as blockers
from tests.support.crew import FILES, REGISTRY, call, cleaned, landed_task, merged, task, traces
from tests.support.repos import Repo

COMMIT = "git commit -q --allow-empty -m more"
NESTED = "git init -q {0}; cd {0}; " + COMMIT
WORK = {
    "a commit": ("echo x > x; git add x; git commit -qm x", "unmerged-commits"),
    "commits that cancel out": ("echo x > x; git add x; git commit -qm x; git revert --no-edit @", "unmerged-commits"),
    "a new file": ("git config status.showUntrackedFiles no; echo x > x", "uncommitted-changes"),
    "a hidden edit": ("git update-index --assume-unchanged notes.txt; echo x >> notes.txt", "uncommitted-changes"),
    "a staged file": ("echo x > x; git add x; rm x", "uncommitted-changes"),
    "an edited .env": ("echo KEY=2 > .env", "ignored-files"),
    "edited config": ("echo more >> .claude/settings.json", "ignored-files"),
    "new config": ("echo x > .claude/plan.md", "uncommitted-changes"),
    "edited context": ("echo notes >> .agent-context", "ignored-files"),
    "an ignored folder": ("mkdir build; echo x > build/notes", "ignored-files"),
    "a stash": ("echo x >> notes.txt; git stash -q", "stash"),
    "a commit left behind": (f"git switch -q --detach; {COMMIT}; git switch -q -", "stray-commits"),
    "a private ref": ("git update-ref refs/worktree/x $(git commit-tree -m x @^{tree})", "stray-commits"),
    "a paused rebase": ("git rebase -q -x false @~ || :", "operation-under-way"),
    "a lock": ("git worktree lock .", "locked"),
    "a repository in a dependency": (NESTED.format("node_modules/fork"), "nested-repository"),
    "a worktree in a cache": ("git worktree add -q --detach .mypy_cache/inner", "nested-repository"),
    "a lost .git file": ("rm .git", "unreadable"),
}


@pytest.fixture
def main(project):
    main = project(REGISTRY, FILES | {".worktreeinclude": ".env\n"})
    main.write({".env": "KEY=1\n", ".claude/settings.json": "{}"})
    return main


def shell(repo, script):
    subprocess.run(["sh", "-ec", script], cwd=repo.root, check=True, capture_output=True)


def contents(repo):
    return {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("script", "reason"), WORK.values(), ids=WORK)
def test_work_keeps_a_worktree(main, script, reason):
    worktree = landed_task(main)
    shell(worktree, script)
    before = contents(worktree)
    assert cleaned(main)["done"] == {reason}
    assert contents(worktree) == before


def test_a_generic_name_does_not_make_a_folder_a_cache(project):
    command = (
        "mkdir -p .cache/own out; echo a >> .cache/own/log; echo a > .cache/t; mv .cache/t .cache/index; touch out/a"
    )
    setup = '[dependencies.gen]\nsetup = "mkdir -p gen .cache; touch gen/a .cache/download"\n'
    main = project(f'[checks.t]\ncommand = "{command}"\n{setup}', {".gitignore": ".*cache\nout\ngen\nvenv\n"})
    worktree = task(main, "one", {"a.txt": ""})
    assert worktree.run("doctor", "--fix").code == 0
    for _ in range(2):
        assert worktree.run("verify", "--fresh").code == 0
    caches = [".cache/pip/a", ".cache/tagged/CACHEDIR.TAG", ".cache/tagged/a", ".parcel-cache/a", "venv/pyvenv.cfg"]
    worktree.write(dict.fromkeys(caches, ""))
    assert main.run("merge", "one", "--no-cleanup").code == 0
    for path in (".cache/results.csv", ".venv/notes.md", ".data_cache/a", "out/.cache/a", "gen/.cache/a"):
        worktree.write({path: "mine"})
        assert cleaned(main)["one"] == {"ignored-files"}, path
        (worktree.root / path).unlink()
    cleaned(main)
    assert not worktree.root.exists()


def test_new_busy_and_foreign_worktrees_are_kept(main):
    task(main, "new")
    main.worktree("foreign")
    shutil.rmtree(main.worktree("unmounted").root)
    replaced = landed_task(main, "replaced")
    main.git("worktree", "remove", replaced.root)
    main.git("worktree", "add", "-q", replaced.root, "agent/replaced")
    busy, reading = landed_task(main, "busy"), landed_task(main, "reading")
    with subprocess.Popen(["cat"], cwd=busy.root, stdin=subprocess.PIPE), (reading.root / "notes.txt").open():
        reply = main.run("cleanup")
    assert reply.code == 0
    assert {each["branch"]: [reason["kind"] for reason in each["reasons"]] for each in reply.data["results"]} == {
        "agent/new": ["new"],
        "agent/busy": ["in-use"],
        "agent/reading": ["in-use"],
        **{branch: ["not-ours"] for branch in ("foreign", "unmounted", "agent/replaced")},
    }


def test_what_can_be_made_again_keeps_nothing_and_a_dry_run_changes_nothing(main):
    worktree = landed_task(main)
    worktree.write({"node_modules/x/index.js": "", "__pycache__/a.pyc": "", ".venv/pyvenv.cfg": ""})
    worktree.git("clone", "-q", main.root, ".venv/src/installed")
    (worktree.root / "node_modules/x").chmod(0o555)
    (worktree.root / "node_modules/link").symlink_to(main.root)
    worktree.git("config", "branch.agent/done.remote", "origin")
    before = traces(main)
    assert (cleaned(main, dry_run=True), traces(main)) == ({"done": "removed"}, before)
    assert (cleaned(main), traces(main)) == ({"done": "removed"}, [])
    assert (main.root / ".env").exists()


def test_a_checks_output_goes_but_not_a_file_saved_among_it(project):
    main = project('[checks.test]\ncommand = "mkdir -p build; echo 1 > build/out; echo 1 > report.xml"', FILES)
    worktree = task(main, "one", {"a.txt": "a\n"})
    merged(main, "one", cleanup=False)
    worktree.write({"build/notes.md": "mine"})
    assert [reason.paths for reason in merged(main, "one").cleanup.reasons] == [["build/notes.md"]]
    worktree.write({"build/notes.md": None})
    assert cleaned(main) == {"one": "removed"}


def test_a_submodule_keeps_the_worktree_until_its_commits_are_pushed(main, project):
    library = project(name="library")
    main.git("submodule", "add", "-q", library.root, "lib")
    main.git("commit", "-qm", "Add lib")
    worktree = landed_task(main)
    worktree.git("submodule", "update", "-q", "--init")
    inner = Repo(worktree.root / "lib")
    commit = inner.commit({"fix.txt": "fix\n"})
    worktree.git("submodule", "update", "-q")
    assert cleaned(main) == {"done": {"submodule-commits"}}
    inner.git("push", "-q", "origin", f"{commit}:refs/heads/fix")
    assert cleaned(main) == {"done": "removed"}


def test_a_pull_request_squashed_on_the_host(project):
    main = project(REGISTRY + '[landing]\nremote = "origin"\n', FILES)
    host = main.with_remote().clone("host")
    worktree = task(main, "one", {"a.txt": "a\n"})
    worktree.commit({"b.txt": "b\n"})
    call(worktree, accept, Overrides())
    host.commit({"a.txt": "a\n", "b.txt": "b\n"}, "Squashed")
    host.commit({"b.txt": "built upon\n"})
    assert cleaned(main) == {"one": {"unmerged-commits"}}
    host.git("push", "-q", "origin", "HEAD~:main")
    assert [each.status for each in call(main, reconcile).results] == ["DELIVERED"]
    host.git("push", "-q")
    main.git("fetch", "-q")
    assert "Removed" in main.run("cleanup", text=True).stdout
    assert traces(main) == []


def test_work_that_was_merged_and_reverted_is_kept(main):
    landed_task(main)
    main.git("revert", "--no-edit", "-m1", "HEAD")
    assert cleaned(main) == {"done": {"unmerged-commits"}}


def test_commits_that_only_the_reflog_knew_can_still_be_found(main):
    worktree = landed_task(main)
    dropped = worktree.commit({"draft.txt": "draft\n"})
    worktree.git("reset", "-q", "--hard", "HEAD~")
    assert cleaned(main) == {"done": "removed"}
    assert dropped in main.git("reflog", "--format=%H", "refs/foremerge/removed")


def test_a_gone_folder_is_forgotten_only_if_no_commit_is_lost(main):
    landed, unlanded, detached = landed_task(main), task(main, "unlanded", {"a": "a"}), task(main, "detached")
    detached.git("switch", "-q", "--detach")
    detached.commit({"b": "b"})
    tip = unlanded.head
    for worktree in (landed, unlanded, detached):
        shutil.rmtree(worktree.root)
    assert cleaned(main) == {"done": "forgotten", "unlanded": "forgotten", "detached": {"stray-commits"}}
    assert main.git("branch", "--format=%(refname:short)").split() == ["agent/detached", "agent/unlanded", "main"]
    assert main.git("rev-parse", "agent/unlanded") == tip


def after(monkeypatch, module, name, action):
    """Do `action` once, just after the first call of a step of the removal."""
    step = getattr(module, name)

    def then(*args, **options):
        monkeypatch.setattr(module, name, step)
        result = step(*args, **options)
        action()
        return result

    monkeypatch.setattr(module, name, then)


@pytest.mark.parametrize("script", ["echo x > late.txt", "echo KEY=2 > .env", COMMIT])
def test_a_change_between_the_inspection_and_the_removal(main, monkeypatch, script):
    worktree = landed_task(main)
    after(monkeypatch, blockers, "in_processes", lambda: shell(worktree, script))
    assert cleaned(main) == {"done": {"changed-meanwhile"}}
    assert (worktree.root / "done.txt").exists()


@pytest.mark.parametrize("step", ["_set_aside", "update_task", "delete_path"])
def test_a_removal_that_was_killed_is_finished_by_the_next(main, monkeypatch, step):
    def die():
        raise SystemExit

    landed_task(main)
    after(monkeypatch, removal, step, die)
    with pytest.raises(SystemExit):
        cleaned(main)
    assert cleaned(main)["done"] in ("removed", "forgotten")
    assert traces(main) == []
