// The newest value of each stream that is on screen.

import { Connection } from "./connection.js";

/** @typedef {import("./tickd.js").Message} Message */
/**
 * A value outlasts its stream's going stale, but not its epoch.
 * @typedef {import("./connection.js").Standing & {value?: Message, epoch?: string}} Reading
 */

export const DEPTH = 11;

const VALUE_TYPES = ["trade", "correction", "quote", "book", "mark", "funding", "open_interest"];

/** A trade's or a mark's price, or else the best bid. @param {Message | undefined} value */
export const priceOf = (value) => value?.price ?? value?.bid ?? value?.bids?.[0]?.[0];

export class Latest {
  /** @type {Map<string, {value?: Message, epoch?: string, valueEpoch?: string}>} */
  #readings = new Map();
  #connection;

  /** @param {(failure: string | undefined) => void} report */
  constructor(report) {
    this.#connection = new Connection({
      mode: "latest",
      depth: DEPTH,
      onMessage: (message) => {
        const lost = message.code === "disconnected" || message.code === "refused";
        if (!lost) report(undefined);
        else if (message.type === "error") report(message.message);
        this.#take(message);
      },
    });
  }

  /** @param {Message} message */
  #take(message) {
    const { type, code, epoch } = message;
    const reading = this.#readings.get(message.stream ?? "");
    if (!reading) return;
    if (VALUE_TYPES.includes(type)) {
      Object.assign(reading, { value: message, valueEpoch: undefined });
    } else if (type === "reset" || type === "cancel") {
      reading.value = undefined;
    } else if (type === "status" && code) {
      reading.valueEpoch ??= reading.epoch; // no reset will say if the daemon has started afresh meanwhile
    } else if (type === "status") {
      if (reading.valueEpoch && reading.valueEpoch !== epoch) reading.value = undefined;
      Object.assign(reading, { epoch, valueEpoch: undefined });
    }
  }

  /** Follows these streams and no others. @param {string[]} streams */
  follow(streams) {
    const dropped = [...this.#readings.keys()].filter((name) => !streams.includes(name));
    const added = [...new Set(streams)].filter((name) => !this.#readings.has(name));
    for (const name of dropped) this.#readings.delete(name);
    for (const name of added) this.#readings.set(name, {});
    this.#connection.unsubscribe(dropped);
    this.#connection.subscribe(added);
  }

  retry() {
    this.#connection.retry((name) => this.#readings.has(name));
  }

  /** @param {string} stream @returns {Reading} */
  read(stream) {
    return { ...this.#readings.get(stream), ...this.#connection.standing(stream) };
  }
}
