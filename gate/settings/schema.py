"""Validates the machine settings."""

import os
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from checks.config.validation import first_problem, nearest, read_toml
from checks.errors import GateError


class _Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOREMERGE_", env_ignore_empty=True)

    jobs: int | None = Field(None, ge=1, le=1024)
    worktrees_dir: str | None = None
    agent: Literal["claude", "codex", "cursor", "opencode", "gemini", "copilot"] | None = None
    trace: bool | None = None
    log_days: int | None = Field(None, ge=1, le=36500)
    remote_timeout_seconds: float | None = Field(None, gt=0, le=86400)
    landing_wait_seconds: float | None = Field(None, ge=0)

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[PydanticBaseSettingsSource, ...]:
        return sources["env_settings"], sources["init_settings"]


def validate(content: bytes, source: str) -> dict[str, Any]:
    """Return the settings that the environment or the file sets."""
    from_file = read_toml(content, source, "INVALID_SETTINGS")
    for key in from_file.keys() - _Settings.model_fields.keys():
        raise GateError("INVALID_SETTINGS", f"{source}: unknown key {key!r}; {nearest(key, _Settings.model_fields)}")
    try:
        return _Settings(**from_file).model_dump(exclude_none=True)
    except ValidationError as error:
        variable = f"FOREMERGE_{error.errors()[0]['loc'][0]}".upper()
        origin = variable if os.environ.get(variable) else source
        raise GateError("INVALID_SETTINGS", f"{origin}: {first_problem(error)}") from None
