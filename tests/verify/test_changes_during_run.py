"""Somebody changes a file that is in no commit while a traced check uses it."""

import pytest

from tests.support.processes import eventually, until_exists
from tests.support.repos import FAILED, VERIFIED, Repo, finish
from tests.support.tools import sh
from tests.support.tracing import needs_tracing, one_check, runs

pytestmark = needs_tracing


def verify_around(repo, home, change):
    """Run the shell command `change` once the check has touched `used`, and then let the check go."""
    process = repo.start("verify")
    try:
        eventually((home / "used").exists)
        sh(repo, change)
    finally:
        (home / "go").touch()
    return finish(process)


@pytest.mark.parametrize(
    "change",
    [
        "echo > unused",
        "echo bad > data/flag",
        "rm data/flag",
        "touch data/absent",
        "touch listed/new",
        "mv data old; mv other data",
        "ln -sfn other link",
        "echo bad > read-write",
    ],
)
def test_a_pass_is_not_reused_if_an_outside_file_changed_after_the_check_had_used_it(project, tmp_path, home, change):
    outside = Repo(tmp_path / "outside")
    outside.write({"data/flag": "good", "other/flag": "evil", "listed/a": "", "read-write": "good"})
    (outside.root / "link").symlink_to("data")
    uses = f"cd {outside.root}; grep -q good link/flag; test ! -e data/absent; test $(ls listed | wc -l) = 1"
    main = project(one_check(f"{uses}; grep good <> read-write; touch $HOME/used; {until_exists(home / 'go')}"))
    assert verify_around(main, home, f"cd {outside.root}; {change}").outcome == VERIFIED
    check = main.verify().checks["test"]
    assert (check["reused"], check["status"]) == ((True, "passed") if "unused" in change else (False, "failed"))


def verify_with_a_brief_change(project, home, files, uses, change, undo, more=""):
    """Verify a check that runs `uses` between two shell commands of somebody else's. Return the repo and the reply."""
    steps = ["touch $HOME/started", until_exists(home / "made"), uses, "touch $HOME/used", until_exists(home / "go")]
    main = project(one_check("; ".join(steps), more), files)
    process = main.start("verify")
    for sign, command in (("started", f"{change}; touch {home}/made"), ("used", f"{undo}; touch {home}/go")):
        eventually((home / sign).exists)
        sh(main, command)
    return main, finish(process)


@pytest.mark.parametrize("path", [".env", "deps/a", "tools/node_modules/a"])
def test_a_pass_on_a_dependency_that_was_changed_and_restored_during_the_run_is_in_doubt(project, home, path):
    files = {".gitignore": ".env\ndeps\nnode_modules\n", "deps/a": "bad\n", path: "bad\n"}
    steps = f"grep good $(echo {path})", f"echo good > {path}", f"echo bad > {path}"
    main, reply = verify_with_a_brief_change(project, home, files, *steps, "[dependencies.deps]\ncopy = true")
    assert reply.outcome == FAILED
    assert (main.verify().outcome, runs(home)[-1]) == (FAILED, str(main.root))


@pytest.mark.parametrize(("ignored", "uses"), [("local", "test -e local"), ("", "cat local")])
def test_a_pass_on_a_file_that_came_and_went_during_the_run_is_in_doubt(project, home, ignored, uses):
    main, reply = verify_with_a_brief_change(project, home, {".gitignore": ignored}, uses, "touch local", "rm local")
    assert reply.outcome == FAILED
    assert (main.verify().outcome, runs(home)[-1]) == (FAILED, str(main.root))


def test_a_file_that_another_check_makes_and_deletes_causes_no_doubt(project, home):
    maker = f"touch scratch; {until_exists(home / 'used')}; rm scratch; touch $HOME/go"
    uses = f"{until_exists('scratch', is_input=True)}; touch $HOME/used; {until_exists(home / 'go')}"
    main = project(one_check(uses, f'[checks.maker]\ncommand = "{maker}"'))
    assert main.verify(env={"FOREMERGE_JOBS": "2"}).outcome == VERIFIED
    assert runs(home) == [str(main.root)]
