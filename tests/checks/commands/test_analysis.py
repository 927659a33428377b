"""Finding the programs and scripts that a command starts."""

import json
import shlex
from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checks.commands.analysis import Files, analyze_command
from checks.commands.shell import simple_commands

FILES = {
    "ci.sh": '#!/bin/sh\ncd "$(dirname "$0")"\n./tools/lint\npython app.py\npython tools/gen.py\n',
    "tools/lint": "#!/usr/bin/env bash\nruff check\n",
    "tools/gen.py": "",
    "app.py": "",
    "Makefile": "PY ?= python3\ninclude extra.mk\ntest: lint\n\t@$(PY) -m pytest\ndeploy:\n\t./ci.sh\n",
    "extra.mk": "lint:\n\t-mypy\n",
    "web/package.json": json.dumps({"scripts": {"test": "npm run lint && node test.js", "lint": "eslint ."}}),
    "web/test.js": "",
}


def analyze(command):
    return analyze_command(
        command, ".", Files(FILES.get, lambda name: [path for path in FILES if PurePath(path).match(name)])
    )


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("A=1 ruff check 2>&1 | tee log && mypy # pytest", ["ruff", "tee", "mypy"]),
        (["uv", "run", "--with", "x", "pytest"], ["uv", "pytest"]),
        (["timeout", "5", "env", "A=1", "pytest"], ["timeout", "env", "pytest"]),
        (["bash", "-eo", "pipefail", "-c", "echo 'a; b'; pytest"], ["bash", "pytest"]),
        ("timeout -s KILL 5 xargs -r -n 1 ruff check", ["timeout", "xargs", "ruff"]),
        ("npm run --loglevel silent lint --prefix web", ["npm", "eslint"]),
        ("for f in a b; do cat $f; done", ["cat"]),
        ("cat <<END\nnot a command\nEND\nls", ["cat", "ls"]),
        (["make"], ["make", "mypy", "python3"]),
        (["npm", "--prefix", "web", "test"], ["npm", "npm", "eslint", "node"]),
        (["./ci.sh"], ["ci.sh", "lint", "ruff", "python", "python"]),
    ],
)
def test_the_programs_that_a_command_starts(command, programs):
    assert [call.program for call in analyze(command).invocations] == programs


@pytest.mark.parametrize(
    ("command", "certain"),
    [
        ("ruff && mypy", ["ruff", "mypy"]),
        ("command -v ruff || pip install ruff", []),
        ("if which ruff; then ruff; fi", []),
        ("ls; source env/bin/activate; pytest", ["ls"]),
        ("PATH=bin:$PATH tool", []),
        ("git ls-files | xargs -r -I {} -P 2 ls f", ["git", "xargs"]),
        ("timeout -k 5 60 pytest", ["timeout"]),
        ("(( 1 )) && [[ -n a && -n b ]] && ls", ["ls"]),
        ("test -f x && optional; true", []),
        ("optional && more || true", []),
        ("pip install ruff && ruff check", ["pip"]),
        ("ruff check &&\n  mypy\n", ["ruff", "mypy"]),
    ],
)
def test_a_program_is_certain_only_if_the_check_cannot_pass_without_it(command, certain):
    assert [call.program for call in analyze(command).invocations if call.certain] == certain


def test_scripts_are_protected_and_the_product_and_its_tests_are_not():
    assert analyze(["./ci.sh"]).scripts == ["ci.sh", "tools/lint", "tools/gen.py"]
    assert analyze(["python", "app.py"]).scripts == ["app.py"]
    assert analyze("(cd web && npm test); sh tools/lint").scripts == ["tools/lint"]
    assert "pytest.py" in analyze(["python", "-m", "pytest"]).scripts


@given(st.lists(st.text(max_size=6), max_size=4))
def test_quoted_words_are_unquoted_exactly(words):
    assert [command.words for command in simple_commands(shlex.join(["tool", *words]))] == [["tool", *words]]


@given(st.lists(st.sampled_from([*"'\"()$\\;|<&\n", "sh", "-c", "make", "npm", "run", "uv", "cd", "./ci.sh", "-m"])))
def test_malformed_text_is_analyzed_without_an_error(words):
    assert all(call.argv for call in analyze(" ".join(words)).invocations)


@pytest.mark.parametrize(
    "makefile",
    [
        "include mk/*.mk",
        "D = mk\ninclude $(D)/t.mk # tests",
        "-include $(wildcard mk/*.mk)",
        ".DEFAULT_GOAL := test\nhelp:\n\t@echo\ntest:\n\t$(SHELL) lib/t.sh",
        "all:\n\t$(Q)./lib/t.sh",
        "all:\n\t$(UNKNOWN_SHELL) lib/t.sh",
        "all: run-t\nrun-%:\n\tsh lib/$*.sh",
        "all:\n\tsh lib/outer.sh",
    ],
)
def test_a_script_is_found_through_makefile_includes_variables_and_patterns(makefile):
    files = {
        "Makefile": makefile,
        "mk/t.mk": "test:\n\t./lib/t.sh\n",
        "lib/t.sh": "",
        "lib/outer.sh": 'DIR="$(cd "$(dirname "$0")" && pwd)"; "$DIR/t.sh"',
    }
    found = analyze_command(
        ["make"], ".", Files(files.get, lambda name: [path for path in files if PurePath(path).match(name)])
    )
    assert "lib/t.sh" in found.scripts
