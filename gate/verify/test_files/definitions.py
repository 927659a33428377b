"""Puts the base's test helpers back one top-level definition at a time, so that they fit the candidate's code."""

import builtins
import keyword
import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from gate.verify.test_files import names

_ASSERTION = r"(?m)(?:^|:)\s*assert\b|\bAssertionError\b|\bexpect\(|\.assert[A-Z_]|\bassert(?:_\w+)?[.(!]"
_COMPARISON = r"assert|expect|same|eq|equals?|close|isclose|approx|almost|near"
_GENERIC_IMPORT = r"\b(assert|math|operator|json|re|decimal|numpy|pytest|chai|vitest|util)\b['\"/ \n]"
_DEFINITION = r"""(?mx) ^(?:(?:export|default|async|pub)\ )*
    (?: (?:def|class|function|func|fn|const|let|var)\ +(\w+)
    | (?:(?:module\.)?exports\.)?(\w+)\ *(?::[^=\n]+)?=(?!=) )"""
_IMPORT = r"(?:import|from|use)\b|[^\n]*= *require\("
_IMPORT_KEYWORDS = {"from", "import", "as", "const", "require"}
_RESERVED = {*keyword.kwlist, *dir(builtins), "expect", "throw", "true", "false"}
_SIGNATURE = r"(?m)\b(?:def|function|func|fn|const) (\w+)[ =]*(?:async *)?\(([^)]*)|^\s+(\w+)\(([^)]*)\) *\{"
_ASSIGNMENT = r"""(?m)^(?:export )?(?:const |let |var |(?:module\.)?exports\.)?(\w+) *(?::[^=\n]+)?= *(.*)"""
_EXPORTS = r"export (?:default )?\{|module\.exports\b|Object\.\w+\((?:module\.)?exports\b"
_MAX_TOKENS = 3000  # Comparing two versions takes quadratic time.


class InterfaceChanges:
    """What a change does to the names in product code. Each argument has the text of the changed files, by path."""

    def __init__(self, old: dict[str, str], new: dict[str, str]) -> None:
        self.removed: set[str] = set()
        self.added: set[str] = set()
        self.with_new_parameters: set[str] = set()
        for path in {*old, *new}:
            was, now = (f"{path}\n{texts[path]}" if path in texts else "" for texts in (old, new))
            self.removed |= _words(was) - _words(now)
            self.added |= _words(now) - _words(was)
            signatures = _signatures(was)
            known = {parameters for _, parameters in signatures}
            for name, parameters in _signatures(now) - signatures:
                if name in dict(signatures) or parameters not in known:
                    self.with_new_parameters.add(name)

    def follow(self, old: str, new: str) -> str:
        """Return `new` if it only renames names and passes new parameters. Otherwise return `old` with the renames."""
        was, now = _tokens(old), _tokens(new)
        if was == now or max(len(was), len(now)) > _MAX_TOKENS:
            return old
        renamable = self.removed - _RESERVED - {name for _, parameters in _signatures(old) for name in parameters}
        renames = {}
        only_follows = True
        for tag, start, end, new_start, new_end in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            before, after = was[start:end], now[new_start:new_end]
            if (
                tag == "replace"
                and len(before) == len(after) == 1
                and before[0] in renamable
                and after[0] in self.added
            ):
                renames[before[0]] = after[0]
            elif tag in ("insert", "delete"):
                extra = before + after
                is_argument = "," in (extra[0], extra[-1]) or now[new_start - 1 : new_end + 1] == ["(", *after, ")"]
                only_follows &= is_argument and _enclosing_call(now[:new_start]) in self.with_new_parameters
            elif tag != "equal":
                only_follows = False
        return new if only_follows else re.sub(r"\w+", lambda word: renames.get(word[0], word[0]), old)


class _Statement(NamedTuple):
    name: str
    """What it defines, or "" if nothing."""
    text: str

    @property
    def is_import(self) -> bool:
        return re.match(_IMPORT, self.text) is not None


def only_asserts(code: str) -> bool:
    """Whether code exists to assert. Product code asserts too, but it also returns values."""
    return bool(re.search(_ASSERTION, code)) and not re.search(r"\b(return|yield) +[^\s;]", code)


def starts_serving_product(old: str, new: str, changes: InterfaceChanges) -> bool:
    """Whether a module gains a definition that product code now names."""
    return bool({each.name for each in _statements(new)} & changes.added - _words(old))


