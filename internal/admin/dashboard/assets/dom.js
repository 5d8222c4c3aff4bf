// The markup is all in index.html. Scripts fill in its named parts, and only ever with text.

import { isCurrent } from "./connection.js";

/** @typedef {Record<string, HTMLElement>} Parts An element as `root`, and those in it by their data-part. */

/** @param {HTMLElement} root @returns {Parts} */
function partsOf(root) {
  const named = /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("[data-part]"));
  return { root, ...Object.fromEntries([...named].map((part) => [part.dataset.part, part])) };
}

/** @param {string} id */
export const panel = (id) => partsOf(/** @type {HTMLElement} */ (document.getElementById(id)));

/** Leaves unchanged text alone, so that it can be selected. @param {Parts} parts @param {Record<string, string>} texts */
export function write(parts, texts) {
  for (const [name, text] of Object.entries(texts)) {
    if (parts[name].textContent !== text) parts[name].textContent = text;
  }
}

const TONES = new Map(Object.entries({
  good: ["live", "quiet", "running", "connected", "closed", "in sync", "reading"],
  warn: ["stale", "halted", "starting", "stopping", "connecting", "degraded", "half-open", "removed", "stalled", "closing"],
  bad: ["rejected", "stopped", "down", "quarantined", "open", "out of sync", "cut off"],
}).flatMap(([tone, states]) => states.map((state) => [state, tone])));

/** @param {HTMLElement} root @param {string} state */
export function showState(root, state) {
  write({ root }, { root: state });
  root.dataset.tone = TONES.get(state) ?? "idle";
}

/** Marks a panel by its stream's state. @param {Parts} parts @param {string} state */
export function vouch(parts, state) {
  showState(parts.state, state);
  parts.root.classList.toggle("stale", !isCurrent(state));
}

/**
 * Takes a double click as one, since its second half would land on whatever the first has put there.
 * @param {HTMLElement} button @param {(event: MouseEvent) => void} act
 */
export function onPress(button, act) {
  button.onclick = (event) => void (event.detail <= 1 && act(event));
}

/**
 * Returns a function that shows items as copies of the template inside an element. A row lasts as
 * long as its key, and so keeps the focus.
 * @template T
 * @param {HTMLElement} within
 * @param {(row: Parts, item: T) => void} fill
 * @param {(item: T) => unknown} [keyOf] By default rows are reused in order.
 * @returns {(items: T[]) => void}
 */
export function list(within, fill, keyOf) {
  const template = /** @type {HTMLTemplateElement} */ (within.querySelector("template"));
  /** @type {Map<unknown, Parts>} */
  const rows = new Map();
  return (items) => {
    const focused = document.activeElement;
    const wanted = new Map(items.map((item, index) => [keyOf ? keyOf(item) : index, item]));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.root.remove();
      rows.delete(key);
    }
    /** @type {Element} */
    let previous = template;
    for (const [key, item] of wanted) {
      const row = rows.get(key) ?? partsOf(/** @type {HTMLElement} */ (template.content.children[0].cloneNode(true)));
      rows.set(key, row);
      fill(row, item);
      if (previous.nextElementSibling !== row.root) previous.after(row.root);
      previous = row.root;
    }
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus(); // moving a row drops it
  };
}
