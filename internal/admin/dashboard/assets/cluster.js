// This node's place in a cluster. The panel is hidden on a node that runs alone.

import { list, panel, showState, write } from "./dom.js";
import { age, bytes, count } from "./format.js";

const parts = panel("cluster");

const showRows = list(parts.root, (row, /** @type {import("./api.js").ClusterFeed} */ feed) => {
  write(row, { feed: feed.name, role: feed.role, owner: feed.owner, age: age(Date.parse(feed.since)), syncs: count(feed.syncs), reason: feed.reason ?? "" });
  showState(row.state, feed.in_sync ? "in sync" : "stale");
}, (feed) => feed.name);

/** @param {import("./api.js").Cluster | null} cluster */
export function showCluster(cluster) {
  parts.root.hidden = !cluster;
  if (!cluster) return;
  write(parts, {
    node: `${cluster.node} in ${cluster.name}`,
    traffic: `${bytes(cluster.sent)} sent, ${bytes(cluster.received)} received · NATS ${cluster.server}`,
  });
  showState(parts.link, cluster.connected ? "connected" : "down");
  showRows(cluster.feeds);
}
