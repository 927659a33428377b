"""Random sequences of calls, checked against the lifecycle and against a comparison of all pairs of intents."""

import contextlib
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from checks.errors import GateError
from gate.accept.policy import Overrides
from gate.accept.preconditions import require_preconditions
from gate.conflicts.rules import declared_overlaps, duplicate_work, scope_conflicts
from gate.conflicts.scopes import OPERATIONS, overlap, overlaps, parse_scope, shape
from gate.ledger.changesets import Changeset, get_changeset
from gate.ledger.events import audit_chain, list_events
from gate.ledger.intents import get_intent
from gate.ledger.scope import Scope
from gate.ledger.statuses import LIVE
from gate.ledger.store import new_id
from gate.work.changesets import store_changeset
from gate.work.claims import claim_work
from gate.work.declaring import revise_intent
from gate.work.lifecycle import move_changeset
from gate.work.ownership import discard_intent, start_work
from gate.work.related_intents import RelatedIntents
from gate.work.resolution import list_conflicts, resolve_conflict
from tests.support.fleet import declare

KEYS = [
    *(f"symbol:{key}" for key in ("Cart", "cart::total", "shop.Cart", "shop/cart.py::Cart.total", "total", "shop")),
    *("file:shop/", "file:shop/cart.py", "symbol:shop.cart.Cart", "component:Cart", "schema:cart", "schema:cart.total"),
]
scope = st.builds("{}{}".format, st.sampled_from(KEYS), st.sampled_from(["", *(f"={each}" for each in OPERATIONS)]))
scopes = st.lists(scope, max_size=3)
summaries = st.lists(st.sampled_from(["fix", "cart", "total", "tax"]), min_size=1, max_size=4).map(" ".join)
picks = st.integers(0, 20)

# Written independently of the product's own table.
EARLY = {"INTENT": {"CLAIMED", "IN_PROGRESS"}, "CLAIMED": {"IN_PROGRESS"}, "IN_PROGRESS": set()}
LATER = {"PROVISIONAL": {"ACCEPTED"}, "ACCEPTED": {"COMMITTED"}}


@contextlib.contextmanager
def undone(workspace):
    with workspace.ledger.transaction():
        workspace.ledger.execute("SAVEPOINT example")
        try:
            yield
        finally:
            workspace.ledger.execute("ROLLBACK TO example")


def test_conflicts_do_not_depend_on_publishing_order(workspace):
    @given(st.lists(st.tuples(summaries, scopes), min_size=2, max_size=5), st.randoms())
    def check(plans, random):
        named, outcomes = list(enumerate(plans)), []
        for order in (named, random.sample(named, len(named)), named[::-1]):
            with undone(workspace):
                for number, (summary, declared) in order:
                    declare(workspace, f"agent{number}", *declared, summary=summary)
                found = list_conflicts(workspace)
            outcomes.append(sorted(repr([each.severity, each.score, each.scope, each.explanation]) for each in found))
        assert outcomes[0] == outcomes[1] == outcomes[2]

    check()


@given(
    *[st.builds(Scope, st.sampled_from(["symbol", "file", "schema"]), st.text("aB./:#*", min_size=1, max_size=9))] * 2
)
@settings(max_examples=300)
def test_overlap_is_symmetric_for_any_keys(one, other):
    if shape(one).parts and shape(other).parts:
        there, back = overlap(one, other), overlap(other, one)
        assert (there and there.certain) == (back and back.certain)
        assert overlap(one, one) == ("same", True)
        assert [found for *_, found in overlaps([one], [other])] in ([there], [])


