"""Computes cache keys. Two runs with the same key give the same result, in any worktree."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from checks.cache import digest
from checks.context import CheckContext
from checks.files.checkout import Checkout
from checks.files.fingerprint import NO_FILES, ExternalInput, Fingerprints
from checks.files.outputs import Outputs
from gate.git.snapshots.content import Content, Selection

_ROOT_FILES_BUT_DOCS = ["/*", "!/*/", "!/*.md", "!/*.rst", "!/*.adoc"] + [
    f"!/{name}{suffix}"
    for name in ("README", "LICENSE", "CHANGELOG", "CHANGES", "AUTHORS", "NOTICE", "COPYING")
    for suffix in ("", ".txt")
]


class Key(NamedTuple):
    value: str
    parts: dict[str, str]
    """A digest of each input, under the name that users see when it changes."""
    traced: str
    """The key without the project's files. A traced pass lists those that it used."""


def compute_cache_keys(
    checkout: Checkout, contexts: Iterable[CheckContext], content: Content, always: list[str] | None
) -> dict[str, Key]:
    """Return each check's key. `contexts` is in dependency order. `always` adds to `inputs`; None means all files."""
    fingerprints = Fingerprints(checkout)
    dotenv = [path for path in checkout.ignored if posixpath.basename(path).startswith(".env")]
    ignored = digest([(path, fingerprints.of(ExternalInput(checkout.root / path))) for path in dotenv])
    keys: dict[str, Key] = {}
    for context in contexts:
        check = context.check
        parts = {
            "files": content.whole() if always is None else _inputs(content, check.inputs, always),
            "definition": digest(tuple(check)),
            "environment": _environment(fingerprints, context),
            "program": _installed(fingerprints, _programs(context)),
            "dependencies": _installed(fingerprints, context.external_inputs),
            "ignored files": ignored,
        }
        traced = digest(parts | {"files": content.submodules}, [keys[name].traced for name in check.after])
        if check.after:
            parts["earlier checks"] = digest([keys[name].value for name in check.after])
        keys[check.name] = Key(digest(parts), parts, traced)
    return keys


def _environment(fingerprints: Fingerprints, context: CheckContext) -> str:
    """Return a digest of the variables. The `[worktree]` table counts as it is written, without a worktree's values."""
    shared = [(name, value) for name, value in context.env.items() if context.resources.get(name) != value]
    variables = digest(sorted((name, fingerprints.portable(value)) for name, value in shared))
    ports, env, setup, _ = context.registry.worktree
    return digest(variables, sorted(ports), sorted(env.items()), setup) if ports or env or setup else variables


def _inputs(content: Content, inputs: list[str] | None, always: list[str]) -> str:
    if inputs:
        selections = [
            Selection([pattern], [later[1:] for later in inputs[number:] if later.startswith("!")])
            for number, pattern in enumerate(inputs)
            if not pattern.startswith("!")
        ]
        selections += [Selection(_ROOT_FILES_BUT_DOCS, []), Selection(always, [])]
        *selected, root, protected = content.parts(selections)
        # A pattern that matches nothing is probably a typo, and would let one pass be reused after any edit.
        if selected and all(selected):
            return digest(selected, root, protected)
    return content.whole()


def _programs(context: CheckContext) -> list[ExternalInput]:
    """Return the programs that a check runs, except those that it or an earlier check builds from its inputs."""
    calls = {(call.argv[0], call.cwd): call for call in context.invocations}.values()
    found = ((call, context.which(call)) for call in calls)
    return [
        ExternalInput(Path(path))
        for call, path in found
        if path and not ("/" in call.argv[0] and (context.check.after or _is_output(context.checkout, path)))
    ]


def _is_output(checkout: Checkout, program: str) -> bool:
    path = checkout.relative(program)
    return path is not None and Outputs(checkout).is_unchanged(path)


def _installed(fingerprints: Fingerprints, paths: list[ExternalInput]) -> str:
    found = {(fingerprints.portable(str(each.path)), fingerprints.of(each)) for each in paths}
    # Vitest creates a node_modules in each workspace package, only to keep its cache there.
    return digest(sorted(each for each in found if each[1] != NO_FILES))
