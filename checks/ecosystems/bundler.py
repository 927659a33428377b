"""Ruby, diagnosed from Bundler's Gemfile and lockfile."""

import os
import re
import shlex
from collections.abc import Collection
from functools import partial
from pathlib import Path

from checks.commands.analysis import Invocation
from checks.context import CheckContext, uncertain
from checks.files.checkout import Checkout, joined
from checks.files.memo import Reads, list_folder, memoised, read_start
from checks.findings import Fix, blocker
from checks.programs import locate, output_of
from checks.proposals import Proposal

_SETTINGS = ("Gemfile", "Gemfile.lock", ".bundle/config")


def propose_checks(checkout: Checkout, folder: str) -> list[Proposal]:
    base, found = checkout.root / folder, []
    if (base / "spec").is_dir():
        found.append(Proposal("test", [["bundle", "exec", "rspec"]]))
    elif (base / "test").is_dir() and (base / "Rakefile").exists():
        found.append(Proposal("test", [["bundle", "exec", "rake", "test"]]))
    if (base / ".rubocop.yml").exists():
        found.append(Proposal("lint", [["bundle", "exec", "rubocop"]]))
    return found


def install_fix(checkout: Checkout, folder: str, tools: Collection[str] = ()) -> Fix | None:
    """Return None if gems are installed system-wide, since a worktree then has no install of its own."""
    own = _configured_path(checkout.root / folder)
    path = own or (_configured_path(checkout.primary / folder) if checkout.primary else None)
    if not path or checkout.relative(joined(folder, path)) is None:
        return None
    setup = "bundle install" if own else f"bundle config set --local path {shlex.quote(path)} && bundle install"
    inputs = tuple(f"/{joined(folder, name)}" for name in ("Gemfile", "Gemfile.lock"))
    return Fix(joined(folder, path), setup, folder, inputs)


def diagnose(context: CheckContext, calls: list[Invocation]) -> None:
    checkout = context.checkout
    for folder in dict.fromkeys(filter(None, (checkout.nearest(call.cwd, "Gemfile") for call in calls))):
        lock = checkout.read_text(joined(folder, "Gemfile.lock")) or ""
        local = re.findall(r"(?m)^PATH\n  remote: (.+)", lock)
        context.depends_on(joined(folder, "Gemfile"), [joined(folder, path) for path in local])
        fix = install_fix(checkout, folder)
        if fix is None:
            _load_machine_gems(context, folder)
        elif not context.foreign(fix.path, fix.path, "is a link to", fix, aside=fix.path):
            context.installs[fix.path] = partial(install_fix, checkout, folder)
            context.loads(fix.path)
            _examine_gems(context, fix)


def _configured_path(folder: Path) -> str | None:
    config = read_start(folder / ".bundle/config").decode(errors="replace")
    named = re.search(r"""(?m)^BUNDLE_PATH: *["']?([^"'\r\n]+)""", config)
    return named[1] if named else None


def _examine_gems(context: CheckContext, fix: Fix) -> None:
    path, base = fix.path, context.checkout.root / fix.cwd
    store = context.checkout.root / path
    if not store.exists():
        context.add(blocker("missing-dependency", path, f"{path} is missing", fix))
        return
    bundle = context.which(uncertain("bundle", fix.cwd))

    def is_satisfied(reads: Reads) -> bool:
        for each in (*(base / name for name in _SETTINGS), store, *store.glob("*/*/specifications"), Path(str(bundle))):
            reads.watch(each)
        return bool(output_of([str(bundle), "check", "--dry-run"], base, context.env))

    if bundle and not memoised(context.checkout, ("bundle check", bundle, path), is_satisfied):
        message = f"{path} does not satisfy Gemfile.lock, according to `bundle check`"
        context.add(blocker("stale-dependency", path, message, fix, inferred=True))


def _load_machine_gems(context: CheckContext, folder: str) -> None:
    homes = [home for name in ("GEM_HOME", "GEM_PATH") for home in context.env.get(name, "").split(os.pathsep) if home]
    stores = ["/var/lib/gems", *(f"{context.env.get('HOME')}/{each}/ruby" for each in (".gem", ".local/share/gem"))]
    if ruby := locate(context, uncertain("ruby", folder)):
        stores.append(str(Path(ruby).resolve().parents[1] / "lib/ruby/gems"))
    homes += [f"{store}/{version}" for store in stores for version in list_folder(store)]
    context.loads(*(f"{home}/specifications" for home in homes), deep=False)
