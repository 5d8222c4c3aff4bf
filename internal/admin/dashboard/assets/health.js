// The daemon's list of problems. The page adds only what it cannot fetch.

import { explain, SignedOut } from "./api.js";
import { isCurrent } from "./connection.js";
import { list, panel, write } from "./dom.js";
import { age, count, moment, nextTry, phrase, plural } from "./format.js";

/**
 * @typedef {object} Picture What is known of the daemon.
 * @property {import("./feeds.js").FeedView[]} feeds
 * @property {import("./api.js").Problem[]} [problems]
 * @property {import("./api.js").Status[]} [statuses]
 * @property {number} [subscribers]
 * @property {unknown} [unreachable] Why the daemon does not answer.
 * @property {Map<string, unknown>} failures Why something else could not be fetched, by its name.
 */

/** @typedef {{what: string, why: string, severity: string, when?: string}} Row */

/** @type {Record<string, string>} By severity. */
const TONES = { critical: "bad", warning: "warn", info: "idle" };
/** The children without which nothing reaches a subscriber, not even a status. */
const DELIVERY = ["writers", "subscribers"];

/** Why no stream on the page can be trusted, whatever its connection last heard. @param {Picture} picture */
export function doubtOf({ unreachable, problems = [] }) {
  if (unreachable) return unreachable instanceof SignedOut ? "this page is signed out" : "tickd does not answer";
  const down = problems.find(({ kind, subject }) => kind === "child_down" && DELIVERY.includes(subject));
  return down && `tickd sends nothing while ${down.subject} is down`;
}

/** @param {import("./api.js").Problem} problem @returns {Row} */
function rowOf({ severity, subject, message, since, next_attempt: next }) {
  const began = Date.parse(since);
  return { what: subject, why: message, severity, when: phrase(`since ${moment(began)} (${age(began)})`, nextTry(next)) };
}

/** @param {Picture} picture @returns {Row[]} */
function rowsOf({ unreachable, problems = [], failures }) {
  const what = unreachable instanceof SignedOut ? "The admin token has changed" : "No answer from the admin listener";
  if (unreachable) return [{ what, why: `${explain(unreachable)}. What is below is out of date.`, severity: "critical" }];
  return [...problems.map(rowOf), ...[...failures].map(([name, why]) => ({ what: `Cannot get ${name}`, why: explain(why), severity: "warning" }))];
}

const showProblems = list(panel("problems").root, (row, /** @type {Row} */ { what, why, severity, when = "" }) => {
  write(row, { severity, what, why, since: when });
  row.severity.dataset.tone = TONES[severity] ?? "warn";
});

const [header, verdict, totals] = ["health", "verdict", "totals"].map(panel);

header.signIn.onclick = () => location.reload(); // the browser then asks for the token, once

/** @param {Picture} picture */
export function showHealth(picture) {
  const { feeds, statuses, subscribers, unreachable } = picture;
  const problems = rowsOf(picture);
  if (!problems.length && !(picture.problems && statuses)) return; // too soon to say
  showProblems(problems);

  const signedOut = unreachable instanceof SignedOut;
  const summary = signedOut ? "Signed out" : unreachable ? "tickd cannot be reached" : problems.length ? plural(problems.length, "problem") : "All healthy";
  write(verdict, { root: summary });
  document.title = `${summary} · tickd`;
  document.body.classList.toggle("unreachable", Boolean(unreachable));
  header.signIn.hidden = !signedOut;
  header.root.dataset.tone = !problems.length ? "good" : problems.some(({ severity }) => severity === "critical") ? "bad" : "warn";

  const current = doubtOf(picture) ? [] : statuses?.filter(({ state }) => isCurrent(state));
  write(totals, {
    feeds: `${feeds.filter(({ up }) => up).length}/${feeds.length}`,
    streams: statuses && current ? `${count(current.length)}/${count(statuses.length)}` : "–",
    rate: feeds.some(({ own }) => own) ? count(feeds.reduce((sum, { rate = 0 }) => sum + rate, 0)) : "–",
    subscribers: subscribers === undefined ? "–" : count(subscribers),
  });
}
