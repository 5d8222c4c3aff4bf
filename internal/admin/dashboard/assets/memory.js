// What outlasts a reload: the selection in the URL, and pins in the browser's storage.

const PINS = "tickd.pins";

/** @param {string} name */
export const recall = (name) => new URL(location.href).searchParams.get(name) ?? undefined;

/** Sets the URL's parameters, or takes out those that are undefined. @param {Record<string, string | undefined>} values */
export function remember(values) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  if (url.href !== location.href) history.replaceState(null, "", url.pathname + url.search); // a whole URL is refused if the page's had a password
}

/** The keys of the pinned instruments, which all tabs share. */
export class Pins {
  /** @type {Set<string>} */
  keys = new Set();

  /** @param {() => void} changed Called when another tab has pinned something. */
  constructor(changed) {
    this.#load();
    addEventListener("storage", () => {
      this.#load();
      changed();
    });
  }

  /** @param {string} key */
  toggle(key) {
    const pinned = this.keys.has(key);
    this.#load();
    this.keys[pinned ? "delete" : "add"](key);
    try {
      localStorage.setItem(PINS, JSON.stringify([...this.keys]));
    } catch {
      // The browser may forbid storage. Pins then last as long as the page.
    }
  }

  #load() {
    try {
      this.keys = new Set(JSON.parse(localStorage.getItem(PINS) ?? "[]"));
    } catch {
      // As in toggle.
    }
  }
}
