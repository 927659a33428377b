"""The gate inside the mounts that the clients' sandboxes make."""

import subprocess

import pytest

from tests.support.repos import FOREMERGE, VERIFIED, Reply


def verify_after(repo, mounts):
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if subprocess.run(["sh", "-c", "unshare --map-root-user --mount true"], capture_output=True).returncode:
        pytest.skip("a mount namespace cannot be made")
    done = subprocess.run(
        [*unshare, f"{mounts}; {FOREMERGE} --json verify"], cwd=repo.root, capture_output=True, text=True
    )
    return Reply(done.returncode, done.stdout, done.stderr)


def test_placeholders_are_not_uncommitted_work(agent):
    agent.write({".bashrc": "", ".claude/commands": ""})
    hide = "mount --bind /dev/null .bashrc"
    assert verify_after(agent, hide).data["reason"] == "uncommitted-changes"
    assert verify_after(agent, f"{hide}; mount --bind /dev/null .claude/commands").outcome == VERIFIED


@pytest.mark.parametrize(("folder", "used_before"), [(".git", False), (".git", True), (".git/worktrees/agent", False)])
def test_a_read_only_git_folder_is_blamed_on_the_sandbox(main, agent, folder, used_before):
    if used_before:
        agent.verify()
        agent.commit({"state.txt": "good\nagain\n"})
    reply = verify_after(agent, f"mount --bind -o ro {main.root / folder} {main.root / folder}")
    assert "sandbox" in (reply.error["hint"] or ""), reply.error
