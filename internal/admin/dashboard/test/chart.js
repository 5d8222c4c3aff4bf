import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { eventually } from "../../../../clients/js/test/helpers.js";
import { open, PLOT, PRICE } from "./kit/browser.js";
import { startDaemon } from "./kit/daemon.js";
import { startVenue, stock, trade } from "./kit/venue.js";

/** Runs in the page. It counts the chart's pixels that are near each of the page's colours, however faint. */
function inks() {
  const canvas = document.querySelector("#plot canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return Object.fromEntries(["accent", "good", "warn", "bad"].map((name) => {
    canvas.style.color = `var(--${name})`;
    const colour = getComputedStyle(canvas).color.match(/\d+/g);
    let pixels = 0;
    for (let at = 0; at < data.length; at += 4) pixels += data[at + 3] > 0 && colour.every((part, i) => Math.abs(part - data[at + i]) < 12);
    return [name, pixels];
  }));
}

const isInked = (page, colour, pixels) => eventually(async () => (await page.evaluate(inks))[colour] > pixels);

describe("the chart", () => {
  let venue, daemon;
  before(async () => {
    venue = await startVenue();
    daemon = await startDaemon(venue.stockFeed("us", ["IBM", "KO"], 'candles = ["1d"]')
      + venue.feed("spot", ["BTC-USD"], ["trades"], 'candles = ["1s"]\nbackoff = {max = "300ms"}\nbreaker = {open_for = "300ms"}'));
  });
  after(() => daemon.stop().then(venue.stop));

  test("the line shows a single trade, and the true prices after a correction and a cancel", async (t) => {
    const { page, shows, plots, texts, style } = await open(t, daemon.admin, { query: "?feed=us&symbol=IBM&chart=line" });
    await venue.send("us", stock("t", "IBM", { i: 1, p: 251.37, s: 100 }));
    await plots("1 point from 251.37 to 251.37");
    await isInked(page, "accent", 20);

    await venue.send("us", stock("t", "IBM", { i: 2, p: 270, s: 100 }));
    await plots("to 270,");
    await venue.send("us", stock("c", "IBM", { oi: 2, op: 270, os: 100, ci: 3, cp: 252, cs: 100 }));
    await plots("to 252,");
    await venue.send("us", stock("x", "IBM", { i: 3, p: 252, s: 100 }));
    await plots("from 251.37 to 251.37");
    await shows(PRICE, "251.37");
    assert.deepEqual(await texts("#tape .voided [data-part=price]"), ["252.00", "270.00"]);
    assert.equal(await style("#tape .voided .number", "textDecorationLine"), "line-through");
  });

  test("a candle loses a cancelled trade, and is marked while it is incomplete", async (t) => {
    const { page, shows, plots, fits } = await open(t, daemon.admin, { query: "?feed=us&symbol=KO" });
    await venue.send("us", stock("t", "KO", { i: 11, p: 61.5, s: 100 }), stock("t", "KO", { i: 12, p: 66, s: 200 }));
    await plots("from 61.5 to 66");
    await venue.send("us", stock("x", "KO", { i: 12, p: 66, s: 200 }));
    await plots("1 candle from 61.5 to 61.5, 1 incomplete");
    await shows("#plot .readout", /(61\.5\s*){4}100\s*incomplete/);
    await isInked(page, "warn", 500);
    await fits();

    await page.getByRole("button", { name: "line", exact: true }).click();
    await plots("point");
    await page.reload();
    await shows("#chart [aria-pressed=true]", "line");
  });

  test("an outage shows while it lasts, afterwards, and in the history", async (t) => {
    const { page, shows, plots, openTab } = await open(t, daemon.admin, { query: "?feed=spot&symbol=BTC-USD" });
    let price = 100;
    const ticking = setInterval(() => venue.send("spot", trade("BTC-USD", String(price++))).catch(() => {}), 200);
    t.after(() => clearInterval(ticking));
    await isInked(page, "good", 20);
    assert.match(await page.getAttribute(PLOT, "aria-label"), /0 outages/);

    clearInterval(ticking);
    venue.refuse("spot");
    await shows("#chart.stale", "stale");
    await plots("1 outage");
    await isInked(page, "bad", 500);
    await shows("#feeds tr", /down ([3-9]s|\d\ds|\dm)/);
    venue.admit("spot");
    await venue.send("spot");
    await venue.send("spot", trade("BTC-USD", "99"));
    await shows("#chart:not(.stale)", "live");
    await plots("from 99 to");
    assert.match(await page.getAttribute(PLOT, "aria-label"), /, 1 outage$/);

    const later = await openTab();
    await later.plots(`from 99 to ${price - 1}`);
    assert.match(await later.page.getAttribute(PLOT, "aria-label"), /, 1 outage$/);
  });

  test("earlier history is fetched as the chart is dragged back", async (t) => {
    const pages = [];
    const history = (route) => {
      const query = new URL(route.request().url()).searchParams;
      const [end, length] = [Date.parse(query.get("to") ?? "2026-01-05"), [Number(query.get("limit")), 40, 0][pages.push(query.get("to")) - 1]];
      const candle = { type: "candle", open: "60", high: "61", low: "59", close: "60.5", volume: "5", complete: true };
      return route.fulfill({ json: Array.from({ length }, (_, i) => ({ ...candle, start: new Date(end - (length - i) * 86_400_000).toISOString() })) });
    };
    const { page, plots } = await open(t, daemon.admin, { query: "?feed=us&symbol=IBM", prepare: (blank) => blank.route("**/v1/history?*", history) });
    await plots("from 59 to");
    assert.equal(pages.length, 1);
    const { x, y } = await page.locator(PLOT).boundingBox();
    await eventually(async () => {
      await page.mouse.move(x + 20, y + 200);
      await page.mouse.down();
      await page.mouse.move(x + 700, y + 200, { steps: 3 });
      await page.mouse.up();
      return pages.length > 1;
    });
    await eventually(async () => parseInt(await page.getAttribute(PLOT, "aria-label")) >= 540);
    assert.deepEqual(pages.slice(0, 2), [null, "2024-08-23T00:00:00.000Z"]);
  });
});
