// The table of feeds. One that another node of the cluster runs is shown by its owner's state.

import { parseTime } from "./api.js";
import { list, panel, showState, write } from "./dom.js";
import { age, bytes, count, lag, nextTry } from "./format.js";

/** @typedef {import("./api.js").Feed} Feed */
/** @typedef {import("./api.js").ClusterFeed} ClusterFeed */
/** @typedef {import("./api.js").Cluster} Cluster */
/** @typedef {import("./api.js").Problem} Problem */
/** @typedef {import("./tree.js").Child} Child */
/**
 * @typedef {object} FeedView
 * @property {string} name
 * @property {string} state
 * @property {boolean} up
 * @property {string} error
 * @property {number} [since]
 * @property {string} [next] The next dial.
 * @property {number} [rate]
 * @property {Feed} [own] Unless another node runs it.
 * @property {ClusterFeed} [shared] In a cluster.
 */

/** Rates are averaged over this many polls. */
const RATE_SAMPLES = 5;

const parts = panel("feeds");

/** @type {{time: number, events: Map<string, number>}[]} */
let samples = [];

/** @param {Feed[]} feeds @returns {(feed: Feed) => number | undefined} */
function sampleRates(feeds) {
  const time = performance.now();
  const oldest = samples.at(0);
  samples = [...samples, { time, events: new Map(feeds.map((feed) => [feed.name, feed.events])) }].slice(-RATE_SAMPLES);
  return (feed) => {
    const events = feed.events - (oldest?.events.get(feed.name) ?? Infinity); // below 0 if the count began again
    return oldest && feed.connected && events >= 0 ? (1000 * events) / (time - oldest.time) : undefined;
  };
}

/** @param {Feed} feed @param {Child[]} children @param {boolean} hasFailed Since this node began to run it. */
function stateOf(feed, children, hasFailed) {
  if (children.some(({ path, state }) => state === "stopped" && `feeds/${feed.name}/`.startsWith(`${path}/`))) return "stopped";
  if (feed.quarantined) return "quarantined";
  if (feed.standby) return "standby";
  if (feed.connected) return feed.connections.every((line) => line.connected) ? "connected" : "degraded";
  if (hasFailed) return "down";
  return feed.connections.length ? "connecting" : "idle"; // a replay that has yet to start, or has ended
}

/** @param {Feed} own @param {ClusterFeed | undefined} shared @param {Child[]} children @returns {FeedView} */
function ownView(own, shared, children) {
  const [changedAt = 0, ownedAt = 0, erredAt] = [own.since, shared?.since, own.last_error_at].map(parseTime);
  const state = stateOf(own, children, erredAt !== undefined && erredAt >= ownedAt);
  return {
    name: own.name, own, shared, state, up: own.connected, next: own.next_attempt,
    since: state === "degraded" || state === "quarantined" ? undefined : Math.max(changedAt, ownedAt),
    error: erredAt ? `${age(erredAt)} ago: ${own.last_error}` : own.last_error,
  };
}

/** @param {ClusterFeed} shared @param {Problem[]} problems @returns {FeedView} */
function ownersView(shared, problems) {
  const outage = problems.find(({ kind, subject }) => kind === "owner_feed_down" && subject === `feeds/${shared.name}`);
  const state = !shared.in_sync ? "out of sync" : outage ? "down" : "in sync";
  return {
    name: shared.name, shared, state, up: state === "in sync", next: shared.next_attempt,
    since: parseTime((outage ?? shared).since), error: shared.reason ?? outage?.message ?? "",
  };
}

/** @param {Feed[]} feeds @param {Cluster | null} cluster @param {Child[]} children @param {Problem[]} problems @returns {FeedView[]} */
export function assessFeeds(feeds, cluster, children, problems) {
  const rateOf = sampleRates(feeds);
  const all = cluster?.feeds ?? [];
  const views = new Map(feeds.map((feed) => (
    [feed.name, /** @type {FeedView} */ ({ ...ownView(feed, all.find(({ name }) => name === feed.name), children), rate: rateOf(feed) })]
  )));
  for (const shared of all) if (shared.role !== "owner") views.set(shared.name, ownersView(shared, problems));
  return [...views.values()];
}

const showRows = list(parts.root, (row, /** @type {FeedView} */ { name, state, since, next, rate, error, own, shared }) => {
  const { reconnects, gaps, resyncs } = own ?? {};
  const rejects = own && Object.values(own.rejects).reduce((sum, n) => sum + n, 0);
  write(row, {
    name,
    venue: !own || own.venue === name || own.simulated ? "" : own.venue,
    age: since ? age(since) : "",
    next: nextTry(next),
    owner: shared?.owner || "none",
    role: shared?.role === "owner" ? "this node" : `${shared?.role ?? "standby"} here`,
    rate: rate === undefined ? "–" : count(rate),
    lag: own?.connected && own.events && own.connections.length ? lag(own.lag_seconds) : "–", // a replay or a consolidated feed has none
    error,
  });
  for (const [column, value] of Object.entries({ reconnects, gaps, resyncs, rejects })) {
    write(row, { [column]: value === undefined ? "–" : count(value) });
    row[column].classList.toggle("soft", !value);
  }
  showState(row.state, state);
  showState(row.breaker, own?.breaker ?? "–");
  row.simulated.hidden = !own?.simulated;
}, (feed) => feed.name);

/** @param {FeedView[]} feeds @param {Cluster | null} cluster */
export function showFeeds(feeds, cluster) {
  showRows(feeds);
  parts.root.classList.toggle("alone", !cluster);
  if (!cluster) return;
  write(parts, {
    node: `node ${cluster.node} of the cluster ${cluster.name}`,
    traffic: `${bytes(cluster.sent)} sent, ${bytes(cluster.received)} received · NATS ${cluster.server}`,
  });
  showState(parts.link, cluster.connected ? "connected" : "down");
}
