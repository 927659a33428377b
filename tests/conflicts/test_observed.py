"""Diffs compared with declared scopes and with each other."""

import json
import subprocess
import sys

import pytest

from gate.conflicts.code import parsing
from gate.conflicts.scopes import parse_scope
from gate.work.declaring import publish_intent, revise_intent
from gate.work.resolution import resolve_conflict
from gate.workspace import Workspace
from tests.support.fleet import call, kinds, offer, resolve
from tests.support.processes import eventually, until_exists
from tests.support.repos import VERIFIED, finish

SERVICE = "class PaymentService:\n    def charge(self):\n        return 1\n"
HELPER = "def helper():\n    return 'help'\n"
OTHER = "def other():\n    return 2\n"
CALLER = "from shop.util import helper\n\n\ndef report():\n    return helper()\n"
IN_USE = [("HIGH", "removed_symbol_in_use")]
DESTRUCTIVE = [("HIGH", "destructive_vs_additive")]
DRIFT = [("MEDIUM", "scope_drift")]


@pytest.fixture
def main(project):
    files = {"shop/__init__.py": "", "shop/pay.py": SERVICE, "shop/util.py": f"{HELPER}\n\n{OTHER}"}
    return project('[checks.test]\ncommand = ["true"]\n', files)


def declare(repo, *scopes):
    with Workspace(repo.root) as workspace:
        return publish_intent(workspace, repo.root.name, [*map(parse_scope, scopes)]).conflicts


@pytest.mark.parametrize("left", ["", SERVICE.replace("PaymentService", "StripeService")], ids=["removed", "renamed"])
def test_diff_outside_its_declared_scopes_is_compared_with_other_intents(main, left):
    ann, bob = main.worktree("ann"), main.worktree("bob")
    declare(ann, "symbol:PaymentService=extend")
    declare(bob, "symbol:PaymentService.refund=add")
    conflict, drift, _ = offer(ann, {"shop/pay.py": left})
    assert (kinds([conflict]), kinds([drift])) == (DESTRUCTIVE, DRIFT)
    assert all("PaymentService (shop/pay.py:1)" in each.explanation for each in (conflict, drift))
    assert kinds(declare(main.worktree("late"), "symbol:PaymentService=modify"))[0] == DESTRUCTIVE[0]
    with Workspace(ann.root) as workspace:
        honest = revise_intent(workspace, scopes=[parse_scope("symbol:PaymentService=replace")])
    assert kinds(honest.conflicts) == DESTRUCTIVE * 2


def test_diff_within_its_declared_scopes_is_not_drift(main):
    main.commit({"shop/pay.py": f"{SERVICE}    def _old(self): ...\n", "tests/test_pay.py": "def test_old(): ...\n"})
    ann = main.worktree("ann")
    declare(ann, "symbol:PaymentService=extend")
    assert offer(ann, {"shop/pay.py": f"{SERVICE}    def refund(self): return 3\n", "tests/test_pay.py": ""}) == []
    assert kinds(offer(ann, {"shop/util.py": OTHER})) == DRIFT


def test_undeclared_work_conflicts_with_a_declared_removal(main):
    declare(main.worktree("ann"), "symbol:PaymentService=replace")
    bob = main.worktree("bob")
    assert kinds(offer(bob, {"shop/pay.py": SERVICE.replace("1", "5")})) == [("MEDIUM", "destructive_vs_additive")]
    assert kinds(offer(bob, {"shop/pay.py": f"{SERVICE}    def paypal(self): ...\n"})) == DESTRUCTIVE


def test_same_name_in_another_module_is_not_a_high_conflict(main):
    main.commit({"old/pay.py": SERVICE})
    declare(main.worktree("bob"), "symbol:PaymentService=extend")
    assert kinds(offer(main.worktree("ann"), {"old/pay.py": None})) == [("MEDIUM", "destructive_vs_additive")]
    assert declare(main.worktree("cy"), "symbol:shop.pay.PaymentService.refund=add")[0].kind == "shared_contract"


@pytest.mark.parametrize("order", [1, -1], ids=["remover first", "caller first"])
def test_removed_symbol_in_use_is_detected_without_declarations(main, order):
    ann, bob = main.worktree("ann", {"shop/util.py": OTHER}), main.worktree("bob", {"shop/report.py": CALLER})
    first, second = [ann, bob][::order]
    assert "notices" not in first.verify().stdout
    verified = second.verify()
    assert verified.outcome == VERIFIED
    assert json.loads(verified.stdout)["notices"]["conflicts"][0]["explanation"] == (
        "ann's commit removes helper (shop/util.py:1), and bob's adds a use of it (shop/report.py:1)."
    )
    (conflict,) = first.run("accept").error["details"]["conflicts"]
    assert (conflict["severity"], conflict["kind"]) == IN_USE[0]
    assert [use["use"]["line"] for use in conflict["evidence"]["uses"]] == [1, 5]
    resolve(bob, conflict["id"])
    assert offer(bob, {"notes.txt": "a later commit, with the same cause"}) == []


