"""A review as text. A section with nothing to say is left out, and a long one is cut."""

from collections.abc import Sequence

from checks.text import count, format_list
from gate.cli.console import Console, Row, Styled
from gate.cli.views.cells import brief
from gate.cli.views.intents import show_conflicts
from gate.cli.views.verification import show_evidence
from gate.reports.review import Review

_MAX_ROWS = 10
_MAX_CHANGED_TESTS = 30
_MAX_PROMPT_LENGTH = 600
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WITHOUT_CHANGE = {
    True: Styled("fails without the change", "green"),
    False: Styled("passes without the change", "yellow"),
    None: Styled("not run without the change", "dim"),
}


def show_review(console: Console, review: Review) -> None:
    show_sections(console, review)
    if review.next_step:
        console.say()
    console.next_step(review.next_step)


def show_sections(console: Console, review: Review) -> None:
    """Show the whole review except its next step."""
    span = f"{review.base[:8]}..{review.commit[:8]}" if review.base else review.commit[:8]
    console.say(Styled(review.name, "bold"), Styled(span, "dim"), review.status or "")
    if review.prompt:
        console.quote(brief(review.prompt, _MAX_PROMPT_LENGTH), "  > ")
    if review.status is None:
        console.say("There is nothing to review: it has no commits of its own.")
        return
    commits = [[brief(subject, 100)] for subject in review.commits]
    _section(console, count(review.commit_count, "commit"), commits, total=review.commit_count)
    _show_files(console, review)
    console.say()
    if review.verification:
        show_evidence(console, review.verification)
    if not review.current:
        console.notes("This verdict is not for the work as it is now." if review.verification else "Never verified.")
    _show_changed_tests(console, review)
    new = sorted(review.new_tests, key=lambda test: test.fails_without_change is not False)
    rows: list[Row] = [[_WITHOUT_CHANGE[test.fails_without_change], brief(test.id, 200)] for test in new]
    _section(console, count(len(new), "new test"), rows)
    _section(console, "Source changed with no test", [[path] for path in review.untested_sources])
    suppressions = [[f"{each.path}:{each.line}", each.text] for each in review.suppressions]
    _section(console, count(len(suppressions), "new suppression"), suppressions)
    if review.conflicts:
        _heading(console, count(len(review.conflicts), "open conflict"))
        show_conflicts(console, review.conflicts[:_MAX_ROWS])
    for flag in review.branch_conflicts:
        _section(console, flag.detail, [[path] for path in flag.paths or ["(no file is named)"]])
    if failure := review.landing_failure:
        _heading(console, f"The last landing failed ({failure.reason})")
        console.quote(failure.message, "  ")


def _show_files(console: Console, review: Review) -> None:
    rows: list[Row] = []
    for file in sorted(review.files, key=lambda file: -(file.added or 0) - (file.removed or 0)):
        rows.append([file.path, "binary" if file.added is None else f"+{file.added} -{file.removed}"])
    added = sum(file.added or 0 for file in review.files)
    removed = sum(file.removed or 0 for file in review.files)
    _section(console, f"{count(len(rows), 'file')}, +{added} -{removed}", rows)


def _show_changed_tests(console: Console, review: Review) -> None:
    unapproved = set(review.unapproved_tests)
    rows: list[Row] = []
    for test in sorted(review.changed_tests, key=lambda test: test not in unapproved):
        remark = "approved" if review.approval_reason and test not in unapproved else ""
        rows.append([Styled(test.change, "yellow"), test.check, brief(test.id, 200), Styled(remark, "dim")])
    _section(console, count(len(rows), "changed test"), rows, limit=_MAX_CHANGED_TESTS)
    if review.approval_reason:
        console.say("  Approved:", review.approval_reason)
    for each in review.test_diffs:
        _heading(console, each.path)
        for line in each.diff.expandtabs(4).split("\n"):
            style = _DIFF_STYLES.get(line[:1])
            console.say(" ", Styled(line, style) if style else line)
        if each.omitted_lines:
            console.say(Styled(f"  and {count(each.omitted_lines, 'more line')}", "dim"))
    if review.test_diffs_omitted:
        console.say("Test files not shown:", format_list(review.test_diffs_omitted))
    if review.test_diffs_omitted or any(each.omitted_lines for each in review.test_diffs):
        console.say(Styled(f"For the whole diff: git diff {(review.base or '')[:12]} {review.commit[:12]}", "dim"))


def _section(console: Console, title: str, rows: Sequence[Row], limit: int = _MAX_ROWS, total: int = 0) -> None:
    if rows:
        _heading(console, title)
        console.table(rows[:limit], indent="  ")
    if (more := (total or len(rows)) - limit) > 0:
        console.say(Styled(f"  and {more} more", "dim"))


def _heading(console: Console, title: str) -> None:
    console.say()
    console.say(Styled(title, "bold"))
