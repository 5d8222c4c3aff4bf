// The chosen instrument: its price and figures, its chart, its depth and its trades.

import { Candles, lengthOf } from "./candles.js";
import { leadOf } from "./catalog.js";
import { Chart } from "./chart.js";
import { now } from "./clock.js";
import { isCurrent } from "./connection.js";
import { Column } from "./decimal.js";
import { list, panel, showState, vouch, write } from "./dom.js";
import { consolidatedCandidates, figureStreams, showFigures } from "./figures.js";
import { showDepth, showTrades } from "./ladders.js";
import { priceOf } from "./latest.js";
import { recall, remember } from "./memory.js";
import { Tape } from "./tape.js";
import { Ticks } from "./ticks.js";

/** @typedef {import("./catalog.js").Instrument} Instrument */
/** @typedef {import("./connection.js").Standing} Standing */
/** @typedef {import("./latest.js").Reading} Reading */

/** The chart that every instrument has, with or without candles. */
const LINE = "line";
/** @type {Record<string, string>} What the price is, by the lead's channel. */
const PRICE_NAMES = { trades: "last trade", quotes: "best bid", book: "best bid", mark: "mark" };

const [head, plot, depth, trades] = ["quote", "chart", "depth", "tape"].map(panel);

/** Shortest first. @param {Instrument} instrument */
const intervalsOf = ({ streams }) => Object.keys(streams).flatMap((channel) => channel.split("candles-").slice(1)).sort((a, b) => lengthOf(a) - lengthOf(b));

export class InstrumentView {
  /** @type {string[]} Those that `Latest` must follow. */
  streams = [];

  /** @type {Instrument | undefined} */
  #instrument;
  /** @type {string[]} */
  #candidates = [];
  /** @type {Tape | undefined} */
  #tape;
  /** @type {Candles | undefined} */
  #candles;
  /** @type {{ticks: Ticks, epoch?: string}} The line of an instrument with no trades. */
  #sampled = { ticks: new Ticks() };
  #columns = newColumns();
  #interval = LINE;
  #chart = new Chart();
  #latest;

  /** @param {import("./latest.js").Latest} latest */
  constructor(latest) {
    this.#latest = latest;
  }

  /** @param {Instrument} instrument @param {Iterable<Instrument>} all */
  choose(instrument, all) {
    const { streams } = instrument;
    if (!instrument.removed) {
      this.#tape?.retry();
      this.#candles?.retry();
    }
    if (!this.#instrument || leadOf(instrument) !== leadOf(this.#instrument)) {
      this.#tape?.close();
      this.#tape = streams.trades ? new Tape(streams.trades) : undefined;
      this.#sampled = { ticks: new Ticks() };
      this.#columns = newColumns();
    }
    this.#instrument = instrument;
    this.#candidates = consolidatedCandidates(instrument, all);
    this.streams = [leadOf(instrument) ?? [], streams.book ?? [], figureStreams(instrument), this.#candidates].flat();
    this.#chooseChart(instrument);
  }

  /** Takes the URL's interval if the instrument has it, and else its shortest. @param {Instrument} instrument */
  #chooseChart(instrument) {
    const intervals = [...intervalsOf(instrument), LINE];
    this.#interval = intervals.find((interval) => interval === recall("chart")) ?? intervals[0];
    const stream = instrument.streams[`candles-${this.#interval}`];
    if (stream !== this.#candles?.stream) {
      this.#candles?.close();
      this.#candles = stream ? new Candles(stream, this.#interval) : undefined;
    }
    this.#showIntervals(intervals);
  }

  #showIntervals = list(plot.intervals, ({ root }, /** @type {string} */ interval) => {
    write({ root }, { root: interval });
    root.ariaPressed = String(interval === this.#interval);
    root.onclick = () => {
      remember({ chart: interval });
      if (this.#instrument) this.#chooseChart(this.#instrument);
      this.draw();
    };
  }, (interval) => interval);

  /** @template {Standing} S @param {S} standing @returns {S} */
  #unlessRemoved(standing) {
    return this.#instrument?.removed ? { ...standing, state: "removed", reason: "tickd no longer serves this symbol" } : standing;
  }

  draw() {
    const instrument = this.#instrument;
    if (!instrument) return;
    /** @param {string | undefined} stream */
    const read = (stream) => this.#unlessRemoved(this.#latest.read(stream ?? ""));
    const { streams } = instrument;
    const [lead, book, quote] = [leadOf(instrument), streams.book, streams.quotes].map(read);
    const { bids = [], asks = [] } = book.value ?? {};
    const entries = this.#tape?.entries ?? [];
    const price = priceOf(lead.value) ?? this.#tape?.ticks.last; // a cancel leaves the stream with no last value
    const { prices, levelSizes, tradeSizes } = this.#columns;
    prices.fit([price, quote.value?.bid, quote.value?.ask, ...[...bids, ...asks].map(([at]) => at), ...entries.map((entry) => entry.price)]);

    this.#drawPrice(instrument, lead, prices.format(price));
    showFigures(figureStreams(instrument), this.#candidates, read, prices);
    this.#drawChart(lead, prices.places);
    depth.root.hidden = !streams.book;
    trades.root.hidden = !this.#tape;
    showDepth(book, prices, levelSizes);
    if (this.#tape) showTrades(this.#unlessRemoved(this.#tape.standing).state, entries, prices, tradeSizes);
  }

  /** @param {Instrument} instrument @param {Reading} lead @param {string} price */
  #drawPrice(instrument, { state, reason, value }, price) {
    const { symbol, feed } = instrument;
    const kind = PRICE_NAMES[leadOf(instrument)?.split(":")[1] ?? ""] ?? "";
    write(head, { symbol, feed, kind, price: price || "–", notice: `Not current: ${reason ?? state}` });
    showState(head.state, state);
    head.last.classList.toggle("stale", !isCurrent(state));
    head.simulated.hidden = !(value ?? instrument).simulated;
    head.notice.hidden = isCurrent(state) || (state === "waiting" && !reason);
  }

  /** @param {Reading} lead @param {number} places */
  #drawChart(lead, places) {
    const { state } = this.#unlessRemoved((this.#candles ?? this.#tape)?.standing ?? lead);
    /** @type {import("./bars.js").Series} */
    const series = this.#candles?.series ?? this.#tape?.ticks ?? this.#sample(lead);
    this.#chart.draw(series, places, isCurrent(state) || state === "waiting" || state === "ended" ? undefined : state);
    vouch(plot, state);
    write(plot, { failure: series.failure ? `No history: ${series.failure}` : "" });
  }

  /** @param {Reading} lead */
  #sample({ state, value, epoch }) {
    if (epoch !== this.#sampled.epoch) this.#sampled = { ticks: new Ticks(), epoch };
    const { ticks } = this.#sampled;
    const price = priceOf(value);
    if (!isCurrent(state)) ticks.interrupt();
    else if (price) ticks.add({ type: "quote", price, arrived: now() });
    return ticks;
  }
}

const newColumns = () => ({ prices: new Column(), levelSizes: new Column(), tradeSizes: new Column() });
