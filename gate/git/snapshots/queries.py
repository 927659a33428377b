"""Runs the Git commands behind `checks.files.checkout.GitQueries`, whose methods are documented there."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from checks.files.checkout import Layout, is_within
from gate.git.command import ANY_EXIT, Git
from gate.git.repository import Repository

_RECENT_COMMITS = 20


class CheckoutQueries:
    def __init__(self, root: Path, git_dir: Path | None = None, paths_index: Path | None = None) -> None:
        self._root, self._git_dir, self._paths_index = root, git_dir, paths_index

    @property
    def index(self) -> Path:
        if self._git_dir is None:
            plain = self._root / ".git"
            self._git_dir = plain if plain.is_dir() else Repository.discover(self._root).git_dir
        return self._git_dir / "index"

    @property
    def paths_index(self) -> Path:
        return self._paths_index or self.index

    def list_paths(self, *options: str) -> bytes:
        command = ("ls-files", "-z", *options)
        private = self._paths_index and Git(self._root, *command, env={"GIT_INDEX_FILE": str(self._paths_index)})
        # Git reads a missing index as an empty one.
        return (private and private.output()) or Git(self._root, *command).output()

    def of(self, root: Path) -> "CheckoutQueries":
        return CheckoutQueries(root)

    def layout(self) -> Layout:
        listing = "\0" + os.fsdecode(self.list_paths("--stage"))
        links, submodules = (re.findall(f"\0{mode} [^\t]*\t([^\0]*)", listing) for mode in ("120000", "160000"))
        uses_lfs = ".gitattributes\0" in listing and self.files_matching("filter=lfs", ["*.gitattributes"])
        large_files = Git(self._root, "ls-files", "-z", "--", ":(attr:filter=lfs)").fields() if uses_lfs else []
        return Layout(links, submodules, large_files)

    def submodule_paths(self, gitmodules: Path) -> list[tuple[str, bool]]:
        entries = Git(self._root, "config", "-z", "--file", str(gitmodules), "--list", ok=ANY_EXIT).fields()
        values = dict(entry.partition("\n")[::2] for entry in entries)
        sections = [key.removesuffix(".path") for key in values if re.fullmatch(r"submodule\..+\.path", key)]
        return [(values[f"{section}.path"], values.get(f"{section}.update") != "none") for section in sections]

    def tracked_matching(self, patterns: Sequence[str]) -> list[str]:
        excludes = (f"--exclude={pattern}" for pattern in patterns)
        return os.fsdecode(self.list_paths("--cached", "--ignored", *excludes)).split("\0")[:-1] if patterns else []

    def ignored(self, among: Path | None = None) -> list[str]:
        others = ("ls-files", "-z", "--others", "--ignored", "--directory")
        found = _innermost(Git(self._root, *others, "--exclude-standard").fields())
        if among is None:
            return found
        lines = among.read_text("utf-8-sig", "replace").splitlines()
        patterns = [f"--exclude={line.rstrip()}" for line in lines if line.strip() and not line.startswith("#")]
        chosen = _innermost(Git(self._root, *others, *patterns).fields()) if patterns else []
        both = [path for path in chosen if any(is_within(path, entry) for entry in found)]
        return sorted({*both, *(entry for entry in found if any(is_within(entry, path) for path in chosen))})

    def ignore_rule(self, path: str) -> str | None:
        reply = Git(self._root, "check-ignore", "-vz", "--stdin", stdin=os.fsencode(f"./{path}"), ok=ANY_EXIT).fields()
        return ":".join(reply[:3]) if reply and not reply[2].startswith("!") else None

    def files_matching(self, expression: str, globs: Sequence[str]) -> list[str]:
        search = ("grep", "-lzIE", "--no-color", "--no-recurse-submodules", "-e", expression, "--", *globs)
        return Git(self._root, *search, ok=(0, 1)).fields()

    def removed_lines(self, paths: Sequence[str]) -> str:
        patch = ("-p", "-U0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "HEAD", "--", *paths)
        commands = (("diff-index",), ("log", f"-{_RECENT_COMMITS}", "--first-parent", "--format="))
        running = [Git(self._root, *command, *patch, ok=ANY_EXIT) for command in commands] if paths else []
        return "\n".join(line for git in running for line in re.findall(r"(?m)^-(?!-- ).*", os.fsdecode(git.output())))

    def ever_tracked(self, endings: Sequence[str]) -> list[str]:
        log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--root", "HEAD", "--")
        globs = [f":(glob)**/{ending}" for ending in endings]
        paths = Git(self._root, *log, *globs, ok=ANY_EXIT).fields() if endings else []
        return [ending for ending in endings if any(fnmatchcase(f"/{path}", f"*/{ending}") for path in paths)]

    def changed_since(self, paths: Sequence[str], seconds: int) -> list[str]:
        then = Git(self._root, "ls-tree", "-rz", f"HEAD@{{{seconds}}}", "--", *paths, ok=ANY_EXIT)
        now = Git(self._root, "hash-object", "--", *paths).text().split()
        before = {path: entry.split()[2] for entry, _, path in (line.partition("\t") for line in then.fields())}
        return [path for path, oid in zip(paths, now, strict=True) if before.get(path, oid) != oid]


def _innermost(entries: list[str]) -> list[str]:
    """Keep only what the patterns matched. Git also lists a folder that merely contains ignored files."""
    ordered = sorted(entries)
    following = [*ordered[1:], ""]
    return [entry for entry, later in zip(ordered, following, strict=False) if not is_within(later, entry)]
