"""Real repositories, and the real command line run in them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.preloaded import preloaded

FOREMERGE = str(Path(sys.executable).with_name("foremerge"))
PATIENCE_SECONDS = 180


@dataclass
class Reply:
    code: int
    stdout: str
    stderr: str

    def __post_init__(self):
        assert "Traceback (most recent call last)" not in self.stderr, self.stderr

    @property
    def data(self):
        document = json.loads(self.stdout)
        assert document["ok"], document
        return document["data"]

    @property
    def error(self):
        document = json.loads(self.stdout)
        assert not document["ok"], document
        return document["error"]

    @property
    def outcome(self):
        """Of `verify`: the exit code, the verdict and the reason."""
        return self.code, self.data["verdict"], self.data["reason"]

    @property
    def checks(self):
        return {check["name"]: check for check in self.data["checks"]}

    def findings(self, kind):
        return [finding for finding in self.data["findings"] if finding["kind"] == kind]


VERIFIED = (0, "VERIFIED", None)
FAILED = (1, "FAILED", "check-failed")


def unverified(reason):
    return 3, "UNVERIFIED", reason


def finish(process):
    """Wait for what `Repo.start` started."""
    try:
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    return Reply(process.returncode, stdout, stderr)


def _argv(args, text):
    return [FOREMERGE, *([] if text else ["--json"]), *map(str, args)]


@dataclass
class Repo:
    root: Path

    @classmethod
    def create(cls, root, *options):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "-q", "--template=", *options)
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        """None deletes a file. One that starts with `#!` is made executable."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink(missing_ok=True)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content.encode() if isinstance(content, str) else content
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def ledger(self):
        common = self.git("rev-parse", "--path-format=absolute", "--git-common-dir")
        return Path(common, "foremerge-gate", "ledger.sqlite3")

    def worktree(self, branch, files=None, *, path=None):
        """A linked worktree on a new branch, beside this one, with `files` committed."""
        linked = Repo(path or self.root.parent / branch)
        self.git("worktree", "add", "-q", "-b", branch, linked.root)
        if files:
            linked.commit(files, f"Work on {branch}")
        return linked

    def clone(self, name, *options):
        self.git("clone", "-q", "--template=", *options, self.root.as_uri(), self.root.parent / name)
        return Repo(self.root.parent / name)

    def with_remote(self):
        """Give this repository a bare `origin` that holds its branch, and return that."""
        remote = self.clone("origin.git", "--bare")
        self.git("remote", "add", "origin", remote.root)
        self.git("push", "-q", "-u", "origin", "HEAD")
        return remote

    def start(self, *args, env=None, cwd=".", text=False, **popen):
        """Start `foremerge`, with `--json` unless `text`."""
        return subprocess.Popen(
            _argv(args, text),
            cwd=self.root / cwd,
            env=os.environ | (env or {}),
            encoding="utf-8",
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | popen,
        )

    def run(self, *args, env=None, cwd=".", text=False, **popen):
        call = _argv(args, text), self.root / cwd, os.environ | (env or {}), PATIENCE_SECONDS
        ended = None if popen else preloaded.run(*call)
        return Reply(*ended) if ended else finish(self.start(*args, env=env, cwd=cwd, text=text, **popen))

    def verify(self, *args, **options):
        return self.run("verify", *args, **options)
