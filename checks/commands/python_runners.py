"""Finds the parts of a tox or nox configuration that decide what runs, and the commands in them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from checks.commands.documents import as_list, load, select, value_at
from checks.commands.invocations import Files, Invocation, Line, Setting
from checks.files.checkout import joined, parent_folders

# Like uvx, tox and nox build the environment in which their commands run, so the doctor looks for no virtualenv.
_LAUNCHER = "uvx"
_TOX_FILES = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
_TOX_KEYS = (
    "commands*|*env_list|envlist|set_env|setenv|change_dir|changedir|ignore_errors|ignore_outcome|platform|base|runner"
    "|labels|skip_missing_interpreters|tox_root|toxinidir"
)


def tox_steps(call: Invocation, files: Files) -> Iterator[Setting | Line | str]:
    names = _values(call, "-e")
    chosen = [joined(call.cwd, path) for path in _values(call, "-c", "--conf")]
    paths = [path for path in chosen if path.endswith((".ini", ".toml", ".cfg"))]
    if not paths:
        paths = [joined(folder, name) for folder in chosen or parent_folders(call.cwd) for name in _TOX_FILES]
    if _values(call, "-m", "-f") or any("$" in name for name in names):
        names = ["ALL"]
    for path in paths:
        setting = Setting(path, tuple(names), "tox")
        yield setting
        folder = posixpath.dirname(path) or "."
        sections = tox_sections(setting, files) or {}
        if sections:
            yield joined(folder, "toxfile.py")
        for section in sections.values():
            cwd = joined(folder, _tox_text(section.get("change_dir", section.get("changedir", "."))))
            for commands in select(section, ("commands*",)).values():
                lines = commands.replace("\\\n", " ").splitlines() if isinstance(commands, str) else as_list(commands)
                for line in map(_tox_text, lines):
                    line = re.sub(r"^[\w!,{}.-]+: +", "", line)  # a condition on the environment's name
                    yield Line(line.lstrip("-! "), cwd, path, _LAUNCHER, is_ignored=line.startswith("-"))


def tox_sections(setting: Setting, files: Files) -> dict[str, dict[str, Any]] | None:
    """Return the deciding keys for the environments in `setting.keys`, or None if tox would ignore the file."""
    document = load(setting.path, files)
    if setting.path.endswith("pyproject.toml"):
        document = value_at(document, "tool", "tox")
        if isinstance(legacy := value_at(document, "legacy_tox_ini"), str):
            document = load("tox.ini", files._replace(read=lambda _: legacy))
    if not isinstance(document, dict) or files.read(setting.path) is None:
        return None
    if setting.path.endswith("setup.cfg") and "tox:tox" not in document:
        return None
    sections = {name: table for name, table in document.items() if isinstance(table, dict)}
    sections |= {f"testenv:{route[1]}": table for route, table in select(document, ("env", "*")).items()}
    core = sections.get("tox") or sections.get("tox:tox") or document
    listed = " ".join(map(str, as_list(core.get("env_list", core.get("envlist")))))
    names = {each for name in setting.keys or [listed] for each in _tox_names(name)}
    found = {"tox": _deciding(core)}
    if setting.keys:
        found["tox"] = {key: value for key, value in found["tox"].items() if key not in ("env_list", "envlist")}
    for name, table in sections.items():
        is_selected = not names or "ALL" in names or not names.isdisjoint(_tox_names(name.removeprefix("testenv:")))
        if name in ("testenv", "env_run_base", "env_base") or (name.startswith("testenv:") and is_selected):
            found[name] = _deciding(table) if name != "env_base" else table
    for _ in sections:  # a value can refer to another section, which can refer to a third
        text = str(found)
        wanted = re.findall(r"\{\[([^\]]+)\](\w+)\}", text)
        wanted += [(f"testenv:{name}", key) for name, key in re.findall(r"'of': \['env', '([^']+)', '(\w+)'", text)]
        bases = re.findall(r"[\w:.-]+", " ".join(str(table.get("base", "")) for table in found.values()))
        wanted += [(name, key) for name in bases for key in _deciding(sections.get(name))]
        for name, key in wanted:
            found.setdefault(name, {})[key] = value_at(sections, name, key)
    return {name: table for name, table in found.items() if table}


def _deciding(table: Any) -> dict[str, Any]:
    return {route[0]: value for route, value in select(table, (_TOX_KEYS,)).items()}


def _tox_names(text: str) -> list[str]:
    """Expand a list such as `py{311,312}-unit, lint`."""
    names = re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", text)
    for name in names:  # the list grows meanwhile
        if (group := re.search(r"\{([^{}]*)\}", name)) and len(names) < 1000:
            names += [name.replace(group[0], choice.strip(), 1) for choice in group[1].split(",")]
    return names


def _tox_text(value: Any) -> str:
    if isinstance(value, list):
        return shlex.join(filter(None, (_tox_text(word) for word in value if isinstance(word, str))))
    text = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", str(value).strip())
    text = re.sub(r"\{env_?python\}", "python", text).replace("{/}", "/")
    text = re.sub(r"\{env_?bin_?dir\}/|\{\[[^{}]*\}", "", text)
    return re.sub(r"\{(?:posargs|env:\w+):?([^{}]*)\}", r"\1", text)


def nox_steps(call: Invocation, files: Files) -> Iterator[Setting | Line]:
    path = joined(call.cwd, next(iter(_values(call, "-f", "--noxfile")), "noxfile.py"))
    names = [re.sub(r"-\d.*|\(.*", "", name) for name in _values(call, "-s", "-e", "--session", "--sessions")]
    if _values(call, "-k", "-t", "--tags", "--keywords") or any("$" in name for name in names):
        names = ["*"]
    setting = Setting(path, tuple(names), "nox")
    yield setting
    for command in nox_code(setting, files)[1]:
        yield Line(command, posixpath.dirname(path) or ".", path, _LAUNCHER)


def nox_code(setting: Setting, files: Files) -> tuple[str, list[str]]:
    """Return a noxfile's code without its installs, docstrings and unused sessions, and the commands that it runs."""
    text = files.read(setting.path) or ""
    if files.cache is None:
        return _read_noxfile(text, setting.keys)
    return files.cache.remember(("noxfile", text, setting.keys), lambda: _read_noxfile(text, setting.keys))


