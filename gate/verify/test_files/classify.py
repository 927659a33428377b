"""Tells test files from product files, by their names and by what uses them.

A file that the base has is classified by the base alone. Otherwise a change could turn a test into product code by
importing it, or have product code put back to the base's version by naming it as a setup file.
"""

import posixpath
import re
from collections.abc import Collection
from functools import cached_property

from checks.config.registry import Registry, format_command
from checks.files.checkout import parent_folders
from gate.verify.test_files import names
from gate.verify.test_files.loaded import loaded_files
from gate.verify.test_files.sources import Sources, module_of

_NOT_SHIPPED = r"(^|/)(docs?|examples?|bench(es|marks?)?|\.storybook)/|\.(config|stories)\.\w+$|(^|/)noxfile\.py$"
_NOT_TEST_DATA = r"(?i)(^|/)(\.|docs?/|examples?/|readme|change|version|package\.json)|\.(md|rst|toml|cfg|lock|sh)$"
_TEST_HELPER = r"(?i)_?test(ing)?[_-]?(utils?|helpers?|support|lib|tools|kit)"
_HELPER = (
    r"(?i)(.*[_.-])?(helpers?|support|testing|fixtures?|factories|mocks?|fakes?|stubs?|expected|matchers|assert\w*)"
)
_USES_TEST_TOOLS = r"""(?mx) ^(?:from|import)\ (?:pytest|unittest|hypothesis)\b | ^\s*(?:import\ )?"testing"$
    | (?:from|require)[\ (]*["'](?:vitest|chai|sinon|node:test|@jest/|@testing-library/|@playwright/test)"""
_ASSERTS = r"""(?m)^\s*(?:assert\b|raise AssertionError|expect\()|["'](?:node:)?assert(?:/strict)?["']"""
_ASSERTING_FUNCTION = r"\b(?:def|function|const|exports\.) ?(?:assert|check|expect|verify|same|eq)"
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "package.json")


