"""The recipes in docs/resources.md, as they are printed there, against real servers."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import tools
from tests.support.crew import cleaned, task
from tests.support.processes import eventually
from tests.support.repos import FAILED, VERIFIED, finish

POSTGRESQL, DEV_SERVER = re.findall(
    r"(?s)```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/resources.md").read_text()
)
SCHEMA = "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE orders (owner text);\n"
# Each run inserts a row, and then waits until the server has seen all four arrive.
ORDERS = r"""
INSERT INTO orders VALUES ('{name}');
\! psql -d postgres -c "INSERT INTO arrived VALUES ('{name}')"
\! until [ $(psql -At -d postgres -c "SELECT count(*) FROM arrived") -ge 4 ]; do sleep 0.2; done
DO $$ BEGIN ASSERT (SELECT array_agg(owner) FROM orders) = ARRAY['{name}']; END $$;
"""
SMOKE = """\
import os, pathlib, sys, time, urllib.request
while True:
    try:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).read()
        break
    except OSError:
        time.sleep(0.05)
assert page == pathlib.Path("index.html").read_bytes()
arrived = pathlib.Path(%r)
(arrived / os.environ["WEB_PORT"]).touch()
while len(os.listdir(arrived)) < 2:
    time.sleep(0.05)
"""


def sql(query, database="postgres"):
    return subprocess.run(
        ["psql", "-At", "-d", database, "-c", query], check=True, capture_output=True, text=True
    ).stdout


def databases():
    return set(sql("SELECT datname FROM pg_database WHERE datname LIKE 'shop%'").split())


@pytest.fixture
def postgresql(monkeypatch):
    """A server on a Unix socket. It is not under `tmp_path`, which is too long for a socket and closed to others."""
    for programs in sorted(Path("/usr/lib/postgresql").glob("*/bin")):  # Debian keeps them off PATH
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    tools.use(monkeypatch, "initdb", "postgres", "psql")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options |= {"user": "nobody", "group": 65534, "extra_groups": []}
        subprocess.run(["initdb", "-D", "data", "-U", "shop", "-A", "trust", "--no-sync"], check=True, **options)
        server = subprocess.Popen(["postgres", "-D", "data", "-k", folder, "-h", "", "-F"], **options)
        monkeypatch.setenv("PGHOST", folder)
        monkeypatch.setenv("PGUSER", "shop")
        try:
            eventually(lambda: subprocess.run(["psql", "-l"], capture_output=True).returncode == 0)
            yield
        finally:
            server.terminate()
            server.wait()


def test_four_worktrees_verify_at_once_against_one_postgresql_server(project, postgresql, monkeypatch):
    monkeypatch.setenv("FOREMERGE_JOBS", "4")
    sql("CREATE TABLE arrived (owner text)")
    main = project(f"{POSTGRESQL}timeout_seconds = 120\n", {"schema.sql": SCHEMA, "tests/orders.sql": "SELECT 1;\n"})
    trees = [task(main, name, {"schema.sql": SCHEMA + ORDERS.format(name=name)}) for name in "abcd"]
    own = [f"shop_{tree.run('env').data['variables']['FOREMERGE_WORKTREE_ID']}" for tree in trees]
    assert databases() == set(own) and len(set(own)) == 4

    replies = [finish(process) for process in [tree.start("verify") for tree in trees]]
    assert [reply.outcome for reply in replies] == [VERIFIED] * 4
    assert [sql("SELECT owner FROM orders", database).strip() for database in own] == list("abcd")

    assert trees[1].run("env", "--teardown").data["torn_down"]
    assert main.run("merge", "a").code == 0
    assert not trees[0].root.exists()
    assert cleaned(main) == {name: {"unmerged-commits"} for name in "bcd"}
    assert databases() & set(own) == set(own[2:])
    (clean,) = databases() - set(own)
    assert sql("SELECT owner FROM orders", clean) == "a\n", "landing runs the check on a database of its own"


def test_two_worktrees_serve_their_own_pages_at_once(project, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREMERGE_JOBS", "2")
    (arrived := tmp_path / "arrived").mkdir()
    main = project(f"{DEV_SERVER}timeout_seconds = 120\n", {"index.html": "", "tests/smoke.py": SMOKE % str(arrived)})
    trees = [main.worktree(name, {"index.html": name}) for name in "ab"]
    replies = [finish(process) for process in [tree.start("verify") for tree in trees]]
    assert [reply.outcome for reply in replies] == [VERIFIED] * 2
    assert set(os.listdir(arrived)) == {tree.run("env").data["variables"]["WEB_PORT"] for tree in trees}

    trees[0].commit({"index.html": "c"})
    with socket.create_server(("127.0.0.1", int(trees[0].run("env").data["variables"]["WEB_PORT"]))):
        reply = trees[0].verify()  # a server that was left running must not answer for the check's
    assert reply.outcome == FAILED and "this worktree's WEB_PORT" in reply.findings("port-in-use")[0]["fix"]
