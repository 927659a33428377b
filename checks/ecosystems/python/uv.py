"""Runs uv: the user's if there is one, or else the one that is installed with the gate."""

import configparser
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from checks.errors import GateError
from checks.programs import output_of, own_uv

_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}
_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")


def with_uv(command: str, env: dict[str, str], folder: Path) -> dict[str, str]:
    """Return a setup's environment with uv on PATH, and with pip's settings if uv does pip's job.

    `folder` is where a link to the gate's uv may be put. Its own folder has other programs too, such as Python.
    """
    if not re.search(r"\buv\b", command):
        return env
    folder.mkdir(parents=True, exist_ok=True)
    path = env.get("PATH", os.defpath)
    if shutil.which("uv", path=path):
        return _from_pip(env, folder) | env if re.search(r"\buv (?:pip|tool) ", command) else env
    (folder / "uv").unlink(missing_ok=True)
    (folder / "uv").symlink_to(own_uv())
    return _from_pip(env, folder) | env | {"PATH": f"{path}{os.pathsep}{folder}"}


def _from_pip(env: Mapping[str, str], empty_index: Path) -> dict[str, str]:
    """Translate pip's settings, which uv does not read, into uv's variables."""
    pip = _pip_settings(env)
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):  # uv has no variable for this
        pip |= {"index-url": empty_index.as_uri(), "extra-index-url": ""}
    if any(name in env for name in _INDEX_VARIABLES):
        pip |= {"index-url": "", "extra-index-url": ""}
    found = {name: " ".join(pip.get(key, "").split("\n")).strip() for key, name in _VARIABLES.items()}
    found["UV_FIND_LINKS"] = ",".join(os.path.expanduser(link) for link in pip.get("find-links", "").split())
    found["UV_HTTP_TIMEOUT"] = pip.get("timeout", pip.get("default-timeout", "")).partition(".")[0]
    if found["UV_INDEX"] or found["UV_FIND_LINKS"]:
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip takes the best version from any index
    return {name: value for name, value in found.items() if value}


def _pip_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Return the settings of `pip install`, from the files that pip reads and then the PIP_* variables."""
    home, chosen = env.get("HOME", ""), env.get("PIP_CONFIG_FILE", "")
    system = [f"{each}/pip/pip.conf" for each in env.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)]
    system.append("/etc/pip.conf")
    user = [f"{home}/.pip/pip.conf", f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/pip/pip.conf"]
    if sys.platform == "darwin":
        system.append("/Library/Application Support/pip/pip.conf")
        user.append(f"{home}/Library/Application Support/pip/pip.conf")
    files = [*system, chosen] if os.path.exists(chosen) else [*system, *user]
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in files if chosen != os.devnull else ():
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeDecodeError) as error:  # going on would install from the wrong index
            raise GateError("IO_ERROR", f"pip's settings in {file} are malformed", "Fix that file.") from error
        for name in sections.keys() & parser.sections():
            sections[name] |= {key.replace("_", "-"): value for key, value in parser[name].items()}
    variables = {name[4:].lower().replace("_", "-"): env[name] for name in env if name.startswith("PIP_") and env[name]}
    return sections["global"] | sections["install"] | variables


def pending_installs(folder: Path, prefix: str) -> set[str] | None:
    """Return the packages that `uv sync` would install at `prefix`. None if uv refuses the project."""
    options = ["--frozen", "--inexact", "--dry-run", "--offline", "--no-install-local", "--output-format=json"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    env |= {"UV_PROJECT_ENVIRONMENT": prefix, "UV_PYTHON": prefix, "UV_NO_CACHE": "1"}
    # The user's uv may be too old to answer in JSON, and the project may require a version that ours is not.
    for program in dict.fromkeys([own_uv(), shutil.which("uv") or own_uv()]):
        if answer := output_of([program, "sync", *options], folder, env):
            changes = json.loads(answer)["sync"].get("changes", [])
            return {each["name"] for each in changes if each["action"] in ("installed", "reinstalled")}
    return None
