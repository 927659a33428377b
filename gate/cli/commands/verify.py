from typing import Annotated

from typer import Argument, Option

from gate.accept.policy import Overrides
from gate.cli.app import Context
from gate.cli.options import AllowProtected, Clean, OverrideReason
from gate.cli.verifying import run_verify
from gate.verify.pipeline import Options

PANEL = "The gate"


def command(
    ctx: Context,
    checks: Annotated[list[str] | None, Argument(metavar="[CHECK]...", help="Run only these.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Run every check, even where a pass could be reused.")] = False,
    clean: Clean = False,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first failure.")] = False,
    allow_protected: AllowProtected = False,
    override_reason: OverrideReason = None,
) -> None:
    """Run the trunk's checks on this worktree and record the verdict.

    Exits 0 for VERIFIED, 1 for FAILED and 3 for UNVERIFIED.
    """
    overrides = Overrides(allow_protected=allow_protected, reason=override_reason)
    overrides.validate()
    run_verify(ctx.obj, Options(checks or (), fresh, clean, fail_fast), overrides.protected_because)
