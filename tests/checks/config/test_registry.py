"""Reading and editing foremerge.toml."""

import codecs
import tomllib

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from checks.config.registry import Registry
from checks.config.schema import validate
from checks.errors import GateError
from tests.support.repos import VERIFIED, finish

CHECK = '[checks.test]\ncommand = ["true"]\n'
COMMENTED = (
    "# Our gate\nprotected = [ 'ci/' ]   # keep\n\n[checks.lint]  # first\ncommand = 'ruff check'\nreuse = false\n"
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[checks.test]\ncomand = ["x"]', "checks.test: unknown key 'comand'; did you mean 'command'?"),
        ('[check.test]\ncommand = ["x"]', "did you mean 'checks'?"),
        (CHECK + "timeout = 5", "did you mean 'timeout_seconds'?"),
        (CHECK + 'policy = "advisory"', "'policy' belongs at the top of the file"),
        (CHECK + 'timeout_seconds = "5"', "checks.test.timeout_seconds: should be a number"),
        (CHECK + "timeout_seconds = nan", "checks.test.timeout_seconds"),
        (CHECK + "env = { CI = 1 }", "checks.test.env.CI: should be a string"),
        (CHECK + 'cwd = "../other"', "inside the worktree"),
        (CHECK + 'after = ["tset"]', "no check 'tset'; did you mean 'test'?"),
        (CHECK + 'after = ["test"]', "cycle"),
        (CHECK + 'needs = [".venv"]', "no dependency '.venv'"),
        ("[checks.test]\ncommand = []", "not empty"),
        ('[checks.test]\ncommand = ["true", "&&", "false"]', "write it as one string"),
        ('[checks.test]\ncommand = "# later"', "would always pass"),
        ("[checks.test]\n", "checks.test.command: is missing"),
        ('[checks.test]\ncommand = "ruff\u00a0check"', "no-break space"),
        ('policy = "lax"', "'strict' or 'advisory'"),
        ("[checks.test]\ncommand = \u201cpytest\u201d", "U+201C"),
        ("#" * 256 * 1024 + "\n", "larger than 256 KiB"),
        ("".join(CHECK.replace("test", f"c{number}") for number in range(201)), "more than 200 checks"),
        (f'[checks.test]\ncommand = "{"x" * 65537}"', "longer than 64 KiB"),
    ],
    ids=lambda value: value[:40],
)
def test_a_broken_registry_names_the_file_and_the_cause(text, words):
    with pytest.raises(GateError) as refusal:
        validate(text.encode(), "foremerge.toml")
    assert refusal.value.message.startswith("foremerge.toml")
    assert words in refusal.value.message


def test_a_file_saved_on_windows_is_read_correctly_or_gets_a_clear_error():
    windows = codecs.BOM_UTF8 + COMMENTED.replace("\n", "\r\n").encode()
    assert validate(windows, "") == validate(COMMENTED.encode(), "")
    with pytest.raises(GateError, match="not UTF-8"):
        validate(COMMENTED.encode("utf-16"), "")


def test_a_multi_line_command_with_crlf_runs_as_with_lf(project):
    assert project('[checks.test]\r\ncommand = """\r\ntrue\r\ntrue\r\n"""\r\n').verify().outcome == VERIFIED


KEYS = st.sampled_from(["checks", "dependencies", "landing", "policy", "command", "after", "env", "cwd", "a", "copy"])
VALUES = st.recursive(
    st.booleans() | st.integers(-1, 9) | st.text(max_size=4) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, VALUES, max_size=2), st.binary(max_size=3))
def test_any_file_gives_a_registry_with_every_check_or_a_clear_error(check, noise):
    content = tomli_w.dumps({"checks": {"a": {"command": "true", **check}}}).encode() + noise
    try:
        assert list(Registry.from_validated(validate(content, "foremerge.toml")).checks) == ["a"]
    except GateError as error:
        assert error.message.startswith("foremerge.toml")


@pytest.mark.parametrize(("mark", "newline"), [(b"", "\n"), (b"", "\r\n"), (codecs.BOM_UTF8, "\r\n")])
def test_checks_set_leaves_the_rest_of_the_file_as_it_was(project, mark, newline):
    before = mark + COMMENTED.replace("\n", newline).encode()
    main = project(before)
    assert main.run("checks", "set", "test", "--timeout-seconds", "60", "--", "pytest", "--json", "a b").code == 0
    added = '\n[checks.test]\ncommand = ["pytest", "--json", "a b"]\ntimeout_seconds = 60\n'
    assert (main.root / "foremerge.toml").read_bytes() == before + added.replace("\n", newline).encode()


def test_checks_set_remove_and_policy_edit_the_registry(project):
    main = project(COMMENTED)
    main.run("checks", "set", "lint", "--", "ruff check | tee log")
    main.run("checks", "set", "gone", "--", "true")
    main.run("checks", "remove", "gone")
    main.run("checks", "policy", "advisory")
    assert tomllib.loads((main.root / "foremerge.toml").read_text()) == {
        "policy": "advisory",
        "protected": ["ci/"],
        "checks": {"lint": {"command": "ruff check | tee log", "reuse": False}},
    }
    assert main.run("checks", "policy").data == {"policy": "strict"}
    assert "differs from the active one" in main.run("checks", "list", text=True).stdout
    main.commit()
    assert main.run("checks", "policy").data == {"policy": "advisory"}


def test_an_edit_that_would_break_the_registry_changes_nothing(project):
    text = CHECK + '[checks.later]\ncommand = ["true"]\nafter = ["test"]\n'
    main = project(text)
    for edit in (["remove", "test"], ["remove", "absent"], ["set", "bad\nname", "--", "true"]):
        assert main.run("checks", *edit).code == 5
    assert (main.root / "foremerge.toml").read_text() == text


def test_concurrent_edits_are_all_saved(project):
    main = project()
    for run in [main.start("checks", "set", f"c{number}", "--", "true") for number in range(4)]:
        finish(run)
    assert len(main.run("checks", "list").data["checks"]) == 4


@pytest.mark.parametrize(
    "text",
    [
        'checks.a.command = "true"\npolicy = "advisory"\n',
        'policy = "advisory"\nchecks = { a = { command = "true" } }\n',
        'policy = "advisory"\n[checks]\na.command = "true"\n[landing]\n',
    ],
)
def test_an_edit_moves_no_other_key_in_any_table_style(project, text):
    main = project(text)
    assert [main.run("checks", *edit).code for edit in (["set", "b", "--", "true"], ["remove", "a"])] == [0, 0]
    edited = tomllib.loads((main.root / "foremerge.toml").read_text())
    assert (edited["policy"], edited["checks"]) == ("advisory", {"b": {"command": ["true"]}})
