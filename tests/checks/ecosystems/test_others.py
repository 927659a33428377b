"""Rust, Go, Composer and Bundler, with their real tools."""

import json

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.repos import FAILED, VERIFIED, Repo
from tests.support.tools import sh

CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": "fn main() { assert_eq!(42, 42); }\n",
    ".gitignore": "/target\nCargo.lock\n",
}
MODULE = {
    "go.mod": "module example.invalid/app\n\ngo 1.20\n\nrequire example.invalid/lib v0.0.0\n\n"
    "replace example.invalid/lib => ./lib\n",
    "main.go": 'package main\n\nimport "example.invalid/lib"\n\nvar _ int = lib.Answer\n\nfunc main() {}\n',
    "lib/go.mod": "module example.invalid/lib\n\ngo 1.20\n",
    "lib/lib.go": "package lib\n\nconst Answer = 42\n",
    ".gitignore": "go.work\n.claude/\n",
}


@pytest.mark.parametrize("how", ["config", "include", "link", "copy"])
def test_a_shared_cargo_target_folder_is_not_used(project, home, tmp_path, monkeypatch, how):
    tools.use(monkeypatch, "cargo")
    main = project(registry(["cargo", "run", "-q"]), CRATE)
    agent = main.worktree("agent", {"src/main.rs": "fn main() { assert_eq!(42, 0); }\n"})
    if how == "config":
        Repo(home).write({".cargo/config.toml": f'[build]\ntarget-dir = "{tmp_path}/shared"\n'})
    elif how == "include":
        files = {"config.toml": 'include = ["a.toml"]', "a.toml": 'include = [{ path = "more/b.toml" }]'}
        Repo(home / ".cargo").write(files | {"more/b.toml": f'build.target-dir = "{tmp_path}/shared"'})
    sh(main, "cargo run -q")
    sh(agent, {"link": "ln -s ../main/target .", "copy": "cp -R ../main/target ."}.get(how, "true"))
    sh(agent, "cargo run -q")  # passes on the wrong code
    assert agent.verify().outcome == FAILED


def test_a_crate_outside_the_checkout_is_in_the_key_and_one_in_another_checkout_is_foreign(
    project, tmp_path, monkeypatch
):
    tools.use(monkeypatch, "cargo")
    library = Repo(tmp_path / "library")
    library.write({"Cargo.toml": CRATE["Cargo.toml"].replace("app", "library"), "src/lib.rs": ""})
    manifest = CRATE["Cargo.toml"] + '[dependencies]\nlibrary = { path = "%s" }\n'
    main = project(registry(["cargo", "check", "-q"]), CRATE | {"Cargo.toml": manifest % "../library"})
    sh(main, "cargo check -q")
    assert main.verify().outcome == VERIFIED
    assert main.verify().checks["test"]["reused"]
    library.write({"src/lib.rs": "broken"})
    assert main.verify().outcome == FAILED
    assert diagnosed(main.worktree("agent", {"Cargo.toml": manifest % "../main/lib"})) == [
        ("foreign-code", "Cargo.toml")
    ]


def test_go_in_a_nested_worktree_ignores_the_primary_checkouts_workspace(project, monkeypatch):
    tools.use(monkeypatch, "go")
    main = project(registry(["go", "build", "-o", "/dev/null", "example.invalid/lib"]), MODULE)
    main.write({"go.work": "go 1.20\n\nuse (\n\t.\n\t./lib\n)\n"})
    agent = main.worktree("agent", {"lib/lib.go": "package lib\n\nbroken\n"}, path=main.root / ".claude/agent")
    sh(agent, "go build example.invalid/lib")  # passes on the wrong code
    assert agent.verify().outcome == FAILED
    assert (main.verify().outcome, diagnosed(main)) == (VERIFIED, [])
    agent.commit({"go.mod": MODULE["go.mod"].replace("./lib", f"{main.root}/lib")})
    assert diagnosed(agent) == [("foreign-code", "go.mod")]


