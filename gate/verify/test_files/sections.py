"""Puts the base's test and lint settings into a file that also configures the product, such as pyproject.toml."""

import copy
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

Document = dict[str, Any]
Key = tuple[str, ...]

_LINT_TOOLS = r"""(?x) ruff | black | isort | flake8 | pylint.* | mypy.* | pydantic-mypy | (based)?pyright
    | ty | pyrefly | bandit | codespell | pycodestyle | pep8 | pydocstyle | importlinter.* | vulture | yapf
    | typos | autoflake | eslintConfig | eslintIgnore | prettier | stylelint | xo | standard | knip"""
_TEST_TOOLS = r"pytest.*|coverage.*|tox.*|testenv.*|nosetests|inline-snapshot|jest|vitest|mocha|ava|tap|nyc|c8"
_TOX_INSTALLS = ("deps", "extras", "dependency_groups", "requires")
_CARGO_TARGET_FLAGS = ("test", "doctest", "harness")
_TYPE_CHECKING = r"""(?x) strict.* | no(Implicit|Unused|Unchecked|Fallthrough|Property|Check|Resolve).* | alwaysStrict
    | allow(Un|Js).* | checkJs | skip.* | suppress.* | exactOptionalPropertyTypes | useUnknownInCatchVariables
    | forceConsistentCasingInFileNames | noStrictGenericChecks | noEmitOnError"""
_JSON_STRING = r'("(?:\\.|[^"\\])*")'


def is_mixed(path: str) -> bool:
    manifests = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "package.json", "Cargo.toml")
    return posixpath.basename(path) in manifests or is_tsconfig(path) or is_vite_config(path)


def is_tsconfig(path: str) -> bool:
    return re.fullmatch(r"[tj]sconfig([.-].+)?\.json", posixpath.basename(path)) is not None


def is_vite_config(path: str) -> bool:
    return re.fullmatch(r"vite\.config\.[cm]?[jt]s", posixpath.basename(path)) is not None


def describe(path: str, text: str) -> str:
    """Return a file's test and lint settings as JSON, or nothing if it is malformed."""
    try:
        document = _load(path, text)
        return json.dumps([_get(document, key) for key in _keys(path, document, lint_only=False)], default=str)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return ""


def with_base_settings(path: str, old: str, new: str, *, lint_only: bool, existing: set[str]) -> str:
    """Return `new` with the settings of `old`: `new` itself if they mean the same, `old` if either is malformed.

    A missing file is passed as "". `existing` has the files that the base and the candidate both have.
    """
    if is_vite_config(path):
        from gate.verify.test_files.vite_config import with_base_test_key

        return new if lint_only else with_base_test_key(old, new)
    try:
        base, candidate = _load(path, old), _load(path, new)
        merged = copy.deepcopy(candidate)
        for key in sorted({*_keys(path, base, lint_only=lint_only), *_keys(path, candidate, lint_only=lint_only)}):
            _put(merged, key, _get(base, key))
        if is_tsconfig(path):
            _restore_checked_files(posixpath.dirname(path), base, merged, existing)
        elif path.endswith("Cargo.toml") and not lint_only:
            _restore_cargo_targets(base, merged)
        elif posixpath.basename(path) in ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"):
            _keep_tox_installs(candidate, merged)
        if merged == candidate:
            return new
        return old if merged == base else _dump(path, merged)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return old


def with_base_paths(path: str, old: str, new: str, is_imported: Callable[[str], bool]) -> str:
    """Return a tsconfig with the `paths` of `old`. A new alias stays, unless the base imports what it matches."""
    try:
        base, candidate = _load(path, old), _load(path, new)
        merged = copy.deepcopy(candidate)
        key = ("compilerOptions", "paths")
        was, now = _get(base, key) or {}, _get(candidate, key) or {}
        paths = {name: now[name] for name in now if name not in was and not is_imported(name)} | was
        if paths != now:
            _put(merged, key, paths)
        if base_url := _get(base, ("compilerOptions", "baseUrl")):
            _put(merged, ("compilerOptions", "baseUrl"), base_url)
        return new if merged == candidate else _dump(path, merged)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return old


