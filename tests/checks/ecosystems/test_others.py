"""Rust and Go with their real toolchains; Composer and Bundler by their manifests."""

import json

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, health, registry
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


@pytest.mark.parametrize("how", ["config", "link", "copy"])
def test_a_shared_cargo_target_folder_is_not_used(project, home, tmp_path, monkeypatch, how):
    tools.use(monkeypatch, "cargo")
    main = project(registry(["cargo", "run", "-q"]), CRATE)
    agent = main.worktree("agent", {"src/main.rs": "fn main() { assert_eq!(42, 0); }\n"})
    if how == "config":
        Repo(home).write({".cargo/config.toml": f'[build]\ntarget-dir = "{tmp_path}/shared"\n'})
    sh(main, "cargo run -q")
    sh(agent, {"config": "true", "link": "ln -s ../main/target .", "copy": "cp -R ../main/target ."}[how])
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


def test_composer_vendor_folder_is_compared_with_the_lockfile(project):
    def listing(version):
        return json.dumps({"packages": [{"name": "phpunit/phpunit", "version": version}]})

    files = {"composer.json": '{"require-dev": {"phpunit/phpunit": "*"}}', "composer.lock": listing("1")}
    main = project(registry(["vendor/bin/phpunit"]), files | {".gitignore": "/vendor\n"})
    installed = {"autoload.php": "", "composer/installed.json": listing("1"), "bin/phpunit": "#!/bin/sh\n"}
    Repo(main.root / "vendor").write(installed)
    assert diagnosed(main) == []
    agent = main.worktree("agent")
    assert diagnosed(agent) == [("missing-dependency", "vendor")]
    assert "composer install" in health(agent).findings[0].fix
    sh(agent, "ln -s ../main/vendor .")
    assert diagnosed(agent) == [("foreign-code", "vendor")]
    main.commit({"composer.lock": listing("2")})
    assert diagnosed(main) == [("stale-dependency", "vendor")]


def test_bundler_gems_are_compared_with_the_lockfile(project):
    lock = "GEM\n  specs:\n    rspec (%s)\n      other (~> 1)\n\nPLATFORMS\n  ruby\n"
    files = {"Gemfile": "", "Gemfile.lock": lock % "3.1", "bin/rspec": "#!/bin/sh\n", ".gitignore": "vendor\n.bundle\n"}
    main = project(registry(["bin/rspec"]), files)
    agent = main.worktree("agent")
    assert diagnosed(agent) == []
    gem = "vendor/bundle/ruby/3.3.0/specifications/rspec-3.1.gemspec"
    main.write({".bundle/config": '---\nBUNDLE_PATH: "vendor/bundle"\n', gem: ""})
    assert (diagnosed(main), diagnosed(agent)) == ([], [("missing-dependency", "vendor/bundle")])
    assert "bundle config set --local path vendor/bundle && bundle install" in health(agent).findings[0].fix
    main.commit({"Gemfile.lock": lock % "3.2"})
    assert diagnosed(main) == [("stale-dependency", "vendor/bundle")]
