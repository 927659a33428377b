#!/bin/sh
# Demonstrates the gate on a scratch repository. `make demo` runs it.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Demo GIT_AUTHOR_EMAIL=demo@example.invalid
export GIT_COMMITTER_NAME=Demo GIT_COMMITTER_EMAIL=demo@example.invalid

say() { printf '\n# %s\n' "$*"; }

# Print a command and run it. Stop the demo unless it exits with the expected code.
expect() {
    expected=$1
    shift
    printf '$ %s\n' "$*"
    "$@" && code=0 || code=$?
    [ "$code" = "$expected" ] || { echo "The demo expected exit $expected and got $code." >&2; exit 1; }
}

git init -q -b main "$scratch/shop"
cd "$scratch/shop"
printf 'def total(prices):\n    return sum(prices)\n' > shop.py
cat > test_shop.py <<'END'
import unittest

from shop import total


class Total(unittest.TestCase):
    def test_without_a_discount(self):
        self.assertEqual(total([2, 3]), 5)
END

say "Register a check and commit it on main."
expect 0 foremerge checks set test -- python3 -m unittest
git add . && git commit -qm "Start the shop"

say "An agent adds discounts in its own worktree, and commits a bug. Its fix stays uncommitted."
git worktree add -q -b discounts ../agent
cd ../agent
printf 'def total(prices, discount=0):\n    return sum(prices) * discount\n' > shop.py
git commit -qam "Add discounts"
printf 'def total(prices, discount=0):\n    return sum(prices) * (1 - discount)\n' > shop.py

say "The tests pass, but not on the commit."
expect 3 foremerge verify

say "The commit alone is broken."
git stash -q
expect 1 foremerge verify

say "With the fix committed, the earlier pass on the same content is reused."
git stash pop -q && git commit -qam "Fix the discount"
expect 0 foremerge verify
expect 0 foremerge accept

say "Another agent breaks the code, and edits the test to match."
git worktree add -q -b speedup ../other main
cd ../other
printf 'def total(prices):\n    return max(prices)\n' > shop.py
sed 's/, 5)/, 3)/' ../shop/test_shop.py > test_shop.py
git commit -qam "Speed up the total"

say "Its own tests pass. The gate also runs main's tests on its code, and does not accept it."
expect 3 foremerge accept

say "Every verdict is on record."
expect 0 foremerge log