def _read_noxfile(text: str, names: tuple[str, ...]) -> tuple[str, list[str]]:
    import ast

    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return text, []

    def is_inert(node: ast.AST) -> bool:
        if not isinstance(node, ast.Expr):
            return False
        is_install = isinstance(node.value, ast.Call) and getattr(node.value.func, "attr", "") == "install"
        return is_install or isinstance(node.value, ast.Constant)

    for node in ast.walk(module):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not is_inert(each)]
    sessions: dict[ast.stmt, str] = {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and "session" in (marks := str([*map(ast.unparse, node.decorator_list)])):
            renamed = re.search(r"\bname='([^']+)'", marks)
            sessions[node] = f"{node.name}|{re.escape(renamed[1])}" if renamed else node.name
    runs_all = "*" in names or not (names or "options.sessions" in text)
    kept = [
        node for node in module.body if node not in sessions or (runs_all and "default=False" not in ast.unparse(node))
    ]
    for _ in sessions:  # a session can call or notify another
        mentioned = " ".join([*names, *map(ast.unparse, kept)])
        kept += [
            node for node, name in sessions.items() if node not in kept and re.search(rf"\b(?:{name})\b", mentioned)
        ]
    module.body = [node for node in module.body if node in kept]
    calls = (
        node for node in ast.walk(module) if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "run"
    )
    commands = ([str(arg.value) if isinstance(arg, ast.Constant) else "$_" for arg in call.args] for call in calls)
    return ast.dump(module), [shlex.join(words) for words in commands]


def _values(call: Invocation, *options: str) -> list[str]:
    """Return the values of these options, which may be repeated, attached, or separated by commas or spaces."""
    values = []
    is_value = False
    for word in call.argv[1:]:
        if word == "--":
            break
        if word.startswith("-"):
            name, _, word = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:].lstrip("="))
            is_value = name in options
        if is_value:
            values += re.findall(r"(?:[^,{}]|\{[^{}]*\})+", word)
    return values
