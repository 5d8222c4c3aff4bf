import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { eventually } from "../../../../clients/js/test/helpers.js";
import { HOSTILE, open, PRICE } from "./kit/browser.js";
import { simulator, startDaemon } from "./kit/daemon.js";
import { book, quote, startVenue, stock, trade } from "./kit/venue.js";

const LONG_NAME = "a-feed-whose-name-is-as-long-as-the-config-allows-it-to-be-here";
const TWINS = ["BTC-26DEC2031-100000-C", "BTC-26DEC2031-100000-P"];

describe("prices", () => {
  let venue, daemon, config;
  before(async () => {
    venue = await startVenue();
    config = venue.feed("spot", ["TINY-USD", "ODD-USD", "NEW-USD"], ["trades", "quotes", "book"])
      + venue.feed("perps", ["BTC-USD"], ["trades", "quotes", "mark", "funding", "open_interest"])
      + venue.feed(LONG_NAME, TWINS, ["trades"])
      + venue.feed("other", ["BTC-USD"], ["quotes"])
      + '[[feed]]\nname = "best"\nvenue = "consolidated"\nsources = ["perps", "other"]\nsymbols = ["BTC-USD"]\n'
      + venue.stockFeed("us", ["IBM"]);
    daemon = await startDaemon(config + simulator("sim"));
  });
  after(() => daemon.stop().then(venue.stop));

  test("every number is whole, however long", async (t) => {
    const { page, shows, fits } = await open(t, daemon.admin, { query: "?feed=spot&symbol=TINY-USD" });
    const [bid, ask, size] = ["0.000000000123", "0.000000000124", "125000000000"];
    await venue.send("spot", book("TINY-USD", [[bid, size]], [[ask, size]]), quote("TINY-USD", bid, ask, size), trade("TINY-USD", bid, size));
    for (const part of ["#depth [data-side=bid]", "#tape [data-side=buy]", "#figures"]) await shows(part, /0\.000000000123\s*125,000,000,000/);
    await shows("#depth [data-side=spread]", "0.000000000001");
    await shows("#watchlist", bid);
    await fits();

    await page.getByRole("button", { name: /^DOGE-USD/ }).click();
    for (const part of ["#depth [data-side=bid]", "#tape [data-side=buy]", "#figures"]) await shows(part, /0\.1\d{4}/);
    await fits();
  });

  test("one odd price widens no other", async (t) => {
    const { shows, texts, fits } = await open(t, daemon.admin, { query: "?feed=spot&symbol=ODD-USD" });
    await venue.send("spot", trade("ODD-USD", "70000.123456789012"));
    for (const part of [PRICE, "#watchlist", "#tape"]) await shows(part, "70,000.123456789012");
    await fits();
    await venue.send("spot", trade("ODD-USD", "70000.5"), trade("ODD-USD", "70001"), trade("ODD-USD", "70001.5"));
    for (const part of [PRICE, "#watchlist [data-part=price]", "#tape td"]) await shows(part, /^70,001\.5$/);
    assert.deepEqual(await texts("#tape td[data-part=price]"), ["70,001.5", "70,001.0", "70,000.5", "70,000.123456789012"]);
  });

  test("each stream is marked by its own state", async (t) => {
    const { shows, style } = await open(t, daemon.admin, { query: "?feed=spot&symbol=NEW-USD" });
    await venue.send("spot", quote("NEW-USD", "9.5", "10.5"));
    await shows("#figures div:not(.stale)", /Bid\s*9\.5/);
    await shows("#quote .last.stale", "waiting");
    await shows("#depth.stale", "waiting");
    assert.deepEqual([await style("#figures b", "textDecorationLine"), await style("#figures b", "opacity")], ["none", "1"]);
  });

  test("a halt is marked, with the venue's reason, until trading resumes", async (t) => {
    const { shows, lacks, style, plots } = await open(t, daemon.admin, { query: "?feed=us&symbol=IBM" });
    await venue.send("us", stock("t", "IBM", { i: 1, p: 251.37, s: 12 }));
    await shows("#tape:not(.stale)", "251.37");
    await venue.send("us", stock("s", "IBM", { sc: "H", rm: HOSTILE }));
    await shows("#quote .notice", HOSTILE);
    for (const part of ["#tape.stale", "#chart.stale", "#watchlist tr.stale"]) await shows(part, "halted");
    await plots("1 outage");
    assert.equal(await style(PRICE, "textDecorationLine"), "line-through");
    await venue.send("us", stock("s", "IBM", { sc: "T" }), stock("t", "IBM", { i: 2, p: 252, s: 1 }));
    await shows("#quote .last:not(.stale)", "252.00");
    await lacks("#quote .notice");
  });

  test("a perpetual has its mark, funding and open interest", async (t) => {
    const { shows, fits } = await open(t, daemon.admin, { query: "?feed=perps&symbol=BTC-USD" });
    const symbol = "BTC-USD";
    await venue.send("perps", trade(symbol, "70000.5"), quote(symbol, "70000.25", "70000.5"),
      { channel: "mark", symbol, price: "70001.1", index: "70019.25" },
      { channel: "funding", symbol, rate: "-0.000012", next: Date.now() + 2.5 * 3_600_000, interval_s: 28_800 },
      { channel: "open_interest", symbol, size: "81234.5" });
    await shows("#figures div:not(.stale)", /Mark\s*70,001\.10\s*index 70,019\.25/);
    await shows("#figures div:not(.stale)", /Funding \/ 8h\s*-0\.0012%\s*due in 2h 2\dm/);
    await shows("#figures div:not(.stale)", /Open interest\s*81,234\.5/);
    await fits();
  });

  test("the consolidated quote says who holds each side, and drops a source that fails", async (t) => {
    const { page, shows, fits, plots } = await open(t, daemon.admin, { query: "?feed=perps&symbol=BTC-USD" });
    await venue.send("perps", quote("BTC-USD", "70000.25", "70000.5", "2"));
    await venue.send("other", quote("BTC-USD", "70000.3", "70000.75", "3"));
    await shows("#figures div:not(.stale)", /Best bid\s*70,000\.30\s*3 · other/);
    await shows("#figures div:not(.stale)", /Best ask\s*70,000\.50\s*2 · perps/);
    await shows("#figures div:not(.stale)", /Best spread\s*0\.20\s*2 sources/);
    await shows("#feeds tr", /best consolidated.*connected/s);
    await fits();

    await page.getByRole("button", { name: "BTC-USD best" }).click();
    await plots("to 70,000.3,");
    venue.refuse("other");
    await shows("#figures div:not(.stale)", /Best bid\s*70,000\.25\s*2 · perps/);
    await shows("#figures", "1 source");
  });

  test("long names stay whole and push nothing out of view, even at 320 px", async (t) => {
    const { shows, fits } = await open(t, daemon.admin, { query: `?feed=${LONG_NAME}&symbol=${TWINS[0]}` });
    await venue.send(LONG_NAME, ...TWINS.map((symbol) => trade(symbol, "1234.5")));
    for (const symbol of TWINS) await shows("#watchlist tr:not(.stale)", symbol);
    await shows("#feeds", LONG_NAME);
    await fits([320, 390, 1024, 1366, 1920]);
  });

  test("made-up trades go when the feed turns to a real venue, and a removed symbol stays on show", async (t) => {
    const { page, shows, lacks, texts, plots } = await open(t, daemon.admin, { query: "?feed=sim&symbol=ETH-USD" });
    await shows("#tape [data-side=buy]", /\d/);
    await shows("#depth [data-side=bid]", /\d/);
    await shows("#quote [data-part=simulated]", "simulated");
    await daemon.save(config + venue.feed("sim", ["BTC-USD", "ETH-USD"], ["trades", "quotes", "book"]));
    await venue.send("sim", trade("ETH-USD", "17"));
    await shows(PRICE, /^17(\.0+)?$/);
    await plots("1 point from 17 to 17");
    await lacks("#quote [data-part=simulated]");
    assert.equal((await texts("#tape tbody tr")).length, 1);
    assert.deepEqual(await texts("#depth tbody tr"), []);

    await daemon.save(config + venue.feed("sim", ["BTC-USD"], ["trades", "quotes", "book"]));
    await lacks("#watchlist tr", "ETH-USD");
    for (const part of ["#quote .last", "#chart", "#depth", "#tape"]) await shows(`${part}.stale`, "removed");
    await shows("#quote", /ETH-USD.*17/s);
    await page.reload();
    await shows("#quote", /ETH-USD.*removed/s);

    await daemon.save(config + simulator("sim"));
    await shows("#tape:not(.stale) [data-side=buy]", /\d/);
    await shows("#quote", /ETH-USD.*simulated/s);
  });

  test("a chart that is chosen while its symbol is removed comes to life with the symbol", async (t) => {
    const withCandles = config + simulator("sim", 'candles = ["1s"]');
    await daemon.save(withCandles);
    const { page, shows } = await open(t, daemon.admin, { query: "?feed=sim&symbol=ETH-USD&chart=line" });
    const interval = page.locator("#chart").getByRole("button", { name: "1s" });
    await interval.waitFor();
    await daemon.save(config + simulator("sim", 'candles = ["1s"]').replace('"ETH-USD", ', ""));
    await shows("#chart.stale", "removed");
    const opened = page.waitForEvent("websocket");
    await interval.click();
    const socket = await opened;
    await eventually(() => socket.isClosed());
    await daemon.save(withCandles);
    await shows("#chart:not(.stale)", "1s");
  });
});