def _keys(path: str, document: Document, *, lint_only: bool) -> Iterator[Key]:
    tools = _LINT_TOOLS if lint_only else f"{_LINT_TOOLS}|{_TEST_TOOLS}"
    if is_tsconfig(path):
        options = document.get("compilerOptions", {})
        yield from (("compilerOptions", name) for name in options if re.fullmatch(_TYPE_CHECKING, name))
        yield from [("exclude",), ("extends",)]
    elif path.endswith("Cargo.toml"):
        yield from [("lints",), ("workspace", "lints")]
        if not lint_only:
            yield from [("test",), ("package", "autotests"), ("profile", "test")]
            yield from (("lib", flag) for flag in _CARGO_TARGET_FLAGS)
    elif path.endswith("pyproject.toml"):
        yield from (("tool", name) for name in document.get("tool", {}) if re.fullmatch(tools, name))
        if not lint_only:
            yield ("tool", "hatch", "envs", "hatch-test")
    else:
        is_all_tests = path.endswith("tox.toml")
        yield from ((name,) for name in document if is_all_tests or re.fullmatch(tools, name.removeprefix("tool:")))


def _restore_checked_files(folder: str, base: Document, merged: Document, existing: set[str]) -> None:
    """Make a tsconfig check at least the files that the base's did. It may check more."""
    lists = ("files", "include")
    if not any(name in base for name in lists):
        for name in lists:
            merged.pop(name, None)
    for name in (*lists, "references"):
        for entry in base.get(name, []):
            target = entry["path"] if name == "references" else re.sub(r"[^/]*[*?].*", "", entry)
            target = posixpath.normpath(posixpath.join(folder, target))
            still_exists = any(target in (".", path) or path.startswith(f"{target}/") for path in existing)
            if still_exists and entry not in merged.get(name, []):
                merged.setdefault(name, []).append(entry)


def _restore_cargo_targets(base: Document, merged: Document) -> None:
    for kind in ("bin", "example"):
        before = {target.get("name"): target for target in base.get(kind, [])}
        for target in merged.get(kind, []):
            for flag in _CARGO_TARGET_FLAGS:
                _put(target, (flag,), before.get(target.get("name"), {}).get(flag))


def _keep_tox_installs(candidate: Document, merged: Document) -> None:
    """Keep the packages that the candidate has tox install, because its code may need them."""
    for name, table in candidate.items():
        if isinstance(table, dict) and isinstance(merged.get(name), dict) and re.match(r"tool$|tox|testenv|env", name):
            merged[name] = dict(merged[name])
            merged[name].update({key: table[key] for key in _TOX_INSTALLS if key in table})
            _keep_tox_installs(table, merged[name])


def _get(document: Any, key: Key) -> Any:
    for name in key:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _put(document: Document, key: Key, value: Any) -> None:
    if value is not None:
        for name in key[:-1]:
            document = document.setdefault(name, {})
        document[key[-1]] = value
    elif parent := _get(document, key[:-1]):
        parent.pop(key[-1], None)
        if not parent and key[:-1]:
            _put(document, key[:-1], None)


def _load(path: str, text: str) -> Document:
    if path.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    if path.endswith(".json"):
        without_comments = re.sub(rf"(?s){_JSON_STRING}|//[^\n]*|/\*.*?\*/", r"\1", text)
        return dict(json.loads(re.sub(rf"{_JSON_STRING}|,(?=\s*[\]}}])", r"\1", without_comments).strip() or "{}"))
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    vars(parser)["optionxform"] = str
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _dump(path: str, document: Document) -> str:
    if path.endswith(".toml"):
        import tomli_w

        return tomli_w.dumps(document)
    if path.endswith(".json"):
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    lines = []
    for name, section in document.items():
        lines += [f"[{name}]", *(f"{key} = {value}".replace("\n", "\n    ") for key, value in section.items()), ""]
    return "\n".join(lines)
