"""The `verify` command."""

from typing import Annotated

from typer import Argument, Option

from gate.accept.policy import Overrides
from gate.cli.options import Clean, Context, OverrideReason, allow_option
from gate.cli.verifying import run_verify
from gate.verify.reuse import Options


def verify_command(
    ctx: Context,
    checks: Annotated[list[str] | None, Argument(metavar="[CHECK]...", help="Run only these checks.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Run every check, and reuse no earlier pass.")] = False,
    clean: Clean = False,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first failure.")] = False,
    allow_protected: Annotated[bool, allow_option("allow_protected")] = False,
    override_reason: OverrideReason = None,
) -> None:
    """Run the checks on this worktree and record the verdict.

    The checks come from foremerge.toml on the trunk. Exits 0 for VERIFIED, 1 for FAILED and 3 for UNVERIFIED.
    """
    overrides = Overrides(allow_protected=allow_protected, reason=override_reason)
    overrides.validate()
    run_verify(ctx.obj, Options(checks or (), fresh, clean, fail_fast), overrides.protected_because)
