"""A few conflict cases through the command line. Their variants are in test_rules and test_observed."""

import pytest

from tests.support.repos import VERIFIED

SERVICE = "class PaymentService:\n    def charge(self): ...\n"
HELPER, OTHER = "def helper():\n    return 1\n", "def other():\n    return 2\n"


@pytest.fixture
def shop(project):
    files = {"pay.py": SERVICE, "util.py": f"{HELPER}\n\n{OTHER}"}
    return project('[checks.test]\ncommand = ["true"]\n', files)


def declare(repo, scope):
    conflicts = repo.run("intent", "publish", "--summary", repo.root.name, "--scope", scope).data["conflicts"]
    return [(each["severity"], each["kind"]) for each in conflicts]


def verified(repo, files):
    """The repository's conflicts, once this commit is verified."""
    repo.commit(files)
    assert repo.verify().outcome == VERIFIED
    return {(each["severity"], each["kind"]) for each in repo.run("conflicts", "list").data}


def test_class_scope_contains_its_method_but_not_same_named_symbols(shop):
    assert declare(shop.worktree("ann"), "symbol:User=remove") == []
    assert declare(shop.worktree("bob"), "symbol:UserCache=extend") == []
    assert declare(shop.worktree("cy"), "symbol:User.save=extend") == [("HIGH", "destructive_vs_additive")]


def test_declared_extension_conflicts_with_a_diff_that_removes(shop):
    ann = shop.worktree("ann")
    declare(ann, "symbol:PaymentService=extend")
    declare(shop.worktree("bob"), "symbol:PaymentService.refund=add")
    assert verified(ann, {"pay.py": ""}) >= {("MEDIUM", "scope_drift"), ("HIGH", "destructive_vs_additive")}


def test_using_a_deprecated_class_is_reported(shop):
    verified(shop.worktree("ann"), {"pay.py": SERVICE.replace(":\n", ':\n    """Deprecated: use Stripe."""\n', 1)})
    subclass = "from pay import PaymentService\n\n\nclass PayPal(PaymentService): ...\n"
    assert verified(shop.worktree("bob"), {"paypal.py": subclass}) == {("MEDIUM", "deprecated_symbol_in_use")}


def test_moving_a_function_that_another_agent_calls(shop):
    verified(shop.worktree("ann"), {"report.py": "from util import helper\n\nhelper()\n"})
    assert verified(shop.worktree("bob"), {"util.py": f"{OTHER}\n\n{HELPER}"}) == set()
