// Wires the admin routes and the market streams to the panels.

import { call, poll } from "./api.js";
import { showCluster } from "./cluster.js";
import { panel } from "./dom.js";
import { assessFeeds, showFeeds } from "./feeds.js";
import { showHealth } from "./health.js";
import { InstrumentView } from "./instrument.js";
import { Latest } from "./latest.js";
import { showRejects } from "./rejects.js";
import { showSubscribers } from "./subscribers.js";
import { flatten, showTree } from "./tree.js";
import { Watchlist } from "./watchlist.js";

const DRAW_MS = 250;
const POLL_MS = 1000;

/** @type {import("./health.js").Picture} */
const picture = { feeds: [], cluster: null, failures: new Map() };

/** Returns a function that records whether something could be had. @param {string} name */
const reporter = (name) => (/** @type {string | undefined} */ failure) => {
  if (failure) picture.failures.set(name, failure);
  else picture.failures.delete(name);
  document.getElementById(name)?.classList.toggle("behind", Boolean(failure));
};

const latest = new Latest(reporter("live prices"));
const instrument = new InstrumentView(latest);
const watchlist = new Watchlist(latest, () => {
  const { chosen, shown } = watchlist;
  latest.follow([...shown.map(({ lead }) => lead), ...Object.values(chosen?.streams ?? {}).filter((name) => name !== undefined)]);
  instrument.choose(chosen);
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
  picture.cluster = cluster;
  picture.feeds = assessFeeds(feeds, children);
  showTree(children);
  showFeeds(picture.feeds);
  showCluster(cluster);
  panel("feeds").root.hidden = Boolean(cluster) && !feeds.length;
}, (failure) => {
  picture.unreachable = failure;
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
  const subscribers = await call("v1/subscribers");
  picture.subscribers = subscribers.length;
  showSubscribers(subscribers);
  showHealth(picture);
}, reporter("subscribers"));

poll(2 * POLL_MS, async () => showRejects(await call("v1/rejects")), reporter("rejects"));
