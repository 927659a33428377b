"""Records the files that checks wrote in a checkout, so that they are not mistaken for a person's work."""

from collections.abc import Mapping

from checks.files.checkout import Checkout


def untracked_outputs(checkout: Checkout) -> dict[str, str]:
    """Map each untracked output, such as coverage.xml, to the id of the content that a run left in it."""
    return dict(checkout.state.get("untracked-outputs") or {})


def ignored_outputs(checkout: Checkout) -> set[str]:
    """Return the entries of `checkout.ignored` that first appeared during a run."""
    return set(checkout.state.get("ignored-outputs") or ())


def remember_outputs(checkout: Checkout, untracked: Mapping[str, str], ignored: set[str]) -> None:
    if untracked:
        present = {path: id for path, id in untracked_outputs(checkout).items() if (checkout.root / path).exists()}
        checkout.state.put("untracked-outputs", present | dict(untracked))
    if ignored:
        checkout.state.put("ignored-outputs", ignored_outputs(checkout).intersection(checkout.ignored) | ignored)