class Classifier:
    """Classifies the files of one commit."""

    def __init__(self, sources: Sources, registry: Registry, reported: Collection[str] = ()) -> None:
        self._sources = sources
        self._registry = registry
        self._reported = set(reported)

    def select(self, paths: Collection[str], *, are_new: bool) -> set[str]:
        """Return the test files among `paths`."""
        undecided = [path for path in paths if not names.is_certain(path)]
        self._sources.read(filter(names.is_code, undecided))
        outside = (path for path in undecided if names.enclosing_test_folder(path) not in self._folders_with_tests)
        self._sources.search(path for path in outside if names.suggests_test(path) or self._may_be_helper(path))
        return {path for path in paths if self._is_test(path) or (not are_new and self._is_helper(path))}

    @cached_property
    def loaded(self) -> set[str]:
        commands = [(check.cwd, format_command(check.command)) for check in self._registry.checks.values()]
        return loaded_files(self._sources, commands)

    def _is_test(self, path: str) -> bool:
        if names.is_certain(path):
            return True
        folder = names.enclosing_test_folder(path)
        if folder and not self._is_product_folder(folder):
            # Products rarely import from their tests, and a test that is imported is still a test.
            return folder in self._folders_with_tests or path in self._reported or not self._product_uses(path)
        if path in self._reported and not self._has_tests_inside(path):
            return not (names.is_code(path) and self._product_uses(path))
        if names.is_named_like_test(path):
            return not self._product_uses(path) and not self._is_module_under_test(path)
        if path in self.loaded:
            return not self._product_uses(path) and not (names.is_code(path) and self.has_own_test(path))
        if ambiguous := names.enclosing_ambiguous_folder(path):
            return not folder and self._serves_tests(ambiguous, path) and not self._product_uses(path)
        return (names.is_expected_output(path) and not self._product_uses(path)) or self._is_test_data(path)

    def _is_test_data(self, path: str) -> bool:
        """Whether tests name this data file, and product code names neither it nor its folder."""
        folder = posixpath.dirname(path)
        if not folder or names.is_code(path) or re.search(_NOT_TEST_DATA, path) or self.is_inside_product(path):
            return False
        users = self._sources.mentioning(posixpath.basename(path))
        if not any(map(names.is_named_like_test, users)):
            return False
        return not any(map(self.is_product, [*users, *self._sources.mentioning(posixpath.basename(folder))]))

    def _has_tests_inside(self, path: str) -> bool:
        """Whether a reported file is product source with doctests, in-source tests or a test module."""
        if names.is_named_like_test(path) or not names.is_code(path):
            return False
        text = self._sources.text(path)
        if path.endswith(".py"):
            return ">>>" in text and not re.search(r"(?m)^\s*(?:async )?def test", text)
        return path.endswith(".rs") or "import.meta.vitest" in text

    def _is_module_under_test(self, path: str) -> bool:
        """Whether a module such as `ab_test.py` has no tests in it, and has a test of its own."""
        return self.has_own_test(path) and not re.search(
            r"\bdef test|\b(?:test|it|describe)\(", self._sources.text(path)
        )

    def _is_product_folder(self, folder: str) -> bool:
        """Whether a folder named `test` ships with the product, as django/test does."""
        if folder in self._folders_with_tests or not self.is_inside_product(folder):
            return False
        return self._sources.is_package(posixpath.dirname(folder)) or self._product_uses(folder)

    def _serves_tests(self, folder: str, path: str) -> bool:
        """Whether a file in a folder such as `fixtures` or `spec` belongs to the tests."""
        if folder in self._folders_with_tests:
            return True
        if self.is_published(folder):
            return False
        if self._product_uses(folder) or re.search(_NOT_SHIPPED, path):
            return False
        is_inside = self.is_inside_product(folder)
        name = posixpath.basename(folder)
        if names.is_code(path):
            if self.has_own_test(folder) or self.has_own_test(path):
                return False
            in_package = self._sources.is_package(posixpath.dirname(folder))
            return not is_inside or (not in_package and name in ("fixtures", "mocks", "testing"))
        mentions = self._sources.mentioning(name)
        if any(map(self.is_product, mentions)):
            return False
        return bool(mentions) or not (is_inside or name.startswith("spec"))

    def _is_helper(self, path: str) -> bool:
        """Whether a module outside the test folders only serves tests.

        That only tests import it is not enough, because the same is true of a library's public modules.
        """
        if not self._may_be_helper(path) or self.has_own_test(path) or self.is_published(path):
            return False
        users = list(self._sources.users(path))
        return bool(users) and not any(map(self.is_product, users))

    def _may_be_helper(self, path: str) -> bool:
        if not names.is_code(path):
            return False
        name = posixpath.basename(module_of(path))
        if re.fullmatch(_TEST_HELPER, name):
            return True
        packages = [each for each in parent_folders(posixpath.dirname(path) or ".") if self._sources.is_package(each)]
        if packages:
            return any(re.fullmatch(f"{_HELPER}|test.*", posixpath.basename(top)) for top in packages[-1:])
        text = self._sources.text(path)
        if re.search(_USES_TEST_TOOLS, text):
            return True
        asserts = re.search(_ASSERTS, text) is not None
        if re.fullmatch(_HELPER, name):
            return asserts or not self.is_inside_product(path)
        return asserts and re.search(_ASSERTING_FUNCTION, text) is not None

    def is_inside_product(self, path: str) -> bool:
        parent = posixpath.dirname(path)
        return self._sources.is_package(parent) or any(map(names.is_source_root, parent.split("/")))

    def is_published(self, path: str) -> bool:
        """Whether a manifest names this module or folder as the project, or as an entry point."""
        module = module_of(path)
        name = re.sub(r"[\W_]", "[-_]", posixpath.basename(module))
        for folder in parent_folders(posixpath.dirname(path) or "."):
            prefix = "" if folder == "." else f"{folder}/"
            entry = re.escape(module.removeprefix(prefix))
            pattern = rf"""(?m)^\s*(name|py.modules|packages)\s*=[^\n]*\b{name}\b|["' ]{name}:\w"""
            exported = rf""""(main|module|bin|import|require|default|\.[^"]*)"\s*:\s*"(\./)?{entry}[./"]"""
            texts = self._sources.read(prefix + manifest for manifest in _MANIFESTS).values()
            if any(re.search(pattern, text) or re.search(exported, text) for text in texts):
                return True
        return posixpath.basename(posixpath.dirname(path)) in ("packages", "crates")

    def has_own_test(self, path: str) -> bool:
        return posixpath.basename(module_of(path)) in self._tested_names

    def _product_uses(self, path: str) -> bool:
        return any(map(self.is_product, self._sources.users(path)))

    def is_product(self, user: str) -> bool:
        """Whether a file that uses another is itself product code. This does not look at the file's own users."""
        if names.is_certain(user) or names.is_named_like_test(user) or re.search(_NOT_SHIPPED, user):
            return False
        if user in self._reported and not self._has_tests_inside(user):
            return False
        folder = names.enclosing_test_folder(user) or names.enclosing_ambiguous_folder(user)
        if folder and (folder in self._folders_with_tests or not self.is_inside_product(folder)):
            return False
        return user not in self.loaded and not self._may_be_helper(user)

    @cached_property
    def _tests(self) -> list[str]:
        return self._sources.paths_where(names.is_named_like_test)

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        parents = {posixpath.dirname(path) or "." for path in self._tests}
        return {folder for parent in parents for folder in parent_folders(parent)}

    @cached_property
    def _tested_names(self) -> set[str]:
        """The names of the modules that have a test named after them."""
        stems = (posixpath.splitext(posixpath.basename(path))[0] for path in self._tests)
        found = (re.fullmatch(r"test[_-](.+)|(.+)[_.-](?:test|spec)|(.+)Test", stem) for stem in stems)
        return {name for match in found if match for name in match.groups() if name}
