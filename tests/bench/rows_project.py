"""A real project, click, with its real checks: a fresh run, a change's whole way to the trunk, and a fleet's."""

import functools
import itertools
import json
import os
import shlex
import shutil
import sys

from tests.bench import inputs
from tests.bench.harness import KEPT, UV, Side, call

_ROUNDS = itertools.count()
_CHECKS = {"ruff": ["ruff", "check", "--no-fix", "src"], "mypy": ["mypy"], "pytest": ["pytest", "-q"]}
_TOOLS = ("ruff==0.17.8", "mypy==2.5.0", "pytest==9.2.0")
_LINES = [" ".join(argv) for argv in _CHECKS.values()]
_SERIAL = "PATH=$PWD/.venv/bin:$PATH; " + " && ".join(_LINES)
_SIDE_BY_SIDE = "PATH=$PWD/.venv/bin:$PATH; {} & a=$!; {} & b=$!; {} && wait $a && wait $b".format(*_LINES)


@functools.cache
def _click(bench):
    repo = inputs.register(inputs.source_archive(bench, "click==8.5.1"), _CHECKS)
    setup = f"{UV} venv -q --python {sys.executable} && {UV} pip install -q --compile-bytecode {' '.join(_TOOLS)} -e ."
    dependency = f'[dependencies.".venv"]\nsetup = {json.dumps(setup)}\ninputs = ["pyproject.toml"]\n'
    repo.commit({"foremerge.toml": (repo.root / "foremerge.toml").read_text() + dependency})
    return repo


def _worktree(bench, name):
    worktree = inputs.agent_worktree(_click(bench), name)
    call(bench.foremerge, "doctor", "--fix", cwd=worktree.root)
    return worktree


def _append(worktree, path, text):
    """Start again from the trunk, and commit one addition. `{}` in `text` becomes a new number."""
    worktree.git("reset", "-q", "--hard", "main")
    worktree.commit({path: (worktree.root / path).read_text() + text.format(next(_ROUNDS))})


def _shell(name, root, script, prepare=lambda: None):
    return Side(name, [(root, ["sh", "-ec", script])], prepare)


def s5(bench):
    root = _worktree(bench, "fresh").root
    targets = {"untraced": 1.03, "traced": 1.12}
    verify = [bench.foremerge, "verify", "--fresh"]
    ours = [
        Side(label, [(root, [shutil.which("env"), f"FOREMERGE_TRACE={label == 'traced'}", *verify])])
        for label in targets
    ]
    shell = _shell("a shell, serial", root, _SERIAL)
    # The targets leave a margin of a few percent, and one run can be off by ten.
    *mine, theirs = bench.time_in_turn([*ours, shell], runs=31)
    for (label, target), samples in zip(targets.items(), mine, strict=True):
        bench.report(f"`verify --fresh` on click, {label}", samples, shell.name, theirs, target)


def s11(bench):
    worktree = _worktree(bench, "single")
    edit = functools.partial(_append, worktree, "src/click/utils.py", "\n# Change {}\n")
    ours = _shell("foremerge", worktree.root, f"{bench.foremerge} verify && {bench.foremerge} land", edit)
    shell = _shell("one run, side by side", worktree.root, _SIDE_BY_SIDE, edit)
    bench.compare("One change to click: `verify`, then `land`", ours, shell, 1.2)


def s12(bench):
    repo = _click(bench)
    edits = [(f"src/click/{name}.py", "\n# Change {}\n") for name in ("core", "types", "parser", "termui")]
    edits.append(("tests/test_basic.py", "\n\ndef test_change_{}():\n    assert click.Command\n"))
    edits += [(f"docs/{path.name}", "\nChange {}\n") for path in sorted((repo.root / "docs").glob("*.md"))[:3]]
    fleet = [_worktree(bench, f"fleet{number}") for number in range(len(edits))]

    def commit():
        for worktree, edit in zip(fleet, edits, strict=True):
            _append(worktree, *edit)

    def in_each(script):
        return f"for tree in {shlex.join(str(each.root) for each in fleet)}; do {script}; done"

    ours = f"{in_each(f'{bench.foremerge} --cwd $tree accept')}; {bench.foremerge} land --all"
    check = f"(cd $tree; {_SIDE_BY_SIDE})"
    land = f"git -C $tree rebase -q main; {check}; git merge -q --ff-only $(git -C $tree branch --show-current)"
    loop = _shell("check, then rebase and check", repo.root, f"{in_each(check)}; {in_each(land)}", commit)

    def commit_on_a_verified_trunk():
        """The loop moves the trunk without the gate, which then lacks the trunk's results."""
        call(bench.foremerge, "verify", "--clean", cwd=repo.root)
        commit()

    ours = _shell("foremerge", repo.root, ours, commit_on_a_verified_trunk)
    bench.compare("Eight changes to click: accept each, land all", ours, loop, 0.45, runs=2)


