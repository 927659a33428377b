"""Finds the programs that a command starts, through wrappers, scripts, Makefiles and task runners.

The analysis is static. When it cannot tell what runs, it protects what might run. Protected paths, the doctor and the
cache key all depend on it.
"""

import posixpath
import re

from checks.commands import guesses
from checks.commands.folders import Folders
from checks.commands.invocations import CommandAnalysis, Files, Invocation, Line, Masked, Setting
from checks.commands.options import leading_options, working_folder
from checks.commands.packages import package_scripts
from checks.commands.recipes import FileTarget
from checks.commands.runners import RUNNERS, is_task, steps_of
from checks.commands.shell import BUILTINS, SHELLS, expand_idioms, simple_commands, stops_at_failure
from checks.config.registry import Command
from checks.files.checkout import joined
from checks.files.package_managers import NODE_MANAGERS

__all__ = ["SHELLS", "CommandAnalysis", "Files", "Invocation", "analyze_command", "package_scripts"]

_INTERPRETER = r"(?:python|pypy)[\d.]*|node|ruby|perl|php|tsx|ts-node|pwsh"
# Programs that start the command that follows them, each with its short options that take a value.
_PREFIXES = {
    **dict.fromkeys(["nohup", "cross-env"], ""),
    "env": "uC",
    "exec": "a",
    "flock": "wE",
    "nice": "n",
    "time": "fo",
    "timeout": "ks",
    "xargs": "adEILnPs",
    "xvfb-run": "efnpsw",
}
_LAUNCHERS = frozenset(["npx", "bunx", "uvx", "nyc", "c8"])
_LAUNCHING_VERBS = {
    **dict.fromkeys(["uv", "poetry", "pdm", "pipenv", "hatch", "conda", "coverage"], "run"),
    **dict.fromkeys(["bundle", "composer", *NODE_MANAGERS], "exec"),
}
TOOLING = r"(?:^|/)(?:\.?ci|scripts?|tools?|hack|\.github)/|(?:^|/)(?:check|ci|lint|verify|run[-_]?tests)[^/]*$"
_MAX_INVOCATIONS = 500
_MAX_GUESSES = 500


def analyze_command(command: Command, cwd: str, files: Files) -> CommandAnalysis:
    analyzer = _Analyzer(files)
    if isinstance(command, str):
        analyzer.shell(command, Invocation((), cwd, certain=True, must_succeed=True), nested=False)
    else:
        analyzer.command(Invocation(tuple(command), cwd, certain=True, must_succeed=True), nested=False)
    analyzer.follow_guesses()
    return analyzer.found


