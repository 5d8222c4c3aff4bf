// The subscribers that are in trouble or furthest behind, and those that the daemon has lately closed.

import { now } from "./clock.js";
import { list, panel, showState, write } from "./dom.js";
import { age, bytes, count, moment, phrase, span } from "./format.js";

/** @typedef {import("./api.js").Subscriber} Subscriber */

const SHOWN = 15;
const CLOSED_SHOWN = 5;
/** As long as the daemon counts a close as a problem. */
const CLOSED_SHOWN_MS = 5 * 60_000;

const parts = panel("subscribers");

/** @param {Subscriber} subscriber @returns {{state: string, why?: string}} */
function conditionOf({ closed_at: closedAt, closing, stalled, stalled_since: stalledAt = "" }) {
  if (closedAt) return { state: "cut off", why: `at ${moment(Date.parse(closedAt))}: ${closing}` };
  if (closing) return { state: "closing", why: closing };
  return stalled ? { state: "stalled", why: `for ${age(Date.parse(stalledAt))}: ${stalled}` } : { state: "reading" };
}

const showRows = list(parts.root, (row, /** @type {Subscriber} */ subscriber) => {
  const { address, token, backlog, streams, sent, since, closed_at: closedAt } = subscriber;
  const { state, why } = conditionOf(subscriber);
  write(row, {
    address,
    note: phrase(token, why),
    backlog: closedAt ? "–" : bytes(backlog),
    streams: closedAt ? "–" : count(streams),
    sent: bytes(sent),
    age: span((closedAt ? Date.parse(closedAt) : now()) - Date.parse(since)),
  });
  showState(row.state, state);
  row.backlog.classList.toggle("soft", backlog === 0);
});

/** @param {Subscriber[]} connected @param {Subscriber[]} closed Newest first. */
export function showSubscribers(connected, closed) {
  /** @param {Subscriber} subscriber */
  const trouble = ({ stalled, closing }) => Number(Boolean(stalled || closing));
  const slowest = connected.toSorted((a, b) => trouble(b) - trouble(a) || b.backlog - a.backlog).slice(0, SHOWN);
  const lately = closed.filter(({ closed_at: at = "" }) => now() - Date.parse(at) < CLOSED_SHOWN_MS).slice(0, CLOSED_SHOWN);
  showRows([...slowest.filter(trouble), ...lately, ...slowest.filter((subscriber) => !trouble(subscriber))]);
  write(parts, { range: slowest.length ? `${slowest.length} of ${count(connected.length)}` : "" });
  parts.empty.hidden = slowest.length + lately.length > 0;
}
