// Builds the page: what needs a person, the open conflicts, and the columns of cards.
import { button, checkButtons, command, count, el, keyed, list, note, section, tag, time, tone } from "./elements.js";

const ROWS_IN_VIEW = 5;
const CONFLICTS_IN_VIEW = 2;
const CHECKS_ON_A_CARD = 6;
const PATHS_IN_VIEW = 3;

export function needsView({ cards, more, uncompared }, actions) {
  const rows = cards.map((card) => needView(card, actions));
  const rest = rows.splice(ROWS_IN_VIEW);
  const older = more && button("more", "check", actions.older, "Show more");
  return el(
    "div",
    cards.length && el("h2", "Needs a person", el("span.count", `${cards.length}${more ? "+" : ""}`)),
    cards.length && el("div.rows", rows, rest.length && section("all needs", `${rest.length} more`, rest, older)),
    uncompared && note(`Still comparing ${count(uncompared, "pair")} of branches.`),
  );
}

function needView(card, actions) {
  const { name, state, flags } = card.condition;
  const row = el(
    "article.need",
    el("p", tag(state)),
    el("p", button("review", "link", () => actions.review(card), el("b", name))),
    el("div", el("p", flags[0].detail.split("\n")[0]), pathsView("paths", flags[0].paths, PATHS_IN_VIEW)),
    el("p", command(flags[0].command)),
  );
  return keyed(`need ${card.id}`, row);
}

function pathsView(key, paths, inView) {
  return paths.length > inView ? section(key, count(paths.length, "file"), list(paths)) : list(paths);
}

export function conflictsView({ conflicts, counts }, actions) {
  const total = Object.values(counts).reduce((sum, each) => sum + each, 0);
  if (!total) return el("div");
  const rows = conflicts.map((conflict) => conflictView(conflict, actions));
  const rest = rows.splice(CONFLICTS_IN_VIEW);
  const unlisted = total > conflicts.length && el("p.muted", "For the rest: ", command("foremerge conflicts list"));
  return el(
    "div",
    el("h2", "Open conflicts", el("span.count", String(total))),
    el("div.rows", rows, rest.length && section("all conflicts", `${total - rows.length} more`, rest, unlisted)),
  );
}

function conflictView({ id, severity, parties, explanation, suggestion, status }, actions) {
  const names = parties.map(({ intent_id, agent }) => button(intent_id, "link", () => actions.intent(intent_id), agent));
  const row = el(
    "article.conflict",
    el("p", tag(severity)),
    el("p", el("b", names[0], names[1] && " and ", names[1]), status === "COORDINATING" && " (coordinating)"),
    el("div", el("p", explanation), note(suggestion)),
    el("p", command(`foremerge conflicts resolve ${id} --resolution TEXT --rationale TEXT`)),
  );
  return keyed(id, row);
}

export function columnView({ title, total, cards, canShowMore }, actions) {
  const older = total - cards.length;
  const more = canShowMore
    ? button(`older ${title}`, "check.older", actions.older, `Show older (${older})`)
    : note(`Search to find the ${older} older cards.`);
  return el(
    `section.column.${total ? "filled" : "empty"}`,
    el("h2", title, el("span.count", String(total))),
    cards.map((card) => cardView(card, actions)),
    older > 0 && more,
  );
}

function cardView(card, actions) {
  const { verification, condition, landing_failure: failure } = card;
  const open = () => (card.intent_id ? actions.intent(card.intent_id) : actions.review(card));
  const states = [...new Set(condition.flags.map((flag) => flag.state))].filter((state, rank) => !rank || tone(state) === "busy");
  const element = el(
    `article.card.${condition.needs_person ? tone(condition.state) : "calm"}`,
    el("h3", button("title", "title", open, card.summary)),
    el("p.byline", el("b", card.agent ?? "no intent"), time(card.updated_at)),
    card.branch && el("p.ref", card.branch, card.commit && ` @\u00a0${card.commit.slice(0, 7)}`),
    el("p.tags", states.map(tag), condition.conflicts && el("span.tag.warn", condition.conflicts)),
    condition.flags.map((flag, rank) => flag.detail && flagView(flag, rank, condition.needs_person)),
    failure?.verification_id &&
      button("merged", "link.muted", () => actions.verification(failure.verification_id), "See the merged tree's checks"),
    card.override_reason && el("p.callout.warn", el("b", "Overridden"), card.override_reason),
    verification && !card.stale && checkButtons(verification.id, worstFirst(verification.checks), CHECKS_ON_A_CARD, actions),
    el("footer", verdictButton(card, actions), button("review", "link.review", () => actions.review(card), "Review")),
  );
  return keyed(card.id, element);
}

function verdictButton({ verification, stale }, actions) {
  if (!verification) return null;
  const { id, verdict } = verification;
  const classes = `link.verdict.${stale ? "plain" : tone(verdict)}`;
  return button("verdict", classes, () => actions.verification(id), verdict, stale && " (stale)");
}

// The command for what needs a person is already at the top of the page.
function flagView({ state, detail, command: text, paths }, rank, needsPerson) {
  const showsCommand = state === "worktree removed" || (!rank && !needsPerson);
  return el(`div.callout.${tone(state)}`, detail, pathsView(`${state} ${paths[0]}`, paths, 1), showsCommand && command(text));
}

function worstFirst(checks) {
  const rank = ([, status]) => ["bad", "plain", "good"].indexOf(tone(status));
  return Object.entries(checks).sort((one, other) => rank(one) - rank(other));
}
