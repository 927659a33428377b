"""Make a repository with a released foremerge, and freeze it as the fixture in tests/upgrade/released/.

    git worktree add --detach ../release RELEASE
    .venv/bin/python -m tests.upgrade.freeze ../release

The repository is built under the fixed folder `ROOT`, which must not exist, so the fixture names no folder of yours.
Never edit the fixture by hand, and never remake it to get a test to pass: it is what users have on their disks.
"""

import json
import marshal
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.upgrade.thaw import FIXTURE, LEDGER, REPOSITORIES, ROOT

ENV = {"HOME": f"{ROOT}/home", "PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1", "PYTHONDONTWRITEBYTECODE": "1"}
REGISTRY = """\
policy = "strict"
protected = ["ci/"]

[checks.build]
command = ["test", "-f", "../vendor/library.txt"]
cwd = "src"
timeout_seconds = 60
needs = ["vendor"]
inputs = ["src/", "library.lock"]
env = { MODE = "release" }
pass_env = ["SHOP_*"]
exclusive = ["port-5432"]
rewrites = ["src/generated.txt"]
reuse = true

[checks.test]
command = "cat state.txt && grep -qx good state.txt"
after = ["build"]

[dependencies.vendor]
setup = ["sh", "-c", "mkdir -p vendor && cp library.lock vendor/library.txt"]
cwd = "."
inputs = ["library.lock"]

[dependencies.".env"]
copy = true

[landing]
remote = "origin"
strategy = "merge"
"""
FILES = {
    "foremerge.toml": REGISTRY,
    ".gitignore": "/vendor/\n/.env\n",
    "library.lock": "library 1.0\n",
    "state.txt": "good\n",
    "src/generated.txt": "generated\n",
}
# Objects go in the fast-export streams. Indexes describe inodes, and the cache is valid for one installation only.
LEFT_OUT = ("objects", "index*", "ledger.sqlite3*", "cache", "locks")


def git(folder, *args):
    return subprocess.check_output(["git", *args], cwd=ROOT / folder, env=ENV, text=True)


def write(folder, files):
    for name, text in files.items():
        path = ROOT / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", f"Work in {folder}")


def build(release):
    """Use the release as a small team would. Return what it said about each step that the tests look at."""

    def gate(folder, *args, code=0):
        argv = [sys.executable, release / "foremerge_gate.py", "--json", *args]
        done = subprocess.run(argv, cwd=ROOT / folder, env=ENV, text=True, capture_output=True)
        assert done.returncode == code, done
        return json.loads(done.stdout)["data"]

    def worktree(name, files):
        git("shop", "worktree", "add", "-q", f"../{name}")
        commit(name, files)
        gate(name, "doctor", "--fix")

    write("home", {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    git(".", "init", "-q", "--template=", "-b", "main", "--bare", "origin.git")
    git(".", "init", "-q", "--template=", "-b", "main", "shop")
    commit("shop", FILES)
    git("shop", "remote", "add", "origin", str(ROOT / "origin.git"))
    git("shop", "push", "-qu", "origin", "main")
    write("shop", {".env": "SHOP_MODE=test\n", ".mcp.json": '{"mcpServers": {}}\n'})

    worktree("delivered", {"delivered.txt": "delivered\n"})
    worktree("accepted", {"accepted.txt": "accepted\n"})
    worktree("overridden", {"state.txt": "bad\n"})
    worktree("stripe", {"ci/deploy.txt": "stripe\n"})
    worktree("paypal", {"paypal.txt": "paypal\n"})
    gate("stripe", "intent", "publish", "--summary", "Move to Stripe", "--scope", "symbol:PaymentService=replace")
    gate("paypal", "intent", "publish", "--summary", "Add PayPal", "--scope", "symbol:PaymentService=extend")
    gate("stripe", "work", "claim", "--scope", "symbol:PaymentService")
    gate("stripe", "coordinate", "send", "--to", "paypal", "--message", "Wait for PaymentProvider")

    verifications = {
        "verified": gate("accepted", "verify"),
        "reused": gate("accepted", "verify"),
        "failed": gate("overridden", "verify", code=1),
        "unverified": gate("stripe", "verify", code=3),
    }
    gate("accepted", "accept")
    gate("overridden", "accept", "--allow-failed", "--override-reason", "The check is wrong")
    gate("delivered", "accept")
    commit_on_trunk = {"README.md": "# Shop\n"}  # so that landing has a real merge to check
    write("shop", commit_on_trunk)
    git("shop", "add", *commit_on_trunk)
    git("shop", "commit", "-qm", "Add a README")
    git("shop", "push", "-q")
    gate("delivered", "land")
    gate("shop", "task", "search", "Add a search box", "--no-launch")
    commit("shop-agent-search", {"search.txt": "search\n"})

    fields = ("id", "verdict", "reason", "commit")
    with closing(sqlite3.connect(ROOT / LEDGER)) as ledger:
        changesets = ledger.execute("SELECT branch, id, git_ref FROM changesets").fetchall()
    return {
        "verifications": {name: {key: data[key] for key in fields} for name, data in verifications.items()},
        "changesets": {branch: {"id": id, "commit": commit} for branch, id, commit in changesets},
        "audit": gate("shop", "events", "audit"),
    }


def freeze(facts):
    files, state = {}, {}
    for path in sorted(ROOT.rglob("*")):
        name = path.relative_to(ROOT)
        if not path.is_file() or any(Path(part).match(pattern) for part in name.parts for pattern in LEFT_OUT):
            continue
        if path.match("foremerge-gate/worktree/*"):
            state[str(name)] = repr(marshal.loads(path.read_bytes()))
        elif name != Path("home/.gitconfig"):
            files[str(name)] = path.read_text()
    with closing(sqlite3.connect(ROOT / LEDGER)) as ledger:
        pragmas = ("journal_mode", "application_id", "user_version")
        labels = [f"PRAGMA {name} = {ledger.execute(f'PRAGMA {name}').fetchone()[0]};" for name in pragmas]
        dump = [*ledger.iterdump(), *labels]

    FIXTURE.mkdir(exist_ok=True)
    (FIXTURE / "ledger.sql").write_text("\n".join(dump) + "\n")
    for name, document in {"files": files, "state": state, "facts": facts}.items():
        (FIXTURE / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")
    for folder, stream in REPOSITORIES.items():
        (FIXTURE / stream).write_text(git(folder, "fast-export", "--all"))


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    ROOT.mkdir()
    try:
        freeze(build(source))
    finally:
        shutil.rmtree(ROOT)
