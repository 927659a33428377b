"""The five rules, the protocol's scenarios, and how scopes nest."""

import itertools

import pytest

from checks.errors import GateError
from gate.conflicts.scopes import KINDS, OPERATIONS, parse_scope
from gate.conflicts.search_terms import MAX_HARMLESS
from gate.work.conflict_check import check_conflicts
from gate.work.ownership import discard_intent
from tests.support.fleet import declare, kinds

HIGH = [("HIGH", "destructive_vs_additive")]
MEDIUM = [("MEDIUM", "destructive_vs_additive")]
SHARED = [("MEDIUM", "shared_contract")]


def meet(workspace, one, other):
    """Return the conflicts between two scopes, which must be the same in both orders."""
    outcomes = []
    for order in itertools.permutations([("ann", one), ("bob", other)]):
        first, second = (declare(workspace, *plan) for plan in order)
        outcomes.append([(each.severity, each.kind, each.explanation, each.suggestion) for each in second.conflicts])
        for published in (first, second):
            discard_intent(workspace.ledger, published.intent.id, "next")
    assert outcomes[0] == outcomes[1]
    return [found[:2] for found in outcomes[0]]


def test_destructive_scope_that_contains_another_is_high(workspace):
    for destroyed, inner in [
        ("symbol:PaymentService", "symbol:paymentservice"),
        ("symbol:PaymentService", "symbol:PaymentService.charge"),
        ("symbol:PaymentService", "symbol:PaymentService::charge"),
        ("symbol:PaymentService", "symbol:PaymentService#charge()"),
        ("symbol:shop/pay.py::Service", "symbol:shop.pay.Service.charge"),
        ("symbol:shop/pay.py:Service", "symbol:./shop/pay.py#Service.charge"),
        ("symbol:shop.pay", "symbol:shop.pay.Service"),
        ("file:shop/", "file:shop/a.py"),
        ("file:./shop/**", "file:shop/deep/a.py"),
        ("file:shop", f"file:{workspace.repo.root}/shop/a.py"),
        ("file:shop/", "file:shop/__init__.py"),
        ("file:shop/pay.py", "symbol:shop/pay.py::Service"),
        ("file:shop/pay.py", "symbol:shop.pay.Service"),
        ("file:shop/", "symbol:shop.pay.Service"),
        ("symbol:Repo<T>", "symbol:Repo"),
        ("symbol:Repo", "symbol:Repo<Map<K, a.V>>::find<K>"),
        ("symbol:(*Server).Run", "symbol:Server.Run"),
        ("symbol:web/s.go::Server", "symbol:web/s.go::(s *Server[T]) Run"),
        ("schema:users", "schema:users.email"),
        ("api:POST /pay?mode=fast", "API:post  /pay?mode=fast"),
    ]:
        assert meet(workspace, f"{destroyed}=remove", f"{inner}=extend") == HIGH, (destroyed, inner)


def test_sibling_and_same_named_scopes_do_not_conflict(workspace):
    for one, other in [
        ("symbol:Service.charge", "symbol:Service.refund"),
        ("symbol:User", "symbol:UserCache"),
        ("symbol:billing.Invoice", "symbol:shipping.Invoice"),
        ("symbol:billing/models.py::Invoice", "symbol:shipping/models.py::Invoice"),
        ("symbol:app/pay.py::Service", "symbol:app/pay.ts::Service"),
        ("symbol:Payment", "symbol:payment.Gateway"),
        ("symbol:User", "symbol:user/models.py::Profile"),
        ("file:shop", "file:shopping/a.py"),
        ("file:shop/a.py", "file:shop/a.pyi"),
        ("file:shop/__init__.py", "file:shop/a.py"),
        ("schema:users", "schema:users_archive.email"),
        ("file:shop/__init__.py", "symbol:shop.pay.Service"),
        ("file:cart.py", "symbol:Cart.total"),
        ("file:user.py", "symbol:user"),
        ("schema:users", "symbol:users"),
        ("api:GET /users", "api:GET /users/{id}"),
    ]:
        assert meet(workspace, f"{one}=remove", f"{other}=extend") == [], (one, other)


def test_loose_matches_and_inferred_operations_are_at_most_medium(workspace):
    for one, other in [
        ("symbol:Invoice=remove", "symbol:billing.Invoice=extend"),
        ("symbol:billing.Invoice=remove", "symbol:Invoice.total=extend"),
        ("component:Invoice=remove", "symbol:Invoice=extend"),
        ("symbol:Invoice.total=remove", "symbol:Invoice=extend"),
        ("symbol:Invoice=remove", "symbol:Invoice"),
        ("symbol:user=remove", "symbol:user.py::UserCache=extend"),
        ("symbol:user=remove", "symbol:user.UserCache=extend"),
    ]:
        assert meet(workspace, one, other) == MEDIUM, (one, other)


def test_url_query_value_is_not_parsed_as_an_operation():
    for key in ("GET /x?a=b", "GET /x?a=b&c=d"):
        assert (parse_scope(f"api:{key}").key, parse_scope(f"api:{key}").operation) == (key, None)
        assert (parse_scope(f"api:{key}=extnd").key, parse_scope(f"api:{key}=extnd").operation) == (key, "extnd")
    assert parse_scope("api:GET /x?a=remove").operation == "remove"


