"""`doctor`, in a worktree with a real virtualenv and a real node_modules."""

import json

from tests.bench import inputs
from tests.bench.harness import call

_PYPROJECT = """\
[project]
name = "bench"
version = "1"
dependencies = ["pydantic", "requests", "rich"]
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.hatch.build.targets.wheel]
packages = ["src/p0"]
"""
_REGISTRY = """\
checks.pytest.command = ["pytest", "-q"]
checks.mypy.command = ["mypy", "src"]
checks.web.command = ["npm", "test"]
dependencies.".venv" = { setup = ["uv", "sync"], inputs = ["pyproject.toml"] }
dependencies.node_modules = { setup = ["npm", "ci"], inputs = ["package-lock.json"] }
"""


def s8(bench):
    repo = inputs.generated(bench, 200)
    package = {"name": "bench", "scripts": {"test": "eslint . && tsc && mocha"}}
    repo.write({"pyproject.toml": _PYPROJECT, "foremerge.toml": _REGISTRY, "package.json": json.dumps(package)})
    call("npm", "install", "--save-dev", "eslint@9", "typescript@5", "mocha@10", cwd=repo.root)
    repo.commit()
    worktree = inputs.agent_worktree(repo)
    call("npm", "ci", cwd=worktree.root)
    bench.virtualenv(worktree.root / ".venv", "pytest", "mypy", "--editable", worktree.root)
    ours = bench.ours(worktree.root, "doctor")
    bench.compare("`doctor`, with .venv and node_modules", ours, inputs.peer(bench, "pre-commit", worktree), 2.0)


ROWS = {"S8": s8}