def test_conflict_is_dismissed_when_its_cause_is_gone(main):
    ann, bob = main.worktree("ann"), main.worktree("bob")
    offer(ann, {"shop/util.py": OTHER})
    assert kinds(offer(bob, {"shop/report.py": CALLER})) == IN_USE
    assert offer(bob, {"shop/report.py": CALLER.replace("helper", "other")}) == []
    assert kinds(offer(bob, {"shop/report.py": f"{CALLER}\n"})) == IN_USE
    ann.git("reset", "-q", "--hard", "main")
    assert offer(ann) == []


def test_using_a_class_that_another_agent_deprecates_is_reported(main):
    offer(main.worktree("ann"), {"shop/pay.py": SERVICE.replace(":\n", ':\n    """Deprecated: use Stripe."""\n', 1)})
    subclass = "from shop.pay import PaymentService\n\n\nclass PayPal(PaymentService): ...\n"
    offer(main.worktree("bob"), {"shop/paypal.py": subclass})
    conflicts = offer(main.worktree("cy"), {"shop/pay.py": f"{SERVICE}    def paypal(self): ...\n"})
    assert kinds(conflicts) == [("MEDIUM", "deprecated_symbol_in_use")] * 2
    assert all("deprecates PaymentService" in each.explanation for each in conflicts)


def test_moves_and_edits_in_one_file_are_not_high_conflicts(main):
    declare(main.worktree("planner"), "symbol:helper=extend", "file:shop/util.py=extend")
    offer(main.worktree("caller"), {"shop/report.py": CALLER})
    assert offer(main.worktree("swapper"), {"shop/util.py": f"{OTHER}\n\n{HELPER}"}) == []
    assert offer(main.worktree("editor"), {"shop/util.py": f"{HELPER}\n\n{OTHER.replace('2', '3')}"}) == []
    moved = {"shop/util.py": f"from .aid import helper\n{OTHER}", "shop/aid.py": HELPER}
    assert offer(main.worktree("exporter"), moved) == []
    (bare,) = offer(main.worktree("mover"), moved | {"shop/util.py": OTHER})
    assert (bare.severity, "to shop/aid.py::helper" in bare.explanation) == ("MEDIUM", True)


def test_stacked_branches_do_not_conflict_on_shared_commits(main):
    ann = main.worktree("ann")
    declare(ann, "symbol:helper=remove", "symbol:PaymentService=replace")
    ann.commit({"shop/util.py": OTHER})
    early = ann.worktree("early")
    assert offer(early, {"early.txt": "forked before ann verified"}) == []
    offer(ann, {"shop/pay.py": "class PaymentService:\n    def pay(self): return 2\n"})
    bob = ann.worktree("bob")
    declare(bob, "file:bob.txt=add")
    more = "class PaymentService:\n    def pay(self): return 2\n    def refund(self): ...\n"
    assert offer(bob, {"shop/pay.py": more, "shop/util.py": OTHER + HELPER, "shop/report.py": CALLER}) == []


@pytest.mark.parametrize("how", [("merge", "-q"), ("merge", "-q", "--squash")], ids=["merged", "squashed"])
def test_manually_merged_work_does_not_conflict_with_work_built_on_it(main, how):
    ann = main.worktree("ann")
    declare(ann, "symbol:PaymentService=replace")
    offer(ann, {"shop/pay.py": (new := "class PaymentService:\n    def pay(self): return 2\n")})
    main.git(*how, "ann")
    main.commit()
    assert offer(main.worktree("bob"), {"shop/pay.py": f"{new}    def refund(self): self.pay()\n"}) == []


def test_landed_or_deleted_work_does_not_conflict_with_new_work(main):
    ann, cy = main.worktree("ann"), main.worktree("cy")
    declare(ann, "symbol:PaymentService=replace")
    ann.commit({"shop/pay.py": ""})
    assert ann.run("land").code == 0
    offer(cy, {"shop/util.py": OTHER})
    main.git("worktree", "remove", cy.root)
    main.git("branch", "-qD", "cy")
    bob = main.worktree("bob")
    assert declare(bob, "symbol:PaymentService=add") == []
    assert offer(bob, {"shop/report.py": CALLER}) == []


