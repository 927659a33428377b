"""Reuse keys. Two runs with one key would give one result, in whichever worktree they ran."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from checks.cache import digest
from checks.context import CheckContext
from checks.files.checkout import Checkout
from checks.files.fingerprint import ExternalInput, Fingerprints
from gate.git.content import Content, Selection

_ROOT_FILES_BUT_DOCS = ["/*", "!/*/", "!/*.md", "!/*.rst", "!/*.adoc"] + [
    f"!/{name}{suffix}"
    for name in ("README", "LICENSE", "CHANGELOG", "CHANGES", "AUTHORS", "NOTICE", "COPYING")
    for suffix in ("", ".txt")
]


class Key(NamedTuple):
    value: str
    parts: dict[str, str]
    """A digest of each input, under the name that users see when it changes."""


def reuse_keys(
    checkout: Checkout, probes: Iterable[CheckContext], content: Content, always: list[str] | None
) -> dict[str, Key]:
    """`probes` has each behind its predecessors. `always` matches what counts whatever `inputs` says; None: all."""
    prints = Fingerprints(checkout)
    dotenv = [path for path in checkout.ignored if posixpath.basename(path).startswith(".env")]
    ignored = digest([(path, prints.of(ExternalInput(checkout.root / path))) for path in dotenv])
    keys: dict[str, Key] = {}
    for probe in probes:
        check = probe.check
        parts = {
            "files": content.whole() if always is None else _inputs(content, check.inputs, always),
            "definition": digest(tuple(check)),
            "environment": digest(sorted((name, prints.portable(value)) for name, value in probe.env.items())),
            "program": _installed(prints, _programs(probe)),
            "dependencies": _installed(prints, probe.external_inputs),
            "ignored files": ignored,
        }
        if check.after:
            parts["earlier checks"] = digest([keys[name].value for name in check.after])
        keys[check.name] = Key(digest(parts), parts)
    return keys


def _inputs(content: Content, inputs: list[str] | None, always: list[str]) -> str:
    if inputs:
        selections = [
            Selection([pattern], [later[1:] for later in inputs[number:] if later.startswith("!")])
            for number, pattern in enumerate(inputs)
            if not pattern.startswith("!")
        ]
        *selected, root, protected = content.parts(
            [*selections, Selection(_ROOT_FILES_BUT_DOCS, []), Selection(always, [])]
        )
        # A pattern that matches nothing is likely a typo, and would let one pass stand for every edit.
        if selected and all(selected):
            return digest(selected, root, protected)
    return content.whole()


def _programs(probe: CheckContext) -> list[ExternalInput]:
    """Not one that an earlier check builds: that one's key stands for it."""
    calls = (call for call in probe.invocations if not (probe.check.after and "/" in call.argv[0]))
    found = (probe.which(call) for call in {(call.argv[0], call.cwd): call for call in calls}.values())
    return [ExternalInput(Path(path)) for path in found if path]


def _installed(prints: Fingerprints, paths: list[ExternalInput]) -> str:
    return digest(sorted({(prints.portable(str(each.path)), prints.of(each)) for each in paths}))
