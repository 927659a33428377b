"""Reads and edits a client's JSON or TOML configuration file."""

from pathlib import Path
from typing import Any

from checks.config import toml_edits
from checks.config.user_files import UserFile
from checks.errors import GateError
from checks.files.nesting import parse_toml
from gate.clients import jsonc


class ConfigFile(UserFile):
    def __init__(self, root: Path, name: str) -> None:
        if not (root / name).resolve().is_relative_to(root):
            message = f"{name} leads out of the project, to {(root / name).resolve()}"
            raise GateError("INVALID_INPUT", message, "Only a project's own files are edited.")
        super().__init__(root / name)
        self.name = name
        self._is_toml = name.endswith(".toml")

    def get(self, *path: str) -> Any:
        """Return the value at `path`, or None."""
        try:
            value = parse_toml(self.text) if self._is_toml else jsonc.loads(self.text.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise self.malformed(str(error)) from None
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                raise self.malformed(f"{'.'.join(path[:depth]) or 'the file'} should contain keys and values")
            if key not in value:
                return None
            value = value[key]
        return value

    def get_list(self, *path: str) -> list[Any]:
        value = self.get(*path)
        if not isinstance(value, list | None):
            raise self.malformed(f"{'.'.join(path)} should be a list")
        return value or []

    def append(self, path: list[str], item: object) -> None:
        if items := self.get_list(*path):
            self.put([*path, len(items)], item)
        else:
            self.put([*path], [item])

    def put(self, path: list[str | int], value: object) -> None:
        if self._is_toml:
            self.text = toml_edits.put(self.text, [str(key) for key in path], value, self.name)
        else:
            self.text = jsonc.put(self.text if self.text.strip() else "{}\n", path, value)

    def malformed(self, cause: str) -> GateError:
        return GateError("INVALID_INPUT", f"{self.name} is malformed: {cause}", "Repair it; nothing was changed.")