def test_a_removal_that_lands_still_blocks_the_work_that_it_breaks(main):
    ann, bob = main.worktree("ann", {"shop/util.py": OTHER}), main.worktree("bob", {"shop/report.py": CALLER})
    assert ann.run("accept").code == 0
    assert kinds(offer(bob)) == IN_USE
    assert ann.run("land").code == 0
    assert kinds(offer(bob, {"notes.txt": "still calls it"})) == IN_USE
    assert offer(bob, {"shop/report.py": None}) == []


@pytest.mark.parametrize("order", [1, -1], ids=["the removal landed", "the use landed"])
def test_change_is_compared_with_new_commits_on_its_target(main, order):
    landed, own = [{"shop/util.py": OTHER}, {"shop/report.py": CALLER}][::order]
    ann = main.worktree("ann")
    assert offer(ann, own) == []
    main.commit(landed)
    (conflict,) = offer(ann)
    assert (kinds([conflict]), conflict.target_intent_id) == (IN_USE, None)
    assert all(part in conflict.explanation for part in ("work on main", "shop/util.py:1", "shop/report.py:1"))
    ann.git("merge", "-q", "main")
    assert offer(ann, {"shop/report.py": None}) == []


def test_resolved_conflict_stays_resolved_after_the_other_party_lands(main):
    ann, bob = main.worktree("ann"), main.worktree("bob")
    offer(ann, {"shop/util.py": OTHER})
    call(bob, resolve_conflict, offer(bob, {"shop/report.py": CALLER})[0].id, "agreed", "dead code")
    main.git("merge", "-q", "ann")
    assert offer(bob) == []


def test_names_that_differ_in_case_are_distinct_if_the_file_has_both(main):
    main.commit({"c.py": "class Config: ...\ndef config(): ...\nclass Other: ...\n"})
    declare(main.worktree("ann"), "symbol:c.py::Config=extend", "symbol:c.py::other=extend")
    bob = main.worktree("bob")
    assert offer(bob, {"c.py": "class Config: ...\nclass Other: ...\n"}) == []
    assert kinds(offer(bob, {"c.py": "class Config: ...\n"})) == DESTRUCTIVE


def test_unparsed_files_are_observed_by_path_and_odd_sources_are_tolerated(main):
    declare(main.worktree("bob"), "file:README.md=extend")
    odd = {
        "a.py": b"def \xff(:\x00",
        "b.ts": "x=" + "(" * 5000 + "\n" * 50,
        "c.go": "",
        "d\udcff.java": "class {",
        "e.rs": "use ;",
    }
    assert kinds(offer(main.worktree("ann"), {"README.md": None, **odd})) == DESTRUCTIVE


def test_each_blob_is_parsed_once(main, monkeypatch):
    parsed, parse = [], parsing.parse
    monkeypatch.setattr(parsing, "parse", lambda path, content: parsed.append(content) or parse(path, content))
    for name in ("ann", "bob"):
        offer(main.worktree(name), {"shop/util.py": OTHER, f"{name}.py": CALLER})
    assert len(parsed) == len(set(parsed)) >= 3


def test_a_conflict_is_recorded_while_the_checks_still_run(project, home):
    main = project(f'[checks.test]\ncommand = "{until_exists(home / "go")}"\n', {"shop/pay.py": SERVICE})
    declare(main.worktree("bob"), "symbol:PaymentService=extend")
    process = main.worktree("ann", {"shop/pay.py": ""}).start("verify")
    try:
        conflicts = eventually(lambda: main.run("conflicts", "list").data)
    finally:
        (home / "go").touch()
    assert [(each["severity"], each["kind"]) for each in conflicts] == DESTRUCTIVE
    assert finish(process).outcome == VERIFIED


def test_reused_verify_does_not_import_conflict_detection(main):
    ann = main.worktree("ann", {"shop/util.py": OTHER})
    ann.verify()
    code = "import sys; from gate.cli.main import run; run(['verify']); print(*sys.modules, file=sys.stderr)"
    modules = subprocess.run([sys.executable, "-c", code], cwd=ann.root, capture_output=True, text=True).stderr.split()
    ours = {name.split(".")[2] for name in modules if name.startswith(("gate.work.", "gate.conflicts."))}
    assert (ours, "tree_sitter" in modules) == ({"changesets", "intents", "lifecycle", "notices"}, False)
