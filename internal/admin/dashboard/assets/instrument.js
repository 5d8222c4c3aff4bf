// The chosen instrument: its price and chart, its depth ladder and its trades.

import { chart, Series } from "./chart.js";
import { list, panel, showState, write } from "./dom.js";
import { Column, count, fineClock } from "./format.js";
import { DEPTH, isCurrent, priceOf } from "./latest.js";
import { Tape } from "./tape.js";

/** @typedef {import("./watchlist.js").Instrument} Instrument */
/** @typedef {import("./latest.js").Reading} Reading */
/** @typedef {{side: string, price: string, size: string, share?: number, time?: string, note?: string}} Line */

const [head, depth, trades] = ["chart", "depth", "tape"].map(panel);
const drawChart = chart(head.plot);

/** @param {import("./dom.js").Parts} row @param {Line} line */
function fillLine(row, { side, price, size, share = 0, time, note = "" }) {
  write(row, { side, price, size, ...(time !== undefined && { time }) });
  row.root.dataset.side = side;
  row.root.title = note;
  row.root.style.setProperty("--share", `${100 * share}%`);
}

const showLevels = list(depth.root, fillLine);
const showTrades = list(trades.root, fillLine);

/** @param {import("./dom.js").Parts} parts @param {string} state Empty if there is no such stream. */
function vouch(parts, state) {
  showState(parts.state, state);
  parts.root.classList.toggle("stale", state !== "" && !isCurrent(state));
}

export class InstrumentView {
  /** @type {Instrument | undefined} */
  #instrument;
  /** @type {Tape | undefined} */
  #tape;
  /** For an instrument with no trades. */
  #bids = new Series();
  #sizes = new Column();
  #latest;

  /** @param {import("./latest.js").Latest} latest */
  constructor(latest) {
    this.#latest = latest;
  }

  /** @param {Instrument | undefined} instrument */
  choose(instrument) {
    if (instrument?.lead !== this.#instrument?.lead) {
      this.#tape?.close();
      this.#tape = instrument?.streams.trades ? new Tape(instrument.streams.trades) : undefined;
      this.#bids = new Series();
      this.#sizes = new Column();
    }
    this.#instrument = instrument;
  }

  draw() {
    const { lead, streams, prices = new Column() } = this.#instrument ?? {};
    /** @param {string | undefined} stream @returns {Reading} */
    const read = (stream) => (stream ? this.#latest.read(stream) : { state: "" });
    this.#drawDepth(read(streams?.book), prices);
    this.#drawTrades(prices);
    this.#drawPrice(read(lead), read(streams?.quotes), prices);
  }

  /** @param {Reading} lead @param {Reading} quote @param {Column} prices */
  #drawPrice({ state, reason, value }, quote, prices) {
    const { symbol = "Price", feed = "", simulated = false } = this.#instrument ?? {};
    const price = priceOf(value);
    const doubtful = state !== "" && !isCurrent(state);
    write(head, {
      symbol,
      feed: feed && !this.#tape ? `${feed}, best bid` : feed,
      price: prices.format(price) || "–",
      sides: quote.value ? `bid ${prices.format(quote.value.bid) || "–"} · ask ${prices.format(quote.value.ask) || "–"}` : "",
      notice: `Not current: ${reason ?? state}`,
    });
    vouch(head, state);
    head.simulated.hidden = !simulated;
    head.notice.hidden = !doubtful || state === "waiting";
    head.quote.classList.toggle("stale", !isCurrent(quote.state));

    if (doubtful) this.#bids.interrupt();
    else if (price && !this.#tape) this.#bids.add(Date.now(), price);
    drawChart(this.#tape?.series ?? this.#bids);
  }

  /** @param {Reading} book @param {Column} prices */
  #drawDepth({ state, value }, prices) {
    const { bids = [], asks = [] } = value ?? {};
    prices.fit([...bids, ...asks].map(([price]) => price));
    this.#sizes.fit([...bids, ...asks].map(([, size]) => size));
    /** @param {import("./tickd.js").Level[]} levels */
    const total = (levels) => levels.reduce((sum, [, size]) => sum + Number(size), 0);
    const most = Math.max(total(bids), total(asks));
    /** Blank lines keep the spread in one place. @param {string} side @param {import("./tickd.js").Level[]} levels @returns {Line[]} */
    const lines = (side, levels) => Array.from({ length: DEPTH }, (_, i) => ({
      side: levels[i] ? side : "",
      price: prices.format(levels[i]?.[0]),
      size: this.#sizes.format(levels[i]?.[1]),
      share: total(levels.slice(0, i + 1)) / most,
    }));
    const spread = { side: "spread", price: bids.length && asks.length ? prices.difference(asks[0][0], bids[0][0]) : "–", size: "" };
    showLevels(value ? [...lines("ask", asks).reverse(), spread, ...lines("bid", bids)] : []);
    vouch(depth, state);
    write(depth, { empty: value ? "" : state ? "No book yet." : "No book channel." });
  }

  /** @param {Column} prices */
  #drawTrades(prices) {
    const entries = this.#tape?.entries ?? [];
    prices.fit(entries.map(({ price }) => price));
    this.#sizes.fit(entries.map(({ size }) => size));
    showTrades(entries.map(({ type, arrived, side = "", price, size, missed, reason }) => ({
      time: arrived ? fineClock(arrived) : "",
      side: type === "trade" ? side : type,
      price: missed ? `${count(missed)} missed` : prices.format(price),
      size: this.#sizes.format(size),
      note: reason,
    })));
    vouch(trades, this.#tape?.state ?? "");
    write(trades, { empty: entries.length ? "" : this.#tape ? "No trades yet." : "No trades channel." });
  }
}
