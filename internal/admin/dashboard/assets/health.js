// The answer to "is everything healthy, and if not, what and since when?"

import { parseTime } from "./api.js";
import { clusterProblems } from "./cluster.js";
import { list, panel, write } from "./dom.js";
import { age, clock, count, plural } from "./format.js";

/**
 * @typedef {object} Picture What is known of the daemon.
 * @property {import("./tree.js").Child[]} children
 * @property {import("./feeds.js").FeedView[]} feeds
 * @property {import("./api.js").Cluster | null} cluster
 * @property {import("./api.js").Status[]} [statuses]
 * @property {number} [subscribers]
 * @property {string} [unreachable] Why the daemon does not answer.
 * @property {Map<string, string>} failures Why something else could not be fetched, by its name.
 */

/** @typedef {{key: string, what: string, why: string, since?: number, minor?: boolean}} Problem */

/** How long a child that failed and was restarted is still reported. */
const RESTART_SHOWN_MS = 60_000;

/** @type {Map<string, {starts: number, failedAt: number}>} */
let restarts = new Map();
/** @type {Map<string, number>} When this page first saw each problem. */
let firstSeen = new Map();

/** @param {Picture} picture @returns {Problem[]} */
function treeProblems({ children, feeds }) {
  const feedPaths = new Set(feeds.filter((feed) => feed.state === "stopped").map((feed) => `feeds/${feed.name}`));
  const earlier = restarts;
  restarts = new Map();
  return children.flatMap(({ path, name, state, starts, parent, last_error: why = "" }) => {
    const before = earlier.get(path);
    const failedAt = before && starts > before.starts && why ? Date.now() : (before?.failedAt ?? 0);
    restarts.set(path, { starts, failedAt });
    const key = `child ${path}`;
    if (feedPaths.has(path) || (parent && parent.state !== "running")) return [];
    if (state !== "running") return [{ key, what: `${path || name} is ${state}`, why }];
    return Date.now() - failedAt < RESTART_SHOWN_MS ? [{ key, what: `${path || name} was restarted`, why, minor: true }] : [];
  });
}

/** @param {Picture} picture @returns {Problem[]} */
function feedProblems({ feeds }) {
  return feeds.filter(({ state }) => !["connected", "idle", "standby"].includes(state)).map((feed) => ({
    key: `feed ${feed.name}`,
    what: `Feed ${feed.name} is ${feed.state}${feed.breaker === "closed" ? "" : `, breaker ${feed.breaker}`}`,
    why: feed.state === "stopped" ? "It can be started under Supervision." : feed.last_error,
    since: feed.connected ? undefined : parseTime(feed.since),
    minor: feed.state === "degraded" || feed.state === "connecting",
  }));
}

/** Whether each feed is up: connected here, or in sync with the node that runs it. @param {Picture} picture */
function feedsUp({ feeds, cluster }) {
  const up = new Map(feeds.map((feed) => [feed.name, feed.connected]));
  for (const feed of cluster?.feeds ?? []) if (feed.role !== "owner") up.set(feed.name, feed.in_sync);
  return up;
}

/** Streams that are in trouble although their feed is up. @param {Picture} picture @returns {Problem[]} */
function streamProblems(picture) {
  const { statuses = [] } = picture;
  const troubled = statuses.filter(({ state }) => state === "stale" || state === "rejected");
  return [...feedsUp(picture)].filter(([, up]) => up).flatMap(([name]) => ["stale", "rejected"].flatMap((state) => {
    const found = troubled.filter((status) => status.state === state && status.stream.startsWith(`${name}:`));
    if (!found.length) return [];
    const why = `${found[0].stream}${found.length > 1 ? " and others" : ""}: ${found[0].reason ?? state}`;
    return [{ key: `${state} ${name}`, what: `${plural(found.length, `${state} stream`)} on ${name}`, why, minor: true }];
  }));
}

/** @param {Picture} picture @returns {Problem[]} */
function problemsOf(picture) {
  if (picture.unreachable) {
    return [{ key: "daemon", what: "No answer from the admin listener", why: `${picture.unreachable}. What is below is out of date.` }];
  }
  const unknowns = [...picture.failures].map(([name, why]) => ({ key: name, what: `Cannot get ${name}`, why, minor: true }));
  const problems = [...treeProblems(picture), ...clusterProblems(picture.cluster), ...feedProblems(picture), ...streamProblems(picture), ...unknowns];
  return problems.sort((a, b) => Number(a.minor ?? false) - Number(b.minor ?? false));
}

const showProblems = list(panel("problems").root, (row, /** @type {Problem} */ { key, what, why, since }) => {
  const time = since ?? firstSeen.get(key) ?? Date.now();
  write(row, { what, why, since: `${since ? "since" : "seen since"} ${clock(time)} (${age(time)})` });
}, (problem) => problem.key);

const [header, verdict, totals] = ["health", "verdict", "totals"].map(panel);

/** @param {Picture} picture */
export function showHealth(picture) {
  const { feeds, statuses, subscribers, unreachable } = picture;
  const problems = problemsOf(picture);
  if (!problems.length && !(picture.children.length && statuses)) return; // too soon to say
  const earlier = firstSeen;
  firstSeen = new Map(unreachable ? earlier : []); // silence mends nothing
  for (const { key } of problems) firstSeen.set(key, earlier.get(key) ?? Date.now());
  showProblems(problems);

  const summary = unreachable ? "tickd cannot be reached" : problems.length ? plural(problems.length, "problem") : "All healthy";
  write(verdict, { root: summary });
  document.title = `${summary} · tickd`;
  document.body.classList.toggle("unreachable", Boolean(unreachable));
  header.root.dataset.tone = !problems.length ? "good" : problems.every((problem) => problem.minor) ? "warn" : "bad";

  const current = statuses?.filter(({ state }) => state === "live" || state === "quiet");
  const up = [...feedsUp(picture).values()];
  write(totals, {
    feeds: `${up.filter(Boolean).length}/${up.length}`,
    streams: statuses && current ? `${count(current.length)}/${count(statuses.length)}` : "–",
    rate: picture.cluster && !feeds.some((feed) => feed.connected) ? "–" : count(feeds.reduce((sum, feed) => sum + (feed.rate ?? 0), 0)),
    subscribers: subscribers === undefined ? "–" : count(subscribers),
  });
}
