"""Results from the JUnit XML file that a check names."""

import contextlib
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checks.results.report import ReportError
from checks.results.runners.junit import parse
from tests.support.python_runs import run

ROOT = Path("/checkout")
BODIES = {"": "passed", "<failure/>": "failed", "<error>x</error>": "failed", "<skipped/>": "skipped"}
BODIES |= {"<flakyFailure/>": "passed", "<skipped/><error/>": "failed"}


@given(
    st.lists(st.tuples(st.text("aé<&\"'😀", min_size=1), st.sampled_from(list(BODIES)), st.integers(0, 3))),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.data(),
)
def test_any_document_is_read_and_a_damaged_one_is_refused(cases, encoding, data):
    xml = "".join(
        "<testsuite>" * depth + f"<testcase name={quoteattr(name)}>{body}</testcase>" + "</testsuite>" * depth
        for name, body, depth in cases
    )
    document = f"<testsuites>{xml}</testsuites>".encode(encoding)
    assert [test[:2] for test in parse(document, ROOT, ROOT)] == [(name, BODIES[body]) for name, body, _ in cases]
    cut = data.draw(st.integers(0, len(document) - 1))
    with pytest.raises(ValueError):
        parse(document[:cut], ROOT, ROOT)
    with contextlib.suppress(ValueError):
        parse(document[:cut] + data.draw(st.binary(max_size=4)) + document[cut + 1 :], ROOT, ROOT)


def test_files_lines_and_suite_failures():
    xml = b"""<testsuite name="s" file="/checkout/a.rb"><testcase classname="A" name="b" line="3">
        <failure message="at /checkout/a.rb"/></testcase></testsuite>"""
    assert parse(xml, ROOT, ROOT) == [("a.rb::s::A::b", "failed", "a.rb", 3, "at a.rb", None)]
    for xml in (b'<testsuite name="s" errors="1"/>', b'<testsuite name="s"><error/></testsuite>'):
        assert [test[:2] for test in parse(xml, ROOT, ROOT)] == [("s", "failed")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("true", "earlier run"),
        ("mv r.xml other.xml", "did not write"),
        ("echo '<testsuite' > r.xml", "not well-formed"),
        ("echo '<html/>' > r.xml", "not <testsuites>"),
        ("""echo '<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>' > r.xml""", "entity"),
        ("dd if=/dev/null of=r.xml bs=1048576 seek=65", "larger than 64 MiB"),
    ],
)
def test_an_unusable_report_is_an_error(tmp_path, line, cause):
    with pytest.raises(ReportError, match=cause):
        run(tmp_path, line, {"r.xml": "<testsuite><testcase name='a'/></testsuite>"}, report="r.xml")
    assert list((tmp_path / "project").glob("*.xml"))


def test_a_run_that_two_adapters_see_counts_once_and_hides_no_failure(tmp_path):
    files = {"test_a.py": "def test_a(): pass\ndef test_b(): assert False"}
    done = run(tmp_path, "pytest --junitxml=r.xml", files, report="r.xml")
    assert [test.status for test in done.report.tests] == ["passed", "failed"]
    done = run(tmp_path, "pytest; echo '<testsuite/>' > r.xml", report="r.xml")
    assert done.statuses == {"test_a.py::test_b": "failed"}
