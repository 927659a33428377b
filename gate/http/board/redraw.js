// Redraws the parts of the page whose data changed, and keeps the focus and the open sections.

const drawn = new Map();

// The keys of an element and of its keyed ancestors. A card keeps its address when it moves to another column.
export function addressOf(element) {
  const keys = [];
  for (let each = element?.closest("[data-key]"); each; each = each.parentElement.closest("[data-key]")) {
    keys.push(each.dataset.key);
  }
  return JSON.stringify(keys);
}

// Focus the element at this address or, if it is gone, the first button of the nearest ancestor that remains.
export function focusAt(address) {
  const elements = new Map([...document.querySelectorAll("main [data-key]")].map((each) => [addressOf(each), each]));
  for (const keys = JSON.parse(address); keys.length; keys.shift()) {
    const found = elements.get(JSON.stringify(keys));
    if (found) return (found.querySelector("button, summary") ?? found).focus({ preventScroll: true });
  }
}

// Each part is [container, position, data, view].
export function redraw(parts) {
  const focused = document.activeElement;
  const address = addressOf(focused);
  const open = new Set([...document.querySelectorAll("main details[open]")].map(addressOf));
  for (const [container, position, data, view] of parts) {
    const slot = `${container.id} ${position}`;
    const state = JSON.stringify(data);
    if (drawn.get(slot) === state) continue;
    drawn.set(slot, state);
    const earlier = container.children[position];
    if (earlier) earlier.replaceWith(view(data));
    else container.append(view(data));
  }
  for (const each of document.querySelectorAll("main details")) each.open = open.has(addressOf(each));
  if (focused && !focused.isConnected) focusAt(address);
}
