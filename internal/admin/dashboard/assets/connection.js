// A connection to the market, and how far its streams can be trusted.

import { address } from "./api.js";
import { Client } from "./tickd.js";

/** @typedef {import("./tickd.js").Message} Message */
/** @typedef {{state: string, reason?: string}} Standing */

/** @type {string | undefined} */
let doubt;

/**
 * Makes every stream stale at once, where each connection would find out only by its silence.
 * @param {string | undefined} reason Undefined ends that.
 */
export function distrustAll(reason) {
  doubt = reason;
}

/** @param {string} state */
export const isCurrent = (state) => state === "live" || state === "quiet";

export class Connection extends Client {
  #reasons;
  #unknown;

  /** @param {import("./tickd.js").Options} options */
  constructor(options) {
    /** @type {Map<string | undefined, string | undefined>} */
    const reasons = new Map();
    /** @type {Set<string>} Names that the daemon did not know when it was last asked. */
    const unknown = new Set();
    super({
      url: address("market"),
      // The browser supplies the admin token. With a function here, the client tries again when that changes.
      token: () => "",
      timeoutMs: 8000,
      maxBackoffMs: 2000,
      ...options,
      onMessage: (message) => {
        if (message.type === "status") reasons.set(message.stream, message.reason);
        if (message.type === "unsubscribed") message.streams?.forEach((stream) => reasons.delete(stream));
        if (message.code === "unknown_stream") message.streams?.forEach((name) => unknown.add(name));
        options.onMessage(message);
      },
    });
    this.#reasons = reasons;
    this.#unknown = unknown;
  }

  /** Asks again for streams that a reload may have brought back. @param {(name: string) => boolean} [isWanted] */
  retry(isWanted = () => true) {
    if (this.#unknown.size) this.subscribe([...this.#unknown].filter(isWanted));
    this.#unknown.clear();
  }

  /** @param {string} stream @returns {Standing} */
  standing(stream) {
    const state = this.state(stream);
    if (isCurrent(state) && (doubt || !this.actionable(stream))) return { state: "stale", reason: doubt ?? "this page is behind" };
    return { state, reason: this.#reasons.get(stream) };
  }
}