def test_no_sequence_of_calls_makes_an_illegal_move_or_loses_a_conflict(workspace):
    ledger = workspace.ledger

    class Fleet(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.ids, self.changesets, self.cleanup = [], {}, contextlib.ExitStack()
            self.cleanup.enter_context(undone(workspace))

        def teardown(self):
            assert audit_chain(ledger).valid
            self.cleanup.close()

        def pick(self, number):
            return get_intent(ledger, self.ids[number % len(self.ids)])

        @contextlib.contextmanager
        def may_refuse(self):
            ledger.execute("SAVEPOINT call")
            try:
                yield
            except GateError as error:
                assert error.code != "LEDGER_ERROR", error
                ledger.execute("ROLLBACK TO call")

        @precondition(lambda self: len(self.ids) < 6)
        @rule(summary=summaries, declared=scopes)
        def publish(self, summary, declared):
            self.ids.append(declare(workspace, f"agent{len(self.ids)}", *declared, summary=summary).intent.id)

        @precondition(lambda self: self.ids)
        @rule(one=picks, other=picks, declared=scopes, call=st.sampled_from(range(6)))
        def act(self, one, other, declared, call):
            intent, parsed = self.pick(one), [*map(parse_scope, declared)]
            ids = {"intent_id": intent.id, "agent_id": intent.agent_id}
            calls = [
                lambda: revise_intent(workspace, scopes=parsed, **ids),
                lambda: revise_intent(workspace, depends_on=[self.pick(other).id], **ids),
                lambda: claim_work(workspace, parsed, **ids),
                lambda: start_work(workspace, **ids),
                lambda: discard_intent(ledger, intent.id, "enough"),
                lambda: [
                    resolve_conflict(workspace, id, "agreed", "talked", agent_id=intent.agent_id)
                    for id in intent.open_conflicts["ids"][:1]
                ],
            ]
            with self.may_refuse():
                calls[call]()

        @precondition(lambda self: self.ids)
        @rule(one=picks)
        def advance(self, one):
            intent = self.pick(one)
            if intent.status in EARLY:
                draft = Changeset(new_id("chg"), "", "PROVISIONAL", "s", "c", None, "t", None, "/", [], "", "")
                self.changesets[intent.id] = store_changeset(workspace, intent.id, draft).id
            elif intent.status == "PROVISIONAL":
                with self.may_refuse():
                    changeset = get_changeset(ledger, self.changesets[intent.id])
                    related = RelatedIntents([intent], [])
                    require_preconditions(workspace, changeset, related, None, Overrides())
                    assert "HIGH" not in [
                        each.severity for each in list_conflicts(workspace, status="OPEN", intent_id=intent.id)
                    ]
                    assert all(get_intent(ledger, id).status in ("ACCEPTED", "COMMITTED") for id in intent.depends_on)
                    move_changeset(ledger, self.changesets[intent.id], "ACCEPTED")
            elif intent.status == "ACCEPTED":
                move_changeset(ledger, self.changesets[intent.id], "COMMITTED")

        @invariant()
        def every_move_is_legal(self):
            for event in list_events(ledger, limit=1000):
                if event.kind.startswith("intent.") and (before := event.payload.get("before")):
                    legal = EARLY[before] | {"PROVISIONAL"} if before in EARLY else LATER[before]
                    assert event.kind.removeprefix("intent.").upper() in legal | {"DISCARDED"}

        @invariant()
        def the_index_misses_nothing_and_nothing_lingers(self):
            intents = {id: get_intent(ledger, id) for id in self.ids}
            live = [intent for intent in intents.values() if intent.status in LIVE]
            due = {
                (detected.kind, frozenset([one.id, other.id]))
                for one, other in itertools.combinations(live, 2)
                for scope_overlaps in [declared_overlaps(one, other)]
                for detected in [*scope_conflicts(other, scope_overlaps), *duplicate_work(one, other, scope_overlaps)]
            }
            for each in list_conflicts(workspace, limit=1000):
                pair = frozenset([each.source_intent_id, each.target_intent_id])
                statuses = {intents[id].status for id in pair}
                if each.status == "OPEN":
                    assert "DISCARDED" not in statuses
                    assert (each.kind, pair) in due or each.kind == "overlapping_claim" or "COMMITTED" in statuses
                if each.status != "DISMISSED":
                    due.discard((each.kind, pair))
            assert not due

    run_state_machine_as_test(Fleet, settings=settings(max_examples=25, stateful_step_count=30))
