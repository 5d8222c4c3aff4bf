// The newest value of each stream that is on screen.

import { marketOptions } from "./api.js";
import { Client } from "./tickd.js";

/** @typedef {import("./tickd.js").Message} Message */
/** @typedef {{state: string, reason?: string, value?: Message}} Reading A value outlasts its stream's going stale. */

export const DEPTH = 9;

/** @param {string} state */
export const isCurrent = (state) => state === "live" || state === "quiet";

/** A trade's price, or else the best bid. @param {Message | undefined} value */
export const priceOf = (value) => value?.price ?? value?.bid ?? value?.bids?.[0]?.[0];

export class Latest {
  /** @type {Map<string, Omit<Reading, "state">>} */
  #readings = new Map();
  /** @type {Set<string>} Names that the daemon did not know when it was last asked. */
  #unknown = new Set();
  #client;

  /** @param {(failure: string | undefined) => void} report */
  constructor(report) {
    this.#client = new Client({
      ...marketOptions(),
      mode: "latest",
      depth: DEPTH,
      onMessage: (message) => {
        if (message.code === "disconnected" || message.code === "refused") {
          if (message.type === "error") report(message.message);
        } else {
          report(undefined);
        }
        this.#take(message);
      },
    });
  }

  /** @param {Message} message */
  #take(message) {
    if (message.code === "unknown_stream") message.streams?.forEach((name) => this.#unknown.add(name));
    const reading = this.#readings.get(message.stream ?? "");
    if (!reading) return;
    if (message.type === "status") reading.reason = message.reason;
    else if (["trade", "correction", "quote", "book"].includes(message.type)) reading.value = message;
    else if (message.type === "reset" || message.type === "cancel") reading.value = undefined;
  }

  /** Follows these streams and no others. @param {string[]} streams */
  follow(streams) {
    const dropped = [...this.#readings.keys()].filter((name) => !streams.includes(name));
    const added = [...new Set(streams)].filter((name) => !this.#readings.has(name));
    for (const name of dropped) this.#readings.delete(name);
    for (const name of added) this.#readings.set(name, {});
    this.#client.unsubscribe(dropped);
    this.#client.subscribe(added);
  }

  /** Asks again for streams that a reload may have brought back. */
  retry() {
    this.#client.subscribe([...this.#unknown].filter((name) => this.#readings.has(name)));
    this.#unknown.clear();
  }

  /** @param {string} stream @returns {Reading} */
  read(stream) {
    return { ...this.#readings.get(stream), state: this.#client.state(stream) };
  }
}
