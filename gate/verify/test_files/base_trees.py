"""Puts the base's test files and configuration into the candidate's tree."""

import posixpath
import re
from collections.abc import Collection

from checks.cache import Cache
from checks.config.registry import FILE_NAME, Registry
from gate.git.repository import Repository
from gate.git.tree_edits import write_blob, write_edited_tree
from gate.git.trees import EXECUTABLE, REGULAR, Change, Entry, Tree, changes_between, read_small_blobs
from gate.verify.test_files import names, sections
from gate.verify.test_files.classify import Classifier
from gate.verify.test_files.moves import moved_files
from gate.verify.test_files.records import SuiteChanges, SupportChanges
from gate.verify.test_files.sources import Sources
from gate.verify.test_files.support import base_support, scripts_of_tests

Edits = dict[str, Entry | None]


def build_base_trees(
    repo: Repository, cache: Cache, registry: Registry, base: str, commit: str, reported: Collection[str]
) -> tuple[SuiteChanges, SupportChanges]:
    changes = [change for change in changes_between(repo, base, commit) if change.path != FILE_NAME]
    old = Sources(repo, cache, base)
    new = old.after(commit, changes)
    chosen = _chosen_by_registry(registry, changes)
    undecided = [change for change in changes if change.path not in chosen]
    on_base = Classifier(old, registry, reported)
    whole = on_base.select([change.path for change in undecided if change.old], are_new=False)
    whole |= Classifier(new, registry).select([change.path for change in undecided if not change.old], are_new=True)
    whole |= {path for path, is_test in chosen.items() if is_test}

    tests: Edits = {}
    lint: Edits = {}
    for change in changes:
        path = change.path
        # The manifest of a package of tests lists what they need, but one among their inputs is an input.
        if sections.is_mixed(path) and path not in chosen and not (path in whole and names.is_sample(path)):
            tests |= _with_base_settings(repo, change, old, new, lint_only=False)
            lint |= _with_base_settings(repo, change, old, new, lint_only=True)
        elif path in whole:
            tests[path] = change.old
            is_named_config = not names.is_code(path) and path in on_base.loaded
            if (names.is_lint_config(path) or is_named_config) and not _is_in_other_package(change, old, new):
                lint[path] = change.old
        elif path not in chosen and _ignores_more_tracked_files(path, old, new):
            tests[path] = lint[path] = change.old

    needs_run = not _only_add_tests(repo, [change for change in changes if change.path in tests], old)
    product = [change for change in undecided if change.path not in tests]
    aliases = _with_base_aliases(repo, undecided, tests, old, new)
    moved = moved_files(product, [*filter(_configures_tools, tests)], old, new)
    copies: Edits = {path: change.new for path, change in moved.items()}
    if lint:
        # A type checker rejects two copies of a Python module, so these are moved back.
        modules = {path: change for path, change in moved.items() if path.endswith((".py", ".pyi"))}
        lint |= {path: change.new for path, change in modules.items()}
        lint |= {change.path: None for change in modules.values()}
    with_tests = write_edited_tree(repo, commit, copies | tests) if needs_run else None
    suite = SuiteChanges(sorted(tests), with_tests, write_edited_tree(repo, commit, lint) if lint else None)

    entries = {change.path: change.old for change in product}
    unmoved = [change for change in product if change.path not in moved]
    support: Edits = {
        path: entries[path] if text is None else _text_entry(repo, text, like=entries[path])
        for path, text in base_support(unmoved, old, new, on_base).items()
    }
    support |= aliases
    # An alias of the base may point to a folder that has moved.
    copies |= {path: change.new for path, change in moved_files(product, list(aliases), old, new).items()}
    with_support = write_edited_tree(repo, commit, copies | tests | support) if support else None
    others = [change.path for change in unmoved if change.old and change.path not in support]
    scripts = {path: entries[path] for path in scripts_of_tests(others, old, on_base)}
    with_scripts = write_edited_tree(repo, commit, copies | tests | support | scripts) if scripts else None
    return suite, SupportChanges(sorted(support | scripts), with_support, with_scripts)


def _text_entry(repo: Repository, text: str, like: Entry | None = None) -> Entry:
    return Entry(like.mode if like and _is_file(like) else REGULAR, write_blob(repo, text.encode()))


def _configures_tools(path: str) -> bool:
    is_config = sections.is_mixed(path) or names.is_runner_config(path) or names.is_lint_config(path)
    return is_config or posixpath.basename(path) == "conftest.py"


def _with_base_aliases(repo: Repository, changes: list[Change], tests: Edits, old: Sources, new: Sources) -> Edits:
    """Return the edits that restore the base's import aliases, on top of the edits in `tests`."""
    has_scripts = any(names.is_script(change.path) or change.path.endswith(".json") for change in changes)
    configs = new.paths_where(_may_import_aliases) if has_scripts else []
    imported = {path for path in new.scripts_imported_by(configs) if not sections.is_mixed(path)}
    edits: Edits = {}
    for change in changes:
        path = change.path
        entry = tests.get(path, change.new)
        has_aliases = sections.is_vite_config(path) or sections.is_tsconfig(path) or path in imported
        if not has_aliases or not entry or entry == change.old or _is_in_other_package(change, old, new):
            continue
        content = read_small_blobs(repo, [entry.oid], Tree.MAX_TEXT_BYTES).get(entry.oid, b"")
        now = content.decode("utf-8-sig", "replace")
        if sections.is_tsconfig(path):
            merged = sections.with_base_paths(path, old.text(path), now, old.imports)
        else:
            from gate.verify.test_files.aliases import with_base_aliases

            importers = old.read(configs).values() if path in imported else ()
            merged = with_base_aliases(old.text(path), now, old.imports, importers)
        if merged != now:
            edits[path] = _text_entry(repo, merged)
    return edits


