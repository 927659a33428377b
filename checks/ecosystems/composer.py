"""PHP, diagnosed from Composer's manifest and lockfile."""

import os
from collections.abc import Collection
from functools import partial

from checks.commands.analysis import Invocation
from checks.context import CheckContext
from checks.files.checkout import Checkout, joined
from checks.files.memo import Reads, items, memoised, table
from checks.findings import Fix, blocker
from checks.proposals import Proposal
from checks.text import format_list


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    manifest = Reads().json(checkout.root / folder / "composer.json")
    if "test" in table(manifest, "scripts"):
        return [Proposal("test", [["composer", "test"]])]
    runners = {"pestphp/pest": "pest", "phpunit/phpunit": "phpunit"}
    found = [program for package, program in runners.items() if package in table(manifest, "require-dev")]
    return [Proposal("test", [[f"{_vendor(manifest)}/bin/{program}"]]) for program in found[:1]]


def install_fix(checkout: Checkout, folder: str, tools: Collection[str] = ()) -> Fix:
    vendor = joined(folder, _vendor(Reads().json(checkout.root / folder / "composer.json")))
    inputs = tuple(f"/{joined(folder, name)}" for name in ("composer.json", "composer.lock"))
    return Fix(vendor, ["composer", "install", "--no-interaction"], folder, inputs)


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    checkout = context.checkout
    for folder in dict.fromkeys(filter(None, (checkout.nearest(call.cwd, "composer.json") for call in calls))):
        fix = install_fix(checkout, folder)
        vendor = fix.path
        context.installs[vendor] = partial(install_fix, checkout, folder)
        is_needed, problems, links = memoised(checkout, ("composer", folder), partial(_read, checkout, folder, vendor))
        # The autoloader finds the project's classes from its own real path, so a link loads the other checkout's.
        if any(context.foreign(vendor, path, "points to", fix, aside=vendor) for path in (vendor, *links)):
            continue
        context.loads(vendor)
        if not (checkout.root / vendor / "autoload.php").exists():
            if is_needed or checkout.in_primary(vendor):
                context.add(blocker("missing-dependency", vendor, f"{vendor} is missing", fix))
        elif problems:
            message = f"{vendor} does not satisfy composer.lock: {format_list(problems, 3)}"
            context.add(blocker("stale-dependency", vendor, message, fix, inferred=True))
        elif (checkout.root / folder / "composer.lock").exists():
            context.compared_inputs[vendor] = {joined(folder, "composer.lock")}


def _vendor(manifest: dict[str, object]) -> str:
    return str(table(manifest, "config").get("vendor-dir", "vendor"))


def _read(checkout: Checkout, folder: str, vendor: str, reads: Reads) -> tuple[bool, list[str], list[str]]:
    """Return whether any package is required, how the install differs from the lockfile, and the linked packages."""

    def versions(file: str) -> dict[str, str]:
        listing = reads.json(checkout.root / file)
        packages = map(table, items(listing.get("packages")) + items(listing.get("packages-dev")))
        return {str(package.get("name")): str(package.get("version")) for package in packages}

    manifest = reads.json(checkout.root / folder / "composer.json")
    locked, installed = versions(joined(folder, "composer.lock")), versions(f"{vendor}/composer/installed.json")
    problems = [
        f"{name} is {installed[name]}, not {version}" if name in installed else f"{name} is not installed"
        for name, version in locked.items()
        if installed.get(name) != version
    ]
    links = [f"{vendor}/{name}" for name in installed if os.path.islink(checkout.root / vendor / name)]
    return any("/" in name for name in table(manifest, "require") | table(manifest, "require-dev")), problems, links
