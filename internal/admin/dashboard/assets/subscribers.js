// The subscribers that are furthest behind.

import { list, panel, write } from "./dom.js";
import { age, bytes, count } from "./format.js";

/** @typedef {import("./api.js").Subscriber} Subscriber */

const SHOWN = 15;
const parts = panel("subscribers");

const showRows = list(parts.root, (row, /** @type {Subscriber} */ subscriber) => {
  write(row, {
    address: subscriber.address,
    note: [subscriber.token, subscriber.stalled, subscriber.closing && `closing: ${subscriber.closing}`].filter(Boolean).join(", "),
    backlog: bytes(subscriber.backlog),
    streams: count(subscriber.streams),
    sent: bytes(subscriber.sent),
    age: age(Date.parse(subscriber.since)),
  });
  row.backlog.classList.toggle("soft", subscriber.backlog === 0);
});

/** @param {Subscriber[]} subscribers */
export function showSubscribers(subscribers) {
  const slowest = subscribers.toSorted((a, b) => b.backlog - a.backlog).slice(0, SHOWN);
  showRows(slowest);
  write(parts, { range: slowest.length ? `${slowest.length} of ${count(subscribers.length)}` : "" });
  parts.empty.hidden = slowest.length > 0;
}
