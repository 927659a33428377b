// Builds elements from the API's documents. Strings only ever become text nodes, never markup.

const TONES = {
  VERIFIED: "good", passed: "good",
  FAILED: "bad", failed: "bad", timeout: "bad", HIGH: "bad",
  UNVERIFIED: "warn", MEDIUM: "warn",
};
const MARKS = { passed: "✓", failed: "✕", timeout: "✕" };
const STATES = { CLAIMED: "claimed", INTEGRATING: "landing" };
const CONFLICTS_IN_VIEW = 3;
const CHECKS_ON_A_CARD = 6;

// Control characters, and those that would reverse the text around them, are escaped.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const inert = (text) => text.replace(UNPRINTABLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

// `el("p.a.b", ...)` is a <p> of classes a and b. Children that are empty, false or null are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean).map((each) => (typeof each === "string" ? inert(each) : each)));
  return element;
}

const button = (classes, onclick, ...children) => Object.assign(el(`button.${classes}`, ...children), { onclick });
const tone = (word) => TONES[word] ?? "plain";
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const time = (dateTime) => Object.assign(el("time", ago(dateTime)), { dateTime, title: new Date(dateTime).toString() });

function ago(dateTime) {
  const minutes = Math.floor((Date.now() - Date.parse(dateTime)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

export function refreshTimes() {
  for (const each of document.querySelectorAll("time")) each.textContent = ago(each.dateTime);
}

export const noteView = (text) => el("p.muted", text);

export function columnView({ title, total, cards }, actions) {
  return el(
    `section.column.${total ? "filled" : "empty"}`,
    el("h2", title, el("span.count", String(total))),
    cards.map((card) => cardView(card, actions)),
    total > cards.length && noteView(`and ${total - cards.length} older`),
  );
}

function cardView(card, actions) {
  const { verification, landing_failure: failure } = card;
  return el(
    "article.card",
    el("h3", button("title", () => actions.intent(card.intent_id), card.summary)),
    el("p.byline", el("b", card.agent), time(card.updated_at)),
    card.branch && el("p.ref", card.branch, card.commit && ` @\u00a0${card.commit.slice(0, 7)}`),
    el(
      "p.tags",
      verification && button(`tag.${tone(verification.verdict)}`, () => actions.verification(verification.id), verification.verdict),
      card.checking && el("span.tag.busy", "checking"),
      STATES[card.status] && el("span.tag.plain", STATES[card.status]),
      card.open_conflicts && el("span.tag.warn", count(card.open_conflicts, "conflict")),
    ),
    verification?.verdict === "UNVERIFIED" && el("p.ref", verification.reason),
    verification && checkButtons(verification.id, worstFirst(verification.checks), CHECKS_ON_A_CARD, actions),
    card.override_reason && el("p.callout.warn", el("b", "Overridden"), card.override_reason),
    failure && failureView(failure, actions),
  );
}

function worstFirst(checks) {
  const rank = ([, status]) => ["bad", "plain", "good"].indexOf(tone(status));
  return Object.entries(checks).sort((one, other) => rank(one) - rank(other));
}

function checkButtons(id, checks, limit, actions, shown) {
  const buttons = checks.slice(0, limit).map(([name, status]) => {
    const mark = el(`span.${tone(status)}`, MARKS[status] ?? "–");
    const check = button("check", () => actions.verification(id, name), mark, name);
    return Object.assign(check, { title: status, ariaLabel: `${name}: ${status}`, ariaCurrent: name === shown });
  });
  const more = checks.length - limit;
  return el("p.tags", buttons, more > 0 && button("check", () => actions.verification(id), `${more} more`));
}

function failureView({ reason, message, verification_id: id }, actions) {
  return el(
    "p.callout.bad",
    el("b", `Did not land: ${reason}`),
    message,
    id && button("link", () => actions.verification(id), "See the merged tree's checks"),
  );
}

export function conflictsView({ conflicts, counts }, actions) {
  const total = Object.values(counts).reduce((sum, each) => sum + each, 0);
  const rows = conflicts.map((conflict) => conflictView(conflict, actions));
  const rest = rows.splice(CONFLICTS_IN_VIEW);
  const unlisted = total > conflicts.length && noteView("`foremerge conflicts list` has the rest.");
  return el("div", rows, rest.length && el("details", el("summary", `All ${total} open conflicts`), rest, unlisted));
}

function conflictView({ severity, parties, explanation, suggestion, status }, actions) {
  const names = parties.map((party) => button("link", () => actions.intent(party.intent_id), party.agent));
  return el(
    "article.conflict",
    el(`span.tag.${tone(severity)}`, severity),
    el(
      "div",
      el("p", el("b", names[0], names[1] && " and ", names[1]), status === "COORDINATING" && " (coordinating)", ": ", explanation),
      noteView(suggestion),
    ),
  );
}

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
    el("h2", el(`span.tag.${tone(verdict)}`, verdict), " ", reason),
    facts({
      Commit: [verification.commit.slice(0, 12), verification.branch].filter(Boolean).join(" on "),
      Started: time(verification.started_at),
      Next: verification.next_step,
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
  return el("div", el("p.ref", `$ ${check.command}`), noteView(outcome.filter(Boolean).join(" · ")), output);
}
