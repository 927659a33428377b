"""Decides whether a change to a Python test file only adds tests that cannot affect the others."""

import ast
import re
import warnings

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_HOOK = r"(?i)pytest.+|(async)?(set_?up|tear_?down).*|load_tests|__\w+__|collect_ignore.*"
_DECORATOR = r"""(?x) (pytest\.)?mark\.(parametrize|skip|skipif|xfail|asyncio|anyio|slow|filterwarnings)
    | (unittest\.)?(skip|skipIf|skipUnless|expectedFailure) | (pytest\.)?fixture"""
_PURE_CALL = r"pytest\.param|range|len|list|tuple|set|dict|sorted|str|int|float|bytes|object"
_ESCAPES = frozenset(
    """__builtins__ __class__ __code__ __dict__ __import__ __setattr__ __setitem__ __delattr__ builtins chdir delattr
    eval exec exit _exit globals import_module importlib locals modules MonkeyPatch putenv reload request setattr
    setitem start __enter__ vars pytestconfig _pytest environ write_text write_bytes open system""".split()  # noqa: SIM905
)
_MUTATOR = r"add|append|clear|discard|extend|insert|pop|popitem|remove|setdefault|update|set_\w+|register\w*|reset\w*"
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


def only_adds_tests(old: bytes, new: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            base, candidate = ast.parse(old), ast.parse(new)
        added = _added(base.body, candidate.body)
        taken = _names(base)
        if added is None or "*" in taken:
            return False
        used = {node.id for node in ast.walk(candidate) if isinstance(node, ast.Name)}
        return all(_is_harmless(statement, taken, used) for statement in added)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _added(old: list[ast.stmt], new: list[ast.stmt]) -> list[ast.stmt] | None:
    """Return the added statements, or None if an old one was changed, removed or moved."""
    remaining, added = _single_imports(old), []
    for statement in _single_imports(new):
        if remaining and ast.dump(statement) == ast.dump(remaining[0]):
            remaining.pop(0)
        elif remaining and (methods := _added_methods(remaining[0], statement)) is not None:
            remaining.pop(0)
            added += methods
        else:
            added.append(statement)
    return None if remaining else added


def _added_methods(old: ast.stmt, new: ast.stmt) -> list[ast.stmt] | None:
    if not isinstance(old, ast.ClassDef) or not isinstance(new, ast.ClassDef) or not _is_plain_class(new):
        return None
    headers = [(each.name, *map(ast.dump, [*each.bases, *each.keywords, *each.decorator_list])) for each in (old, new)]
    added = _added(old.body, new.body) if headers[0] == headers[1] else None
    if added is None or not all(isinstance(each, _Function) and each.name.startswith("test") for each in added):
        return None
    return added


def _single_imports(statements: list[ast.stmt]) -> list[ast.stmt]:
    found: list[ast.stmt] = []
    for each in statements:
        if isinstance(each, ast.ImportFrom):
            found += [ast.ImportFrom(each.module, [name], each.level) for name in each.names]
        elif isinstance(each, ast.Import):
            found += [ast.Import([name]) for name in each.names]
        else:
            found.append(each)
    return found


def _names(tree: ast.AST) -> set[str]:
    """Return every name that some code binds or uses. Strings count, because they can name a fixture."""
    found = set()
    for node in ast.walk(tree):
        for field in ("id", "arg", "name", "asname", "value"):
            if isinstance(value := getattr(node, field, None), str) and (field, value) != ("value", "*"):
                found.add(value.partition(".")[0])
    return found


def _is_harmless(statement: ast.stmt, taken: set[str], used: set[str]) -> bool:
    """Whether a statement only binds a name that is not `taken`, and has no effect when its module is imported."""

    def is_free(name: str) -> bool:
        return name not in taken and not re.fullmatch(_HOOK, name)

    match statement:
        case ast.ImportFrom(module="__future__"):
            return not taken
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
            bound = alias.asname or alias.name.partition(".")[0]
            is_escape = alias.name in _ESCAPES or re.fullmatch(_MUTATOR, alias.name)
            return is_free(bound) and bound in used and not is_escape
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            # Elsewhere in the file, a fixture could replace one that the base's tests use indirectly.
            is_allowed = not taken or statement.name.startswith("test") or not statement.decorator_list
            is_quiet = all(map(_is_known_decorator, statement.decorator_list)) and _is_pure(statement.args)
            return is_free(statement.name) and is_allowed and is_quiet and _has_only_local_effects(statement)
        case ast.ClassDef():
            is_quiet = _is_plain_class(statement) and all(map(_is_known_decorator, statement.decorator_list))
            members = all(_is_harmless(member, set(), used) for member in statement.body)
            return is_free(statement.name) and is_quiet and members
        case ast.Assign(targets=[ast.Name(id=name)]):
            return is_free(name) and _is_pure(statement.value)
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
    return False


def _is_plain_class(node: ast.ClassDef) -> bool:
    """Whether a class inherits no tests that a new method could replace."""
    bases = map(ast.unparse, node.bases)
    return not node.keywords and all(base in ("object", "TestCase", "unittest.TestCase") for base in bases)


def _is_known_decorator(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return re.fullmatch(_DECORATOR, ast.unparse(node)) is not None
    is_fixture_with_options = ast.unparse(node.func).endswith("fixture") and bool(node.args or node.keywords)
    arguments_are_pure = all(map(_is_pure, [*node.args, *node.keywords]))
    return _is_known_decorator(node.func) and arguments_are_pure and not is_fixture_with_options


def _is_pure(tree: ast.AST) -> bool:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and not re.fullmatch(_PURE_CALL, ast.unparse(node.func)):
            return False
        if isinstance(node, ast.NamedExpr) or isinstance(getattr(node, "ctx", None), ast.Store):
            return False
    return True


def _has_only_local_effects(function: _Function) -> bool:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    owned = _owned_names(nodes) | {"self"}
    for node in nodes:
        if isinstance(node, ast.Global | ast.Import | ast.ImportFrom):
            return False
        if isinstance(node, ast.Name) and node.id in _ESCAPES:
            return False
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name) and node.target.id not in owned:
            return False
        if isinstance(node, ast.Attribute | ast.Subscript):
            owner, name = ast.unparse(node.value), getattr(node, "attr", "")
            is_change = not isinstance(node.ctx, ast.Load) or re.fullmatch(_MUTATOR, name)
            if owner != "monkeypatch" and (name in _ESCAPES or (is_change and owner not in owned)):
                return False
    return True


def _owned_names(nodes: list[ast.AST]) -> set[str]:
    """Return the variables that are assigned once, to a new container or instance."""
    stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    owned = set()
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if stored.count(name) == 1:
                is_instance = isinstance(value, ast.Call) and ast.unparse(value.func).rpartition(".")[2][:1].isupper()
                if is_instance or isinstance(value, _CONTAINERS):
                    owned.add(name)
    return owned
