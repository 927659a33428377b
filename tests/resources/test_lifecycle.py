"""A worktree's id, ports and variables, and its setup and teardown."""

import os
import re
import shutil

import pytest

from checks.config.schema import validate
from checks.errors import GateError
from tests.support.crew import agent, cleaned, landed_task
from tests.support.processes import lines
from tests.support.repos import FAILED, VERIFIED, Repo, unverified
from tests.support.tools import sh

ID = "FOREMERGE_WORKTREE_ID"
PORTS = """
[worktree]
ports = ["WEB", "API"]
env = { URL = "http://h:{WEB}/{id}", ODD = "it's $(x) {{id}} {\\"a\\": 1}" }
[checks.test]
command = 'test "$URL" = "http://h:$WEB/$FOREMERGE_WORKTREE_ID" -a -n "$COMPOSE_PROJECT_NAME"'
pass_env = ["URL", "WEB"]
"""


def variables(repo):
    return repo.run("env").data["variables"]


def stores(folder, setup=":", teardown=":", check="true"):
    """A registry whose setup makes a folder for each worktree. Neither it nor the teardown can run twice in a row."""
    folder.mkdir(exist_ok=True)
    return f"""
[worktree]
env = {{ STORE = "{folder}/{{id}}" }}
setup = 'mkdir $STORE; {setup}'
teardown = '{teardown}; rm -r $STORE'
[checks.test]
command = 'test -d $STORE; {check}'
"""


def test_values_are_stable_and_distinct_and_do_not_prevent_reuse(project, tmp_path):
    main = project(PORTS)
    other = main.worktree("other")
    first, second = variables(main), variables(other)
    assert re.fullmatch(r"[a-z][a-z0-9]{9}", first[ID])
    assert len({each[name] for each in (first, second) for name in (ID, "WEB", "API", "COMPOSE_PROJECT_NAME")}) == 8
    assert sh(main, 'eval "$(foremerge env)"; echo "$ODD $WEB"') == f'it\'s $(x) {{id}} {{"a": 1}} {first["WEB"]}\n'

    assert main.verify(env=second).outcome == VERIFIED
    assert other.verify().checks["test"]["reused"]
    main.commit({"foremerge.toml": PORTS.replace("http://h:{WEB}", "http://h:{API}")})
    assert other.verify().outcome == FAILED, "the table is in the cache key"

    main.git("worktree", "move", other.root, tmp_path / "moved")
    assert variables(Repo(tmp_path / "moved"))["WEB"] == second["WEB"]
    assert variables(Repo(shutil.copytree(main.root, tmp_path / "copy")))[ID] != first[ID]
    assert variables(Repo(main.root.rename(tmp_path / "renamed")))[ID] == first[ID]


def test_setup_runs_once_and_only_a_failed_one_is_torn_down(project, tmp_path):
    store, allowed = tmp_path / "store", tmp_path / "allowed"
    main = project(stores(store, setup=f"test -e {allowed}"))
    refused = main.verify()
    assert refused.outcome == unverified("not-ready") and refused.data["fixable"]
    assert "failed (log:" in main.run("doctor", "--fix").findings("missing-dependency")[0]["message"]
    allowed.touch()
    assert [len(main.run("doctor", "--fix").data["fixed"]) for _ in range(2)] == [1, 0]
    assert main.verify().outcome == VERIFIED

    (data := store / variables(main)[ID] / "data").touch()
    main.commit({"foremerge.toml": stores(store)})
    for _ in range(2):
        assert "env --teardown" in main.run("doctor", "--fix").findings("missing-dependency")[0]["message"]
    assert data.exists()
    assert [main.run("env", "--teardown").data["torn_down"] for _ in range(2)] == [True, False]
    assert main.run("doctor", "--fix").data["ready"]


def test_an_agent_gets_the_variables_and_merging_tears_down(project, tmp_path):
    store, seen = tmp_path / "store", tmp_path / "seen"
    registry = stores(store, setup="echo $STORE > local.cfg", check='test "$(cat local.cfg)" = $STORE')
    main = project(registry, {".gitignore": "local.cfg\n"})
    script = f"ls -d $STORE > {seen}; touch new; git add new; git commit -qm new"
    reply = main.run("task", "work", *agent(script), env={"STORE": "/the/callers"})
    assert reply.code == 0, reply.stdout
    assert not os.path.exists(reply.data["worktree"])
    assert lines(seen)[0].startswith(str(store)) and not os.path.exists(lines(seen)[0])


def test_teardown_waits_for_other_blockers_and_its_failure_keeps_the_worktree(project, tmp_path):
    store, refuse = tmp_path / "store", tmp_path / "refuse"
    main = project(stores(store, teardown=f"test ! -e {refuse}; rm -f README.md.orig"))
    main.write({"README.md.orig": "mine"})
    done, gone = landed_task(main), landed_task(main, "gone")
    kept = variables(done)[ID]
    shutil.rmtree(gone.root)
    done.write({"notes": "mine"})
    cleaned(main, dry_run=True)
    assert len(os.listdir(store)) == 2
    assert cleaned(main) == {"done": {"uncommitted-changes"}, "gone": "forgotten"}
    assert os.listdir(store) == [kept] and (main.root / "README.md.orig").exists()

    done.write({"notes": None})
    refuse.touch()
    assert cleaned(main) == {"done": {"teardown-failed"}}
    refuse.unlink()
    assert cleaned(main) == {"done": "removed"}
    assert os.listdir(store) == []


def test_a_clean_checkout_is_set_up_again_when_its_schema_changes_or_it_is_replaced(project, tmp_path):
    store = tmp_path / "store"
    main = project(stores(store, setup="cp schema $STORE/", check="grep -q good $STORE/schema"), {"schema": "good"})
    assert main.verify("--clean").outcome == VERIFIED
    (first,) = os.listdir(store)
    main.commit({"schema": "bad"})
    assert main.verify("--clean").outcome == FAILED
    assert os.listdir(store) == [first]

    shutil.rmtree(tmp_path / "main-foremerge/1")
    main.commit({"schema": "good again"})
    assert main.verify("--clean").outcome == VERIFIED
    assert len(os.listdir(store)) == 1


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ('ports = ["A;rm"]', "name of a variable"),
        ("ports = [3000]", "ports"),
        ('ports = ["A", "A"]', "defined twice"),
        ('env = { FOREMERGE_WORKTREE_ID = "x" }', "reserved"),
        ('ports = ["WEB"]\nenv = { A = "{WEBB}" }', "WEB"),
        ('ports = ["WEB"]\nenv = { A = "${WEB}" }', "no shell expands"),
        ('env = { A = "\\u001b[2J" }', "control character"),
        ('tear_down = "x"', "teardown"),
    ],
)
def test_a_bad_table_is_refused(table, error):
    with pytest.raises(GateError, match=error):
        validate(f"[worktree]\n{table}\n".encode(), "foremerge.toml")
