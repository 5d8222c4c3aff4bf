// Every trade of one stream, on a connection of its own so that a busy tape holds up nothing else.

import { call } from "./api.js";
import { now } from "./clock.js";
import { Connection } from "./connection.js";
import { Ticks } from "./ticks.js";

/** @typedef {import("./tickd.js").Message} Message */

const KEPT = 23;
/** How many trades to ask of the daemon's history, so that the chart does not start empty. */
const BACKFILL = 2000;

export class Tape {
  /** @type {import("./ticks.js").Print[]} Newest first. */
  entries = [];
  ticks = new Ticks();
  /** @type {Connection | undefined} */
  #connection;
  #closed = false;

  /** @param {string} stream */
  constructor(stream) {
    this.stream = stream;
    this.#open();
  }

  get standing() {
    return this.#connection?.standing(this.stream) ?? { state: "waiting" };
  }

  retry() {
    this.#connection?.retry();
  }

  close() {
    this.#closed = true;
    this.#connection?.close();
  }

  async #open() {
    const { stream } = this;
    /** @type {Message[]} Without a position the tape just starts from now. */
    const objects = await call(`market/v1/snapshot?${new URLSearchParams({ streams: stream })}`).catch(() => []);
    const { epoch, seq = 0 } = objects.find((object) => object.type === "status" && object.stream === stream) ?? {};
    if (this.#closed) return;
    this.#connection = new Connection({
      streams: [stream],
      resume: epoch ? { [stream]: { epoch, seq: Math.max(0, seq - BACKFILL) } } : {},
      onMessage: (message) => this.#take(message),
    });
  }

  /** @param {Message} message */
  #take(message) {
    const { type, received } = message;
    const entry = { ...message, arrived: received ? Date.parse(received) : now() };
    const outage = message.state === "stale" && !message.code; // after the page's own disconnect, resuming fills the hole
    if (type === "reset") Object.assign(this, { entries: [], ticks: new Ticks() }); // what follows may be another venue's
    else if (type === "trade") this.ticks.add(entry);
    else if (type === "cancel" || type === "correction") this.ticks.amend(entry);
    else if (type === "gap" || outage) this.ticks.interrupt();
    if (["trade", "gap", "cancel", "correction"].includes(type) && this.entries.unshift(entry) > KEPT) this.entries.pop();
  }
}
