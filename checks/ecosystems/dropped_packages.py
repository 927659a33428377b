"""Uses the manifests' history to tell a package that the project removed from one that was installed by hand."""

import re
from collections.abc import Callable, Iterable, Sequence

from checks.files.checkout import Checkout
from checks.files.memo import Reads, memoised
from checks.files.package_managers import PYTHON_LOCKFILES


def dropped(
    checkout: Checkout, manifests: Sequence[str], names: Iterable[str], normalise: Callable[[str], str] = str
) -> list[str]:
    """Return the `names` that appear in lines recently removed from `manifests`."""

    def read(reads: Reads) -> set[str]:
        for path in manifests:  # a commit only moves a removal into the history, so the index need not be watched
            reads.watch(checkout.root / path)
        text = checkout.git.removed_lines(manifests).replace("node_modules/", " ")
        if manifests[0].endswith(PYTHON_LOCKFILES):  # their other lines also name optional dependencies
            return set(re.findall(r'(?m)^-name = "(.+)"', text))
        return set(re.findall(r"(?:@[\w.-]+/)?\w[\w.-]*", text))

    if not manifests or not (names := set(names)):
        return []
    return sorted(names.intersection(map(normalise, memoised(checkout, ("dropped", tuple(manifests)), read))))
