"""Finds the shell scripts that run only because tests examine them. They are product code, and stay editable."""

import posixpath
import re
from collections.abc import Callable, Collection

from checks.commands.analysis import TOOLING
from checks.files.kinds import is_test_file
from gate.verify.test_files import names

_TEST_WORDS = r"tests?|pytest|specs?|suites?|e2e|smoke|assert\w*|expect\w*|helpers?|harness|runner"
# A test captures a script's output or exit code, or loads its functions. A script that runs a suite only starts it.
_EXAMINES = r"\$\((?!dirname|cd )|`|\| *(?:grep|diff|cmp)\b|\$\?|^\s*(?:\.|source|if|!) |^\s*\w+=\S+$|> *[^/&\s]"


def shell_products(started: Collection[str], read: Callable[[str], str | None]) -> set[str]:
    """Return the scripts among `started` that a test examines, and those that they start in turn."""
    texts = {path: read(path) or "" for path in started}
    lines = [line for path in filter(is_test_file, texts) for line in texts[path].splitlines()]
    users = ["\n".join(line for line in lines if re.search(_EXAMINES, line))]
    candidates = [path for path, text in texts.items() if _may_be_product(path, text)]
    found: set[str] = set()
    for user in users:  # The list grows meanwhile.
        for path in candidates:
            if path not in found and re.search(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w.-])", user):
                found.add(path)
                users.append(texts[path])
    return found


def _may_be_product(path: str, text: str) -> bool:
    is_shell = path.endswith((".sh", ".bash", ".zsh")) or re.match(r"#!.*sh\b", text)
    if not is_shell or is_test_file(path) or re.search(TOOLING, path):
        return False
    code = re.sub(r"(?m)^\s*#.*|\btest +[-!\"$]", "", text)  # `test -f x` is the shell's own command
    return not names.has_word(_TEST_WORDS, f"{path} {code}")
