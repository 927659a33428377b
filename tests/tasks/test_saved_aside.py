"""A file that somebody saved in a dependency outlives the worktree. What installers and tools wrote does not."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.crew import agent, commits
from tests.support.doctoring import registry, write_wheel
from tests.support.processes import eventually
from tests.support.repos import Repo, finish
from tests.support.tools import sh, use


@pytest.fixture(autouse=True)
def programs():
    """These tests need the machine's package managers, and start no agent client."""


def new_task(main, name):
    return Repo(Path(main.run("task", name, "--no-launch").data["worktree"]))


def saved(result):
    """The content of each file that a removal saved."""
    assert not Path(result["worktree"]).exists()
    files = Path(result["saved"]).rglob("*") if result["saved"] else ()
    return {str(file.relative_to(result["saved"])): file.read_text() for file in files if file.is_file()}


@pytest.mark.parametrize("is_declared", [True, False])
def test_notes_and_patches_in_a_virtualenv(project, tmp_path, is_declared):
    write_wheel(tmp_path, "lib", "1", "ANSWER = 1\n")
    uv = Path(sys.executable).with_name("uv")
    install = f"{uv} venv -q -p {sys.executable} && {uv} pip install -q -p .venv --no-index -f {tmp_path} lib"
    install += " --link-mode copy"
    main = project(registry("true", f"[dependencies.'.venv']\nsetup = '{install}'" if is_declared else ""))
    plain, edited = new_task(main, "plain"), new_task(main, "edited")
    for each in (plain, edited):
        sh(each, f"test -d .venv || ({install}); env -u PYTHONDONTWRITEBYTECODE .venv/bin/python -c 'import lib'")
    assert list(plain.root.rglob("*.pyc"))
    assert saved(main.run("merge", "plain").data["cleanup"]) == {}

    library = sh(edited, ".venv/bin/python -c 'import lib; print(lib.__file__)'").strip()
    mine = {".venv/notes.md": "notes", str(Path(library).relative_to(edited.root)): "ANSWER = 2\n"}
    edited.write(mine)
    edited.commit({"work.txt": ""})
    removal = main.run("merge", "edited").data["cleanup"] if is_declared else main.run("drop", "edited").data
    assert saved(removal) == mine


def test_notes_and_patches_in_node_modules_even_after_another_install(project, tmp_path, monkeypatch):
    use(monkeypatch, "npm")
    for name in ("lib", "later"):
        manifest = json.dumps({"name": name, "version": "1.0.0", "bin": "cli.js"})
        Repo(tmp_path / name).write({"package/package.json": manifest, "package/cli.js": "", "package/index.js": "1"})
        sh(Repo(tmp_path / name), f"tar czf ../{name}.tgz package")
    install = "npm install --offline"
    main = project(registry("true", f"[dependencies.node_modules]\nsetup = '{install}'"))
    main.commit(
        {
            "package.json": json.dumps({"dependencies": {"lib": f"file:{tmp_path}/lib.tgz"}}),
            ".gitignore": "node_modules\npackage-lock.json\n",
        }
    )
    worktree = new_task(main, "one")
    mine = {"node_modules/lib/index.js": "2", "node_modules/lib/todo.txt": "todo"}
    worktree.write(mine | {"node_modules/.cache/babel/a.json": "", "node_modules/.vite/results.json": ""})
    sh(worktree, f"{install} {tmp_path}/later.tgz; rm package-lock.json; printf notes > node_modules/NOTES.md")
    worktree.commit()
    main.git("merge", "-q", "--no-ff", "--no-edit", "agent/one")
    assert saved(main.run("cleanup").data["results"][0]) == mine | {"node_modules/NOTES.md": "notes"}


def test_a_file_saved_during_an_untraced_first_setup(project, home, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREMERGE_TRACE", "false")
    setup = "mkdir -p gen; pwd > gen/a; touch $HOME/started; until test -e $HOME/saved; do sleep .02; done"
    main = project(registry("true", f'[dependencies.gen]\nsetup = "{setup}"'), {".gitignore": "gen\n"})
    process = main.start("task", "one", *agent(commits("a.txt")))
    try:
        eventually((home / "started").exists)
        (tmp_path / "main-agent-one/gen/notes").write_text("mine")
    finally:
        (home / "saved").touch()
    assert saved(finish(process).data["merge"]["cleanup"]) == {"gen/notes": "mine"}


def test_an_ignored_file_in_a_task_that_is_undone(project, tmp_path):
    main = project(registry("true"), {".gitignore": ".env\n"})
    main.write({".git/hooks/post-checkout": "#!/bin/sh\nprintf mine > .env\nexit 1\n"})
    folder = main.run("task", "one", "--no-launch").error["hint"].rpartition(" saved in ")[2]
    assert saved({"worktree": tmp_path / "main-agent-one", "saved": folder}) == {".env": "mine"}
