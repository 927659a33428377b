"""The package managers that the gate knows, and their lockfiles."""

NODE_MANAGERS = frozenset(["npm", "pnpm", "yarn", "bun"])
PYTHON_MANAGERS = frozenset(["uv", "poetry", "pdm", "pipenv", "hatch"])

# Each lockfile with the manager that writes it. If a project has several, the first one listed here is used.
LOCKFILES = {
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "pdm.lock": "pdm",
    "Pipfile.lock": "pipenv",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
    "composer.lock": "composer",
    "Gemfile.lock": "bundle",
}
NODE_LOCKFILES = tuple(name for name, manager in LOCKFILES.items() if manager in NODE_MANAGERS)
PYTHON_LOCKFILES = tuple(name for name, manager in LOCKFILES.items() if manager in PYTHON_MANAGERS)
