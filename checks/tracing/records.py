"""What reading a trace yields. Reuse needs these records, and must start without the code that makes them."""

from typing import NamedTuple

from checks.tracing.outside import Described


class Usage(NamedTuple):
    """What a pass depends on, besides its cache key."""

    paths: set[str]
    """The project's paths that it used or looked for, with the folders above them."""
    listed: set[str]
    installs: dict[str, str]
    """The fingerprint of each install that it used and that its cache key does not cover."""
    outside: dict[str, Described]
    scripts: set[str]
    """The project's files that its shell or make started."""
    nearby: dict[str, str]
    """Outside paths that it may have reached from the checkout, as `../library`, with where each led."""
    whole_tree: bool = False
    """Whether it may depend on any file, through Git or a process that was not traced."""
    own_server: bool = False
    """Whether it talked to a server or a database of this worktree's own, and so is not valid for landing."""
    old_output: bool = False
    """Whether it read an earlier run's output. Its build tool may have kept that wrongly, so landing reruns it."""
    uncommitted_git: bool = False
    """Whether it read Git's data while files were uncommitted. Git would answer differently after the commit."""

    def merged(self, other: "Usage") -> "Usage":
        return Usage(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class Doubt(NamedTuple):
    path: str
    """From the checkout's root, or absolute."""
    message: str
    is_foreign: bool = False
    """Whether it is another checkout's code."""
    is_lasting: bool = True
    """Whether the next run here would be in doubt too, as long as the file stays as it is."""
