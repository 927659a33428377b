"""Comparing a change's test report with its base's."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from checks.results import report
from gate.verify.against_base.comparison import dropped, stopped_passing

STATUSES = st.sampled_from(["passed", "failed", "skipped"])
IDS = st.sampled_from([f"{file}.py::test_{name}" for file in "ab" for name in ("x", "y", "z[1]", "z[2]")])
RESULTS = st.lists(st.tuples(IDS, STATUSES), max_size=12)


def make(results):
    return report.Report([report.TestResult(name, status, name.partition("::")[0]) for name, status in results], True)


def passing(*names):
    return make((name, "passed") for name in names)


def changes(compare, base, now):
    return [(test.id, test.change) for test in compare("test", base, now, ())]


@given(RESULTS, RESULTS, st.randoms())
def test_order_and_added_tests_change_nothing(results, added, random):
    now = results + added
    random.shuffle(now)
    assert changes(stopped_passing, make(results), make(now)) == changes(dropped, make(results), make(now)) == []


@given(RESULTS, RESULTS)
def test_only_lost_passes_are_named_and_fewer_passes_always_name_one(before, after):
    was, now = (Counter(name for name, status in results if status == "passed") for results in (before, after))
    for compare in (stopped_passing, dropped):
        named = Counter(name for name, _ in changes(compare, make(before), make(after)))
        assert named <= was - now
        assert named or now.total() >= was.total()


@given(st.dictionaries(IDS, STATUSES), RESULTS)
def test_no_added_test_makes_up_for_one_that_fails_or_skips(now, added):
    results = [*now.items(), *((f"{name}_new", status) for name, status in added)]
    expected = [(name, status.replace("failed", "fails")) for name, status in now.items() if status != "passed"]
    assert changes(stopped_passing, passing(*now), make(results)) == expected


@given(STATUSES, st.uuids())
def test_a_random_id_takes_the_result_of_its_new_form(status, token):
    expected = {"passed": [], "failed": ["fails"], "skipped": ["skipped"]}[status]
    for form in ("a.py::test_x[{}]", "a.test.js::accepts {}"):
        found = changes(stopped_passing, passing(form.format("old")), make([(form.format(token), status)]))
        assert [change for _, change in found] == expected


def test_a_new_case_of_one_function_does_not_replace_a_case_of_another():
    base, now = passing("a.py::test_x[1]", "a.py::test_y[1]"), passing("a.py::test_y[1]", "a.py::test_y[2]")
    assert changes(stopped_passing, base, now) == [("a.py::test_x[1]", "gone")]


def test_a_deleted_test_is_named_without_the_moved_and_random_ones():
    base = passing("a.py::test_moved", "a.py::test_deleted", "a.py::test_random[1]")
    assert changes(dropped, base, passing("b.py::test_moved", "a.py::test_random[2]")) == [
        ("a.py::test_deleted", "gone")
    ]
