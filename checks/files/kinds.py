"""Classifies paths: source code, tests, caches, installs and generated files."""

import os
import posixpath
import re
from pathlib import Path

from checks.files.memo import Reads

_SOURCE_SUFFIXES = frozenset(
    """.py .pyi .pyx .pth .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .go .rs .java .kt .scala .rb .php .c .h .cc
    .cpp .hpp .cs .swift .m .sh .bash .pl .lua .ex .exs .erl .hs .ml .dart .zig .sql .proto .mk""".split()  # noqa: SIM905
)
_TOOL_CONFIGURATION = frozenset(
    """Makefile GNUmakefile makefile package.json pyproject.toml pytest.ini .pytest.ini pytest.toml setup.cfg tox.ini
    mypy.ini ruff.toml .ruff.toml tsconfig.json Cargo.toml go.mod go.work""".split()  # noqa: SIM905
)

# Gitignore patterns for what is never a project's content, whether or not the project remembers to ignore it.
ALWAYS_IGNORED = (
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


INSTALLS = frozenset([".venv", "venv", "node_modules", ".tox", ".nox"])
REPORTS = frozenset([".DS_Store", ".benchmarks", ".coverage", ".dmypy.json", ".hypothesis", ".nyc_output", "htmlcov"])
_CACHES = REPORTS | {"__pycache__", ".cache", ".eslintcache", ".gradle", ".nx", ".turbo"}
_GENERIC_CACHES = frozenset([".cache", ".benchmarks"])
# Each may name its cache .TOOL_cache, .TOOL-cache or .cache/TOOL.
_CACHING_TOOLS = frozenset(
    """ava babel babel-loader bun ccache clangd composer cypress deno eslint gatsby go go-build golangci-lint grimp
    import_linter jekyll jest ms-playwright mypy node node-gyp npm nx parcel pdm phpunit pip pip-tools pipenv pnpm
    pre-commit prettier puppeteer pylint pypoetry pyright pytest rollup rpt2 rts2 rubocop ruff sass sccache storybook
    stylelint swc turbo typescript uv vite vitest webpack yarn zig""".split()  # noqa: SIM905
)
_REPORT_SCRIPTS = ("prettify.js", "sorter.js", "block-navigation.js", "coverage_html")
_GENERATED_NAMES = ("_version.py", "__version__.py", "_version.pyi", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py", "-env.d.ts")
_GENERATED_MARK = r"""(?imx) @generated | do\ not\ edit
    | ^\W* (?:(?:this|file|code|is|was)\ )* (?:auto\w*[-\ ]?)? generated\ (?:by|from|file)"""
_TEST_PATH = r"""(?x) (?:^|/) (?:(?:\w+[_-])?tests?|__tests__|specs?) (?:/|$)
    | (?:^|/) (?:tests?[_.-][^/]*|spec\.[cm]?[jt]s) $ | (?:[_.-](?:test|spec)|Tests?) \.\w+ $"""
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".c": (".pyx",), ".cpp": (".pyx",)}
_MAX_ENTRIES_SEARCHED = 2000


def is_source(path: str) -> bool:
    """Whether a file is code, or configuration that decides what a tool does with code."""
    name = posixpath.basename(path)
    if name.startswith(_REPORT_SCRIPTS) and "cov" in posixpath.dirname(path):
        return False
    return posixpath.splitext(path)[1] in _SOURCE_SUFFIXES or name in _TOOL_CONFIGURATION


def is_test_file(path: str) -> bool:
    """Whether a path is named like a test, or is in a test folder. Pass the base name to go by the name alone."""
    return re.search(_TEST_PATH, path) is not None


def is_auto_loaded(path: str) -> bool:
    """Whether a tool loads this file automatically, without any import of it."""
    name = posixpath.basename(path)
    hooks = ("conftest.py", "sitecustomize.py", "usercustomize.py", "__init__.py", "build.rs")
    return name in hooks or name.endswith(".go") or (name in _TOOL_CONFIGURATION and name != "go.work")


def is_dotenv(path: str) -> bool:
    name = posixpath.basename(path)
    return name == ".env" or name.startswith(".env.")


def is_cache(path: str) -> bool:
    """Whether a path is named like a cache. That is no proof that it can be deleted: see `is_tool_cache`."""
    name = posixpath.basename(path.rstrip("/"))
    has_cache_suffix = name.startswith(".") and name.endswith(("_cache", "-cache"))
    return name in _CACHES or has_cache_suffix or name.endswith((".pyc", ".egg-info", ".tsbuildinfo"))


def is_tool_cache(path: str) -> bool:
    """Whether a path is named like one tool's cache. Anybody may save a file in `.cache` or `.data_cache`."""
    folder, name = posixpath.split(path.rstrip("/"))
    if posixpath.basename(folder) == ".cache" and name.lower() in _CACHING_TOOLS:
        return True
    if name.startswith(".") and name.endswith(("_cache", "-cache")):
        return name[1 : -len("_cache")] in _CACHING_TOOLS
    return is_cache(name) and name not in _GENERIC_CACHES


def is_generated(root: Path, path: str, reads: Reads) -> bool:
    """Whether a file is generated, going by its name, its first lines, or a source file beside it."""
    stem, suffix = posixpath.splitext(path.replace(".d.ts", ".js"))
    if path.endswith((*_GENERATED_NAMES, ".so", ".node")) or "generated" in path.lower():
        return True
    if any(reads.watch(root / (stem + origin)) for origin in _COMPILED_FROM.get(suffix, ())):
        return True
    return re.search(_GENERATED_MARK, reads.text(root / path, 400)) is not None


def sources_in(root: Path, path: str, reads: Reads) -> list[str]:
    """Return the source files and compiled modules at or below `path`. A very large folder is searched in part."""
    found, queue = [], [path.rstrip("/")]
    for entry in queue:
        if not os.path.isdir(root / entry):
            found += [entry] if is_source(entry) or entry.endswith((".so", ".node")) else []
        elif len(queue) < _MAX_ENTRIES_SEARCHED and (entry == queue[0] or not os.path.islink(root / entry)):
            names = reads.names(root / entry)[:_MAX_ENTRIES_SEARCHED]
            if "pyvenv.cfg" not in names and "conda-meta" not in names:
                queue += [f"{entry}/{name}" for name in names if name[0] != "." and name not in INSTALLS | _CACHES]
    return found