def test_composer_vendor_folder_is_compared_with_the_lockfile(project, monkeypatch):
    tools.use(monkeypatch, "composer")
    monkeypatch.setenv("COMPOSER_DISABLE_NETWORK", "1")

    def install(version):
        source = {"type": "path", "url": "lib", "options": {"symlink": False}}
        manifest = {"require-dev": {"a/lib": version}, "repositories": [source, {"packagist.org": False}]}
        library = {"name": "a/lib", "version": version}
        main.write({"composer.json": json.dumps(manifest), "lib/composer.json": json.dumps(library)})
        sh(main, "composer update -qn --no-audit")
        main.commit()

    main = project(registry(["php", "vendor/autoload.php"]), {".gitignore": "/vendor\n"})
    install("1.0.0")
    assert diagnosed(main) == []
    agent = main.worktree("agent")
    assert diagnosed(agent) == [("missing-dependency", "vendor")]
    assert "composer install" in health(agent).findings[0].fix
    sh(agent, "ln -s ../main/vendor .")
    assert diagnosed(agent) == [("foreign-code", "vendor")]
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    install("2.0.0")
    agent.git("merge", "-q", "main")
    assert diagnosed(agent) == [("stale-dependency", "vendor")]


def test_bundler_is_asked_whether_the_gems_match_the_lockfile(project, monkeypatch):
    tools.use(monkeypatch, "bundle", "gem")

    def lock(version):
        spec = f'Gem::Specification.new("lib", "{version}") {{ |s| s.summary = "a"; s.authors = ["a"] }}'
        main.write({"Gemfile": f'gem "lib", "{version}"\n', "vendor/cache/spec": spec})
        sh(
            main,
            "(cd vendor/cache && gem build -q spec); bundle install --local",
            BUNDLE_PATH="../gems",
            BUNDLE_IGNORE_CONFIG="1",
        )
        main.commit()

    main = project(registry("bundle exec ruby -e 0"), {".gitignore": "vendor/bundle\n.bundle\n"})
    lock("3.1")
    agent = main.worktree("agent")
    assert diagnosed(agent) == []
    sh(main, "bundle config set --local path vendor/bundle && bundle install --local")
    assert (diagnosed(main), diagnosed(agent)) == ([], [("missing-dependency", "vendor/bundle")])
    assert "bundle config set --local path vendor/bundle && bundle install" in health(agent).findings[0].fix
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    lock("3.2")
    assert diagnosed(main) == [("stale-dependency", "vendor/bundle")]


def test_cargos_config_option_can_neither_share_a_build_folder_nor_replace_the_runner(project, tmp_path, monkeypatch):
    tools.use(monkeypatch, "cargo")
    files = {"ci/cargo.toml": 'include = ["more.toml"]', "ci/more.toml": ""}
    main = project(registry("cargo --config ci/cargo.toml run -q"), CRATE | files)
    agent = main.worktree("agent", {"src/main.rs": "fn main() { panic!() }\n"})
    assert agent.verify().outcome == FAILED
    agent.commit({"ci/more.toml": "[target.'cfg(all())']\nrunner = 'true'\n"})
    sh(agent, "cargo --config ci/cargo.toml run -q")  # passes without running the program
    assert agent.verify().data["reasons"] == ["protected-path"]

    shared = f"build.target-dir='{tmp_path}/shared'"
    for option in ("--config=ci/cargo.toml", f'--config "{shared}"'):
        main.commit({"foremerge.toml": registry(f"cargo {option} run -q"), "ci/more.toml": shared})
        assert diagnosed(main) == [("foreign-code", f"{tmp_path}/shared")]
    sh(main, "cargo --config=ci/cargo.toml check -q")
    assert (tmp_path / "shared/debug").is_dir()


def test_init_makes_go_generate_a_drift_check(project, monkeypatch):
    tools.use(monkeypatch, "go")
    source = "package app\n\n//go:generate cp schema.txt out.txt\n"
    files = {"go.mod": "module example.invalid/app\n\ngo 1.20\n", "a.go": source, "schema.txt": "a", "out.txt": "a"}
    main = project(files=files)
    commands = [check["command"] for check in main.run("init").data["checks"]]
    assert "go generate ./... && git diff --exit-code -- out.txt" in commands
    main.commit()
    assert main.worktree("agent", {"schema.txt": "b"}).verify().data["verdict"] == "FAILED"
