"""The pytest settings that decide which tests run."""

import configparser
import posixpath
import tomllib
from collections.abc import Callable
from typing import Any

# In pytest's order of precedence, each with the table or section that pytest reads.
CONFIG_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def selection(path: str, read: Callable[[str], str | None]) -> dict[str, object] | None:
    """Return `addopts` and `testpaths` from one file, or None if pytest would ignore the file."""
    name = posixpath.basename(path)
    text = read(path)
    if text is None:
        return None
    try:
        section = _toml_table(text, CONFIG_FILES[name]) if name.endswith(".toml") else _ini(text, CONFIG_FILES[name])
    except (ValueError, AttributeError, configparser.Error):
        return {"unreadable": text} if "addopts" in text or "testpaths" in text else None
    if section is None:
        return {} if "pytest" in name else None
    values = {key: section[key] for key in ("addopts", "testpaths") if key in section}
    return {key: value.split() if isinstance(value, str) else value for key, value in values.items()}


def effective_selection(folder: str, read: Callable[[str], str | None]) -> dict[str, object] | None:
    """Return the settings that pytest would use in `folder`. Even an empty pytest.ini overrides pyproject.toml."""
    found = (selection(posixpath.join(folder, name), read) for name in CONFIG_FILES)
    return next((entries for entries in found if entries is not None), None)


def _toml_table(text: str, name: str) -> dict[str, Any] | None:
    table: Any = tomllib.loads(text)
    for key in name.split("."):
        table = table.get(key) if table else None
    return None if table is None else dict(table.get("ini_options", table))


def _ini(text: str, name: str) -> dict[str, Any] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return dict(parser[name]) if parser.has_section(name) else None