def with_base_version(old: str, new: str, changes: InterfaceChanges) -> str:
    """Return the base's version of a module that only tests use, with the edits that follow `changes`."""
    was, now = _statements(old), _statements(new)
    new_imports = [each.text for each in now if each.is_import and each not in was]
    removed = changes.removed - _IMPORT_KEYWORDS
    outdated = [each for each in was if each.is_import and each not in now and _words(each.text) & removed]
    parts = []
    for statement in was:
        if not new_imports or statement not in outdated:
            parts.append(_base_text(statement, now, changes))
        elif statement is outdated[0]:
            parts += new_imports
    return "".join(parts)


def with_base_helpers(old: str, new: str, changes: InterfaceChanges, uses: Callable[[str], tuple[bool, bool]]) -> str:
    """Return the candidate's version of a product module, with the base's version of the test helpers in it.

    `uses` returns whether tests use a name, and whether product code in another file does.
    """
    was, now = _statements(old), _statements(new)
    restored: list[_Statement] = []
    for helper in filter(_asserts_or_compares, was):
        needed = _with_private_parts(helper, was)
        is_same = all(_tokens(_base_text(each, now, changes)) == _tokens(_text_of(each.name, now)) for each in needed)
        exports = "".join(each.text for each in now if re.match(_EXPORTS, each.text) and each not in was)
        if is_same and not re.search(rf"\b{helper.name} *[:(]|\bas {helper.name}\b", exports):
            continue
        by_tests, by_product = uses(helper.name)
        others = [each for each in was if each not in needed]
        by_product = by_product or any(each.name and helper.name in _words(each.text) for each in others)
        is_assertion = only_asserts(helper.text) and names.has_word(f"{_COMPARISON}|check|verify", helper.name)
        keeps_calls = _parameters(helper.name, now) in ((), _parameters(helper.name, was)) or not by_product
        if by_tests and keeps_calls and ((is_assertion and not by_product) or _is_generic(needed, others)):
            restored += [each for each in needed if each is helper or not uses(each.name)[1]]
    texts = {each.name: _base_text(each, now, changes) for each in restored}
    if not texts:
        return new
    return _with_definitions(texts, was, now)


def with_base_tolerances(old: str, new: str, is_tolerance: Callable[[str], bool]) -> str:
    """Return the candidate's version of a module, with the base's value of each number that is a tolerance."""
    was, now = (dict(re.findall(_ASSIGNMENT, module)) for module in (old, new))
    numbers = [name for name, value in was.items() if re.match(r"""(?:[\w.]+\(["']?)?\.?\d""", value)]
    added = [name for name, value in now.items() if name not in was and re.search(r"\d", value)]
    renamed = dict(zip([name for name in numbers if name not in now], added, strict=False))
    values: dict[str, str] = {
        renamed.get(name, name): was[name]
        for name in numbers
        if now.get(renamed.get(name, name), was[name]) != was[name] and is_tolerance(name)
    }
    return re.sub(_ASSIGNMENT, lambda line: line[0].removesuffix(line[2]) + values.get(line[1], str(line[2])), new)


def comparisons_using(name: str, module: str) -> list[str]:
    """Return the names of a module's assertions and comparisons that use a name."""
    return [each.name for each in _statements(module) if name in _words(each.text) and _asserts_or_compares(each)]


def _with_definitions(texts: dict[str, str], base: list[_Statement], candidate: list[_Statement]) -> str:
    """Return the candidate's module with these definitions, by name, and with the base's imports that they need."""
    missing = _words("".join(texts.values())) - _words("".join(each.text for each in candidate))
    top = [each.text for each in base if each.is_import and _words(each.text) & missing]
    pending = dict(texts)
    scripted = [name for name, text in texts.items() if re.match(r"(export )?(async )?(function|const|let|var) ", text)]
    parts = [pending.pop(each.name, "") if each.name in texts else _without_names(each, scripted) for each in candidate]
    for text in pending.values():
        (parts if text.startswith("def ") else top).append(text)  # At the end, it replaces an import of the same name.
    is_es_module = any(each.text.startswith("export ") for each in base)
    for name in scripted:
        if not texts[name].startswith("export "):
            parts.append(f"export {{ {name} }}\n" if is_es_module else f"module.exports.{name} = {name}\n")
    first = next((index for index, each in enumerate(candidate) if each.name), len(candidate))
    return "".join([*parts[:first], *top, *parts[first:]])


