"""Finds the files outside the test folders that probably serve tests, but may be part of the product.

Their base versions get a run of their own. In the run of the base's tests, they could hide a bug in themselves.
"""

import posixpath
import re
from fnmatch import fnmatchcase

from checks.files.checkout import parent_folders
from checks.files.kinds import is_source
from gate.verify.test_files import names, sections
from gate.verify.test_files.classify import Classifier
from gate.verify.test_files.sources import Sources, module_of

_CASES = r"cases?|examples?|samples?|vectors?|scenarios?|fixtures?|goldens?|expected|expectations?|answers?|wants?"
_HELPERS = r"test(s|ing|utils?|data|cases?|kit)?|assert(s|ions)?|mocks|fakes|stubs|harness|fixtures|examples|expected"
_ASSERTION = r"(?m)(?:^|:)\s*assert\b|\bAssertionError\b|\bexpect\(|\.assert[A-Z_]|\bassert(?:_\w+)?[.(!]"
_ONLY_FOR_TESTS = r"""(?mx) \b(?:def|function|const|func)\ _?(?:assert|expect) | \*testing\.T
    | ^\s*(?:from|import)\ (?:pytest|unittest)\b"""
_LOGIC = r"(?m)^\s*(?:async )?def |\bfunction\b|=>|\bfunc |\bfn "
_CONSTANT = r"(?m)(?:^|\b(?:const|let|var) |exports\.)(\w+)\s*(?::[^=\n]+)?="
_LOOP = r"(?:parametrize\([^)]*?|\.(?:each|for)\(\s*|\bfor\b[^\n]*?\b(?:in|of) )[\w.]*\b{0}\b|\b{0}\.forEach\("
_OUTPUT = r"out|outputs?|stdout|stderr|results?|refs?|gold|exp|ans"
_NEVER_GOLDEN = r"""(?ix) (^|/) (\.|docs?/|readme|change(log|s)|version|requirements|licen[cs]e) | lock(\.\w+)?$
    | (^|/) (templates?|locales?|i18n|static|assets|public|conf(igs?)?|migrations|schemas?|deploy)/"""
_PLACEHOLDER = r"\$?\{[^}]*\}|%[sdv]|\*\*/"


def probable_support(sources: Sources, classifier: Classifier, paths: list[str]) -> set[str]:
    """Return the helpers, tables of cases and golden files among `paths`, which the classifier took for product."""
    finder = _Finder(sources, classifier)
    modules = sources.read(filter(names.is_code, paths))
    data = [path for path in paths if finder.may_be_golden(path)]
    sources.search([*filter(finder.may_be_support, modules), *(word for path in data for word in _path_words(path))])
    return {*filter(finder.is_support_module, modules), *filter(finder.is_golden, data)}


class _Finder:
    def __init__(self, sources: Sources, classifier: Classifier) -> None:
        self._sources = sources
        self._classifier = classifier

    def may_be_support(self, path: str) -> bool:
        text = self._text(path)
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

    def may_be_golden(self, path: str) -> bool:
        if sections.is_mixed(path) or re.search(_NEVER_GOLDEN, path):
            return False
        if is_source(path) or "/" not in path:
            return _has_word(f"{_OUTPUT}|expected|goldens?|want", posixpath.basename(path))
        return not self._classifier.is_inside_product(path) or _has_word(f"{_OUTPUT}|{_CASES}", path)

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
        named = [each for each in (module, posixpath.dirname(module)) if _has_word(_HELPERS, posixpath.basename(each))]
        return any("/" in each or not self._classifier.is_published(each) for each in named)

    def _asserts(self, path: str) -> bool:
        """Whether a module exists to assert. Product code asserts too, but it also returns values."""
        text = self._text(path)
        only_asserts = re.search(_ASSERTION, text) and not re.search(r"\b(return|yield) +[^\s;]", text)
        if not only_asserts and not re.search(_ONLY_FOR_TESTS, text):
            return False
        return not self._classifier.has_own_test(path) and not self._classifier.is_published(path)

    def _is_table_of_cases(self, path: str, users: list[str]) -> bool:
        """Whether a module only has constants, and one is named like test cases or a test loops over it."""
        text = self._text(path)
        if re.search(_LOGIC, text):
            return False
        tests = "\n".join(self._sources.read(users).values())
        constants = [*re.findall(_CONSTANT, text), re.escape(posixpath.basename(module_of(path)))]
        return any(_has_word(_CASES, name) or re.search(_LOOP.format(name), tests) for name in constants)

    def _text(self, path: str) -> str:
        return self._sources.read([path]).get(path, "")


def _has_word(pattern: str, name: str) -> bool:
    """Whether a path or an identifier, in snake case or camel case, has a word that matches."""
    return any(re.fullmatch(pattern, word.lower()) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))


def _path_words(path: str) -> list[str]:
    """Return words of which any string that reaches this file has one: its folders, its name and its suffix."""
    return [*path.split("/"), path.rpartition(".")[2]]
