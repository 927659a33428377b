"""Recognises the errors with which a tool says that it could not start its work in this worktree."""

import re
from collections.abc import Iterator

from checks.context import CheckContext
from checks.findings import Finding, blocker
from checks.hints import VERIFY_CLEAN


def tool_failures(context: CheckContext, output: str) -> Iterator[Finding]:
    checkout = context.checkout
    programs = {call.program for call in context.invocations}
    outer = next((other for other in checkout.others if checkout.root.is_relative_to(other)), None)
    # Biome matches its ignore patterns against the whole path, including the folders above the worktree.
    if outer and "biome" in programs and "No files were processed in the specified paths" in output:
        message = f"Biome read no files. It likely ignores {checkout.root.relative_to(outer)}, where this worktree is"
        advice = VERIFY_CLEAN.hint("{line}  # or, in biome.json, anchor the pattern: `!.claude`, not `!**/.claude`")
        yield blocker("repository", "biome.json", message, advice=advice)
    missing = re.search(r"(?m)^error: No interpreter found for (Python [\w.<>=!~,* ]+?) in ", output)
    if missing and "uv" in programs:
        yield blocker("wrong-version", "python", f"uv cannot find {missing[1]}", advice="uv python install")
