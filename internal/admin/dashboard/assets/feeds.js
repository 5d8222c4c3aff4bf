// The table of feeds.

import { parseTime } from "./api.js";
import { list, panel, showState, write } from "./dom.js";
import { age, count, lag } from "./format.js";

/** @typedef {import("./api.js").Feed} Feed */
/** @typedef {Feed & {state: string, rate?: number}} FeedView */

/** Rates are averaged over this many polls. */
const RATE_SAMPLES = 5;

/** @type {{time: number, events: Map<string, number>}[]} */
let samples = [];

/** @param {Feed} feed @param {import("./tree.js").Child[]} children */
function stateOf(feed, children) {
  if (children.some(({ path, state }) => state === "stopped" && `feeds/${feed.name}/`.startsWith(`${path}/`))) return "stopped";
  if (feed.quarantined) return "quarantined";
  if (feed.standby) return "standby";
  if (feed.connected) return feed.connections.every((line) => line.connected) ? "connected" : "degraded";
  if (feed.last_error) return "down";
  return feed.connections.length ? "connecting" : "idle"; // a replay that has yet to start, or has ended
}

/** Adds each feed's state and rate. @param {Feed[]} feeds @param {import("./tree.js").Child[]} children @returns {FeedView[]} */
export function assessFeeds(feeds, children) {
  const time = performance.now();
  const oldest = samples.at(0);
  samples = [...samples, { time, events: new Map(feeds.map((feed) => [feed.name, feed.events])) }].slice(-RATE_SAMPLES);
  return feeds.map((feed) => {
    const events = feed.events - (oldest?.events.get(feed.name) ?? Infinity); // below 0 if the count began again
    const rate = oldest && feed.connected && events >= 0 ? (1000 * events) / (time - oldest.time) : undefined;
    return { ...feed, state: stateOf(feed, children), rate };
  });
}

export const showFeeds = list(panel("feeds").root, (row, /** @type {FeedView} */ feed) => {
  const [since, erredAt] = [parseTime(feed.since), parseTime(feed.last_error_at)];
  const { reconnects, gaps, resyncs } = feed;
  const rejects = Object.values(feed.rejects).reduce((sum, n) => sum + n, 0);
  write(row, {
    name: feed.name,
    venue: feed.venue === feed.name || feed.simulated ? "" : feed.venue,
    age: since && feed.state !== "degraded" && feed.state !== "quarantined" ? age(since) : "",
    rate: feed.rate === undefined ? "–" : count(feed.rate),
    lag: feed.connected && feed.events ? lag(feed.lag_seconds) : "–",
    error: erredAt ? `${age(erredAt)} ago: ${feed.last_error}` : feed.last_error,
  });
  for (const [name, value] of Object.entries({ reconnects, gaps, resyncs, rejects })) {
    write(row, { [name]: count(value) });
    row[name].classList.toggle("soft", value === 0);
  }
  showState(row.state, feed.state);
  showState(row.breaker, feed.breaker);
  row.simulated.hidden = !feed.simulated;
}, (feed) => feed.name);
