"""What a path's name alone says about its part in testing."""

import posixpath
import re

_LINT_CONFIG = r"""(?x) \.?ruff\.toml | \.flake8 | \.?pylintrc(\.toml)? | \.?mypy\.ini | (based)?pyrightconfig\.json
    | ty\.toml | pyrefly\.toml | \.isort\.cfg | \.style\.yapf | \.bandit | \.importlinter | \.codespellrc
    | \.pydocstyle(\.ini)? | \.(eslint|prettier|stylelint|oxlint|oxfmt|markdownlint)(rc)?(\.\w+|ignore)?
    | (eslint|prettier|stylelint|xo|knip|oxlint)\.config\.\w+ | eslint-suppressions\.json
    | \.?(biome|dprint|knip)\.jsonc?
    | \.golangci\.\w+ | staticcheck\.conf | \.?(clippy|rustfmt|revive|_?typos)\.toml | \.pre-commit-config\.ya?ml
    | \.editorconfig | \.?shellcheckrc | \.yamllint(\.ya?ml)? | \.(rubocop(_todo)?|standard|hadolint)\.ya?ml
    | phpstan[\w.-]*\.neon(\.dist)? | \.?(psalm|phpcs)[\w-]*\.xml(\.dist)? | \.php-cs-fixer(\.dist)?\.php
    | checkstyle[\w-]*\.xml"""
_RUNNER_CONFIG = r"""(?x) \.?pytest\.(ini|toml) | \.coveragerc(\.toml)? | \.noserc | \.?(unittest|nose2)\.cfg
    | (jest|vitest|playwright|cypress|ava|nyc|c8|karma|wdio)([.-][\w-]+)*\.(config|conf|workspace|projects)(\.[\w-]+)+
    | jest-[\w-]+\.json | \.(mocharc|nycrc|c8rc|taprc)(\.\w+)? | mocha\.opts | jasmine\.(json|m?js)
    | \.rspec | \.simplecov
    | phpunit(\.dist)?\.xml(\.dist)? | nextest\.toml | junit-platform\.properties | testng\.xml"""
_AUTO_LOADED = r"""(?x) (conftest|sitecustomize|usercustomize)\.py | (spec|rails|test)_helper\.(rb|bash)
    | setup[-_.]?([Tt]ests?|[Jj]est|[Vv]itest)\.[cm]?[jt]sx?
    | (jest|vitest|mocha|tests?)[-_.]?[Ss]etup(\.[\w-]+)?\.[cm]?[jt]sx?"""
_ALWAYS_A_TEST = r"""(?x) .+\.(test|spec|test-d|cy|e2e|e2e-spec)\.[cm]?[jt]sx? | .+_test\.go | .+_spec\.rb
    | .+\.(snap|snapshot|ambr|golden|bats|phpt) | .+\.approved\.\w+"""
_TEST_NAME = r"""(?x) (tests?([_.-].*)?|.+[_.-]tests?)\.(py|[cm]?[jt]sx?|rb|sh|bash|php|lua|exs|dart|c|cc|cpp)
    | test([_-].*)?\.(txt|rst) | .+[_-]spec\.([cm]?[jt]s|lua|sh) | spec\.[cm]?[jt]s
    | (\w*[a-z0-9](Tests?|IT|TestCase)|Test[A-Z]\w*)\.(java|kt|scala|groovy|php|cs|swift)"""
_EXPECTED_OUTPUT = r"(?i)(.*[_.-])?(expected|golden|fixtures?|snapshots?|testdata|test[_-]data)([_.-].*)?"
_RESERVED_FOLDER = r"__(tests?|mocks|(\w+_)?snapshots|fixtures|specs?)__|testdata|.+\.[jt]sx?-snapshots"
_TEST_FOLDER = r"""(?x) [Tt]ests? | \w+[_.-][Tt]ests | (unit|integration|e2e|functional|acceptance|smoke)[_-]?[Tt]ests?
    | tests?[_-]?(data|utils?|helpers?|support|[Ff]ixtures|cases|files|suite|lib) | tests[_-]\w+"""
_AMBIGUOUS_FOLDER = r"""(?x) specs? | e2e | testing | cypress | step_definitions | cassettes | baselines?
    | (\w+[_-])?(fixtures?|goldens?|expected|snapshots|mocks)([_-](files|data|outputs?|results))?"""
_CODE = r".*\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|rb|php|sh|bash|c|h|cc|cpp|cs|swift|lua)"


def is_lint_config(path: str) -> bool:
    return _is_named(_LINT_CONFIG, path)


def is_runner_config(path: str) -> bool:
    return _is_named(_RUNNER_CONFIG, path)


def is_code(path: str) -> bool:
    return _is_named(_CODE, path)


def is_script(path: str) -> bool:
    """Whether a file is JavaScript or TypeScript."""
    return _is_named(r".*\.[cm]?[jt]sx?", path)


def is_source_root(folder: str) -> bool:
    return _is_named("src|lib|app|pkg|internal", folder)


def is_certain(path: str) -> bool:
    """Whether a tool reserves this name, so that no product file has it."""
    if _is_named(_AUTO_LOADED, path) or _is_named(_ALWAYS_A_TEST, path):
        return True
    return is_lint_config(path) or is_runner_config(path) or _outermost(_RESERVED_FOLDER, path) is not None


def is_sample(path: str) -> bool:
    """Whether a file is in a folder of inputs or expected results, so that tests may read it as text."""
    return _outermost(r"(?i).*(data|fixture|golden|expected|snapshot|mocks|cases).*", path) is not None


def is_named_like_test(path: str) -> bool:
    return _is_named(_ALWAYS_A_TEST, path) or _is_named(_TEST_NAME, path)


def is_expected_output(path: str) -> bool:
    return not is_code(path) and _is_named(_EXPECTED_OUTPUT, path)


def enclosing_test_folder(path: str) -> str | None:
    return _outermost(_TEST_FOLDER, path)


def enclosing_ambiguous_folder(path: str) -> str | None:
    """Return the enclosing folder, such as `fixtures` or `spec`, whose name both tests and products use."""
    return _outermost(_AMBIGUOUS_FOLDER, path)


def suggests_test(path: str) -> bool:
    if is_certain(path) or is_named_like_test(path) or is_expected_output(path):
        return True
    return bool(enclosing_test_folder(path) or enclosing_ambiguous_folder(path))


def has_word(pattern: str, name: str) -> bool:
    """Whether a path or an identifier, in snake case or camel case, has a word that matches."""
    return any(re.fullmatch(pattern, word.lower()) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))


def _is_named(pattern: str, path: str) -> bool:
    return re.fullmatch(pattern, posixpath.basename(path), re.DOTALL) is not None


def _outermost(pattern: str, path: str) -> str | None:
    parts = path.split("/")
    # A last part without a suffix counts too, because a link or a submodule can take the place of a folder.
    folders = parts[:-1] if "." in parts[-1] else parts
    return next(("/".join(parts[: n + 1]) for n, name in enumerate(folders) if re.fullmatch(pattern, name)), None)