def _without_names(statement: _Statement, unwanted: list[str]) -> str:
    """Return a statement, without these names if it is a JavaScript list of imports or exports."""
    if not unwanted or not (statement.is_import or statement.text.startswith("export {")):
        return statement.text
    return re.sub(rf"(?<=[{{,])\s*(?:\w+ as |\w+: *)?(?:{'|'.join(unwanted)})\s*(?:,|(?=}}))", "", statement.text)


def _asserts_or_compares(statement: _Statement) -> bool:
    if not statement.name or not _signatures(statement.text) or re.match(r"(export )?class ", statement.text):
        return False
    return only_asserts(statement.text) or names.has_word(_COMPARISON, statement.name)


def _is_generic(parts: list[_Statement], others: list[_Statement]) -> bool:
    """Whether a helper, the first of `parts`, uses no product code and no field of its arguments.

    Any other function may have to change when the product is refactored.
    """
    code = "".join(each.text for each in parts)
    imports = [each.text for each in others if each.is_import and not re.search(_GENERIC_IMPORT, each.text)]
    product = {each.name for each in others if not each.is_import} | (_words("".join(imports)) - _IMPORT_KEYWORDS)
    product -= set(re.findall(r"\b[A-Z][A-Z_\d]+\b(?![.(\[])", code))  # constants, such as a tolerance
    parameters = _parameters(parts[0].name, parts)
    return not _words(code) & product and not any(re.search(rf"\b{name}\??[.\[]", code) for name in parameters)


def _parameters(function: str, module: list[_Statement]) -> tuple[str, ...]:
    return dict(_signatures(_text_of(function, module))).get(function, ())


def _with_private_parts(helper: _Statement, module: list[_Statement]) -> list[_Statement]:
    """Return a helper with the definitions, such as a tolerance, that nothing else in its module uses."""
    found = [helper]
    for user in found:  # The list grows meanwhile.
        words = _words(user.text)
        for each in module:
            if each.name in words and each not in found:
                others = (other for other in module if other is not each and other not in found)
                if not any(each.name in _words(other.text) for other in others):
                    found.append(each)
    return found


def _base_text(statement: _Statement, candidate: list[_Statement], changes: InterfaceChanges) -> str:
    return changes.follow(statement.text, _text_of(statement.name, candidate))


def _text_of(name: str, statements: Iterable[_Statement]) -> str:
    return "".join(each.text for each in statements if name and each.name == name)


def _statements(module: str) -> list[_Statement]:
    """Split a module at each line that is not indented, unless it continues a decorator or a string."""
    texts: list[str] = []
    for piece in re.split(r"(?m)^(?=[^\s)\]}])", module.removesuffix("\n") + "\n"):
        last = texts[-1] if texts else ""
        is_in_string = not last.startswith(("#", "/")) and any(last.count(mark) % 2 for mark in ('"""', "'''", "`"))
        if is_in_string or (last.startswith("@") and not re.search(_DEFINITION, last)):
            texts[-1] += piece
        elif piece:
            texts.append(piece)
    statements = []
    for text in texts:
        found = re.search(_DEFINITION, text) if text.startswith("@") else re.match(_DEFINITION, text)
        statements.append(_Statement(found[1] or found[2] if found else "", text))
    return statements


def _signatures(code: str) -> set[tuple[str, tuple[str, ...]]]:
    """Return the name of each function, with the names of its parameters."""
    found = re.findall(_SIGNATURE, code)
    return {(each[0] or each[2], tuple(re.findall(r"(?:^|,)\W*(\w+)", each[1] or each[3]))) for each in found}


def _enclosing_call(tokens: list[str]) -> str:
    """Return the name of the function whose arguments are still open at the end of `tokens`."""
    depth = 0
    for index in reversed(range(1, len(tokens))):
        depth += {")": 1, "(": -1}.get(tokens[index], 0)
        if depth < 0:
            return tokens[index - 1]
    return ""


def _tokens(code: str) -> list[str]:
    """Return words, marks and indents, without comment lines and without the layout inside parentheses."""
    tokens = []
    depth = 0
    for token in re.findall(r"\n[ \t]*(?=\S)|\w+|\S", re.sub(r"(?m)^[ \t]*(#|//).*", "", code)):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth <= 0 or not token.isspace():
            tokens.append(token)
    return tokens


def _words(code: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", code))
