// A page of instruments, with search and pins.

import { list, panel, showState, write } from "./dom.js";
import { Column, count } from "./format.js";
import { isCurrent, priceOf } from "./latest.js";

/**
 * @typedef {object} Instrument One symbol of one feed.
 * @property {string} key
 * @property {string} feed
 * @property {string} symbol
 * @property {boolean} simulated
 * @property {Partial<Record<string, string>>} streams By channel.
 * @property {string} lead The stream that gives its price.
 * @property {string} words What a search looks in.
 * @property {Column} prices
 */

const PAGE = 12;
const PINS = "tickd.pins";

/** @param {string} text */
const fold = (text) => text.toLowerCase().replace(/[/_]/g, "-");

export class Watchlist {
  /** @type {Instrument | undefined} */
  chosen;
  /** @type {Instrument[]} */
  shown = [];

  #parts = panel("watchlist");
  #search = /** @type {HTMLInputElement} */ (this.#parts.search);
  /** @type {Map<string, Instrument>} */
  #instruments = new Map();
  #pins = new Set(loadPins());
  #page = 0;
  #latest;
  #changed;

  /** @param {import("./latest.js").Latest} latest @param {() => void} changed Called when `chosen` or `shown` may have. */
  constructor(latest, changed) {
    this.#latest = latest;
    this.#changed = changed;
    this.#search.oninput = () => this.#turnTo(0);
    this.#search.onkeydown = ({ key }) => void (key === "Enter" && this.shown.length && this.#choose(this.shown[0]));
    this.#parts.previous.onclick = () => this.#turnTo(this.#page - 1);
    this.#parts.next.onclick = () => this.#turnTo(this.#page + 1);
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.#search) return;
      event.preventDefault();
      this.#search.focus();
    });
  }

  /** @param {import("./api.js").Status[]} statuses Those of every stream. */
  update(statuses) {
    const before = this.#instruments;
    this.#instruments = new Map();
    for (const { stream, state, simulated = false } of statuses) {
      const [feed, channel, ...rest] = stream.split(":");
      const symbol = rest.join(":");
      const key = `${feed}:${symbol}`;
      const instrument = this.#instruments.get(key) ?? {
        key, feed, symbol, simulated, streams: {}, lead: stream, words: fold(key), prices: before.get(key)?.prices ?? new Column(),
      };
      instrument.streams[channel] = stream;
      instrument.lead = instrument.streams.trades ?? instrument.streams.quotes ?? stream;
      instrument.words += ` ${fold(stream)} ${state}`;
      this.#instruments.set(key, instrument);
    }
    this.chosen = this.#instruments.get(this.chosen?.key ?? "");
    this.#turnTo(this.#page);
  }

  draw() {
    this.#showRows(this.shown);
  }

  /** @param {number} page */
  #turnTo(page) {
    const terms = fold(this.#search.value).split(/\s+/);
    const found = [...this.#instruments.values()].filter(({ words }) => terms.every((term) => words.includes(term)));
    found.sort((a, b) => Number(this.#pins.has(b.key)) - Number(this.#pins.has(a.key)) || (a.key < b.key ? -1 : 1));
    const lastPage = Math.max(0, Math.ceil(found.length / PAGE) - 1);
    this.#page = Math.min(page, lastPage);
    const first = this.#page * PAGE;
    this.shown = found.slice(first, first + PAGE);
    this.chosen ??= this.shown[0];

    const range = `${count(first + 1)}–${count(first + this.shown.length)} of ${count(found.length)}`;
    write(this.#parts, { range: found.length ? range : this.#instruments.size ? "Nothing matches" : "No streams" });
    this.#parts.previous.toggleAttribute("disabled", this.#page === 0);
    this.#parts.next.toggleAttribute("disabled", this.#page === lastPage);
    this.#parts.previous.hidden = this.#parts.next.hidden = lastPage === 0;
    this.#changed();
  }

  /** @param {Instrument} instrument */
  #choose(instrument) {
    this.chosen = instrument;
    this.#changed();
  }

  /** @param {string} key */
  #togglePin(key) {
    if (!this.#pins.delete(key)) this.#pins.add(key);
    this.#turnTo(this.#page);
    localStorage.setItem(PINS, JSON.stringify([...this.#pins]));
  }

  #showRows = list(this.#parts.root, (row, /** @type {Instrument} */ instrument) => {
    const { key, symbol, feed, prices } = instrument;
    const { state, reason = "", value } = this.#latest.read(instrument.lead);
    write(row, { symbol, feed, price: prices.format(priceOf(value)) });
    showState(row.state, state);
    row.state.title = reason;
    row.root.classList.toggle("stale", !isCurrent(state));
    row.simulated.hidden = !instrument.simulated;
    row.choose.title = key;
    row.choose.ariaCurrent = String(key === this.chosen?.key);
    row.choose.onclick = () => this.#choose(instrument);
    row.pin.ariaLabel = `Pin ${key}`;
    row.pin.ariaPressed = String(this.#pins.has(key));
    row.pin.onclick = () => this.#togglePin(key);
  }, (instrument) => instrument.key);
}

/** @returns {string[]} */
function loadPins() {
  try {
    return [...JSON.parse(localStorage.getItem(PINS) ?? "[]")];
  } catch {
    return []; // the browser may forbid storage
  }
}
