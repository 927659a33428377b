"""What a setup made: when it is stale, and how it differs from a person's files."""

import json
import subprocess
import time

import pytest

from checks.run.trace import tracing_available
from tests.support.doctoring import diagnosed, fix, registry
from tests.support.repos import FAILED, VERIFIED, finish
from tests.support.tools import use


@pytest.fixture(params=["traced", "untraced"])
def traced(request, monkeypatch):
    if request.param == "untraced":
        monkeypatch.setenv("FOREMERGE_TRACE", "false")
    elif not tracing_available():
        pytest.skip("This machine cannot trace")
    return request.param == "traced"


def test_a_build_without_inputs_follows_its_sources(project, home, traced):
    declared = '[dependencies.build]\nsetup = "echo >> $HOME/builds; mkdir -p build; cat src/*.txt > build/app.dat"'
    command = "! grep -q bad build/app.dat && test ! -e a.tsbuildinfo && touch a.tsbuildinfo"
    main = project(registry(command, declared), {".gitignore": "build\n*.tsbuildinfo\n", "src/a.txt": "good"})
    assert main.verify("--clean").outcome == VERIFIED
    main.commit({"README.md": "Unrelated"})
    assert main.verify("--clean", "--fresh").outcome == VERIFIED
    assert len((home / "builds").read_text()) == (1 if traced else 2)
    fix(main)
    main.commit({"src/b.txt": "bad"})
    assert main.verify("--clean").outcome == FAILED
    if traced:
        assert diagnosed(main) == [("stale-dependency", "build")]
        fix(main)


def test_code_that_an_install_script_generated_follows_its_schema(project, monkeypatch, traced):
    use(monkeypatch, "npm")
    scripts = {"postinstall": "mkdir -p node_modules/client && cat schema.txt > node_modules/client/schema"}
    files = {"package.json": json.dumps({"scripts": scripts}), "schema.txt": "good", ".gitignore": "node_modules\n"}
    declared = '[dependencies.node_modules]\nsetup = "npm install --offline --no-audit --no-package-lock"'
    main = project(registry("grep -q good node_modules/client/schema", declared), files)
    assert main.verify("--clean").outcome == VERIFIED
    main.commit({"schema.txt": "bad"})
    assert main.verify("--clean").outcome == FAILED


def test_files_saved_during_or_after_a_setup_are_work(project, home, tmp_path, traced):
    setup = "mkdir -p gen; echo 1 > gen/a; test -e $HOME/slow || exit 0; touch $HOME/started"
    setup += "; until test -e $HOME/saved; do sleep .02; done"
    main = project(registry("true", f'[dependencies.gen]\nsetup = "{setup}"'), {".gitignore": "gen\n*.log\n"})
    work = "git commit -q --allow-empty -m Work; echo $0 > $0; git add $0; git commit -qm More"
    assert main.run("task", "tidy", "--", "sh", "-c", work, "a").code == 0
    assert not (tmp_path / "main-agent-tidy").exists()
    main.run("task", "after", "--", "sh", "-c", f"{work}; echo mine > gen/notes", "b")
    assert (tmp_path / "main-agent-after/gen/notes").exists()

    agent = type(main)(tmp_path / "main-agent-after")
    agent.write({"gen/notes": None, "gen/a": None})
    (agent.root / "gen").rmdir()
    (home / "slow").touch()
    process = agent.start("doctor", "--fix")
    while not (home / "started").exists():
        assert process.poll() is None
        time.sleep(0.02)
    agent.write({"notes.log": "mine", "gen/mine": "mine", "build/plan.md": "mine", "uv.lock": "mine"})
    (home / "saved").touch()
    assert finish(process).code == 0
    assert agent.git("status", "--porcelain").split() == ["??", "build/", "??", "uv.lock"]
    agent.write({"build/plan.md": None, "uv.lock": None})
    kept = json.dumps(main.run("cleanup").data)
    assert "notes.log" in kept and "gen/" in kept and (agent.root / "gen/mine").exists()


def test_result_caches_are_bypassed_with_the_same_key_in_every_worktree(project, monkeypatch):
    use(monkeypatch, "node")
    command = 'test "$TURBO_FORCE $NX_SKIP_NX_CACHE" = "true true" && test -n "$GOLANGCI_LINT_CACHE"'
    files = dict.fromkeys(["turbo.json", "nx.json", "go.mod", "eslint.config.js"], "")
    files["eslint.js"] = "process.exit(process.argv.includes('--cache') || !process.argv.includes('src') ? 1 : 0)"
    main = project(registry(f"{command} && node eslint.js --cache src"), files)
    assert subprocess.run(["node", "eslint.js", "--cache", "src"], cwd=main.root, check=False).returncode == 1
    assert main.verify().outcome == VERIFIED
    assert main.worktree("agent").verify().checks["test"]["reused"]
