// Small element builders. Strings only ever become text nodes, never markup.

const TONES = {
  good: ["VERIFIED", "passed", "approved", "verified", "accepted", "landed", "delivered"],
  bad: ["FAILED", "failed", "timeout", "HIGH", "failed to land"],
  warn: [
    "UNVERIFIED",
    "MEDIUM",
    "operation in progress",
    "awaiting review",
    "conflicting",
    "stopped with unverified work",
    "awaiting landing",
    "pull request outdated",
  ],
  busy: ["landing", "checking", "agent working"],
};
const MARKS = { passed: "✓", failed: "✕", timeout: "✕" };

// Control characters, and those that would reverse the text around them, are escaped.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const inert = (text) => text.replace(UNPRINTABLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

// `el("p.a.b", ...)` is a <p> of classes a and b. Children that are empty, false or null are left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean).map((each) => (typeof each === "string" ? inert(each) : each)));
  return element;
}

// A key names an element among those in the same keyed parent, so that it can be found again after an update.
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

export const button = (key, classes, onclick, ...children) =>
  Object.assign(keyed(key, el(`button.${classes}`, ...children)), { onclick });
export const section = (key, title, ...children) => keyed(key, el("details", keyed("summary", el("summary", title)), ...children));
export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "plain";
export const tag = (word) => el(`span.tag.${tone(word)}`, word);
export const note = (text) => el("p.muted", text);
// Each word has its own element, so that a line does not break inside a `--flag`.
export const command = (text) => text && el("code", text.split(" ").flatMap((word, number) => [number && " ", el("span", word)]));
// Text between backticks is a command.
export const prose = (text) => text.split("`").map((part, number) => (number % 2 ? command(part) : part));
export const list = (lines) => lines.length && el("ul.ref", lines.map((line) => el("li", line)));
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const time = (dateTime) => Object.assign(el("time", ago(dateTime)), { dateTime, title: new Date(dateTime).toString() });

function ago(dateTime) {
  const minutes = Math.floor((Date.now() - Date.parse(dateTime)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

export function refreshTimes() {
  for (const each of document.querySelectorAll("time")) each.textContent = ago(each.dateTime);
}

export function checkButtons(id, checks, limit, actions, shown) {
  const buttons = checks.slice(0, limit).map(([name, status]) => {
    const mark = el(`span.${tone(status)}`, MARKS[status] ?? "–");
    const check = button(`check ${name}`, "check", () => actions.verification(id, name), mark, name);
    return Object.assign(check, { title: status, ariaLabel: `${name}: ${status}`, ariaCurrent: name === shown });
  });
  const more = checks.length - limit;
  return el("p.tags", buttons, more > 0 && button("more", "check", () => actions.verification(id), `${more} more`));
}
