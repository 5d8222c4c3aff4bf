// One stream of candles, joined to its history.

import { call, explain } from "./api.js";
import { CandleSeries } from "./candleseries.js";
import { Connection } from "./connection.js";

/** @typedef {import("./tickd.js").Message} Message */

const PAGE = 500;
const RETRY_MS = 5000;
const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** @param {string} interval Such as 15m. */
export const lengthOf = (interval) => parseInt(interval) * Reflect.get(UNIT_MS, interval.slice(-1));

export class Candles {
  /** @type {CandleSeries & import("./bars.js").Series} */
  series;
  #connection;

  /** @param {string} stream @param {string} interval */
  constructor(stream, interval) {
    this.stream = stream;
    this.series = new CandleSeries(lengthOf(interval));
    this.#connection = new Connection({ streams: [stream], onMessage: (message) => this.#take(message) });
  }

  get standing() {
    return this.#connection.standing(this.stream);
  }

  retry() {
    this.#connection.retry();
  }

  close() {
    this.#connection.close();
  }

  /** @param {Message} message */
  #take(message) {
    const { type, code, simulated } = message;
    if (type === "reset") this.series = new CandleSeries(this.series.stepMs); // what follows may be another venue's
    else if (type === "candle" || type === "gap") this.series.add(message);
    else if (type === "status" && !code) this.series.loadEarlier ??= this.#historyLoader(simulated); // only now, so as to leave no hole
  }

  /** Returns a function that adds the page of history before the last. @param {boolean | undefined} simulated */
  #historyLoader(simulated) {
    const { series, stream } = this;
    const query = new URLSearchParams({ stream, limit: String(PAGE) });
    let notBefore = 0;
    return async () => {
      if (performance.now() < notBefore || series.isFull) return;
      notBefore = Infinity;
      try {
        /** @type {Message[]} */
        const page = await call(`market/v1/history?${query}`);
        const oldest = page.find(({ type }) => type === "candle")?.start;
        series.addPast(page.filter((object) => object.type === "gap" || object.simulated === simulated)); // a store may hold an earlier venue's
        series.failure = undefined;
        if (!oldest) return;
        query.set("to", oldest);
        notBefore = 0;
      } catch (error) {
        series.failure = explain(error);
        notBefore = performance.now() + RETRY_MS;
      }
    };
  }
}
