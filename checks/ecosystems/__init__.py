"""The ecosystems, and which of them a check reaches. A module is imported only once a check needs it."""

import os
import re
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from checks.commands.analysis import Invocation
from checks.commands.programs import PLAIN, interpreter_of, locate
from checks.context import Candidate, Exam, Fix, uncertain
from checks.files.checkout import Checkout, upwards


class Ecosystem(Protocol):
    """A module of this package."""

    def detect(self, checkout: Checkout, folder: str) -> list[Candidate]:
        """The checks that the project in `folder` seems to have."""

    def probe(self, exam: Exam, calls: list[Invocation]) -> None:
        """Find what these calls would load, and what is wrong with it."""

    def provision(self, checkout: Checkout, folder: str, tools: Collection[str]) -> Fix | None:
        """How to install what the project in `folder` needs, with these tools. None if it needs nothing."""


class Traits(NamedTuple):
    manifests: list[str]
    suffixes: list[str]
    programs: list[str]
    """The first is the one to suppose where it is not known what a check starts."""


def _traits(*words: str) -> Traits:
    return Traits(*(each.split() for each in words))


ECOSYSTEMS = {
    "python": _traits(
        "pyproject.toml setup.py setup.cfg requirements.txt requirements-dev.txt pytest.ini tox.ini Pipfile",
        ".py .pyi .pth .so",
        """python python3 pypy pypy3 pytest py.test coverage mypy dmypy pyright basedpyright ty ruff black isort flake8
        pylint tox nox pip pip3 uv poetry pdm pipenv hatch rye sphinx-build django-admin""",
    ),
    "node": _traits(
        "package.json",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .node",
        """node npm npx pnpm yarn bun bunx tsc tsx ts-node jest vitest mocha ava tap tape eslint prettier biome turbo
        nx lerna vite next nyc c8""",
    ),
    "rust": _traits("Cargo.toml", ".rs", "cargo"),
    "go": _traits("go.mod", ".go", "go gofmt gotestsum golangci-lint staticcheck"),
    "composer": _traits("composer.json", ".php", "php composer phpunit pest phpstan psalm"),
    "bundler": _traits("Gemfile", ".rb", "ruby bundle rake rspec rubocop rails"),
}
_BY_PROGRAM = {program: name for name, traits in ECOSYSTEMS.items() for program in traits.programs}

# Their own files say what they start, and those are not read here.
_RUNNERS = frozenset("task mise pre-commit prek lefthook bazel ctest ninja meson bats parallel direnv".split())  # noqa: SIM905


def load(name: str) -> Ecosystem:
    return cast(Ecosystem, import_module(f"{__name__}.{name}"))


def of_file(path: str) -> str | None:
    """The ecosystem whose source file or manifest this is."""
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    return next((each for each, it in ECOSYSTEMS.items() if suffix in it.suffixes or name in it.manifests), None)


def reached(exam: Exam) -> dict[str, list[Invocation]]:
    """The calls into each ecosystem. One that the check only might use has none."""
    found: dict[str, list[Invocation]] = {}
    for call in (*exam.reach.invocations, *_guessed(exam)):
        if name := _of_call(exam, call):
            found.setdefault(name, []).append(call)
    return {name: [] for name in _suspected(exam)} | found


def _guessed(exam: Exam) -> Iterator[Invocation]:
    """`$ROOT/.venv/bin/pytest` means this worktree's, or else falls back on the primary checkout's, which is worse."""
    activated = (uncertain(path.removesuffix("activate") + "python", ".") for path in exam.reach.sourced if "$" in path)
    for call in (*exam.reach.computed, *activated):
        if installed := re.search(r"/((?:\.?venv/|node_modules/\.)bin/[^/$]+)$", call.argv[0]):
            for folder in upwards(exam.check.cwd):
                path = f"{folder}/{installed[1]}"
                if os.path.exists(exam.checkout.root / path) or exam.checkout.in_primary(path):
                    yield Invocation((installed[1], *call.argv[1:]), folder, certain=False)


def _of_program(path: str) -> str | None:
    name = os.path.basename(path)
    return _BY_PROGRAM.get(name) or _BY_PROGRAM.get(name.rstrip("0123456789."))


def _of_call(exam: Exam, call: Invocation) -> str | None:
    if call.program in PLAIN:
        return None
    found = exam.probe.which(call) or call.argv[0]
    if "node_modules/" in found:
        return "node"
    if "venv/bin/" in found:
        return "python"
    if name := _of_program(call.program):
        return name
    program = locate(exam.probe, call)
    if name := _of_program((program and interpreter_of(program)) or call.launcher or ""):
        return name
    if "vendor/bin/" in found:
        return "composer"
    return None if program or "/" in found else _provider_of(exam.checkout, call)


def _provider_of(checkout: Checkout, call: Invocation) -> str | None:
    """The ecosystem that should have installed an absent program, by the primary checkout or by the manifests."""
    homes = {".venv/bin": "python", "venv/bin": "python", "node_modules/.bin": "node"}
    for folder in upwards(call.cwd):
        for home, name in homes.items():
            texts = (checkout.read_text(f"{folder}/{manifest}") or "" for manifest in ECOSYSTEMS[name].manifests)
            is_named = any(
                re.search(rf"""(?m)(?:^|["'\s]){re.escape(call.program)}(?:$|["'\s\[<>=~])""", text) for text in texts
            )
            if is_named or checkout.in_primary(f"{folder}/{home}/{call.program}"):
                return name
    return None


def _suspected(exam: Exam) -> list[str]:
    """Where the reading of a command ends, the programs that its text names; failing that, all that the project has."""
    analyze_command, checkout = exam.reach, exam.checkout
    indirect = [call for call in analyze_command.invocations if call.program in ("find", "xargs")]
    words = [word for call in (*analyze_command.computed, *indirect) for word in call.argv]
    words += [word for word, _ in analyze_command.assigned if "$(" in word or "`" in word]
    words += [word for call in analyze_command.invocations for word in call.argv if "$(" in word or "`" in word]
    words = re.findall(r"[\w.-]+", " ".join(words)) if words else []
    for script in analyze_command.scripts:
        if of_file(script) and (text := checkout.read_text(script)):
            words += re.findall(r"""["'`]([a-z0-9]+)["'` ]""", text)
    names = [_BY_PROGRAM[word] for word in words if word in _BY_PROGRAM]
    if analyze_command.computed or any(call.program in _RUNNERS for call in analyze_command.invocations):
        names += [name for name, traits in ECOSYSTEMS.items() if checkout.nearest(exam.check.cwd, *traits.manifests)]
    return names
