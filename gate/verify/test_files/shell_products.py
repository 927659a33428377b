"""Tells the shell scripts that tests examine, which are product code, from those that decide a test's result."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase

from checks.commands.analysis import TOOLING
from checks.files.kinds import is_test_file
from gate.verify.test_files import names

TEST_WORDS = r"tests?|pytest|specs?|suites?|e2e|smoke|assert\w*|expect\w*|helpers?|harness|runner"
# A test captures a script's output or exit code, or passes arguments to it. A script that runs a suite only starts it.
_EXAMINES = r"\$\((?!dirname|cd )|`|\| *(?:grep|diff|cmp)\b|\$\?|^\s*(?:if|!) |^\s*\w+=\S+$|> *[^/&\s]"
_WITH_ARGUMENTS = r"""([\w.-]+)"? +(?="?\$(?![@*])|"[^$]|[-\w'./])(?!\d>)"""
_SOURCE_COMMAND = r"""(?m)(?:^|[;&|({"']|\b(?:then|do|else|if)\b)\s*(?:\.|source) +(.*)"""
# A comparison of an argument with a constant only reads the command line.
_COMPARES = r"""(?x) \b(?:diff|cmp)\  | \|\ *grep\  | \bgrep\ -\w*q
    | (?:\[|\btest)\ (?!"?\$\{?[\d\#][^\ ]*\ \S+\ "?[^$"]) [^]\n]*\ (?:[=!]?=|=~|-eq|-ne)\ """


def shell_products(started: Collection[str], read: Callable[[str], str | None]) -> set[str]:
    """Return the scripts among `started` that a test examines, and those that they start in turn.

    A script that a test sources is never one, because it runs in the test's shell and can end or disable the test.
    """
    texts = {path: read(path) or "" for path in started}
    in_test_shell = list(filter(is_test_file, texts))
    lines = [line for path in in_test_shell for line in texts[path].splitlines()]
    for user in in_test_shell:  # The list grows meanwhile.
        in_test_shell += [path for path in sourced_by(texts[user], texts) if path not in in_test_shell]
    with_arguments = [name for line in lines for name in re.findall(_WITH_ARGUMENTS, line.partition("#")[0])]
    users = ["\n".join([*with_arguments, *(line for line in lines if re.search(_EXAMINES, line))])]
    candidates = [path for path, text in texts.items() if path not in in_test_shell and _may_be_product(path, text)]
    found: set[str] = set()
    for user in users:  # The list grows meanwhile.
        for path in candidates:
            if path not in found and names_file(user, path):
                found.add(path)
                users.append(texts[path])
    return found


def sourced_by(script: str, paths: Iterable[str]) -> list[str]:
    """Return the paths that a script may source: by name, by a glob or through a variable."""
    operands = re.findall(_SOURCE_COMMAND, script)
    for operand in operands:  # The list grows meanwhile.
        for variable in re.findall(r"\$\{?(\w+)", operand):
            values = re.findall(rf"\b(?:{variable}=|for {variable} in )(.*)", script)
            operands += [value for value in values if value not in operands]
    words = [re.sub(r"^[./]*/", "", word) for word in re.findall(r"[\w.*/-]+", " ".join(operands))]
    patterns = [word if "*" in word else posixpath.basename(word) for word in words]
    return [path for path in paths if any(fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in patterns)]


def names_file(text: str, path: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w.-])", text) is not None


def is_shell(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash", ".zsh")) or re.match(r"#!.*sh\b", text) is not None


def checks_results(path: str, text: str) -> bool:
    """Whether a shell script mentions tests or assertions, or compares values."""
    return _mentions_tests(path, text) or re.search(_COMPARES, text) is not None


def only_appends_to_test(path: str, old: str, new: str) -> bool:
    """Whether a shell test only gains lines at its end. Under `set -e`, they run after the others have passed."""
    is_test = names.is_named_like_test(path) and names.enclosing_test_folder(path) and is_shell(path, old)
    return bool(is_test and re.search(r"(?m)^set -\w*e", old) and re.search(r"[^\\]\n\Z", old) and new.startswith(old))


def _may_be_product(path: str, text: str) -> bool:
    return is_shell(path, text) and not re.search(TOOLING, path) and not _mentions_tests(path, text)


def _mentions_tests(path: str, text: str) -> bool:
    code = re.sub(r"(?m)^\s*#.*|\btest +[-!\"$]", "", text)  # `test -f x` is the shell's own command
    return names.has_word(TEST_WORDS, f"{path} {code}")
