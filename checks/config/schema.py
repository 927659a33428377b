"""Validates foremerge.toml. A broken registry is an error, never an empty registry."""

import graphlib
import posixpath
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from checks.config.registry import (
    DEFAULT_TIMEOUT_SECONDS,
    ID_VARIABLE,
    MAX_CHECKS,
    PLACEHOLDER,
    Command,
    Policy,
    refuse_oversize,
)
from checks.config.validation import first_problem, nearest, read_toml
from checks.errors import GateError
from checks.text import MAX_TEXT_BYTES


def validate(content: bytes, source: str) -> dict[str, Any]:
    """Return the registry with defaults filled in, for `Registry.from_validated`. `source` names it in errors."""
    refuse_oversize(len(content), source)
    data = read_toml(content, source, "INVALID_REGISTRY")
    if isinstance(data.get("checks"), dict) and len(data["checks"]) > MAX_CHECKS:
        raise GateError("RESOURCE_LIMIT", f"{source} has more than {MAX_CHECKS} checks", "Merge some of them.")
    try:
        return _Registry.model_validate(data).model_dump(by_alias=True)
    except ValidationError as error:
        raise GateError("INVALID_REGISTRY", f"{source}: {first_problem(error)}") from None


def _text(value: str) -> str:
    if len(value.encode()) > MAX_TEXT_BYTES:
        raise ValueError("is longer than 64 KiB")
    if "\0" in value:
        raise ValueError("contains a NUL character")
    return value


def _command(value: object) -> Command:
    if any("\u00a0" in str(word) for word in (value if isinstance(value, list) else [value])):
        raise ValueError("contains a no-break space (U+00A0), common in text copied from the web; use a plain space")
    if isinstance(value, str) and value.strip():
        if all(line.lstrip().startswith("#") for line in value.strip().splitlines() if line.strip()):
            raise ValueError("is only a comment, so it would always pass")
        return _text(value)
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value) and value[0].strip():
        for operator in {"&&", "||", "|"}.intersection(value):
            raise ValueError(f"a list runs without a shell, so {operator} would be an argument; write it as one string")
        return [_text(word) for word in value]
    raise ValueError('should be a list of strings, such as ["pytest", "-q"], or a shell command, and not empty')


def _folder(value: str) -> str:
    path = posixpath.normpath(_text(value))
    if posixpath.isabs(path) or path.split("/")[0] in ("..", ".git", "~"):
        raise ValueError(f"{value!r} should be a path inside the worktree, from its root")
    return path


def _below_root(value: str) -> str:
    if (path := _folder(value)) == ".":
        raise ValueError("should be a path below the worktree's root")
    return path


def _pattern(value: str) -> str:
    if not value.strip() or "\n" in value or ".." in value.split("/"):
        raise ValueError(f"{value!r} should be a gitignore pattern, from the worktree's root")
    return "*" if value.strip() in (".", "./") else re.sub(r"^(!?)\./", r"\1/", _text(value.strip()))


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.:/@+ -]{0,79}", value):
        raise ValueError("a name has up to 80 letters, digits and . : / @ + _ -, and starts with a letter or digit")
    return value


def _variable(value: str) -> str:
    if not value or "=" in value:
        raise ValueError(f"{value!r} should be the name of a variable")
    return _text(value)


def _shell_variable(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,79}", value):
        raise ValueError(f"{value[:80]!r} should be the name of a variable, such as WEB_PORT")
    if value in (ID_VARIABLE, "id", "PATH", "HOME"):
        raise ValueError(f"{value} is reserved")
    return value


def _template(value: str) -> str:
    if not value.replace("\n", "").isprintable():
        raise ValueError("contains a control character")
    if match := re.search(r"\$\{(\w+)\}", value):
        raise ValueError(f"no shell expands {match[0]}; write {{id}}, or a name from `ports` in braces")
    return _text(value)


