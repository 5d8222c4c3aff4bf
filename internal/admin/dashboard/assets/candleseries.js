// The candles of one epoch, with the outages between them.

import { blanks } from "./bars.js";

/** @typedef {import("./tickd.js").Message & {from?: string, to?: string}} Message Only history's gaps have from and to. */
/** @typedef {import("./bars.js").Bar} Bar */

const MAX_CANDLES = 10_000;

export class CandleSeries {
  version = 0;
  /** @type {Map<number, Bar>} By their start. */
  #candles = new Map();
  /** @type {{from: number, to: number}[]} The stretches in which candles may be missing. */
  #gaps = [];
  #newest = 0;

  /** @param {number} stepMs */
  constructor(stepMs) {
    this.stepMs = stepMs;
  }

  get isFull() {
    return this.#candles.size >= MAX_CANDLES;
  }

  /** Takes an object of the stream. @param {Message} message */
  add({ type, start, end, open, high, low, close, volume, complete, reason }) {
    const time = Date.parse(start ?? "");
    if (type === "candle") {
      this.#candles.set(time, { time, open, high, low, close, volume, ...(!complete && { doubt: "incomplete", note: "incomplete" }) });
      this.#newest = Math.max(this.#newest, time);
      if (this.#candles.size > MAX_CANDLES) this.#candles.delete(Math.min(...this.#candles.keys()));
    } else if (end) { // a gap about a stretch of candles
      const until = Date.parse(end);
      for (const [at, bar] of this.#candles) {
        if (at >= time && at < until) this.#candles.set(at, { ...bar, doubt: "incomplete", note: reason });
      }
    } else if (start) { // a gap about one candle
      this.#candles.set(time, { ...this.#candles.get(time), time, doubt: "incomplete", note: reason });
    } else { // it comes just before the candle that ends the hole
      this.#gaps.push({ from: this.#newest, to: this.#newest + 2 * this.stepMs });
    }
    this.version++;
  }

  /** Takes history, which is never newer than what the stream has brought. @param {Message[]} objects */
  addPast(objects) {
    for (const object of objects) {
      const { type, start = "", from = "", to } = object;
      if (type === "candle" && !this.#candles.has(Date.parse(start))) this.add(object);
      // A gap that still lasts may yet be mended, and the stream will say if it is not.
      else if (type === "gap" && to && !start) this.#gaps.push({ from: Date.parse(from), to: Date.parse(to) });
    }
    this.version++;
  }

  /** Steps with no candle are an outage if a gap reaches into them, or if the next candle cannot be vouched for. */
  bars() {
    const { stepMs } = this;
    return [...this.#candles.values()].sort((a, b) => a.time - b.time).flatMap((candle, i, all) => {
      const previous = all[i - 1]?.time ?? candle.time;
      const isOutage = candle.time > previous + stepMs && (candle.doubt || this.#gaps.some(({ from, to }) => from < candle.time && to > previous + stepMs));
      return isOutage ? [...blanks(previous, candle.time, stepMs), candle] : [candle];
    });
  }
}
