// Asks the daemon for the board every two seconds, and opens details on a click.
import { intentView, reviewView, verificationView } from "./details.js";
import { el, note, prose, refreshTimes } from "./elements.js";
import { addressOf, focusAt, redraw } from "./redraw.js";
import { columnView, conflictsView, needsView } from "./views.js";

const POLL_MS = 2000;
const MAX_LIMIT = 1000;
const byId = (id) => document.getElementById(id);

let limit = 25;
let updatedAt = null;

// The link's key leaves the address bar, and stays in this tab. Other tabs get it once the daemon has accepted it.
function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    sessionStorage.setItem("key", key);
    history.replaceState(null, "", location.pathname);
  }
}

const currentKey = () => sessionStorage.getItem("key") ?? localStorage.getItem("key");

async function get(path, query = {}) {
  const key = currentKey();
  const response = await fetch(`/v1${path}?${new URLSearchParams(query)}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(key)}` },
    signal: AbortSignal.timeout(15000),
  });
  const reply = await response.json();
  if (!reply.ok) throw Object.assign(new Error(reply.error.message), { refusal: reply.error.code });
  localStorage.setItem("key", key);
  return reply.data;
}

// Returns a word for the header and a sentence for the notice.
function explain(error) {
  const useLink = "Open the board by the link that `foremerge daemon` printed.";
  if (error.refusal === "UNAUTHORIZED") return currentKey() ? ["Wrong key", `The key is wrong. ${useLink}`] : ["No key", useLink];
  return error.refusal ? ["Error", error.message] : ["Offline", "The daemon does not answer. Start it with `foremerge daemon`."];
}

let latestOpened = 0;
let opener = null;

async function openDetails(build) {
  const opened = ++latestOpened;
  if (!byId("details").open) opener = addressOf(document.activeElement);
  const view = await build().catch((error) => note(explain(error)[1]));
  if (opened !== latestOpened) return;
  byId("content").replaceChildren(view);
  if (byId("details").open) byId("close").focus();
  else byId("details").showModal();
  for (const log of view.querySelectorAll("pre:not(.diff)")) log.scrollTop = log.scrollHeight;
}

const actions = {
  intent: (id) => openDetails(async () => intentView(await get(`/intents/${id}`))),
  review: (card) => openDetails(async () => reviewView(card, card.review && (await get("/review", { name: card.review })), actions)),
  // With no check named, it shows the first that failed.
  verification: (id, name) =>
    openDetails(async () => {
      const verification = await get(`/verifications/${id}`);
      const { checks } = verification;
      name ??= (checks.find((each) => ["failed", "timeout"].includes(each.status)) ?? checks[0])?.name;
      const log = name && (await get(`/verifications/${id}/log`, { check: name }));
      return verificationView(verification, log, actions);
    }),
  older() {
    limit = Math.min(limit * 2, MAX_LIMIT);
    refresh();
  },
};

function report(state, notice) {
  document.body.dataset.state = state;
  if (byId("connection").textContent !== state) byId("connection").textContent = state;
  byId("updated").textContent = state !== "Live" && updatedAt ? `Last update ${updatedAt.toLocaleTimeString()}` : "";
  byId("notice").hidden = !notice;
  redraw([[byId("notice"), 0, notice, (text) => el("p", prose(text))]]);
}

function show(board, search) {
  byId("repository").textContent = board.repository;
  const urgent = board.needs_person.length;
  document.title = `${urgent ? `(${urgent}) ` : ""}${board.repository} · foremerge`;
  const needs = { cards: board.needs_person, more: board.more_need_person, uncompared: board.uncompared_pairs };
  const conflicts = { conflicts: board.conflicts, counts: search ? {} : board.open_conflicts };
  const columns = board.columns.map((column) => ({ ...column, canShowMore: limit < MAX_LIMIT }));
  redraw([
    [byId("needs"), 0, needs, (data) => needsView(data, actions)],
    [byId("conflicts"), 0, conflicts, (data) => conflictsView(data, actions)],
    ...columns.map((column, position) => [byId("columns"), position, column, (data) => columnView(data, actions)]),
  ]);
  const empty = search
    ? "No work matches the search."
    : 'No work yet. Start an agent with `foremerge task NAME "PROMPT"`, or check a commit with `foremerge verify`.';
  report("Live", columns.some((column) => column.total) ? "" : empty);
}

let latestAsked = 0;

async function refresh() {
  const asked = ++latestAsked;
  const search = byId("search").value.trim();
  try {
    const board = await get("/board", { limit, search });
    if (asked !== latestAsked) return;
    updatedAt = new Date();
    show(board, search);
  } catch (error) {
    if (asked === latestAsked) report(...explain(error));
  }
  refreshTimes();
}

let typing = null;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(refresh, 150);
};
byId("close").onclick = () => byId("details").close();
byId("details").onclick = (event) => event.target === byId("details") && byId("details").close();
// The browser cannot return the focus by itself if the card was redrawn meanwhile.
byId("details").onclose = () => focusAt(opener);
addEventListener("hashchange", () => {
  takeKey();
  refresh();
});
takeKey();

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A browser draws no frames in a hidden tab, so this pauses until the tab is visible.
  await new Promise(requestAnimationFrame);
}
