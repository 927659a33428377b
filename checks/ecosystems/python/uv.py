"""Runs uv: the user's if there is one, or else the one that is installed with the gate."""

import json
import os
import shutil
from pathlib import Path

from checks.programs import output_of


def uv_program(path: str | None = None) -> str:
    from uv import find_uv_bin

    return shutil.which("uv", path=path) or find_uv_bin()


def pending_installs(folder: Path, prefix: str) -> set[str] | None:
    """Return the packages that `uv sync` would install at `prefix`. None if uv refuses the project."""
    from uv import find_uv_bin

    options = ["--frozen", "--inexact", "--dry-run", "--offline", "--no-install-local", "--output-format=json"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    env |= {"UV_PROJECT_ENVIRONMENT": prefix, "UV_PYTHON": prefix, "UV_NO_CACHE": "1"}
    # The user's uv may be too old to answer in JSON, and the project may require a version that ours is not.
    for program in dict.fromkeys([find_uv_bin(), uv_program()]):
        if answer := output_of([program, "sync", *options], folder, env):
            changes = json.loads(answer)["sync"].get("changes", [])
            return {each["name"] for each in changes if each["action"] in ("installed", "reinstalled")}
    return None
