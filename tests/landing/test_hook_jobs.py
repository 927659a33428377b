"""Git hooks that leave a job in the background, or never end, and locks that are never released."""

import os
import signal

import pytest

from checks.errors import GateError
from checks.locks import is_held, locked
from gate.git import command
from tests.support.processes import eventually, is_alive, lines, until_exists
from tests.support.repos import finish

HOOKS = ["post-checkout", "post-merge", "reference-transaction", "pre-push", "post-rewrite", "post-index-change"]


@pytest.fixture
def pids(tmp_path):
    file = tmp_path / "pids"
    yield file
    for pid in filter(is_alive, lines(file)):
        os.kill(int(pid), signal.SIGKILL)


def test_no_background_job_stalls_a_command(project, pids):
    main = project('[checks.t]\ncommand = "true"\n[landing]\nremote = "origin"\n')
    remote = main.with_remote()
    job = f'#!/bin/sh\n[ "$QUIET" ] && exit\nsleep 900 &\necho $! >> {pids}\n'
    main.write({f".git/hooks/{name}": job for name in HOOKS})
    assert main.run("task", "a", "--no-launch").code == 0
    work = "export QUIET=1; echo 1 > f; git add f; git commit -qm f"
    work += f"; git -C {main.root} commit -q --allow-empty -m m; git -C {main.root} push -q; QUIET= foremerge sync"
    assert main.run("attach", "a", "--", "sh", "-c", work).code == 0
    assert remote.git("show", "main:f") == "1" and (main.root / "f").exists()
    assert lines(pids) and all(map(is_alive, lines(pids)))
    assert not [path for path in (main.ledger.parent / "locks").rglob("*") if path.is_file() and is_held(path)]


def test_after_a_kill_the_lock_lasts_as_long_as_git_and_no_longer(main, agent, pids, tmp_path):
    go, lock = tmp_path / "go", main.ledger.parent / "locks/landing"
    main.write({".git/hooks/post-merge": f"#!/bin/sh\nsleep 900 &\necho $! >> {pids}\n{until_exists(go)}\n"})
    landing = agent.start("land", start_new_session=True)
    try:
        eventually(lambda: lines(pids))
        os.killpg(landing.pid, signal.SIGKILL)
        finish(landing)
        assert is_held(lock)
    finally:
        go.touch()
    eventually(lambda: not is_held(lock))
    assert is_alive(lines(pids)[0]) and (main.root / "feature.txt").exists()


def test_waits_end_and_say_what_they_were_for(main, monkeypatch, tmp_path):
    lock = tmp_path / "lock"
    with locked(lock), pytest.raises(GateError, match="for a friend"), locked(lock, holder="a friend", seconds=0):
        pass
    main.write({".git/hooks/post-checkout": "#!/bin/sh\nexec sleep 900\n"})
    monkeypatch.setattr(command, "TIMEOUT_SECONDS", 0.3)
    with pytest.raises(GateError, match="git checkout was stopped"):
        command.Git(main.root, "checkout", "--detach", ok=command.ANY_EXIT).wait()
