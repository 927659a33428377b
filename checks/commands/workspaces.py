"""Finds the packages that a workspace file includes."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from checks.commands.documents import as_list, load, value_at
from checks.commands.invocations import Files, Setting
from checks.files.checkout import joined, parent_folders


class _Format(NamedTuple):
    tool: str
    manifest: str
    members: tuple[str, ...]
    excluded: tuple[str, ...] | None = None


_FORMATS = {
    "pnpm-workspace.yaml": _Format("node", "package.json", ("packages",)),
    "package.json": _Format("node", "package.json", ("workspaces",)),
    "lerna.json": _Format("node", "package.json", ("packages",)),
    "deno.json": _Format("deno", "deno.json", ("workspace",)),
    "Cargo.toml": _Format("cargo", "Cargo.toml", ("workspace", "members"), ("workspace", "exclude")),
    "go.work": _Format("go", "go.mod", ("use",)),
    "pyproject.toml": _Format(
        "uv", "pyproject.toml", ("tool", "uv", "workspace", "members"), ("tool", "uv", "workspace", "exclude")
    ),
}


def workspace_settings(tool: str, cwd: str, *keys: str) -> Iterator[Setting]:
    names = [name for name, each in _FORMATS.items() if each.tool == tool]
    return (Setting(joined(folder, name), keys, "members") for folder in parent_folders(cwd) for name in names)


def dropped_packages(setting: Setting, old: Files, new: Files) -> list[str]:
    """Return the folders of the packages that still exist but that the workspace file no longer includes."""
    existing = set(new.named(_FORMATS[posixpath.basename(setting.path)].manifest))
    dropped = (_members(setting, old) - _members(setting, new)) & existing
    return sorted(posixpath.dirname(manifest) or "." for manifest in dropped)


def _members(setting: Setting, files: Files) -> set[str]:
    root, name = posixpath.split(setting.path)
    _, manifest, members, excluded = _FORMATS[name]
    document = load(setting.path, files)

    def matching(patterns: list[Any]) -> set[str]:
        expressions = [_expression(joined(root, str(pattern), manifest)) for pattern in patterns]
        return {path for path in files.named(manifest) if any(re.fullmatch(each, path) for each in expressions)}

    listed = value_at(document, *members)
    patterns = [str(each) for each in as_list(listed.get("packages") if isinstance(listed, dict) else listed)]
    found = matching([each for each in patterns if not each.startswith("!")])
    found -= matching([each[1:] for each in patterns if each.startswith("!")])
    if excluded:
        found -= matching([f"{each}/**" for each in as_list(value_at(document, *excluded))])
    if name != "Cargo.toml":
        return found
    own = {setting.path} if "package" in document else set()
    if "default-members" not in setting.keys:
        return found | own
    defaults = value_at(document, "workspace", "default-members")
    return (own or found) if defaults is None else matching(as_list(defaults)) & (found | own)


def _expression(glob: str) -> str:
    """Translate a glob with `**`, `{a,b}` and `[ab]` into a regular expression."""

    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if len(token) > 2 and token[0] == "{":
            return f"(?:{'|'.join(map(_expression, token[1:-1].split(',')))})"
        if len(token) > 2 and token[0] == "[":
            return token.replace("[!", "[^")
        return {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}.get(token, re.escape(token))

    return re.sub(r"(?s)\*\*/|\{[^{}]+\}|\[!?(?:a-z|A-Z|0-9|\w)+\]|.", translate, glob)