class _Analyzer:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.found = CommandAnalysis([], [], [], [], [], [], [], [], [])
        self._seen: set[object] = set()
        self._guesses: list[Invocation] = []
        self._text = ""  # the shell text that is being analyzed, and the command that started it
        self._parent = Invocation((), ".", certain=False)

    def follow_guesses(self) -> None:
        """Protect what the guessed commands would run, but keep them from the doctor, which must not block on them."""
        sure = self.found
        self.found = CommandAnalysis(sure.guessed, sure.scripts, sure.settings, [], [], [], [], [], [])
        for call in self._guesses:  # the list grows meanwhile
            self.command(call._replace(certain=False, must_succeed=False), nested=True)
        self.found = sure

    def shell(self, text: str, parent: Invocation, *, nested: bool, script: str = "", line: Line | None = None) -> None:
        """Analyze shell text. `nested` means that it comes from a file, not from the registry."""
        outer = self._text, self._parent
        self._text, self._parent = text, parent
        folders = Folders(parent.cwd)
        stops = parent.must_succeed and (not (nested or parent.argv) or stops_at_failure(text))  # see argv_of
        source = line.source if line else script
        shown = _shown_failures(text, parent, line, outer[0])
        for command in simple_commands(text, self.files.cache):
            cwd, others, _ = folders.of(command.subshells)
            words = tuple(expand_idioms(word, script, cwd) for word in command.words)
            certain = parent.certain and command.certain and "$" not in command.words[0] and not others
            call = Invocation(words, cwd, certain, parent.launcher, stops and command.must_succeed)
            folders.apply(command._replace(words=list(words)))
            if line and line.is_ignored:
                self.found.masked.append(Masked(call, source, "ignored"))
            elif source and command.masked and command.masked not in shown:
                self.found.masked.append(Masked(call, source, command.masked))
            self._guess(guesses.in_other_folders(call, others, self.files))
            self._statement(call, nested=nested)
        self._text, self._parent = outer

    def _statement(self, call: Invocation, *, nested: bool) -> None:
        name, *words = call.argv
        if name in (".", "source") and words:
            self.found.sourced.append(joined(call.cwd, words[0]))
            self._follow_script(words[0], call, nested=nested, is_shell=True)
        elif name in ("export", "local", "readonly", "declare"):
            self.found.assigned.extend((word, call.cwd) for word in words if "=" in word)
        elif name in ("eval", "trap") and words:
            if self._is_new(call):
                self.shell(
                    " ".join(words if name == "eval" else words[:1]), call._replace(certain=False), nested=nested
                )
        elif name in ("exec", "command") and words and words[0].lower() != "-v":
            certain = call.certain and name == "exec" and not words[0].startswith("-")
            self._follow_prefix(call._replace(certain=certain), nested=nested)
        elif name not in BUILTINS:
            self.command(call, nested=nested)

    def command(self, call: Invocation, *, nested: bool) -> None:
        argv = call.argv
        while argv and re.match(r"\w+=", argv[0]):
            self.found.assigned.append((argv[0], call.cwd))
            argv = argv[1:]
        call = call._replace(argv=argv)
        if argv and "$" in argv[0]:
            self.found.computed.append(call)
            for word in argv[:3]:  # the script itself, or an interpreter and then the script
                self._follow_script(word, call, nested=True)
            self._guess(guesses.behind_wrapper(call, self.files))
            return
        if argv and argv[0] in (".", "source", "eval"):
            self._statement(call, nested=nested)
            return
        if not argv or len(self.found.invocations) >= _MAX_INVOCATIONS or not self._is_new((call, self._text)):
            return
        name = call.program
        if name not in ("exec", "time") and call not in self.found.invocations:
            self.found.invocations.append(call)
        rest = leading_options(argv[1:])[1]
        if name in RUNNERS:
            self._follow_runner(call)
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
        elif name == "find":
            self._guess(guesses.behind_find(call, self.files))
        elif name not in RUNNERS:
            if "/" in argv[0]:
                self._follow_script(argv[0], call, nested=nested)
            if joined(call.cwd, argv[0]) not in self.found.scripts or not argv[0].endswith(".sh"):
                self._guess(guesses.behind_wrapper(call, self.files))

    def _is_new(self, item: object) -> bool:
        is_new = item not in self._seen
        self._seen.add(item)
        return is_new

    def _protect(self, path: str) -> None:
        if path not in self.found.scripts:
            self.found.scripts.append(path)

    def _guess(self, calls: list[Invocation]) -> None:
        for call in calls:
            if len(self._guesses) < _MAX_GUESSES and self._is_new(("guess", call)):
                self._guesses.append(call)

    def _guess_from_text(self, word: str, call: Invocation) -> None:
        """Guess at a script that `word` does not name: from the lines that set its variables, or that contain it."""
        assigned = [assignment for assignment, _ in self.found.assigned]
        self._guess(guesses.behind_word(word, call, "\n".join([self._text, *assigned]), self.files))
        if re.search(r"\$\{?[@*1-9]", word):
            self._guess(guesses.behind_wrapper(self._parent._replace(argv=("", *self._parent.argv[1:])), self.files))

    def _follow_prefix(self, call: Invocation, *, nested: bool) -> None:
        name, words = call.program, call.argv[1:]
        certain = call.certain and name != "xargs" and not any(word.startswith(("-", "PATH=")) for word in words[:1])
        while words and words[0].startswith("-"):
            words = words[2 if len(words[0]) == 2 and words[0][1] in _PREFIXES.get(name, "") else 1 :]
        if name in ("timeout", "flock"):
            words = words[1:]  # the duration, or the lock file
        if any(word.startswith(("-C", "--chdir", "-S", "--")) for word in call.argv[1 : -len(words) or None]):
            self._guess(guesses.behind_wrapper(call._replace(argv=("", *call.argv[1:])), self.files))
        if name == "flock" and words[:1] in (("-c",), ("--command",)):
            words = ("sh", "-c", *words[1:])
        elif name == "xargs" and words and (words[0] in SHELLS or words[0] in ("env", "{}")):
            self._guess_from_text("xargs", call)
        self.command(call._replace(argv=words, certain=certain), nested=nested)

    def _follow_launcher(self, call: Invocation, *, nested: bool) -> None:
        outer, rest = leading_options(call.argv[1:])
        options, argv = leading_options(rest[1:])
        inner = Invocation(argv, working_folder(call.cwd, outer | options), False, call.program)
        if argv and (argv[0] == "-m" or argv[0].endswith(".py")):
            inner = inner._replace(argv=("python", *argv))
        if not is_task(call, self.files):
            self.command(inner, nested=nested)

    def _follow_shell(self, call: Invocation, *, nested: bool) -> None:
        words = [word for word in call.argv[1:] if word != "pipefail"]
        operand = next((word for word in words if not word.startswith(("-", "+"))), None)
        if operand is None or operand == "/dev/stdin" or "-s" in words:  # the script is on stdin
            self._guess_from_text(call.program, call)
        elif words[0] == "-n":  # a syntax check runs nothing
            return
        elif any(re.fullmatch(r"-\w*c\w*", word) for word in words[: words.index(operand)]):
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
                    self._protect(path)
            if rest[1] in RUNNERS:
                self._follow_runner(call._replace(argv=rest[1:]))
        elif rest and rest[0] != "-c" and not options.keys() & {"-e", "-p", "--eval", "--test", "--check"}:
            self._follow_script(rest[0], call, nested=nested, is_shell=False)

    def _follow_script(self, word: str, call: Invocation, *, nested: bool, is_shell: bool | None = None) -> None:
        if "$" in word or "`" in word or word.startswith("<("):
            self._guess_from_text(word, call)
            # "$DIR/lib/run.sh" may be any tracked file whose path ends that way.
            ending = posixpath.normpath(re.sub(r"(?s).*(?:[)}]|\$\w+)", "", word).lstrip("./") or "$")
            for path in self.files.named(posixpath.basename(ending)) if "$" not in ending else ():
                if f"/{path}".endswith(f"/{ending}") and "$" not in path:
                    self._follow_script(posixpath.relpath(path, call.cwd), call, nested=True, is_shell=is_shell)
            return
        path = joined(call.cwd, word)
        text = None if path.startswith(("/", "../")) else self.files.read(path)
        if text is None or not self._is_new((path, call.cwd, call.argv)):
            return
        if is_shell is None:
            interpreter = [posixpath.basename(part) for part in text.partition("\n")[0][2:200].split()]
            is_shell = not SHELLS.isdisjoint(interpreter) if text.startswith("#!") else path.endswith(".sh")
            if text.startswith("#!") and interpreter[:1] == ["env"] and interpreter[1:] and not is_shell:
                program = next((part for part in interpreter[1:] if not part.startswith("-")), "env")
                self.found.invocations.append(call._replace(argv=(program, *call.argv)))
        # A program that a script or a package.json starts may be the product, or its tests: those must stay editable.
        if is_shell or not nested or re.search(TOOLING, path):
            self._protect(path)
        if is_shell:
            self.shell(text, call._replace(certain=False), nested=True, script=path)

    def _follow_runner(self, call: Invocation) -> None:
        for step in steps_of(call, self.files):
            if isinstance(step, Line):
                self._follow_line(step)
            elif isinstance(step, Invocation):
                self.command(step, nested=True)
            elif isinstance(step, Setting) and self._is_new(step):
                self.found.settings.append(step)
            elif isinstance(step, FileTarget):
                self.found.file_targets.append(step.path)
            elif isinstance(step, str):
                self._protect(step)

    def _follow_line(self, line: Line) -> None:
        if self._is_new(line):
            parent = Invocation((), line.cwd, False, line.launcher, line.is_required)
            self.shell(line.text, parent, nested=True, line=line)


def _shown_failures(text: str, parent: Invocation, line: Line | None, outer_text: str) -> set[str]:
    """Return the kinds of `Masked` that the shell's options prevent."""
    options = " ".join(parent.argv)
    if parent.argv[:1] in ((".",), ("source",)):
        text += f"\n{outer_text}"
    shown = set()
    if re.search(r"(?m)^[^#\n]*(?:-\w*o +pipefail|PIPESTATUS)", f"{text}\n{options}") or (line and line.has_pipefail):
        shown.add("pipe")
    if re.search(r"(?m)(?:^#!.*sh|^[^#\n]*\bset)(?: +-\w+)* +-\w*e|-o errexit", text) or re.search(
        r"sh -\w*e", options
    ):
        shown.add("sequence")
    return shown
