import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./kit/browser.js";
import { startDaemon } from "./kit/daemon.js";
import { startVenue, trade } from "./kit/venue.js";

test("a node of a cluster shows the owner's state, as one problem for a feed", async (t) => {
  const venue = await startVenue();
  t.after(venue.stop);
  const start = async (node, feeds = "") => {
    const daemon = await startDaemon(`[cluster]\nnats = "nats://${process.env.NATS}"\nnode = "${node}"\n${feeds}`);
    t.after(daemon.stop);
    return daemon;
  };
  const feed = venue.feed("spot", ["BTC-USD", "ETH-USD"], ["trades", "quotes"], 'breaker = {failures = 1, open_for = "5m"}');

  const edge = await open(t, (await start("edge")).admin, { refusals: true }); // the daemons stop before the pages close
  await edge.shows("#problems li", "this node knows no feed");
  const first = await start("first", feed);
  await venue.send("spot", trade("BTC-USD", "70000"));
  await edge.shows("#quote .last:not(.stale)", "70,000");
  await edge.shows("#feeds tbody tr", /spot.*in sync.*first edge here/s);
  await edge.shows("#totals [data-part=feeds]", "1/1");
  const second = await start("second", feed);
  const standby = await open(t, second.admin, { refusals: true });
  await standby.shows("#feeds tbody tr", /spot.*in sync.*first standby here/s);
  await edge.shows("#verdict", "All healthy");

  venue.refuse("spot");
  for (const { shows, texts } of [edge, standby]) {
    await shows("#feeds tbody tr", /spot.*down.*next try in \dm.*first.*its owner, first, has no data/s);
    await shows("#totals [data-part=feeds]", "0/1");
    assert.deepEqual(await texts("#problems [data-part=what]"), ["feeds/spot"]);
  }
  await edge.fits();

  await second.control("stop", "feeds/spot");
  await first.control("stop", "feeds/spot");
  await edge.shows("#feeds tbody tr", /spot.*out of sync.*given it up/s);
  await edge.shows("#quote .last.stale", "stale");
  venue.admit("spot");
  await second.control("start", "feeds/spot");
  await standby.shows("#feeds tbody tr", /spot.*connected.*second this node/s);
  await edge.shows("#feeds tbody tr", /spot.*in sync.*second edge here/s);
});