_Command = Annotated[Any, PlainValidator(_command)]
_Folder = Annotated[str, AfterValidator(_folder)]
_Name = Annotated[str, AfterValidator(_name)]
_Path = Annotated[str, AfterValidator(_below_root)]
_Pattern = Annotated[str, AfterValidator(_pattern)]
_ShellVariable = Annotated[str, AfterValidator(_shell_variable)]
_Template = Annotated[str, AfterValidator(_template)]
_Text = Annotated[str, AfterValidator(_text)]
_Variable = Annotated[str, AfterValidator(_variable)]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in valid and key in ("policy", "protected"):
                raise ValueError(f"{key!r} belongs at the top of the file, above every [table]")
            if key not in valid:
                raise ValueError(f"unknown key {key[:80]!r}; {nearest(key, valid)}")
        return data


class _Check(_Table):
    command: _Command
    timeout_seconds: float = Field(float(DEFAULT_TIMEOUT_SECONDS), gt=0, le=86400)
    cwd: _Folder = "."
    after: list[str] = []
    needs: list[_Path] | None = None
    inputs: Annotated[list[_Pattern], Field(min_length=1)] | None = None
    env: dict[_Variable, _Text] = {}
    pass_env: list[_Variable] = []
    exclusive: list[_Text] = []
    rewrites: list[_Pattern] = []
    reuse: bool = True
    report: _Path | None = None
    retries: int = Field(0, ge=0, le=10)
    stage: Literal["verify", "land"] = "verify"
    trace: bool = True
    shared_ports: list[Annotated[int, Field(ge=1, le=65535)]] = []


class _Dependency(_Table):
    setup: _Command = None
    cwd: _Folder = "."
    inputs: list[_Pattern] = []
    copy_: bool = Field(False, alias="copy")


class _Landing(_Table):
    remote: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    strategy: Literal["merge", "squash"] = "merge"
    mode: Literal["queue", "manual", "pull-request"] = "queue"
    open: _Command = None


class _Tests(_Table):
    changes: Literal["review", "allow"] = "review"
    paths: list[_Pattern] = []


class _Worktree(_Table):
    ports: Annotated[list[_ShellVariable], Field(max_length=50)] = []
    env: dict[_ShellVariable, _Template] = {}
    setup: _Command = None
    teardown: _Command = None

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name in self.ports:
            if self.ports.count(name) > 1 or name in self.env:
                raise ValueError(f"{name} is defined twice")
        known = ["id", *self.ports]
        for variable, template in self.env.items():
            for match in re.finditer(PLACEHOLDER, template):
                if match["name"] and match["name"] not in known:
                    raise ValueError(f"env.{variable}: unknown {match[0][:80]}; {nearest(match['name'], known)}")
        return self


class _Registry(_Table):
    policy: Policy = "strict"
    protected: list[_Pattern] = []
    checks: dict[_Name, _Check] = {}
    dependencies: dict[_Path, _Dependency] = {}
    landing: _Landing = _Landing()
    tests: _Tests = _Tests()
    worktree: _Worktree = _Worktree()

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for name, check in self.checks.items():
            for earlier in check.after:
                if earlier not in self.checks:
                    raise ValueError(f"checks.{name}.after: no check {earlier!r}; {nearest(earlier, self.checks)}")
                if (check.stage, self.checks[earlier].stage) == ("verify", "land"):
                    raise ValueError(f'checks.{name}.after: {earlier!r} has stage = "land", so this check needs it too')
            for path in check.needs or ():
                if path not in self.dependencies:
                    raise ValueError(f"checks.{name}.needs: no dependency {path!r}; {nearest(path, self.dependencies)}")
        try:
            graphlib.TopologicalSorter({name: check.after for name, check in self.checks.items()}).prepare()
        except graphlib.CycleError as cycle:
            raise ValueError(f"`after` forms a cycle: {' > '.join(cycle.args[1])}") from None
        return self
