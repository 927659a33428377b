"""Tells source code from what tools leave behind."""

import posixpath

_SOURCE_SUFFIXES = frozenset(
    """.py .pyi .pyx .pth .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .go .rs .java .kt .scala .rb .php .c .h .cc
    .cpp .hpp .cs .swift .m .sh .bash .pl .lua .ex .exs .erl .hs .ml .dart .zig .sql .proto .mk""".split()  # noqa: SIM905
)
_TOOL_CONFIGURATION = frozenset(
    """Makefile GNUmakefile makefile package.json pyproject.toml pytest.ini .pytest.ini pytest.toml setup.cfg tox.ini
    mypy.ini ruff.toml .ruff.toml tsconfig.json Cargo.toml go.mod go.work""".split()  # noqa: SIM905
)

# Gitignore patterns for what is never a project's content, whether or not the project remembers to ignore it.
LITTER = (
    ".DS_Store",
    ".idea/",
    "__pycache__/",
    ".mypy_cache/",
    ".pytest_cache/",
    ".ruff_cache/",
    "*.egg-info/",
    ".venv/",
    "node_modules/",
)


def is_source(path: str) -> bool:
    """Code, or configuration that decides what a tool does with code."""
    return posixpath.splitext(path)[1] in _SOURCE_SUFFIXES or posixpath.basename(path) in _TOOL_CONFIGURATION
