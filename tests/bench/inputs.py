"""The repositories that the rows run on, set up for the gate and for each peer."""

import json
import random
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.bench.harness import KEPT, Side, call
from tests.support.repos import Repo

NO_OP = {"one": ["true"]}


def generated(bench, files, checks=NO_OP, size=4000):
    """A committed repository of so many files, 25 to a folder. `checks` maps names to argv."""
    repo = _new(bench)
    filler = random.Random(files).randbytes(size // 2).hex()
    repo.write({f"src/p{n // 1000}/m{n // 25 % 40}/f{n}.py": f"# {n}\n'{filler}'\n" for n in range(files)})
    return register(repo, checks)


def source_archive(bench, requirement):
    """A repository that holds a public project's source archive, not yet committed."""
    folder = KEPT / "archives" / requirement
    if not list(folder.glob("*.tar.gz")):
        name = requirement.partition("=")[0]
        call(sys.executable, "-m", "ensurepip")
        call(sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}", "-d", folder, requirement)
    repo = _new(bench)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        for member in archive:
            member.name = member.name.partition("/")[2]
            if member.name:
                archive.extract(member, repo.root, filter="data")
    return repo


def register(repo, checks):
    """Commit the same checks for the gate and for every peer."""
    lines = {name: " ".join(argv) for name, argv in checks.items()}
    hook = {"language": "system", "pass_filenames": False, "always_run": True}
    hooks = [{"id": name, "name": name, "entry": line, **hook} for name, line in lines.items()]
    commands = {name: {"run": line} for name, line in lines.items()}
    package = {"name": "bench", "packageManager": "npm@10.0.0", "scripts": lines}
    repo.commit(
        {
            "foremerge.toml": "".join(f"[checks.{n}]\ncommand = {json.dumps(argv)}\n" for n, argv in checks.items()),
            ".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}),
            "lefthook.yml": json.dumps({"gate": {"parallel": True, "commands": commands}}),
            "package.json": json.dumps(package),
            "package-lock.json": json.dumps({"name": "bench", "lockfileVersion": 3, "packages": {}}),
            "turbo.json": json.dumps({"tasks": {name: {} for name in checks}}),
            ".gitignore": ".turbo/\nnode_modules/\n.venv/\n__pycache__/\n",
        }
    )
    repo.git("gc", "-q")
    return repo


def agent_worktree(repo, name="agent"):
    """A linked worktree with one commit of its own, aged until Git itself trusts its files' times."""
    worktree = repo.worktree(name, {"change.txt": "work\n"}, path=repo.root.with_name(f"{repo.root.name}-{name}"))
    time.sleep(1.1)
    worktree.git("status", "--short")
    return worktree


def peer(bench, name, *repos, prepare=lambda: None):
    """A peer that runs the checks that `register` gave it, in each of `repos` at once."""
    tasks = json.loads((repos[0].root / "turbo.json").read_text())["tasks"] if name == "turbo" else ()
    args = {"turbo": ["run", *tasks], "lefthook": ["run", "gate", "--force", "--no-auto-install"]}
    argv = [bench.peer(name), *args.get(name, ["run", "--all-files"])]
    return Side("Turborepo" if name == "turbo" else name, [(repo.root, argv) for repo in repos], prepare)


def _new(bench):
    return Repo.create(Path(tempfile.mkdtemp(dir=bench.scratch), "repo"))