def s13(bench):
    repo = inputs.source_archive(bench, "click==8.5.1")
    registry = '[checks.test]\ncommand = ["pytest", "-q"]\n'
    requirements = "-e .\npytest==9.2.0\nrequests\n"
    repo.commit(
        {"foremerge.toml": registry, "requirements.txt": requirements, "uv.lock": None, ".gitignore": ".venv/\n"}
    )
    names = (f"pip{number}" for number in itertools.count())
    link = repo.root.with_name("newest")

    def new_worktree():
        link.unlink(missing_ok=True)
        link.symlink_to(repo.worktree(next(names)).root)

    path = os.pathsep.join(each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("uv", path=each))
    ours = _shell("foremerge", link, f"PATH={shlex.quote(path)} {bench.foremerge} doctor --fix", new_worktree)
    pip = f"{os.path.realpath(sys.executable)} -m venv .venv; .venv/bin/pip install -q -r requirements.txt"
    bench.compare(
        "`doctor --fix` in a new worktree of a pip project",
        ours,
        _shell("venv and pip", link, pip, new_worktree),
        0.25,
        runs=3,
    )


def s14(bench):
    if not (KEPT / "vite/node_modules/.bin/vp").exists():
        call("npm", "install", "--no-package-lock", "--prefix", KEPT / "vite", "vite-plus")
    worktree = _worktree(bench, "docs")
    # The peer caches no task that updates a file that it read, as these tools do with their own caches.
    no_caches = {"ruff": "--no-cache", "mypy": "--cache-dir=/dev/null", "pytest": "-p no:cacheprovider"}
    scripts = {name: f".venv/bin/{line} {no_caches[name]}" for name, line in zip(_CHECKS, _LINES, strict=True)}
    package = {"name": "bench", "packageManager": "npm@10.0.0", "scripts": {"check": " && ".join(scripts.values())}}
    worktree.commit({"package.json": json.dumps(package)})
    page = f"docs/{min((worktree.root / 'docs').glob('*.md')).name}"

    def edit():
        worktree.commit({page: f"Change {next(_ROUNDS)}\n"})

    peer = Side(
        "Vite Task, cache hit", [(worktree.root, [KEPT / "vite/node_modules/.bin/vp", "run", "--cache", "check"])], edit
    )
    ours = bench.ours(worktree.root, "verify", prepare=edit)
    for side in (peer, ours, peer):  # the first runs write bytecode, which the peer counts as an input
        bench.time(side)
    edit()
    assert "3/3 cache hit" in call(*peer.commands[0][1], cwd=worktree.root)
    bench.compare("`verify` on click after a commit that no check reads", ours, peer, 1.0)


def s15(bench):
    repo = inputs.generated(bench, 20, {"pytest": ["pytest", "-q"]})
    test = "import time, pytest\n@pytest.mark.parametrize('n', range(10))\ndef test_it(n): time.sleep(0.05)\n"
    last = "def test_last():\n    assert open('change.txt').read() == 'good'\n"
    repo.commit(
        {f"tests/test_{number:02}.py": test for number in range(20)} | {"tests/test_z.py": last, "change.txt": "good"}
    )
    registry = f'[dependencies.".venv"]\nsetup = "{UV} venv -q && {UV} pip install -q {_TOOLS[2]}"\n'
    repo.commit({"foremerge.toml": (repo.root / "foremerge.toml").read_text() + registry})
    worktree = inputs.agent_worktree(repo)
    call(bench.foremerge, "doctor", "--fix", cwd=worktree.root)

    def edit():
        worktree.commit({"change.txt": f"still bad {next(_ROUNDS)}"})

    ours = _shell("foremerge", worktree.root, f"! {bench.foremerge} verify --fail-fast", edit)
    suite = _shell("the whole suite", worktree.root, "! .venv/bin/pytest -q", edit)
    bench.compare("`verify --fail-fast`, the last failure unfixed, a 10 s suite", ours, suite, 0.25, runs=3)


ROWS = {"S5": s5, "S11": s11, "S12": s12, "S13": s13, "S14": s14, "S15": s15}
