"""Nothing lands while its agent lives, and `task` reports what the agent left outside its branch."""

import os
import signal
import subprocess

from tests.support.crew import agent, commits, files, task
from tests.support.processes import eventually, is_alive, lines, until_exists
from tests.support.repos import Repo


def test_no_command_lands_a_live_agents_work_even_after_task_was_killed(main, tmp_path):
    script = f"{commits('half.txt')}; foremerge accept; echo $$ > ../pid; {until_exists(tmp_path / 'never')}"
    process = main.start("task", "one", *agent(script), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    (pid,) = eventually(lambda: lines(tmp_path / "pid"))
    try:
        one = Repo(main.root.with_name(f"{main.root.name}-agent-one"))
        assert one.run("land").error["code"] == "REFUSED"
        process.kill()
        process.wait()
        for command in (["land", "one"], ["merge", "one"], ["sync", "one"], ["attach", "one", *agent("true")]):
            assert f"pid {pid}" in main.run(*command).error["message"]
        id = main.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/foremerge/accepted")
        stacked = one.worktree("stacked", {"more.txt": "more\n"})
        for reply in (main.run("land", id), stacked.run("land"), main.run("land", "--all")):
            assert (reply.code, {each["reason"] for each in reply.data["results"]}) == (4, {"not-ready"})
        assert "half.txt" not in files(main)
    finally:
        os.kill(int(pid), signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    assert main.run("land", "--all").code == 0
    assert {"half.txt", "more.txt"} <= files(main)


def test_processes_that_outlive_the_agent_leave_the_landing_to_a_person(main, tmp_path):
    script = f"{commits('a.txt')}; sleep 60 >/dev/null 2>&1 & echo $! > ../pid"
    reply = main.run("task", "one", *agent(script))
    (pid,) = lines(tmp_path / "pid")
    try:
        assert (reply.code, reply.data["left_running"]) == (4, [f"sleep (pid {pid})"])
        assert "a.txt" not in files(main)
        assert main.run("merge", "one").data["landed"]
    finally:
        os.kill(int(pid), signal.SIGKILL)
    assert main.run("task", "two", *agent(f"{commits('b.txt')}; sleep 0.2 &")).code == 0


def test_changes_in_the_primary_checkout_are_reported_but_landings_are_not(main):
    task(main, "other", {"other.txt": "other\n"})
    main.write({"mine.txt": "a person's draft\n"})
    reply = main.run("task", "idle", *agent("foremerge merge other"))
    assert (reply.code, reply.data["primary_changes"], "other.txt" in files(main)) == (0, None, True)

    script = f"cd {main.root}; echo x > c; git add c; git commit -qm Strayed; echo x >> notes.txt; touch new.txt .env"
    reply = main.run("task", "stray", *agent(script), text=True)
    said = " ".join((reply.stdout + reply.stderr).split())
    assert reply.code == 4
    assert all(word in said for word in ("notes.txt", "new.txt", ".env", "Strayed"))
    assert "mine.txt" not in said
