// What the chart draws.

/**
 * @typedef {object} Bar A step of time. One without prices is a blank.
 * @property {number} time
 * @property {string} [open]
 * @property {string} [high]
 * @property {string} [low]
 * @property {string} [close]
 * @property {string} [volume]
 * @property {"incomplete" | "outage"} [doubt]
 * @property {string} [note] What to say of the doubt.
 */

/**
 * @typedef {object} Series
 * @property {number} stepMs
 * @property {boolean} [isLine] Its bars have only a close.
 * @property {number} version Rises with every change.
 * @property {() => Bar[]} bars Oldest first. A step in which nothing traded has none.
 * @property {() => void} [loadEarlier]
 * @property {string} [failure] Why it has no history.
 */

/** However long an outage was, it takes no more of the chart than this many bars. */
const MAX_BLANKS = 24;

/**
 * Returns the blanks for an outage between two bars.
 * @param {number} after @param {number} before @param {number} stepMs @param {string} note @returns {Bar[]}
 */
export function blanks(after, before, stepMs, note = "no data") {
  const length = Math.min(MAX_BLANKS, Math.ceil((before - after) / stepMs) - 1);
  return Array.from({ length }, (_, i) => ({ time: after + (i + 1) * stepMs, doubt: "outage", note }));
}
