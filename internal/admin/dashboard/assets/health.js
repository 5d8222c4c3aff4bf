// The daemon's list of problems. The page adds only what it cannot fetch.

import { list, panel, write } from "./dom.js";
import { age, clock, count, plural } from "./format.js";

/**
 * @typedef {object} Picture What is known of the daemon.
 * @property {import("./feeds.js").FeedView[]} feeds
 * @property {import("./api.js").Cluster | null} cluster
 * @property {import("./api.js").Problem[]} [problems]
 * @property {import("./api.js").Status[]} [statuses]
 * @property {number} [subscribers]
 * @property {string} [unreachable] Why the daemon does not answer.
 * @property {Map<string, string>} failures Why something else could not be fetched, by its name.
 */

/** @typedef {{what: string, why: string, when?: string, minor?: boolean}} Row */

/** Whether each feed is up: connected here, or in sync with the node that runs it. @param {Picture} picture */
function feedsUp({ feeds, cluster }) {
  const up = new Map(feeds.map((feed) => [feed.name, feed.connected]));
  for (const feed of cluster?.feeds ?? []) if (feed.role !== "owner") up.set(feed.name, feed.in_sync);
  return up;
}

/** @param {import("./api.js").Problem} problem @returns {Row} */
function rowOf({ severity, subject, message, since, next_attempt: next }) {
  const began = Date.parse(since);
  const when = `since ${clock(began)} (${age(began)})${next ? `, next attempt at ${clock(Date.parse(next))}` : ""}`;
  return { what: subject, why: message, when, minor: severity !== "critical" };
}

/** @param {Picture} picture @returns {Row[]} */
function rowsOf({ unreachable, problems = [], failures }) {
  if (unreachable) return [{ what: "No answer from the admin listener", why: `${unreachable}. What is below is out of date.` }];
  return [...problems.map(rowOf), ...[...failures].map(([name, why]) => ({ what: `Cannot get ${name}`, why, minor: true }))];
}

const showProblems = list(panel("problems").root, (row, /** @type {Row} */ { what, why, when = "" }) => write(row, { what, why, since: when }));

const [header, verdict, totals] = ["health", "verdict", "totals"].map(panel);

/** @param {Picture} picture */
export function showHealth(picture) {
  const { feeds, statuses, subscribers, unreachable } = picture;
  const problems = rowsOf(picture);
  if (!problems.length && !(picture.problems && statuses)) return; // too soon to say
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
