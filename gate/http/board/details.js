// Builds what a click opens: an intent, a verification with a log, or a review.
import { button, checkButtons, command, count, el, list, note, prose, tag, time, tone } from "./elements.js";

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return el("dl", known.flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

export function intentView(intent) {
  return el(
    "div",
    el("h2", intent.summary),
    facts({
      State: intent.status,
      Agent: intent.agent_name,
      Task: intent.task,
      Why: intent.rationale,
      Scopes: intent.scopes.map(({ kind, key, operation }) => `${kind}:${key}=${operation}`).join("\n"),
      "Depends on": intent.depends_on.join("\n"),
      Branch: intent.branch,
      "Lands in": intent.target,
      Worktree: intent.worktree,
      Declared: time(intent.created_at),
      Id: intent.id,
    }),
  );
}

export function verificationView(verification, log, actions) {
  const { id, verdict, reason, checks, findings } = verification;
  const check = checks.find((each) => each.name === log?.check);
  return el(
    "div",
    el("h2", tag(verdict), " ", reason),
    facts({
      Commit: [verification.commit.slice(0, 12), verification.branch].filter(Boolean).join(" on "),
      Started: time(verification.started_at),
      Next: verification.next_step && prose(verification.next_step),
      Id: id,
    }),
    findings.map((each) => el(`p.callout.${each.blocking ? "warn" : "plain"}`, el("b", each.kind), each.message)),
    checkButtons(id, checks.map(({ name, status }) => [name, status]), Infinity, actions, check?.name),
    check && logView(check, log),
  );
}

function logView(check, log) {
  const outcome = [
    check.status,
    check.exit_code && `exit ${check.exit_code}`,
    check.exit_code !== null && `${(check.duration_ms / 1000).toFixed(1)}s`,
    check.reused ? "reused" : check.why,
    !log.complete && "only the end of the log",
  ];
  const output = Object.assign(el("pre", log.text || "(no output)"), { tabIndex: 0 });
  return el("div", el("p.ref", `$ ${check.command}`), note(outcome.filter(Boolean).join(" · ")), output);
}

const WITHOUT_CHANGE = { true: "fails without the change", false: "passes without the change", null: "not run without the change" };
const DIFF_TONES = { "+": "good", "-": "bad", "@": "busy" };

const part = (title, lines) => lines.length && el("div", el("h3", title), list(lines));

// `review` is null for work that has neither a worktree nor a changeset.
export function reviewView({ condition, summary, commit, verification, stale }, review, actions) {
  const isCurrent = review?.status ? review.current : !stale;
  const nothing = commit && !review ? "There is no worktree to review." : "There is nothing to review: it has no commits of its own.";
  const flags = condition.flags.filter((flag) => flag.detail);
  return el(
    "div",
    el("h2", tag(condition.state), " ", `Review of ${condition.name}`),
    el("p", review?.prompt ?? summary),
    flags.map((flag) => el(`div.callout.${tone(flag.state)}`, el("b", flag.state), flag.detail, list(flag.paths), command(flag.command))),
    verification && verdictView(verification, isCurrent, actions),
    review?.status ? changesView(review) : note(nothing),
  );
}

function verdictView({ id, verdict, checks }, isCurrent, actions) {
  return el(
    "div",
    el("h3", button("verdict", "link", () => actions.verification(id), verdict)),
    !isCurrent && note("This verdict is not for the work as it is now."),
    checkButtons(id, Object.entries(checks), Infinity, actions),
  );
}

function changesView(review) {
  const { files, changed_tests: changed, new_tests: added, suppressions } = review;
  const unapproved = new Set(review.unapproved_tests.map(({ check, id }) => `${check} ${id}`));
  const remark = ({ check, id }) => (review.approval_reason && !unapproved.has(`${check} ${id}`) ? " (approved)" : "");
  const size = (file) => (file.added === null ? "binary" : `+${file.added} -${file.removed}`);
  return [
    part(count(review.commit_count, "commit"), review.commits),
    part(count(files.length, "file"), files.map((file) => `${file.path}  ${size(file)}`)),
    part(count(changed.length, "changed test"), changed.map((test) => `${test.change}: ${test.id}${remark(test)}`)),
    ...review.test_diffs.map(diffView),
    part("Test files not shown", review.test_diffs_omitted),
    part(count(added.length, "new test"), added.map((test) => `${test.id}: ${WITHOUT_CHANGE[test.fails_without_change]}`)),
    part("Source changed with no test", review.untested_sources),
    part(count(suppressions.length, "new suppression"), suppressions.map(({ path, line, text }) => `${path}:${line}  ${text}`)),
    part(count(review.conflicts.length, "open conflict"), review.conflicts.map((each) => `${each.severity}: ${each.explanation}`)),
    review.next_step && el("p", el("b", "Next: "), prose(review.next_step)),
  ];
}

function diffView({ path, diff, omitted_lines: omitted }) {
  const lines = diff.split("\n").map((line) => el(`span.${DIFF_TONES[line[0]] ?? "plain"}`, `${line}\n`));
  return el("div", el("h3", path), el("pre.diff", lines), omitted && note(`and ${count(omitted, "more line")}`));
}
