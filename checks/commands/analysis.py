"""Finds the programs that a command starts, through wrappers, scripts, Makefiles and package.json.

The analysis is static, so it can miss what is computed at run time. Protected paths, the doctor and the cache key
all depend on it.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from checks.cache import Cache
from checks.commands.options import all_options, leading_options, working_folder
from checks.commands.recipes import Recipes
from checks.commands.shell import BUILTINS, expand_idioms, simple_commands, stops_at_failure
from checks.config.registry import Command
from checks.files.checkout import joined
from checks.files.package_managers import NODE_MANAGERS

SHELLS = frozenset(["sh", "bash", "dash", "zsh", "ksh"])

_INTERPRETER = r"(?:python|pypy)[\d.]*|node|ruby|perl|php|tsx|ts-node|pwsh"
# Programs that start the command that follows them, each with its short options that take a value.
_PREFIXES = {
    **dict.fromkeys(["nohup", "cross-env"], ""),
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "time": "fo",
    "timeout": "ks",
    "xargs": "adEILnPs",
    "xvfb-run": "efnpsw",
}
_LAUNCHERS = frozenset(["npx", "bunx", "uvx", "nyc", "c8"])
_LAUNCHING_VERBS = {
    **dict.fromkeys(["uv", "poetry", "pdm", "pipenv", "hatch", "rye", "conda", "coverage"], "run"),
    **dict.fromkeys(["bundle", "composer", *NODE_MANAGERS], "exec"),
}
_TASK_FILES = {"make": ["GNUmakefile", "makefile", "Makefile"], "just": ["justfile", "Justfile", ".justfile"]}
_TOOLING = r"(?:^|/)(?:\.?ci|scripts?|tools?|hack|\.github)/|(?:^|/)(?:check|ci|lint|verify|run[-_]?tests)[^/]*$"
_MAX_INVOCATIONS = 500


class Invocation(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
    """Relative to the worktree's root."""
    certain: bool
    """The check cannot pass unless this program is found on its PATH."""
    launcher: str | None = None
    """The tool that finds and starts it, such as `uv`, `poetry` or `npx`, if PATH alone does not."""
    must_succeed: bool = False
    """The check stops unless this command runs and succeeds."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.argv[0])

    @property
    def module(self) -> str | None:
        rest = leading_options(self.argv[1:])[1]
        return rest[1] if len(rest) > 1 and rest[0] == "-m" else None

    @property
    def options(self) -> dict[str, str]:
        return all_options(self.argv[1:])[0]

    @property
    def operands(self) -> list[str]:
        return all_options(self.argv[1:])[1]


class CommandAnalysis(NamedTuple):
    invocations: list[Invocation]
    scripts: list[str]
    """The files that decide what runs, including missing ones that would be used if added. A `*` is a glob."""
    package_scripts: list[tuple[str, str]]
    """Each package.json with the name of a script that would run if it were defined there."""
    sourced: list[str]
    """The files that a shell sources, such as a virtualenv's `activate`."""
    assigned: list[tuple[str, str]]
    """Each `NAME=VALUE`, with the working folder of its command."""
    computed: list[Invocation]
    """The commands whose program is known only at run time."""
    file_targets: list[str]
    """The make targets that would not run if a path of that name existed."""


class Files(NamedTuple):
    read: Callable[[str], str | None]
    named: Callable[[str], Iterable[str]]
    """Returns the paths with this file name, which may be a glob."""
    cache: Cache | None = None
    """Stores parsed shell text, so that a repeated analysis does not import the parser."""


def analyze_command(command: Command, cwd: str, files: Files) -> CommandAnalysis:
    analyzer = _Analyzer(files)
    if isinstance(command, str):
        analyzer.shell(command, Invocation((), cwd, certain=True, must_succeed=True), nested=False)
    else:
        analyzer.command(Invocation(tuple(command), cwd, certain=True, must_succeed=True), nested=False)
    found = list(analyzer.invocations), list(analyzer.scripts), list(analyzer.package_scripts)
    return CommandAnalysis(*found, analyzer.sourced, analyzer.assigned, analyzer.computed, analyzer.file_targets)


def package_scripts(text: str | None) -> dict[str, Any]:
    """Return the `scripts` of a package.json, or nothing if it is missing or malformed."""
    try:
        return dict(json.loads(text or "{}").get("scripts", {}))
    except (ValueError, TypeError, AttributeError):
        return {}


