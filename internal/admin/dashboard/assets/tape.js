// Every trade of one stream, on a connection of its own so that a busy tape holds up nothing else.

import { call, marketOptions } from "./api.js";
import { Series } from "./chart.js";
import { Client } from "./tickd.js";

/** @typedef {import("./tickd.js").Message} Message */

const KEPT = 19;
/** How many trades to ask of the daemon's history, so that the chart does not start empty. */
const BACKFILL = 2000;

export class Tape {
  /** @type {(Message & {arrived: number})[]} Newest first. */
  entries = [];
  series = new Series();
  #stream;
  /** @type {Client | undefined} */
  #client;
  #closed = false;

  /** @param {string} stream */
  constructor(stream) {
    this.#stream = stream;
    this.#open();
  }

  get state() {
    return this.#client?.state(this.#stream) ?? "waiting";
  }

  close() {
    this.#closed = true;
    this.#client?.close();
  }

  async #open() {
    const stream = this.#stream;
    /** @type {Message[]} Without a position the tape just starts from now. */
    const objects = await call(`market/v1/snapshot?${new URLSearchParams({ streams: stream })}`).catch(() => []);
    const { epoch, seq = 0 } = objects.find((object) => object.type === "status" && object.stream === stream) ?? {};
    if (this.#closed) return;
    this.#client = new Client({
      ...marketOptions(),
      streams: [stream],
      resume: epoch ? { [stream]: { epoch, seq: Math.max(0, seq - BACKFILL) } } : {},
      onMessage: (message) => this.#take(message),
    });
  }

  /** @param {Message} message */
  #take(message) {
    const { type, price, received } = message;
    const arrived = received ? Date.parse(received) : NaN;
    const outage = message.state === "stale" && !message.code; // after the page's own disconnect, resuming fills the hole
    if (type === "trade" && price) this.series.add(arrived, price);
    if (type === "gap" || type === "reset" || outage) this.series.interrupt();
    const listed = ["trade", "gap", "cancel", "correction"].includes(type) || (type === "reset" && this.entries.length > 0);
    if (listed && this.entries.unshift({ ...message, arrived }) > KEPT) this.entries.pop();
  }
}
