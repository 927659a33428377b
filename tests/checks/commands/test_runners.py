"""What is protected behind task runners, wrappers and workspace files."""

from fnmatch import fnmatchcase

import pytest

from checks.commands.analysis import Files, analyze_command
from checks.commands.settings import describe_change


def tree(files):
    return Files(files.get, lambda name: [path for path in files if fnmatchcase(path.rpartition("/")[2], name)])


def is_violated(command, old, new):
    settings = analyze_command(command, ".", tree(old)).settings
    return any(describe_change(setting, tree(old), tree(new)) for setting in settings)


NOX = "import nox\n@nox.session\ndef t(s):\n s.install('FREE')\n s.run('sh', 'ci.sh')\n@nox.session\ndef d(s): FREE\n"


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        (
            "tox",
            "tox.ini",
            "[tox]\nenvlist=py{3,4}\n[testenv:py3]\ndeps=FREE\ncommands=sh ci.sh\n[testenv:d]\ncommands=FREE",
        ),
        ("python -m tox -e a", "tox.ini", "[x]\nc=sh ci.sh\n[testenv:a]\ndeps=FREE\ncommands={[x]c}\n sh ci.sh"),
        ("uvx tox", "tox.toml", '[env_run_base]\ndeps=["FREE"]\ncommands=[["sh", "ci.sh"]]'),
        ("tox", "pyproject.toml", '[tool.tox]\nlegacy_tox_ini="[testenv]\\ndeps=FREE\\ncommands=sh ci.sh"'),
        ("tox", "setup.cfg", "[tox:tox]\n[testenv]\ndeps=FREE\ncommands=sh {toxinidir}/ci.sh {posargs}"),
        ("nox -s t", "noxfile.py", NOX),
        ("hatch run t", "pyproject.toml", '[tool.hatch.envs.default.scripts]\nt="u {args}"\nu="sh ci.sh"\nd="FREE"'),
        ("hatch run e:t", "hatch.toml", '[envs.e]\ndependencies=["FREE"]\nscripts.t=["sh ci.sh"]'),
        ("pdm run t", "pyproject.toml", '[tool.pdm.scripts]\nt.composite=["u"]\nu.cmd=["sh", "ci.sh"]\nd="FREE"'),
        ("uv run poe t", "pyproject.toml", '[tool.poe.tasks]\nt=["u"]\nu={shell="sh ci.sh", help="FREE"}'),
        ("task t", "pyproject.toml", '[tool.taskipy.tasks]\nt="true"\npre_t="sh ci.sh"\nd="FREE"'),
        ("task", "Taskfile.yml", "vars: {C: sh ci.sh, D: FREE}\ntasks: {default: {deps: [u]}, u: {cmds: ['{{.C}}']}}"),
        ("mise run t", "mise.toml", '[tools]\nx="FREE"\n[tasks]\nt.depends=["u"]\nu.run="sh ci.sh"'),
        ("composer test", "composer.json", '{"scripts": {"test": ["@u"], "u": "sh ci.sh", "d": "FREE"}}'),
        ("deno task t", "deno.jsonc", '{"tasks": {"t": "sh ci.sh", /* note */ "d": "FREE",}}'),
        ("cargo test", ".cargo/config.toml", '[alias]\nd="FREE"\n[target.x]\nrunner="sh ci.sh"'),
        ("npx nx run a:t", "a/project.json", '{"targets": {"t": {"options": {"command": "sh ci.sh"}}, "d": "FREE"}}'),
        ("pnpm turbo run t", "package.json", '{"scripts": {"t": "sh ci.sh", "d": "FREE"}}'),
    ],
)
def test_a_runner_is_followed_and_only_what_decides_the_command_is_protected(command, path, text):
    files = {path: text, "ci.sh": "suite"}
    found = analyze_command(command, ".", tree(files))
    assert "ci.sh" in found.scripts
    assert "suite" in [call.program for call in found.invocations if not call.certain]
    assert is_violated(command, files, {path: text.replace("ci.sh", "other.sh")})
    assert not is_violated(command, files, {path: text.replace("FREE", "other")})


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("tox", "tox.ini", "[testenv]\nignore_outcome = true"),
        ("cargo xtest", ".cargo/config.toml", '[alias]\nxtest = "version"'),
        ("hatch run pytest", "hatch.toml", '[envs.default.scripts]\npytest = "true"'),
        ("yarn jest", "package.json", '{"scripts": {"jest": "true"}}'),
    ],
)
def test_a_new_setting_that_takes_over_the_command_is_a_violation(command, path, text):
    assert is_violated(command, {}, {path: text})


