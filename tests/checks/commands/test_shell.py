"""Splitting shell text into commands, and caching the result."""

import json

import pytest

from checks.commands.analysis import Files, analyze_command
from checks.commands.shell import simple_commands


def commands(text):
    return [" ".join(command.words) for command in simple_commands(text)]


def certain(text):
    return [command.words[0] for command in simple_commands(text) if command.certain]


@pytest.mark.parametrize(
    "text",
    [
        "outer $(inner x)",
        'outer "a $(other "$(inner x)")"',
        "outer `other` `inner x`",
        "outer <(inner x)",
        "A=$(inner x) outer",
        "outer > $(inner x)",
        "outer ${A:-$(inner x)}",
        "outer <<END\n$(inner x)\nEND",
        "outer <<END\na `inner x`\nEND",
        "outer; f() { inner x; }",
        "outer; function f { inner x; }",
        "outer; f() (inner x)",
        "outer; [[ -n $(inner x) ]]",
        "outer; for a in $(inner x); do :; done",
        "outer; case a in b|c) inner x;; esac",
    ],
)
def test_nested_commands_are_found_but_are_not_certain(text):
    assert "inner x" in commands(text)
    assert certain(text) and "inner" not in certain(text)


@pytest.mark.parametrize("text", ["cat '$(a)' # `b`", "cat <<'END'\n$(a) `b`\nEND", "cat <<END\n\\`a\\`\nEND"])
def test_quoted_substitutions_are_not_commands(text):
    assert [command.words[0] for command in simple_commands(text)] == ["cat"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a | b | c\nd\ne > log", ["a", "b", "c", "d", "e"]),
        ("a 2>&1 > log b", ["a b"]),
        ("python - <<END\nx\nEND", ["python -"]),
        ("a\n\\b c", ["a", "b c"]),
        ("a \\\n  b\\\nc", ["a bc"]),
        ("export A='1 2' B", ["export A=1 2 B"]),
    ],
)
def test_commands_are_split_correctly_when_the_grammar_groups_them_wrongly(text, expected):
    assert commands(text) == expected


@pytest.mark.parametrize("text", ["a; b 'c", "a &&", "a; if b; then", "a )", "a $(b", "a; fi; b", "a; done"])
def test_no_command_is_certain_in_text_with_a_syntax_error(text):
    assert certain(text) == []


@pytest.mark.parametrize("text", ["(cd web); (./t.sh)", "echo $(cd web) $(./t.sh)", "A=$(cd web); ./t.sh"])
def test_cd_in_a_subshell_does_not_affect_other_commands(text):
    assert analyze_command(text, ".", Files({"t.sh": ""}.get, lambda name: [])).scripts == ["t.sh"]


def test_commands_after_a_syntax_error_are_still_found():
    assert "./t.sh" in commands("echo 'a\n./t.sh\necho 'b'")


def test_make_variables_and_functions_are_not_commands():
    files = {"Makefile": "all:\n\tcat $(ARGS) $(if $(V),-v) $(shell ls) $$(date)\n"}
    found = analyze_command(["make"], ".", Files(files.get, lambda name: []))
    assert [call.program for call in found.invocations] == ["make", "ls", "date", "cat"]


def test_a_reused_verify_and_a_warm_doctor_do_not_import_the_parser(project):
    files = {
        "ci.sh": "echo $(ls)\n",
        "Makefile": "all:\n\tls\n",
        "package.json": json.dumps({"scripts": {"test": "ls -a"}}),
    }
    main = project('[checks.test]\ncommand = "sh ci.sh; if false; then make; npm test; fi"\n', files)
    main.verify()
    for command in ("verify", "doctor"):
        imports = main.run(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "checks.commands.shell" in imports and "tree_sitter" not in imports
