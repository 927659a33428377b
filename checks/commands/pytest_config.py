"""The pytest settings that decide which tests run."""

import posixpath
from collections.abc import Callable

from checks.commands.documents import parse, value_at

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
    document = parse(path, text)
    if "unreadable" in document:
        return document if "addopts" in text or "testpaths" in text else None
    section = value_at(document, *CONFIG_FILES[name].split("."))
    if not isinstance(section, dict):
        return {} if "pytest" in name else None
    section = section.get("ini_options", section)
    values = {key: section[key] for key in ("addopts", "testpaths") if key in section}
    return {key: value.split() if isinstance(value, str) else value for key, value in values.items()}


def effective_selection(folder: str, read: Callable[[str], str | None]) -> dict[str, object] | None:
    """Return the settings that pytest would use in `folder`. Even an empty pytest.ini overrides pyproject.toml."""
    found = (selection(posixpath.join(folder, name), read) for name in CONFIG_FILES)
    return next((entries for entries in found if entries is not None), None)