class _Analyzer:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.invocations: dict[Invocation, None] = {}
        self.scripts: dict[str, None] = {}
        self.package_scripts: dict[tuple[str, str], None] = {}
        self.sourced: list[str] = []
        self.file_targets: list[str] = []
        self.assigned: list[tuple[str, str]] = []
        self.computed: list[Invocation] = []

    def shell(self, text: str, parent: Invocation, *, nested: bool, script: str = "") -> None:
        """Analyze shell text. `nested` means that it comes from a file, not from the registry."""
        folders: dict[tuple[int, ...], str] = {(): parent.cwd}  # the working folder of each subshell
        stops = parent.must_succeed and (not (nested or parent.argv) or stops_at_failure(text))  # see argv_of
        for words, certain, must_succeed, subshells in simple_commands(text, self.files.cache):
            enclosing = (subshells[:depth] for depth in range(len(subshells), -1, -1))
            cwd = next(folders[shell] for shell in enclosing if shell in folders)
            certain = certain and "$" not in words[0]
            words = [expand_idioms(word, script, cwd) for word in words]
            if words[0] in ("cd", "pushd") and len(words) > 1:
                if "$" in words[-1]:
                    parent = parent._replace(certain=False)
                else:
                    folders[subshells] = joined(cwd, words[-1])
            call = Invocation(tuple(words), cwd, parent.certain and certain, parent.launcher, stops and must_succeed)
            if words[0] in (".", "source") and len(words) > 1:
                self.sourced.append(joined(call.cwd, words[1]))
                self._follow_script(words[1], call, nested=nested, is_shell=True)
            elif words[0] == "export":
                self.assigned += [(word, call.cwd) for word in words if "=" in word]
            elif words[0] in ("exec", "command", "eval") and len(words) > 1 and not words[1].startswith("-"):
                certain = call.certain and words[0] == "exec"
                self.command(call._replace(argv=call.argv[1:], certain=certain), nested=nested)
            elif words[0] not in BUILTINS:
                self.command(call, nested=nested)

    def command(self, call: Invocation, *, nested: bool) -> None:
        argv = call.argv
        while argv and re.match(r"\w+=", argv[0]):
            self.assigned.append((argv[0], call.cwd))
            argv = argv[1:]
        call = call._replace(argv=argv)
        if argv and "$" in argv[0]:
            self.computed.append(call)
            for word in argv[:3]:  # the script itself, or an interpreter and then the script
                self._follow_script(word, call, nested=True)
        if not argv or "$" in argv[0] or call in self.invocations or len(self.invocations) >= _MAX_INVOCATIONS:
            return
        name = call.program
        if name not in ("exec", "time"):
            self.invocations[call] = None
        rest = leading_options(argv[1:])[1]
        if name in _PREFIXES:
            self._follow_prefix(call, nested=nested)
        elif name in _LAUNCHERS:
            self.command(Invocation(rest, call.cwd, False, name), nested=nested)
        elif rest and _LAUNCHING_VERBS.get(name) == rest[0]:
            self._follow_launcher(call, nested=nested)
        elif name in SHELLS:
            self._follow_shell(call, nested=nested)
        elif re.fullmatch(_INTERPRETER, name):
            self._follow_interpreter(call, nested=nested)
        elif name in _TASK_FILES:
            self._follow_recipes(call)
        elif name in NODE_MANAGERS:
            self._follow_package_manager(call)
        elif name in ("npm-run-all", "run-s", "run-p"):
            self._follow_package_scripts(call, joined(call.cwd, "package.json"), all_options(argv[1:])[1])
        elif "/" in argv[0]:
            self._follow_script(argv[0], call, nested=nested)

    def _follow_prefix(self, call: Invocation, *, nested: bool) -> None:
        name, words = call.program, call.argv[1:]
        certain = call.certain and name != "xargs" and not any(word.startswith(("-", "PATH=")) for word in words[:1])
        while words and words[0].startswith("-"):
            words = words[2 if len(words[0]) == 2 and words[0][1] in _PREFIXES[name] else 1 :]
        if name == "timeout":
            words = words[1:]  # the duration
        self.command(call._replace(argv=words, certain=certain), nested=nested)

    def _follow_launcher(self, call: Invocation, *, nested: bool) -> None:
        outer, rest = leading_options(call.argv[1:])
        options, argv = leading_options(rest[1:])
        inner = Invocation(argv, working_folder(call.cwd, outer | options), False, call.program)
        if argv and (argv[0] == "-m" or argv[0].endswith(".py")):
            inner = inner._replace(argv=("python", *argv))
        self.command(inner, nested=nested)

    def _follow_shell(self, call: Invocation, *, nested: bool) -> None:
        words = [word for word in call.argv[1:] if word != "pipefail"]
        operand = next((word for word in words if not word.startswith(("-", "+"))), None)
        if operand is None:
            return
        if any(re.fullmatch(r"-\w*c\w*", word) for word in words[: words.index(operand)]):
            self.shell(operand, call, nested=nested)
        else:
            self._follow_script(operand, call, nested=nested, is_shell=True)

    def _follow_interpreter(self, call: Invocation, *, nested: bool) -> None:
        options, rest = leading_options(call.argv[1:])
        if len(rest) > 1 and rest[0] == "-m":
            # Python looks in the current folder first, so a new `pytest.py` there would replace pytest.
            module = joined(call.cwd, rest[1].replace(".", "/"))
            for path in (f"{module}.py", f"{module}/__main__.py"):
                if not nested or self.files.read(path) is None:
                    self.scripts[path] = None
        elif rest and rest[0] != "-c" and not options.keys() & {"-e", "-p", "--eval", "--test", "--check"}:
            self._follow_script(rest[0], call, nested=nested, is_shell=False)

    def _follow_script(self, word: str, call: Invocation, *, nested: bool, is_shell: bool | None = None) -> None:
        if "$" in word:
            # "$DIR/lib/run.sh" may be any tracked file whose path ends that way.
            ending = posixpath.normpath(re.sub(r"(?s).*(?:[)}]|\$\w+)", "", word).lstrip("./") or "$")
            for path in self.files.named(posixpath.basename(ending)) if "$" not in ending else ():
                if f"/{path}".endswith(f"/{ending}") and "$" not in path:
                    self._follow_script(posixpath.relpath(path, call.cwd), call, nested=True, is_shell=is_shell)
            return
        path = joined(call.cwd, word)
        text = None if path.startswith(("/", "../")) else self.files.read(path)
        if text is None or path in self.scripts:
            return
        if is_shell is None:
            interpreter = [posixpath.basename(part) for part in text.partition("\n")[0][2:200].split()]
            is_shell = not SHELLS.isdisjoint(interpreter) if text.startswith("#!") else path.endswith(".sh")
            if text.startswith("#!") and interpreter[:1] == ["env"] and interpreter[1:] and not is_shell:
                program = next((part for part in interpreter[1:] if not part.startswith("-")), "env")
                self.invocations[call._replace(argv=(program, *call.argv))] = None
        # A program that a script or a package.json starts may be the product, or its tests: those must stay editable.
        if is_shell or not nested or re.search(_TOOLING, path):
            self.scripts[path] = None
        if is_shell:
            self.shell(text, call._replace(certain=False), nested=True, script=path)

    def _follow_recipes(self, call: Invocation) -> None:
        options, operands = all_options(tuple(word for word in call.argv[1:] if word != "-n"))
        cwd = working_folder(call.cwd, options)
        chosen = [options[name] for name in ("-f", "--file", "--makefile", "--justfile") if name in options]
        paths = [joined(cwd, name) for name in chosen or _TASK_FILES[call.program]]
        recipes = Recipes()
        for path in paths:
            self.scripts[path] = None
            if "*" in path:
                named = self.files.named(posixpath.basename(path))
                included = [each for each in named if fnmatchcase(each, path)]
            else:
                included = [joined(cwd, name) for name in recipes.read(self.files.read(path) or "")]
            paths += [name for name in included if name not in paths and name.strip("*/")]
        targets = [word for word in operands if "=" not in word and not word.isdigit()]
        if call.program == "make" and not options.keys() & {"-B", "--always-make"}:
            self.file_targets += [joined(cwd, target) for target in recipes.run_only_if_absent(targets)]
        for line in recipes.lines(targets, is_make=call.program == "make"):
            self.shell(line, Invocation((), cwd, False, call.launcher), nested=True)

    def _follow_package_manager(self, call: Invocation) -> None:
        options, operands = all_options(tuple(word for word in call.argv[1:] if word != "-r"))
        everywhere = {"--workspaces", "-ws", "--workspace", "-w", "--recursive", "--filter", "-F"} & options.keys()
        if operands[:1] in (["workspaces"], ["workspace"]):
            everywhere = {"workspaces"}
            operands = operands[1 if operands[1:2] == ["run"] else 2 :]
        if verb := next((word for word in operands[:3] if word in ("run", "run-script")), None):
            operands = operands[operands.index(verb) + 1 :]
        if not operands:
            return
        name = "test" if operands[0] in ("t", "tst") else operands[0]
        cwd = working_folder(call.cwd, options)
        manifest = joined(cwd, "package.json")
        for path in self.files.named("package.json") if everywhere or "-r" in call.argv else [manifest]:
            self._follow_package_scripts(call, path, [name])
        if call.program != "npm" and not everywhere and name not in package_scripts(self.files.read(manifest)):
            # These also start an installed program by its name.
            self.invocations[Invocation(tuple(operands), cwd, False, call.program)] = None

    def _follow_package_scripts(self, call: Invocation, manifest: str, patterns: list[str]) -> None:
        scripts = package_scripts(self.files.read(manifest))
        names = [name for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]
        for name in (f"{hook}{name}" for name in names for hook in ("pre", "", "post")):
            if (manifest, name) not in self.package_scripts:
                self.package_scripts[manifest, name] = None
                parent = Invocation((), posixpath.dirname(manifest) or ".", False, call.program, call.must_succeed)
                self.shell(str(scripts.get(name, "")), parent, nested=True)
