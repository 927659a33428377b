"""Builds the environment variables for a check or a setup command."""

import json
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from checks.config.registry import Check
from checks.files.checkout import Checkout, parent_folders

# What `git rev-parse --local-env-vars` lists, and two related ones. A hook sets them, and they would point any Git
# that we start, or that a check starts in a scratch repository, at the hook's repository.
GIT_REPOSITORY_VARIABLES = frozenset(
    """GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_DIR
    GIT_GRAFT_FILE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_INTERNAL_SUPER_PREFIX GIT_NAMESPACE
    GIT_NO_REPLACE_OBJECTS GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_QUARANTINE_PATH GIT_REPLACE_REF_BASE
    GIT_SHALLOW_FILE GIT_WORK_TREE""".split()  # noqa: SIM905
)

# These say where tools and packages are. Variables that say what a tool should do (PYTEST_ADDOPTS, NODE_OPTIONS,
# GOFLAGS, MAKEFLAGS) can turn a failure into a pass, so they are not here, and neither are credentials.
ALLOWED_VARIABLES = frozenset(
    """HOME USER LOGNAME SHELL PATH TZ LANG LANGUAGE LOCALE_ARCHIVE TMPDIR TMP TEMP
    LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_DIR SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO NIX_SSL_CERT_FILE
    GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM
    VIRTUAL_ENV CONDA_PREFIX CONDA_EXE MAMBA_ROOT_PREFIX PYENV_ROOT PYENV_VERSION PYTHONUSERBASE WORKON_HOME
    PIP_CACHE_DIR PIP_CERT PIP_CONFIG_FILE PIP_DEFAULT_TIMEOUT PIP_DISABLE_PIP_VERSION_CHECK PIP_EXTRA_INDEX_URL
    PIP_FIND_LINKS PIP_INDEX_URL PIP_NO_INDEX PIP_TRUSTED_HOST
    UV_CACHE_DIR UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INDEX UV_INDEX_URL UV_LINK_MODE UV_NATIVE_TLS
    UV_NO_INDEX UV_OFFLINE UV_PYTHON_INSTALL_DIR UV_TOOL_DIR
    POETRY_CACHE_DIR POETRY_HOME POETRY_VIRTUALENVS_CREATE POETRY_VIRTUALENVS_IN_PROJECT POETRY_VIRTUALENVS_PATH
    NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL COREPACK_HOME COREPACK_NPM_REGISTRY YARN_CACHE_FOLDER
    NPM_CONFIG_CACHE NPM_CONFIG_REGISTRY NPM_CONFIG_USERCONFIG npm_config_cache npm_config_registry
    npm_config_userconfig PLAYWRIGHT_BROWSERS_PATH
    CARGO_HOME CARGO_NET_OFFLINE RUSTUP_HOME RUSTUP_TOOLCHAIN
    GOCACHE GOMODCACHE GONOSUMDB GOPATH GOPRIVATE GOPROXY GOROOT GOSUMDB GOTOOLCHAIN
    JAVA_HOME GRADLE_USER_HOME MAVEN_HOME ANDROID_HOME DOTNET_ROOT COMPOSER_HOME GEM_HOME GEM_PATH RBENV_ROOT
    RBENV_VERSION ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR MISE_CACHE_DIR MISE_CONFIG_DIR MISE_STATE_DIR MISE_OFFLINE
    MISE_TRUSTED_CONFIG_PATHS DIRENV_CONFIG
    CC CXX SDKROOT DEVELOPER_DIR PKG_CONFIG_PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH""".split()  # noqa: SIM905
)

_ACTIVE_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
VIRTUALENV_NAMES = (".venv", "venv")

_ESLINT_HOOK = Path(__file__).with_name("eslint_without_cache.cjs")
ESLINT_OPTION = f"--require {json.dumps(str(_ESLINT_HOOK), ensure_ascii=False)}"
"""What the gate adds to NODE_OPTIONS to turn off ESLint's cache."""


def check_environment(
    check: Check, checkout: Checkout, caller: Mapping[str, str], resources: dict[str, str]
) -> dict[str, str]:
    """Return the allowed variables, `pass_env`, `resources` and `env`. A later one takes precedence."""
    wanted = {name for name in caller if any(fnmatchcase(name, pattern) for pattern in check.pass_env)}
    allowed = wanted | ALLOWED_VARIABLES
    passed = {name: value for name, value in caller.items() if name in allowed}
    return _with_own_tools(_without_other_checkouts(passed, checkout) | resources | check.env, checkout, check.cwd)


def worktree_environment(checkout: Checkout, caller: Mapping[str, str], resources: dict[str, str]) -> dict[str, str]:
    """Return every variable of the caller, with this worktree's tools and resources, and no other worktree's."""
    return _with_own_tools(_without_other_checkouts(caller, checkout) | resources, checkout, ".")


def _with_own_tools(env: dict[str, str], checkout: Checkout, cwd: str) -> dict[str, str]:
    """Put the worktree's virtualenv and node_modules/.bin first on PATH."""
    folders = [checkout.root / folder for folder in parent_folders(cwd)]
    tools = [folder / "node_modules/.bin" for folder in folders]
    candidates = (folder / name for folder in folders for name in VIRTUALENV_NAMES)
    if virtualenv := next((path for path in candidates if (path / "pyvenv.cfg").is_file()), None):
        # Another active environment would supply the programs that this one lacks.
        env = _deactivated(env, ["VIRTUAL_ENV"]) | {"VIRTUAL_ENV": str(virtualenv)}
        tools.insert(0, virtualenv / "bin")
    entries = [str(folder) for folder in tools if folder.is_dir()] + env.get("PATH", os.defpath).split(os.pathsep)
    return env | {"PATH": os.pathsep.join(dict.fromkeys(entries))}


def setup_environment(checkout: Checkout, caller: Mapping[str, str], resources: dict[str, str]) -> dict[str, str]:
    """Keep the caller's credentials, but no active environment: an install would point it at this worktree."""
    return _deactivated(_without_other_checkouts(caller, checkout), list(_ACTIVE_ENVIRONMENTS)) | resources


def withheld_variables(output: str, env: Mapping[str, str], caller: Mapping[str, str]) -> list[str]:
    """Return the caller's variables that `output` mentions and that the check was not given."""
    named = set(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", output))
    return sorted(named & caller.keys() - env.keys() - GIT_REPOSITORY_VARIABLES - {"PWD", "OLDPWD", "TERM"})


def _deactivated(env: dict[str, str], variables: list[str]) -> dict[str, str]:
    result = {name: value for name, value in env.items() if name not in variables}
    if "VIRTUAL_ENV" in env and "PATH" in env:
        active = os.path.join(env["VIRTUAL_ENV"], "bin")
        result["PATH"] = os.pathsep.join(entry for entry in env["PATH"].split(os.pathsep) if entry != active)
    return result


def _without_other_checkouts(variables: Mapping[str, str], checkout: Checkout) -> dict[str, str]:
    def is_foreign(entry: str) -> bool:
        return entry.startswith("/") and checkout.foreign_owner(entry) is not None

    env = {}
    for name, value in variables.items():
        entries = [entry for entry in value.split(os.pathsep) if name == "HOME" or not is_foreign(entry)]
        if entries and name not in GIT_REPOSITORY_VARIABLES:
            env[name] = os.pathsep.join(entries)
    return env
