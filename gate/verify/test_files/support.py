"""Finds the files outside the test folders that probably serve tests, but may be part of the product.

Their base versions get a run of their own. In the run of the base's tests, they could hide a bug in themselves.
"""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import partial

from checks.files.checkout import parent_folders
from checks.files.kinds import is_source
from gate.git.trees import Change
from gate.verify.test_files import names, sections, shell_products
from gate.verify.test_files.classify import Classifier
from gate.verify.test_files.definitions import (
    InterfaceChanges,
    comparisons_using,
    only_asserts,
    starts_serving_product,
    with_base_helpers,
    with_base_tolerances,
    with_base_version,
)
from gate.verify.test_files.sources import Sources, module_of

_CASES = r"cases?|examples?|samples?|vectors?|scenarios?|fixtures?|goldens?|expected|expectations?|answers?|wants?"
_HELPERS = r"test(s|ing|utils?|data|cases?|kit)?|assert(s|ions)?|mocks|fakes|stubs|harness|fixtures|examples|expected"
_ONLY_FOR_TESTS = r"""(?mx) \b(?:def|function|const|func)\ _?(?:assert|expect) | \*testing\.T
    | ^\s*(?:from|import)\ (?:pytest|unittest)\b"""
_LOGIC = r"(?m)^\s*(?:async )?def |\bfunction\b|=>|\bfunc |\bfn "
_CONSTANT = r"(?m)(?:^|\b(?:const|let|var) |exports\.)(\w+)\s*(?::[^=\n]+)?="
_LOOP = r"(?:parametrize\([^)]*?|\.(?:each|for)\(\s*|\bfor\b[^\n]*?\b(?:in|of) )[\w.]*\b{0}\b|\b{0}\.forEach\("
_OUTPUT = r"out|outputs?|stdout|stderr|results?|refs?|gold|exp|ans"
_NEVER_GOLDEN = r"""(?ix) (^|/) (\.|docs?/|readme|change(log|s)|version|requirements|licen[cs]e) | lock(\.\w+)?$
    | (^|/) (templates?|locales?|i18n|static|assets|public|conf(igs?)?|migrations|schemas?|deploy)/"""
_TOLERANCE = r"eps|epsilon|[ar]?tol|tolerance"
_PLACEHOLDER = r"\$?\{[^}]*\}|%[sdv]|\*\*/"


def base_support(changes: list[Change], old: Sources, new: Sources, classifier: Classifier) -> dict[str, str | None]:
    """Return the base's version of the helpers, tables of cases and golden files that the classifier took for product.

    The value is None if the whole file is restored, and otherwise its text with the restored parts.
    """
    finder = _Finder(old, classifier)
    existing = [change.path for change in changes if change.old]
    was, now = (each.read(change.path for change in changes if names.is_code(change.path)) for each in (old, new))
    data = list(filter(finder.may_be_golden, existing))
    old.search([*filter(finder.may_be_support, was), *(word for path in data for word in _path_words(path))])
    modules = list(filter(finder.is_support_module, was))
    found: dict[str, str | None] = dict.fromkeys([*modules, *filter(finder.is_golden, data)])

    product = ({path: text for path, text in texts.items() if path not in found} for texts in (was, now))
    interface = InterfaceChanges(*product)
    for path in was.keys() & now.keys():
        if path in modules and starts_serving_product(was[path], now[path], interface):
            del found[path]
        if path in modules and path in found:
            restored = with_base_version(was[path], now[path], interface)
            found[path] = None if restored == was[path] or not was[path] else restored
        elif path not in found and (path.endswith(".py") or names.is_script(path)):
            restored = with_base_helpers(was[path], now[path], interface, partial(finder.uses, path))
            restored = with_base_tolerances(was[path], restored, finder.is_tolerance)
            if restored != now[path]:
                found[path] = restored
    if rust := [path for path in {*was, *now} if path.endswith(".rs") and path not in found]:
        from gate.verify.test_files import rust_helpers

        found |= rust_helpers.with_base_helpers(sorted(rust), old, new)
    return found


def scripts_of_tests(paths: list[str], old: Sources, classifier: Classifier) -> list[str]:
    """Return the scripts that tests source or start to check a result, without those that such a script examines."""
    texts = old.read(path for path in paths if names.is_code(path) or "." not in posixpath.basename(path))
    found = list(filter(_Finder(old, classifier).is_test_script, texts))

    def is_examined(path: str) -> bool:
        users = [texts[other] for other in found if other != path and shell_products.names_file(texts[other], path)]
        is_sourced = any(shell_products.sourced_by(user, [path]) for user in users)
        return bool(users) and not is_sourced and not names.has_word(shell_products.TEST_WORDS, path)

    return [path for path in found if not is_examined(path)]


