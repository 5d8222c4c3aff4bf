// A page of instruments, with search and pins.

import { bareInstrument, instrumentsOf, leadOf, search } from "./catalog.js";
import { isCurrent } from "./connection.js";
import { Column } from "./decimal.js";
import { list, onPress, panel, showState, write } from "./dom.js";
import { count } from "./format.js";
import { priceOf } from "./latest.js";
import { Pins, recall, remember } from "./memory.js";

/** @typedef {import("./catalog.js").Instrument} Instrument */

const PAGE = 12;

export class Watchlist {
  /** @type {Instrument | undefined} */
  chosen;
  /** @type {Instrument[]} */
  shown = [];
  /** @type {Map<string, Instrument>} */
  instruments = new Map();

  #parts = panel("watchlist");
  #search = /** @type {HTMLInputElement} */ (this.#parts.search);
  #pins = new Pins(() => this.#turnTo(this.#page));
  /** @type {WeakMap<import("./dom.js").Parts, Column>} Each row's. */
  #columns = new WeakMap();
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
      this.#search.select();
    });
  }

  /** @param {import("./api.js").Status[]} statuses Those of every stream. */
  update(statuses) {
    this.instruments = instrumentsOf(statuses);
    const [feed, symbol] = [recall("feed"), recall("symbol")];
    const wanted = this.chosen ?? (feed && symbol ? bareInstrument(feed, symbol) : undefined);
    this.chosen = wanted && (this.instruments.get(wanted.key) ?? { ...wanted, removed: true });
    this.#turnTo(this.#page);
  }

  draw() {
    this.#showRows(this.shown);
  }

  #find() {
    return search(this.instruments.values(), this.#search.value, this.#pins.keys);
  }

  /** @param {number} page */
  #turnTo(page) {
    const found = this.#find();
    const lastPage = Math.max(0, Math.ceil(found.length / PAGE) - 1);
    this.#page = Math.min(page, lastPage);
    const first = this.#page * PAGE;
    this.shown = found.slice(first, first + PAGE);

    const range = `${count(first + 1)}–${count(first + this.shown.length)} of ${count(found.length)}`;
    write(this.#parts, { range: found.length ? range : this.instruments.size ? "Nothing matches" : "No streams" });
    this.#parts.previous.toggleAttribute("disabled", this.#page === 0);
    this.#parts.next.toggleAttribute("disabled", this.#page === lastPage);
    this.#parts.previous.hidden = this.#parts.next.hidden = lastPage === 0;
    if (!this.chosen && this.shown.length) this.#choose(this.shown[0]);
    else this.#changed();
  }

  /** @param {Instrument} instrument */
  #choose(instrument) {
    this.chosen = instrument;
    remember({ feed: instrument.feed, symbol: instrument.symbol });
    this.#changed();
  }

  /** @param {string} key @param {MouseEvent} press */
  #togglePin(key, press) {
    this.#pins.toggle(key);
    const byKeyboard = press.detail === 0; // the focus then follows the row, to whichever page it moves
    this.#turnTo(byKeyboard ? Math.floor(this.#find().findIndex((instrument) => instrument.key === key) / PAGE) : this.#page);
  }

  #showRows = list(this.#parts.root, (row, /** @type {Instrument} */ instrument) => {
    const { key, symbol, feed } = instrument;
    const { state, reason = "", value } = this.#latest.read(leadOf(instrument) ?? "");
    const prices = this.#columns.get(row) ?? new Column();
    this.#columns.set(row, prices);
    prices.fit([priceOf(value)]);
    write(row, { symbol, feed, price: prices.format(priceOf(value)) || "–" });
    showState(row.state, state);
    row.state.title = reason;
    row.root.classList.toggle("stale", !isCurrent(state));
    row.simulated.hidden = !(value ?? instrument).simulated;
    row.choose.ariaCurrent = String(key === this.chosen?.key);
    row.choose.onclick = () => this.#choose(instrument);
    row.pin.ariaLabel = `Pin ${key}`;
    row.pin.ariaPressed = String(this.#pins.keys.has(key));
    onPress(row.pin, (press) => this.#togglePin(key, press));
  }, (instrument) => instrument.key);
}
