"""Tells a package that the project has dropped from one that somebody installed on top, by the manifests' history."""

import re
from collections.abc import Callable, Iterable, Sequence

from checks.files.checkout import Checkout
from checks.files.memo import Reads, memoised
from checks.files.package_managers import PYTHON_LOCKFILES


def dropped(
    checkout: Checkout, manifests: Sequence[str], names: Iterable[str], spelling: Callable[[str], str] = str
) -> list[str]:
    """Those of `names` that stand in a line which was lately taken out of these files."""

    def read(reads: Reads) -> set[str]:
        for path in manifests:  # a commit only moves a removal into the history, so the index need not be watched
            reads.watch(checkout.root / path)
        text = checkout.git.removed_lines(manifests).replace("node_modules/", " ")
        if manifests[0].endswith(PYTHON_LOCKFILES):  # their other lines name what packages could optionally use
            return set(re.findall(r'(?m)^-name = "(.+)"', text))
        return set(re.findall(r"(?:@[\w.-]+/)?\w[\w.-]*", text))

    if not manifests or not (names := set(names)):
        return []
    return sorted(names.intersection(map(spelling, memoised(checkout, ("dropped", tuple(manifests)), read))))
