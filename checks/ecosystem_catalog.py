"""The supported ecosystems, with the manifests, file suffixes and programs that identify each."""

import os
from typing import NamedTuple


class Traits(NamedTuple):
    manifests: list[str]
    suffixes: list[str]
    programs: list[str]
    """The first is assumed when it is not known which program a check starts."""
    installs: bool
    """False if a worktree never needs a setup, because the build tool does it all."""


def _traits(manifests: str, suffixes: str, programs: str, *, installs: bool = True) -> Traits:
    return Traits(manifests.split(), suffixes.split(), programs.split(), installs)


ECOSYSTEMS = {
    "python": _traits(
        "pyproject.toml setup.py setup.cfg requirements.txt requirements-dev.txt pytest.ini tox.ini Pipfile",
        ".py .pyi .pth .so",
        """python python3 pypy pypy3 pytest py.test coverage mypy dmypy pyright basedpyright ty ruff black isort flake8
        pylint tox nox pip pip3 uv poetry pdm pipenv hatch sphinx-build django-admin""",
    ),
    "node": _traits(
        "package.json",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .node",
        """node npm npx pnpm yarn bun bunx tsc tsx ts-node jest vitest mocha ava tap tape eslint prettier biome turbo
        nx lerna vite next nyc c8""",
    ),
    "rust": _traits("Cargo.toml", ".rs", "cargo"),
    "go": _traits("go.mod", ".go", "go gofmt gotestsum golangci-lint staticcheck", installs=False),
    "composer": _traits("composer.json", ".php", "php composer phpunit pest phpstan psalm"),
    "bundler": _traits("Gemfile", ".rb", "ruby bundle rake rspec rubocop rails"),
}
BY_PROGRAM = {program: name for name, traits in ECOSYSTEMS.items() for program in traits.programs}


def of_file(path: str) -> str | None:
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    return next((each for each, it in ECOSYSTEMS.items() if suffix in it.suffixes or name in it.manifests), None)
