"""Lists the commands that might run when the analysis cannot tell the folder, the wrapper or a variable's value."""

import posixpath
import re
from fnmatch import fnmatchcase

from checks.commands.folders import ANYWHERE
from checks.commands.invocations import Files, Invocation
from checks.commands.recipes import TASK_FILES
from checks.commands.runners import RUNNERS
from checks.commands.shell import BUILTINS, SHELLS
from checks.ecosystem_catalog import BY_PROGRAM
from checks.files.kinds import is_test_file
from checks.files.package_managers import NODE_MANAGERS

# Programs that never run the files that they are given.
DATA_TOOLS = BUILTINS | frozenset(
    """awk basename cat chmod cmp cp curl cut date diff dirname du file find git grep gzip head jq ln ls mkdir mktemp mv
    rg rm rmdir sed seq sha256sum shellcheck shfmt sleep sort stat tail tar tee touch tr uname uniq wc which
    yes""".split()  # noqa: SIM905
)
_TASK_FILES = TASK_FILES | {name: ["package.json"] for name in NODE_MANAGERS}
_WORD = r"[\w.*/@+-]+"
_MAX_WORDS = 200


def behind_wrapper(call: Invocation, files: Files) -> list[Invocation]:
    """Return what an unknown program would run if its arguments were a command."""
    if call.program in DATA_TOOLS or call.program in BY_PROGRAM:
        return []
    return _commands_in(" ".join(call.argv[1:]), call, files)


def behind_find(call: Invocation, files: Files) -> list[Invocation]:
    """Return what the `-exec` actions of `find` might run."""
    found = []
    for index, word in enumerate(call.argv[:-1]):
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            action = call._replace(argv=call.argv[index + 1 :])
            found.append(action)
            if action.program not in DATA_TOOLS and action.program not in BY_PROGRAM:
                found += _commands_in(" ".join(call.argv[:index]), call, files)
    return found


def behind_word(word: str, call: Invocation, text: str, files: Files) -> list[Invocation]:
    """Return what a word might run, going by the statements that set its variables or, without any, that contain it."""
    statements = re.split(r"\n|&&|\|\||;(?!\s*do\b)", re.sub(r"(?m)(\\|\|)\n|^\s*#.*", r"\1 ", text))
    variables = re.findall(r"\$\{?([A-Za-z_]\w*)", word)
    related = [re.sub(r"\$\{?\w+\}?", "*", word)]
    if not re.search(r"[$`<]", word):
        related += [each for each in statements if re.search(rf"\b{re.escape(word)}\b(?![./])", each)]
    for name in variables:  # the list grows meanwhile
        for statement in statements:
            if sets := re.search(rf"\b{name}\+?=(.*)|\bfor {name} in ([^;]*)|(.*\bread\b[^;]*\b{name}\b.*)", statement):
                value = sets[sets.lastindex or 0]
                related.append(re.sub(r"\$\{?\w+\}?", "*", value))
                variables += [each for each in re.findall(r"\$\{?([A-Za-z_]\w*)", value) if each not in variables]
    found = [each for text in related for each in _commands_in(text, call, files)]
    if call.argv[0] == word:  # `$RUNNER test`
        found += [each._replace(argv=each.argv + call.argv[1:]) for each in found if each.program in RUNNERS]
    return found


def in_other_folders(call: Invocation, folders: tuple[str, ...], files: Files) -> list[Invocation]:
    """Return the command as it would run in each of the folders that the shell might be in."""
    found = [call._replace(cwd=folder) for folder in folders if folder != ANYWHERE]
    if ANYWHERE in folders and (call.program not in DATA_TOOLS or call.argv[0] in (".", "source", "exec")):
        for index, word in enumerate(call.argv):
            paths = (path for name in _TASK_FILES.get(word, ()) for path in files.named(name))
            found += [call._replace(argv=call.argv[index:], cwd=posixpath.dirname(path) or ".") for path in paths]
        if call.program not in BY_PROGRAM:
            found += _commands_in(" ".join(call.argv), call, files)
    return found


def _commands_in(text: str, call: Invocation, files: Files) -> list[Invocation]:
    """Return a command for each task runner in `text`, and for each shell script or Makefile that a word could name."""
    words = re.findall(_WORD, text)[:_MAX_WORDS]
    found = []
    for index, word in enumerate(words):
        if word in RUNNERS or word in ("python", "python3", "node"):
            found.append(call._replace(argv=tuple(words[index:])))
        ending = re.sub(r"^(?:\.*/)+", "", posixpath.normpath(word))
        name = posixpath.basename(ending)
        if not ending.strip("*/."):
            continue
        for path in files.named(name):
            # The base's tests verify a change to the test files that a loop runs.
            if not fnmatchcase(f"/{path}", f"*/{ending.removeprefix('*/')}") or ("*" in name and is_test_file(path)):
                continue
            if posixpath.basename(path) in TASK_FILES["make"] or path.endswith(".mk"):
                found.append(call._replace(argv=("make", "-f", posixpath.relpath(path, call.cwd))))
            elif _is_shell_script(path, files):
                for cwd in dict.fromkeys([call.cwd, path.removesuffix(ending).rstrip("/") or "."]):
                    if cwd != path and not cwd.startswith(("/", "..")):
                        found.append(call._replace(argv=("sh", posixpath.relpath(path, cwd)), cwd=cwd))
    return found


def _is_shell_script(path: str, files: Files) -> bool:
    suffix = posixpath.splitext(path)[1]
    if suffix:
        return suffix[1:] in SHELLS
    return re.match(r"#!.*\b(?:ba|da|z|k)?sh\b", files.read(path) or "") is not None