def test_conflict_kind_for_every_pair_of_operations(workspace):
    for one, other in itertools.combinations_with_replacement(OPERATIONS, 2):
        destructive = sum(each not in ("add", "extend", "modify") for each in (one, other))
        expected = (SHARED, HIGH, [("HIGH", "divergent_rewrite")])[destructive]
        assert meet(workspace, f"symbol:Cart={one}", f"symbol:Cart={other}") == expected


def test_replace_conflicts_with_extend_whatever_the_summaries(workspace):
    scopes = ("symbol:PaymentService={}", "contract:payments.provider={}")
    for number in range(10):
        wording = " ".join(f"word{number}x{each}" for each in range(number + 1))
        first = declare(workspace, "stripe", *(each.format("replace") for each in scopes), summary=f"Swap {wording}")
        second = declare(workspace, "paypal", *(each.format("extend") for each in scopes), summary="Add PayPal")
        (conflict,) = second.conflicts
        assert (conflict.severity, conflict.scope) == ("HIGH", {"kind": "symbol", "key": "PaymentService"})
        assert "PaymentProvider" in conflict.suggestion
        assert [party["agent"] for party in conflict.parties] == ["paypal", "stripe"]
        assert len(conflict.evidence["overlaps"]) == 2
        for published in (first, second):
            discard_intent(workspace.ledger, published.intent.id, "next")


def test_reworded_summary_is_duplicate_work(workspace):
    scopes = ("component:ApiClient=extend", "config:api.retry_policy=add")
    declare(workspace, "a", *scopes, summary="Add jittered backoff to the API client")
    conflicts = declare(workspace, "b", *scopes, summary="Retry API client calls with jittered backoff").conflicts
    assert kinds(conflicts) == [("MEDIUM", "duplicate_work"), *SHARED]
    assert all("coordinate" in conflict.suggestion for conflict in conflicts)


def test_renaming_a_column_conflicts_with_indexing_it(workspace):
    declare(workspace, "a", "schema:users.email=rename", "contract:api.User.email=rename")
    (conflict,) = declare(workspace, "b", "schema:users.email=extend", "migration:users-email-unique=add").conflicts
    assert conflict.severity == "HIGH"
    assert "migration order" in conflict.suggestion


def test_unrelated_intents_do_not_conflict(workspace):
    declare(workspace, "a", "file:CONTRIBUTING.md=extend", "domain:developer-documentation=extend")
    published = declare(workspace, "b", "component:ThumbnailCache=add", "config:media.thumbnail_cache=add")
    assert (published.conflicts, published.related_work, published.assessment_required) == ([], [], False)


def test_similar_summaries_need_a_shared_scope_unless_nearly_identical(workspace):
    declare(workspace, "a", summary="Add jittered backoff to the API client")
    assert declare(workspace, "b", summary="Retry API client calls with jittered backoff").conflicts == []
    again = declare(workspace, "c", summary="API client: add jittered backoff!")
    assert kinds(again.conflicts) == [("MEDIUM", "duplicate_work")]


def test_many_intents_limit_medium_conflicts_but_not_high_ones(workspace):
    for number in range(60):
        last = declare(workspace, f"agent{number}", "symbol:Cart=extend", summary=f"Tidy up the shopping cart {number}")
    assert last.intent.open_conflicts["count"] <= 4 * MAX_HARMLESS
    published = declare(workspace, "wrecker", "symbol:Cart=remove")
    assert (published.intent.open_conflicts["count"], len(published.conflicts)) == (60, 50)


def test_previewing_conflicts_stores_nothing(workspace):
    declare(workspace, "a", "symbol:Cart=remove")
    report = check_conflicts(workspace, intent="Coupons", scopes=[parse_scope("symbol:Cart=extend")])
    assert (report.blocking, report.ephemeral, report.conflicts[0].id[:4]) == (True, True, "eph_")
    assert workspace.ledger.rows("SELECT 1 FROM conflicts") == []


@pytest.mark.parametrize(
    ("scopes", "options", "code", "told"),
    [
        (["klass:Cart=add"], {}, "INVALID_INPUT", ", ".join(KINDS)),
        (["symbol:Cart=destroy"], {}, "INVALID_INPUT", ", ".join(OPERATIONS)),
        (["Cart"], {}, "INVALID_INPUT", "KIND:KEY"),
        (["symbol:..=add"], {}, "INVALID_INPUT", "names nothing"),
        (["file:../x=add"], {}, "INVALID_INPUT", "names nothing"),
        (["symbol:a\x1b[2J=add"], {}, "INVALID_INPUT", "cannot be printed"),
        ([f"symbol:S{number}=add" for number in range(201)], {}, "RESOURCE_LIMIT", "200"),
        ([], {"summary": "x" * 70_000}, "RESOURCE_LIMIT", "64 KiB"),
        ([], {"metadata": [1]}, "INVALID_INPUT", "JSON object"),
        ([], {"metadata": {"x": float("nan")}}, "INVALID_INPUT", "number"),
        ([], {"depends_on": ["int_nothing"]}, "NOT_FOUND", "int_nothing"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(workspace, scopes, options, code, told):
    with pytest.raises(GateError) as refusal:
        declare(workspace, "a", *scopes, **options)
    assert (refusal.value.code, told in refusal.value.message) == (code, True)
    assert workspace.ledger.rows("SELECT 1 FROM intents") == []
