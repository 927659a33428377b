"""Works out what a check installs by itself, as in `pip install -e . && pytest`."""

import os
import re
from itertools import takewhile

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.ecosystems.python.environments import tool_of
from checks.ecosystems.python.project import Project, name_of
from checks.files.checkout import is_within, joined
from checks.files.package_managers import PYTHON_MANAGERS

_PARTIAL = tuple(
    """--dry-run --check --only --without --package --prod --no-root --no-self --no-install --no-editable --no-dev
    --no-group --no-default""".split()  # noqa: SIM905
)
_ELSEWHERE = frozenset(["--target", "-t", "--prefix", "--root", "--user", "--system", "--project", "--directory", "-C"])


class InlineInstall:
    """The installs that come before one call of a check."""

    def __init__(self, context: CheckContext, call: Invocation, project: Project) -> None:
        self._checkout, self._project = context.checkout, project
        earlier = takewhile(lambda each: each != call or _is_install(call), context.invocations)
        self._sure = [each for each in earlier if each.must_succeed and _is_install(each) and _is_whole(each)]
        every = [each for each in context.invocations if _is_install(each)]
        self.is_possible = bool(every)
        """Whether the check may install something. That waives a finding that could only make the check fail."""
        self.may_make_venv = any(not _is_pip(each) for each in every)

    def syncs(self, *, exactly: bool = False) -> bool:
        """Whether a package manager installs the whole project. With `exactly`, it must also remove other packages."""
        folders = (self._project.folder, self._project.workspace)
        return any(
            call.operands[:1] in (["sync"], ["install"])
            and (not exactly or (call.operands[0] == "sync" and call.program != "pdm" and "--inexact" not in call.argv))
            for call in self._sure
            if call.program in PYTHON_MANAGERS and call.cwd in folders
        )

    def reinstalls(self, folder: str, prefix: str) -> bool:
        """Whether the source in `folder` is reinstalled in the environment at `prefix`."""
        is_synced = folder == self._project.folder and self.syncs()
        return is_synced or any(joined(cwd, word.partition("[")[0]) == folder for word, cwd in self._wanted(prefix))

    def satisfies(self, package: str, prefix: str, *, is_missing: bool) -> bool:
        """Whether pip is asked to install `package`. A bare name installs a missing one, but keeps a wrong version."""
        project, words = self._project, [word for word, _ in self._wanted(prefix)]
        if self.reinstalls(project.folder, prefix) and all("--no-deps" not in call.argv for call in self._sure):
            extras = (name for word in words for name in re.findall(r"[\w-]+", word.partition("[")[2]))
            words += project.runtime + [each for name in extras for each in project.bundles.get(f"extra:{name}", [])]
        named = [word for word in words if name_of(word) == package]
        return any(is_missing or re.search("[<>=]", word) for word in named)

    def _wanted(self, prefix: str) -> list[tuple[str, str]]:
        """Return each requirement or path that pip installs at `prefix`, with the folder that it is relative to."""
        found = []
        for call in filter(_is_pip, self._sure):
            home = os.path.dirname(self._checkout.root / call.cwd / call.argv[0]) if "/" in call.argv[0] else None
            is_here = os.path.exists(f"{prefix}/bin/{call.program}") and home in (None, f"{prefix}/bin")
            python = self._checkout.root / call.cwd / call.options.get("--python", prefix)
            if (is_here or call.program == "uv") and is_within(os.path.normpath(python), prefix):
                words = call.operands[call.operands.index("install") + 1 :] if "install" in call.operands else []
                files = re.findall(r" (?:-r|--requirement)[ =]?(\S+)", " ".join(call.argv))
                text = "\n".join(self._checkout.read_text(joined(call.cwd, file)) or "" for file in files)
                words += re.findall(r"(?m)^(?:-e +)?([\w.]\S*)", text)
                found += [(word, call.cwd) for word in words]
        return found


def _is_install(call: Invocation) -> bool:
    is_manager = tool_of(call) in PYTHON_MANAGERS | {"pip", "pip3"} and "run" not in call.operands
    has_verb = not {"install", "sync", "venv"}.isdisjoint(call.operands)
    return tool_of(call) in ("venv", "virtualenv") or (is_manager and has_verb)


def _is_pip(call: Invocation) -> bool:
    return tool_of(call) in ("pip", "pip3") or call.operands[:1] == ["pip"]


def _is_whole(call: Invocation) -> bool:
    return _ELSEWHERE.isdisjoint(call.options) and not any(option.startswith(_PARTIAL) for option in call.options)
