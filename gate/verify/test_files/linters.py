"""Recognizes a check that only runs linters, formatters and type checkers."""

import re

from checks.commands.analysis import SHELLS, CommandAnalysis, Invocation
from checks.context import CheckContext
from checks.files.checkout import joined
from checks.files.package_managers import NODE_MANAGERS, PYTHON_MANAGERS

_LINTERS = frozenset(
    """actionlint autoflake bandit basedpyright biome black cargo-clippy cargo-fmt codespell dmypy dprint eslint flake8
    gofmt gofumpt goimports golangci-lint hadolint isort knip lint-imports markdownlint markdownlint-cli2 mypy oxfmt
    oxlint php-cs-fixer phpcs phpstan prettier psalm pycodestyle pydocstyle pyflakes pylint pyrefly pyright revive
    rubocop ruff rustfmt shellcheck shfmt standard standardrb staticcheck stylelint svelte-check tsc tsgo ty typos
    vue-tsc vulture xo yamllint yapf""".split()  # noqa: SIM905
)
_LINTING_VERBS = {"cargo": ("check", "clippy", "fmt"), "deno": ("check", "fmt", "lint"), "go": ("fmt", "vet")}
_WRAPPERS = {
    *"bundle bunx conda cross-env env just make nice nohup npm-run-all npx run-p run-s timeout uvx xargs".split(),  # noqa: SIM905
    *SHELLS,
    *PYTHON_MANAGERS,
    *NODE_MANAGERS,
}
_PLUMBING = frozenset(["cat", "dirname", "head", "mkdir", "sort", "tail", "tee"])


def is_linter(context: CheckContext) -> bool:
    """Whether every program that the check runs is a known linter, formatter or type checker."""
    analysis = context.analysis
    others = [call for call in analysis.invocations if not _lints(call)]
    if analysis.computed or len(others) == len(analysis.invocations):
        return False
    return all(_only_starts_others(call, analysis) for call in others)


def _lints(call: Invocation) -> bool:
    name = call.module if re.fullmatch(r"python[\d.]*", call.program) else call.program
    verb = next((word for word in call.operands if not word.startswith("+")), None)  # as in `cargo +nightly fmt`
    return (name or "").partition("@")[0] in _LINTERS or verb in _LINTING_VERBS.get(call.program, ())


def _only_starts_others(call: Invocation, analysis: CommandAnalysis) -> bool:
    """Whether a call has no result of its own. The analysis lists the programs that it starts separately."""
    verb = next(iter(call.operands), None)
    if call.program in PYTHON_MANAGERS:
        return verb in ("run", "sync", "install")
    if call.program == "bun":
        return verb != "test"
    if call.program == "git":
        return verb in ("ls-files", "rev-parse")
    if call.program == "find":
        return not any(word.startswith(("-exec", "-ok")) for word in call.argv)
    is_shell_script = call.program.endswith(".sh") and joined(call.cwd, call.argv[0]) in analysis.scripts
    return is_shell_script or call.program in _WRAPPERS or call.program in _PLUMBING
