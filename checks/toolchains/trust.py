"""Finds the direnv and mise files that a check loads, and asks those tools whether the user trusts them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from checks.context import CheckContext, uncertain
from checks.files.checkout import joined, parent_folders
from checks.files.memo import Reads, memoised
from checks.files.package_managers import NODE_MANAGERS
from checks.findings import blocker
from checks.hints import DOCTOR_FIX
from checks.programs import BASIC_TOOLS, manager_of, output_of

_MISE_GLOBS = """mise.toml .mise.toml mise.*.toml .mise.*.toml mise/config*.toml .mise/config*.toml .config/mise*.toml
    .config/mise/*.toml .config/mise/conf.d/*.toml .mise/conf.d/*.toml mise/conf.d/*.toml""".split()  # noqa: SIM905


class Config(NamedTuple):
    """The files in one folder that a tool loads only if the user trusts them."""

    tool: str
    program: str
    folder: Path
    env: dict[str, str]

    def files(self) -> list[Path]:
        if self.tool == "direnv":
            return [path for path in (self.folder / ".envrc", self.folder / ".env") if path.is_file()][:1]
        files = [path for pattern in _MISE_GLOBS for path in sorted(self.folder.glob(pattern))]
        return files + list(self.folder.glob(".tool-versions")) if files else []

    def status(self) -> str | None:
        """Return `trusted`, `untrusted` or `denied`, or None if the tool would load nothing from this folder."""
        if not self.files():
            return None
        if self.tool == "direnv":
            output = output_of([self.program, "status"], self.folder, self.env)
            found = re.search(r"(?ms)^Found RC path (.*?)$.*^Found RC allowed (\w+)$", output)
            if not found or Path(found[1]).parent != self.folder:
                return None
            return {"0": "trusted", "true": "trusted", "2": "denied"}.get(found[2], "untrusted")
        for line in output_of([self.program, "trust", "--show"], self.folder, self.env).splitlines():
            folder, _, status = line.rpartition(": ")
            if Path(re.sub(r"^~(?=/|$)", lambda _: self.env.get("HOME", "~"), folder)) == self.folder:
                return status if status in ("trusted", "untrusted") else "denied"
        return None

    def trust_command(self) -> list[str]:
        return [self.program, "allow" if self.tool == "direnv" else "trust", str(self.files()[0])]


def configs_of(context: CheckContext) -> list[Config]:
    """Return what the check needs to be trusted, outermost first. A check may also grant the trust itself."""
    root, found = context.checkout.root, {}
    for tool, program, cwd in _loaders(context):
        if any(call.program == tool and call.operands[:1] in (["allow"], ["trust"]) for call in context.invocations):
            continue
        folders = parent_folders(cwd)
        if tool == "direnv":  # it loads only the nearest file
            folders = [context.checkout.nearest(cwd, ".envrc") or "."]
        for folder in reversed(folders):
            found[tool, folder] = Config(tool, program, root / folder, context.env)
    return list(found.values())


def examine_trust(context: CheckContext) -> bool:
    """Report each file that is not trusted here, and return whether there is one."""
    untrusted = [config for config in configs_of(context) if _is_untrusted(context, config)]
    for config in untrusted:
        path = str(context.checkout.relative(config.files()[0]))
        command = f"{config.tool} {config.trust_command()[1]} {quote(path)}"
        advice = DOCTOR_FIX.hint(
            "{line}  # trusts it if you trust an identical file in another worktree. "
            "Otherwise a person must review it and run, in their worktree: {trust}",
            trust=command,
        )
        context.add(blocker("untrusted-config", path, f"{config.tool} does not trust {path} here", advice=advice))
    return bool(untrusted)


def _loaders(context: CheckContext) -> Iterator[tuple[str, str, str]]:
    """Yield each use of direnv or mise as its name, its program, and the folder whose settings it loads."""
    has_shims = "shims" in context.env["PATH"]
    runtimes = [uncertain("node", call.cwd) for call in context.invocations if call.program in NODE_MANAGERS]
    for call in (*context.invocations, *runtimes):
        if call.program in BASIC_TOOLS or not (has_shims or call.program in ("direnv", "mise")):
            continue
        if not (program := context.which(call)):
            continue
        if call.program == "direnv" and call.argv[1:2] in (("exec",), ("export",)):
            named = call.argv[2] if call.argv[1] == "exec" and call.argv[2:] else "."
            folder = context.checkout.relative(joined(call.cwd, "." if "$" in named else named))
            if folder:
                yield "direnv", program, folder
        elif call.program == "mise":
            yield "mise", program, joined(call.cwd, call.options.get("-C") or call.options.get("--cd") or ".")
        elif (manager := manager_of(program, context)) and os.path.basename(manager[0]) == "mise":
            yield "mise", manager[0], call.cwd


def _is_untrusted(context: CheckContext, config: Config) -> bool:
    """Whether the tool refuses the file. Only the answer that it does not is cached."""
    env, home = config.env, config.env.get("HOME", "")

    def ask(reads: Reads) -> bool:
        data = env.get("XDG_DATA_HOME", f"{home}/.local/share")
        settings = env.get("XDG_CONFIG_HOME", f"{home}/.config")
        if config.tool == "direnv":
            stores = [f"{data}/direnv/allow", f"{data}/direnv/deny"]
            stores.append(env.get("DIRENV_CONFIG", f"{settings}/direnv") + "/direnv.toml")
        else:
            state = env.get("MISE_STATE_DIR", env.get("XDG_STATE_HOME", f"{home}/.local/state") + "/mise")
            stores = [f"{state}/trusted-configs", f"{state}/ignored-configs"]
            stores.append(env.get("MISE_CONFIG_DIR", f"{settings}/mise") + "/config.toml")
        for path in (*map(Path, stores), Path(config.program), config.folder, *config.files()):
            reads.watch(path)
        return config.status() in ("untrusted", "denied")

    key = "trust", config.program, str(config.folder), sorted(env.items())
    return memoised(context.checkout, key, ask) and ask(Reads())
