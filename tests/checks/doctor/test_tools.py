"""Tools that would fail on good code because of where a worktree is, or because of what the machine lacks."""

import os

from tests.support import tools
from tests.support.doctoring import registry
from tests.support.repos import VERIFIED, unverified
from tests.support.tools import TOOLS

SUPPRESSED = "package app\n\nfunc A() int {\n\tv := 1 //nolint:ineffassign\n\tv = 2\n\treturn v\n}\n"


def test_biome_that_ignores_the_worktrees_folder_is_not_ready(project, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "task-runners/node_modules/.bin"), prepend=os.pathsep)
    tools.use(monkeypatch, "biome")
    files = {"biome.json": '{"files": {"includes": ["**", "!**/.claude"]}}', ".gitignore": ".claude\n"}
    main = project(registry("biome lint ."), files)
    reply = main.worktree("agent", {"a.js": "export const a = 1;\n"}, path=main.root / ".claude/agent").verify()
    assert reply.outcome == unverified("not-ready")
    assert "anchor the pattern" in reply.findings("repository")[0]["fix"]


def test_golangci_lint_reports_nothing_from_a_removed_worktree(project, monkeypatch, untraced):
    tools.use(monkeypatch, "go", "golangci-lint")
    files = {
        "go.mod": "module example.invalid/app\ngo 1.21\n",
        ".golangci.yml": 'version: "2"\nlinters: {default: none, enable: [ineffassign]}\n',
        "a.go": SUPPRESSED,
    }
    main = project(registry("golangci-lint run --allow-parallel-runners"), files)
    first = main.worktree("first")
    assert first.verify().outcome == VERIFIED
    main.git("worktree", "remove", first.root)
    assert main.worktree("second", {"notes.txt": ""}).verify().outcome == VERIFIED


def test_a_python_that_uv_cannot_find_is_not_ready(project, monkeypatch):
    tools.use(monkeypatch, "uv")
    monkeypatch.setenv("UV_OFFLINE", "1")
    reply = project(registry("uv run --no-project --python 3.99 true")).verify()
    assert reply.outcome == unverified("not-ready")
    assert reply.findings("wrong-version")[0]["fix"] == "uv python install"
