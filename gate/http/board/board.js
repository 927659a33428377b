// Asks the daemon for the board every two seconds, and opens details on a click.
import { columnView, conflictsView, intentView, noteView, refreshTimes, verificationView } from "./views.js";

const POLL_MS = 2000;
const byId = (id) => document.getElementById(id);

// The key moves from the link to this tab's storage, so that it is not visible in the address bar.
function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    sessionStorage.setItem("key", key);
    history.replaceState(null, "", location.pathname);
  }
}

async function get(path) {
  const response = await fetch(`/v1${path}`, {
    headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}` },
    signal: AbortSignal.timeout(15000),
  });
  const reply = await response.json();
  if (!reply.ok) throw Object.assign(new Error(reply.error.message), { refusal: reply.error.code });
  return reply.data;
}

function explain(error) {
  if (error.refusal === "UNAUTHORIZED") return "Open the board by the link that `foremerge daemon` printed.";
  return error.refusal ? error.message : "The daemon does not answer. What is shown may be out of date.";
}

let latestOpened = 0;

async function openDetails(build) {
  const opened = ++latestOpened;
  const view = await build().catch((error) => noteView(explain(error)));
  if (opened !== latestOpened) return;
  byId("content").replaceChildren(view);
  if (!byId("details").open) byId("details").showModal();
  for (const log of view.querySelectorAll("pre")) log.scrollTop = log.scrollHeight;
}

const actions = {
  intent: (id) => openDetails(async () => intentView(await get(`/intents/${id}`))),
  // With no check named, it shows the first that failed.
  verification: (id, name) =>
    openDetails(async () => {
      const verification = await get(`/verifications/${id}`);
      const { checks } = verification;
      name ??= (checks.find((each) => ["failed", "timeout"].includes(each.status)) ?? checks[0])?.name;
      const log = name && (await get(`/verifications/${id}/log?${new URLSearchParams({ check: name })}`));
      return verificationView(verification, log, actions);
    }),
};

// Only what has changed is drawn again, so that focus and selected text elsewhere survive an update.
const drawn = new Map();

function draw(container, position, data, view) {
  const [slot, state] = [`${container.id} ${position}`, JSON.stringify(data)];
  if (drawn.get(slot) === state) return;
  drawn.set(slot, state);
  const earlier = container.children[position];
  if (earlier) earlier.replaceWith(view(data, actions));
  else container.append(view(data, actions));
}

function report(state, notice) {
  const connection = byId("connection");
  if (connection.textContent !== state) connection.textContent = connection.dataset.state = state;
  byId("notice").textContent = notice;
  byId("notice").hidden = !notice;
}

async function refresh() {
  try {
    const { repository, columns, conflicts, open_conflicts } = await get("/board");
    byId("repository").textContent = repository;
    document.title = `${repository} · foremerge`;
    draw(byId("conflicts"), 0, { conflicts, counts: open_conflicts }, conflictsView);
    columns.forEach((column, position) => draw(byId("columns"), position, column, columnView));
    const isEmpty = columns.every((column) => !column.total);
    report("Live", isEmpty ? "No work yet. It shows here once an agent declares an intent or verifies a commit." : "");
  } catch (error) {
    report("Offline", explain(error));
  }
  refreshTimes();
}

byId("close").onclick = () => byId("details").close();
byId("details").onclick = (event) => event.target === byId("details") && byId("details").close();
addEventListener("hashchange", takeKey);
takeKey();

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A browser draws no frames in a hidden tab, so this pauses until the tab is visible.
  await new Promise(requestAnimationFrame);
}