@pytest.mark.parametrize(
    ("command", "path", "manifest", "old", "new"),
    [
        ("pnpm -r test", "pnpm-workspace.yaml", "package.json", "packages: [p/*]", "packages: [p/*, '!**/b']"),
        ("npm test -ws", "package.json", "package.json", '{"workspaces": ["p/*"]}', '{"workspaces": ["p/a"]}'),
        ("cargo test", "Cargo.toml", "Cargo.toml", 'workspace.members=["p/*"]', '+workspace.default-members=["p/a"]'),
        ("cargo test --all", "Cargo.toml", "Cargo.toml", 'workspace.members=["p/*"]', '+workspace.exclude=["p/b"]'),
        ("go test work", "go.work", "go.mod", "use (\n./p/a\n./p/b\n)", "use ./p/a\n// use ./p/b"),
        ("uv run x", "pyproject.toml", "pyproject.toml", '[tool.uv.workspace]\nmembers=["p/*"]', '+exclude=["p/b"]'),
    ],
)
def test_a_workspace_may_drop_only_a_package_that_is_gone(command, path, manifest, old, new):
    after = {path: new.replace("+", f"{old}\n"), f"p/a/{manifest}": ""}
    before = after | {path: old, f"p/b/{manifest}": ""}
    assert is_violated(command, before, before | after)
    assert not is_violated(command, before, after)


SCRIPTS = {"ci/run.sh": "", "wrap.sh": '"$@"', "app.sh": "", "tests/a.sh": "", "web/Makefile": "t:\n\tsh ../ci/run.sh"}


@pytest.mark.parametrize(
    "command",
    [
        "pushd web && popd && ci/run.sh",
        "cd web; cd -; ci/run.sh",
        "if false; then cd web; fi; ci/run.sh",
        'cd "$DIR" && ./run.sh',
        'cd "$DIR" && make t',
        "echo $(ci/run.sh)",
        "flock -w 5 lock ci/run.sh",
        "flock lock -c 'sh ci/run.sh'",
        "bash < ci/run.sh",
        "cat ci/run.sh | sh",
        "source <(cat ci/run.sh)",
        "ls ci/*.sh | xargs -n1 sh",
        "find ci -name 'r*.sh' -exec sh {} ';'",
        "env -C ci ./run.sh",
        "timeout --signal KILL 5 ci/run.sh",
        "eval 'true && ci/run.sh'",
        'eval "$(cat ci/run.sh)"',
        "A=ci/run.sh; B=$A; sh $B",
        'for f in ci/*.sh tests/*.sh; do sh "$f"; done',
        "retry --times 3 make -C web t",
        "./wrap.sh ci/run.sh",
        ["unknown", "bash", "ci/run.sh"],
    ],
)
def test_a_script_is_protected_however_it_is_started(command):
    scripts = analyze_command(command, ".", tree(SCRIPTS)).scripts
    assert "ci/run.sh" in scripts
    assert not {"app.sh", "tests/a.sh"}.intersection(scripts)


@pytest.mark.parametrize("command", ["shellcheck app.sh", "find . -name '*.sh' -exec shellcheck {} +", "cat app.sh"])
def test_a_script_that_is_only_read_is_not_protected(command):
    assert analyze_command(command, ".", tree(SCRIPTS)).scripts == []


@pytest.mark.parametrize("command", ["pnpm run /^test:/", "pnpm run '/^test:.*$/'", "pnpm -r run '/test:(a|b)/'"])
def test_the_scripts_that_pnpm_selects_by_expression_are_protected(command):
    text = '{"scripts": {"test:a": "sh ci.sh", "docs": "FREE"}}'
    files = {"package.json": text, "ci.sh": "suite"}
    assert is_violated(command, files, {"package.json": text.replace("sh ci.sh", "true")})
    assert not is_violated(command, files, {"package.json": text.replace("FREE", "other")})