class _Finder:
    def __init__(self, sources: Sources, classifier: Classifier) -> None:
        self._sources = sources
        self._classifier = classifier

    def may_be_support(self, path: str) -> bool:
        text = self._sources.text(path)
        is_private = posixpath.basename(module_of(path)).startswith("_")
        return is_private or self._is_named_for_tests(path) or self._asserts(path) or not re.search(_LOGIC, text)

    def is_support_module(self, path: str, visiting: tuple[str, ...] = ()) -> bool:
        """Whether only tests and their helpers import a module, and it looks like a helper or a table of cases.

        That only tests import it is not enough, because the same is true of a library's public modules.
        """
        if not self.may_be_support(path):
            return False
        users = [user for user in self._sources.users(path) if user not in visiting]
        others = list(filter(self._classifier.is_product, users))
        if not users or not all(self.is_support_module(user, (*visiting, path)) for user in others):
            return False
        if self._is_named_for_tests(path) or self._asserts(path) or self._is_table_of_cases(path, users):
            return True
        return posixpath.basename(module_of(path)).startswith("_") and others == users

    def uses(self, path: str, name: str) -> tuple[bool, bool]:
        """Return whether tests use a name from this module, and whether product code does more than import it."""
        word = rf"(?m)^(?!\s*(?:from|import|export [{{*]|__all__)).*\b{name}\b(?![\"',])"
        users = [file for file, text in self._sources.containing([name]).items() if re.search(word, text)]
        are_product = [self._classifier.is_product(user) for user in users if user != path]
        return not all(are_product), any(are_product)

    def is_tolerance(self, name: str) -> bool:
        """Whether tests compare with a constant, directly or in a helper."""
        if names.has_word(_TOLERANCE, name):
            return True
        helpers = (
            (file, helper)
            for file, text in self._sources.containing([name]).items()
            for helper in comparisons_using(name, text)
        )
        return any(not self._classifier.is_product(file) or self.uses(file, helper)[0] for file, helper in helpers)

    def is_test_script(self, path: str, visiting: tuple[str, ...] = ()) -> bool:
        text = self._sources.text(path)
        is_shell = shell_products.is_shell(path, text)
        checks = shell_products.checks_results(path, text) if is_shell else only_asserts(text)
        if not is_shell and (not checks or any(self._sources.users(path))):
            return False
        return any(
            not self._classifier.is_product(user) or self.is_test_script(user, (*visiting, path))
            for user, code in self._sources.containing([posixpath.basename(path)]).items()
            if user not in (*visiting, path) and shell_products.names_file(code, path)
            if checks or shell_products.sourced_by(code, [path])
        )

    def may_be_golden(self, path: str) -> bool:
        if sections.is_mixed(path) or re.search(_NEVER_GOLDEN, path):
            return False
        if is_source(path) or "/" not in path:
            return names.has_word(f"{_OUTPUT}|expected|goldens?|want", posixpath.basename(path))
        return not self._classifier.is_inside_product(path) or names.has_word(f"{_OUTPUT}|{_CASES}", path)

    def is_golden(self, path: str) -> bool:
        """Whether tests reach a file by its name, its folder or a pattern, and product code does not."""
        if names.is_code(path) and any(self._sources.users(path)):
            return False
        texts = self._sources.containing(_path_words(path))
        users = [file for file, text in texts.items() if file != path and self._reaches(file, text, path)]
        readers = [user for user in users if posixpath.basename(user) != "setup.py"]
        return bool(readers) and not any(map(self._classifier.is_product, readers))

    def _reaches(self, file: str, text: str, path: str) -> bool:
        parent = posixpath.dirname(path)
        folders = [
            folder
            for folder in parent_folders(parent or ".")
            if folder != "." and not self._sources.is_package(folder) and not names.is_source_root(folder)
        ]
        for string in set(re.findall(r"""["'`]([^"'`\s]+)(?=["'`])""", text)):
            pattern = re.sub(r"^[*./]*/", "", re.sub(_PLACEHOLDER, "*", string)).rstrip("/")
            if re.fullmatch(r"[*?/]*(\.[\w*]+)*", pattern):  # It names no folder, as `*.out` does not.
                is_near = parent in ("", posixpath.dirname(file))
                if is_near and re.search(r"\*.*\w", pattern) and fnmatchcase(path, pattern):
                    return True
            elif any(fnmatchcase(f"/{each}", f"*/{pattern}") for each in [path, *folders]):
                return True
        return False

    def _is_named_for_tests(self, path: str) -> bool:
        """Whether a module or its folder has a name such as `testing`, and is not the project itself."""
        module = module_of(path)
        paths = (module, posixpath.dirname(module))
        named = [each for each in paths if names.has_word(_HELPERS, posixpath.basename(each))]
        return any("/" in each or not self._classifier.is_published(each) for each in named)

    def _asserts(self, path: str) -> bool:
        text = self._sources.text(path)
        if not only_asserts(text) and not re.search(_ONLY_FOR_TESTS, text):
            return False
        return not self._classifier.has_own_test(path) and not self._classifier.is_published(path)

    def _is_table_of_cases(self, path: str, users: list[str]) -> bool:
        """Whether a module only has constants, and one is named like test cases or a test loops over it."""
        text = self._sources.text(path)
        if re.search(_LOGIC, text):
            return False
        tests = "\n".join(self._sources.read(users).values())
        constants = [*re.findall(_CONSTANT, text), re.escape(posixpath.basename(module_of(path)))]
        return any(names.has_word(_CASES, name) or re.search(_LOOP.format(name), tests) for name in constants)


def _path_words(path: str) -> list[str]:
    """Return words of which any string that reaches this file has one: its folders, its name and its suffix."""
    return [*path.split("/"), path.rpartition(".")[2]]
