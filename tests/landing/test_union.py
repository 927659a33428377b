import pytest

from gate.landing.proof.delivery import prove
from gate.landing.reconcile import reconcile
from tests.landing.team import COMMITTED, DELIVERED, landed, offer, push, refused
from tests.support.crew import call

LOG = "docs/change lög.md"
ATTRIBUTES = {"docs/.gitattributes": "*.md merge=union\n*.txt merge=ours\n"}


def log(*entries):
    return {LOG: "# Changes\n\n" + "".join(f"- {entry}\n" for entry in entries)}


def fates(repo):
    return {each.branch: (each.fate, each.status) for each in call(repo, reconcile).results}


@pytest.mark.parametrize("strategy", ["merge", "squash"])
def test_entries_at_one_place_all_land_and_are_proven_until_one_is_removed(team, strategy):
    main = team(strategy=strategy)
    push(main, ATTRIBUTES | log("old"))
    changes = [offer(main, name, log(name, "old")) for name in ("a", "b", "c", "late")]
    assert landed(main, *changes[:3]) == dict.fromkeys("abc", DELIVERED)
    assert (main.root / LOG).read_text() == log("a", "b", "c", "old")[LOG]
    assert fates(main) == dict.fromkeys("abc", ("held", "DELIVERED")) | {"late": ("absent", "ACCEPTED")}
    push(main, log("a", "c", "old"))
    assert fates(main)["b"] == ("undone", "ACCEPTED")


def test_no_other_driver_applies_and_a_union_may_not_restore_a_deleted_line(solo):
    base = solo.commit(ATTRIBUTES | log("old") | {"docs/a.txt": "a\n", "docs/end.md": "first"})
    offer(solo, "ours", {"docs/a.txt": "mine\n"} | log("mine", "old"))
    deletes = offer(solo, "deletes", log())
    offer(solo, "marks", {".gitattributes": "* merge=union\n", "lib.txt": "mine\n"})
    offer(solo, "appends", {"docs/end.md": "first\nmine"})
    tip = solo.commit(log("new", "old") | {"docs/a.txt": "new\n", "lib.txt": "new\n", "docs/end.md": "first\nnew"})
    assert call(solo, prove, base, deletes.head, tip).content != "present"
    assert landed(solo) == dict.fromkeys(["ours", "deletes", "marks"], refused("merge-conflict")) | {
        "appends": COMMITTED
    }
    assert (solo.root / "docs/end.md").read_text() == "first\nnew\nmine"
