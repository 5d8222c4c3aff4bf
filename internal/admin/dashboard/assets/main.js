// Wires the admin routes and the market streams to the panels.

import { call, poll } from "./api.js";
import { leadOf } from "./catalog.js";
import { distrustAll } from "./connection.js";
import { assessFeeds, showFeeds } from "./feeds.js";
import { doubtOf, showHealth } from "./health.js";
import { InstrumentView } from "./instrument.js";
import { Latest } from "./latest.js";
import { remember } from "./memory.js";
import { showRejects } from "./rejects.js";
import { showSubscribers } from "./subscribers.js";
import { flatten, showTree } from "./tree.js";
import { Watchlist } from "./watchlist.js";

const DRAW_MS = 250;
const POLL_MS = 1000;

remember({ token: undefined }); // a cookie now stands for it, so that the URL is safe to pass on

/** @type {import("./health.js").Picture} */
const picture = { feeds: [], failures: new Map() };

/** Returns a function that records whether something could be had. @param {string} name */
const reporter = (name) => (/** @type {unknown} */ failure) => {
  if (failure) picture.failures.set(name, failure);
  else picture.failures.delete(name);
  document.getElementById(name)?.classList.toggle("behind", Boolean(failure));
};

const latest = new Latest(reporter("live prices"));
const instrument = new InstrumentView(latest);
const watchlist = new Watchlist(latest, () => {
  const { chosen, shown, instruments } = watchlist;
  if (chosen) instrument.choose(chosen, instruments.values());
  latest.follow([...shown.flatMap((row) => leadOf(row) ?? []), ...instrument.streams]);
  drawMarket();
});

function drawMarket() {
  instrument.draw();
  watchlist.draw();
}

setInterval(() => document.hidden || drawMarket(), DRAW_MS);
document.addEventListener("visibilitychange", drawMarket);

poll(POLL_MS, async () => {
  const [tree, feeds, cluster, problems] = await Promise.all([call("v1/tree"), call("v1/feeds"), call("v1/cluster"), call("v1/problems")]);
  const children = flatten(tree);
  picture.problems = problems;
  picture.feeds = assessFeeds(feeds, cluster, children, problems);
  showTree(children);
  showFeeds(picture.feeds, cluster);
}, (failure) => {
  picture.unreachable = failure;
  distrustAll(doubtOf(picture));
  drawMarket();
  showHealth(picture);
});

poll(POLL_MS, async () => {
  const statuses = await call("market/v1/streams");
  picture.statuses = statuses;
  watchlist.update(statuses);
  latest.retry();
  showHealth(picture);
}, reporter("streams"));

poll(2 * POLL_MS, async () => {
  const [connected, closed] = await Promise.all([call("v1/subscribers"), call("v1/subscribers?closed")]);
  picture.subscribers = connected.length;
  showSubscribers(connected, closed);
  showHealth(picture);
}, reporter("subscribers"));

poll(2 * POLL_MS, async () => showRejects(await call("v1/rejects")), reporter("rejects"));