def _may_import_aliases(path: str) -> bool:
    return names.is_script(path) and (sections.is_vite_config(path) or names.is_runner_config(path))


def _chosen_by_registry(registry: Registry, changes: list[Change]) -> dict[str, bool]:
    """Return whether each path that `[tests] paths` matches is a test file. The last matching pattern decides."""
    chosen: dict[str, bool] = {}
    for pattern in registry.tests.paths:
        from pathspec import GitIgnoreSpec

        matching = GitIgnoreSpec.from_lines([pattern.removeprefix("!")]).match_files(each.path for each in changes)
        chosen |= dict.fromkeys(map(str, matching), not pattern.startswith("!"))
    return chosen


def _ignores_more_tracked_files(path: str, old: Sources, new: Sources) -> bool:
    """Whether an ignore file now covers committed source. Ruff, Prettier and others skip it, though Git does not."""
    folder, name = posixpath.split(path)
    if name not in (".gitignore", ".ignore"):
        return False
    from pathspec import GitIgnoreSpec

    prefix = posixpath.join(folder, "")
    files = [each.removeprefix(prefix) for each in new.paths if each.startswith(prefix) and names.is_code(each)]
    try:
        was, now = (GitIgnoreSpec.from_lines(each.text(path).splitlines()) for each in (old, new))
    except ValueError:  # Git and the linters skip a malformed pattern, and apply the others.
        return True
    return not set(now.match_files(files)) <= set(was.match_files(files))


def _is_in_other_package(change: Change, old: Sources, new: Sources) -> bool:
    """Whether a file came or went with a whole package, so that it configures nothing that both commits have."""
    folder = posixpath.dirname(change.path) or "."
    if folder in old.folders and folder in new.folders:
        return False
    manifests = (f"{folder}/{name}" for name in ("package.json", "pyproject.toml", "Cargo.toml", "go.mod"))
    return sections.is_mixed(change.path) or any(path in old.paths or path in new.paths for path in manifests)


def _with_base_settings(repo: Repository, change: Change, old: Sources, new: Sources, *, lint_only: bool) -> Edits:
    """Return the edit that gives a mixed file the base's settings, or no edit if it has them."""
    path = change.path
    if _is_in_other_package(change, old, new):
        return {}
    if sections.is_tsconfig(path) and not (change.old and change.new):
        # tsc finds tsconfig.json by itself. It reads any other only if a command or a tsconfig names it.
        return {path: change.old} if change.old or posixpath.basename(path) == "tsconfig.json" else {}
    was, now = old.text(path), new.text(path)
    is_unreadable = change.new is not None and not now
    if is_unreadable or not all(map(_is_file, filter(None, [change.old, change.new]))):
        return {path: change.old}
    existing = old.paths.keys() & new.paths.keys()
    merged = sections.with_base_settings(path, was, now, lint_only=lint_only, existing=existing)
    if merged == now:
        return {}
    if merged == was:
        return {path: change.old}
    return {path: _text_entry(repo, merged)}


def _is_file(entry: Entry) -> bool:
    return entry.mode in (REGULAR, EXECUTABLE)


def _only_add_tests(repo: Repository, changes: list[Change], base: Sources) -> bool:
    """Whether these changes leave the base's tests as they were, so that the candidate's own run covers them."""
    if not all(_may_only_add_tests(change, base) for change in changes):
        return False
    oids = [entry.oid for change in changes for entry in (change.old, change.new) if entry]
    blobs = read_small_blobs(repo, oids, Tree.MAX_TEXT_BYTES) if oids else {}
    if not blobs.keys() >= set(oids):
        return False
    for path, *entries in changes:
        old, new = (blobs[entry.oid] if entry else b"" for entry in entries)
        if path.endswith(".py"):
            from gate.verify.test_files import added_python

            is_safe = added_python.only_adds_tests(old, new)
        else:
            from gate.verify.test_files import added_scripts

            is_safe = added_scripts.only_adds_tests(old, new, path)
        if not is_safe:
            return False
    return True


def _may_only_add_tests(change: Change, base: Sources) -> bool:
    path, old, new = change
    name = posixpath.basename(path)
    is_test = re.fullmatch(r"test_.+\.py|.+_test\.py|.+\.(test|spec)\.[cm]?[jt]sx?", name)
    if not is_test or names.is_sample(path) or not new or not _is_file(new):
        return False
    if old:
        return old.mode == new.mode
    # A new Python module can be imported in place of another with its name.
    return not name.endswith(".py") or not any(f"/{other}".endswith(f"/{name}") for other in base.paths)
