// Run by dashboard_test.go, which starts the daemons.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { after, describe, test } from "node:test";
import { chromium } from "playwright-core";
import { eventually, startProxy } from "../../../../clients/js/test/helpers.js";
import { Column } from "../assets/format.js";

const { CHROMIUM, SMALL, ADMIN_TOKEN, LARGE, ODD, ODD_CONFIG, HOSTILE, EDGE, OWNER } = process.env;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

/** Opens the page. Its `faults` are console errors, alerts, and requests to other origins. */
async function open(t, address, { prepare, ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 }, httpCredentials: { username: "", password: ADMIN_TOKEN }, ...options });
  t.after(() => page.close());
  const faults = [];
  const requests = [];
  const checkOrigin = (url) => new URL(url).host === address || faults.push(`a request to ${url}`);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(`an alert: ${dialog.message()}`)));
  page.on("request", (request) => checkOrigin(request.url()));
  page.on("websocket", (socket) => {
    checkOrigin(socket.url());
    socket.on("framesent", ({ payload }) => requests.push(JSON.parse(payload)));
  });
  await prepare?.(page);
  await page.goto(`http://${address}/`);
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor().catch(async (cause) => {
    throw new Error(`the page lists: ${await page.textContent("#problems")}`, { cause });
  });
  const style = (selector, name) => page.locator(selector).first().evaluate((element, property) => getComputedStyle(element)[property], name);
  return { page, faults, requests, shows, style };
}

const PRICE = "#chart [data-part=price]";

describe("the dashboard", { concurrency: 2 }, () => {
  test("shows live prices, and stale ones as stale when the daemon is gone or the feed is stopped", async (t) => {
    const proxy = await startProxy(t, SMALL);
    const { page, faults, shows, style } = await open(t, proxy.address);
    await shows("#verdict", "All healthy");
    await shows("#feeds .tag", "simulated");
    await shows("#depth [data-side=bid]", /\d/);
    await shows("#tape [data-side=buy]", /\d/);
    await shows("#chart:not(.stale) [data-part=price]", /\d/);
    const priceMoves = async () => {
      const price = await page.textContent(PRICE);
      await page.locator(PRICE).filter({ hasNotText: price }).waitFor();
    };
    await priceMoves();
    assert.equal(await style(PRICE, "textDecorationLine"), "none");
    const inked = await page.locator("#chart canvas").evaluate((canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean));
    assert.ok(inked, "the chart is blank");

    const looksStale = async () => {
      for (const part of ["#chart", "#depth", "#tape", "#watchlist tr"]) await shows(`${part}.stale`, "stale");
      assert.equal(await style(PRICE, "textDecorationLine"), "line-through");
    };
    assert.deepEqual(faults, []);

    proxy.down = true;
    proxy.cut();
    await shows("#verdict", "tickd cannot be reached");
    await looksStale();
    assert.equal(await style("#feeds", "opacity"), "0.6");
    proxy.down = false;
    await shows("#verdict", "All healthy");
    await shows("#tape:not(.stale)", "live");
    assert.deepEqual(faults.splice(0).filter((fault) => !/^Failed to load resource|^WebSocket connection/.test(fault)), []);

    await page.getByRole("button", { name: "Stop feeds/sim" }).press("Enter");
    await shows("#problems li", /feeds\/sim.*is stopped.*since \d\d:\d\d:\d\d/);
    await looksStale();
    await shows("#tree button:focus", "Start");
    await page.keyboard.press("Enter");
    await shows("#verdict", "All healthy");
    for (const part of ["#chart", "#depth", "#tape"]) await shows(`${part}:not(.stale)`, "live");
    await shows("#tape [data-side=buy]", /\d/);
    await priceMoves();
    assert.deepEqual(faults, []);
  });

  test("keeps hostile text as text and prices exact, in the dark at a phone's width, and outlasts a new admin token", async (t) => {
    const { page, faults, shows, style } = await open(t, ODD, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
    await page.locator("#rejects summary").first().click();
    for (const part of ["#rejects pre", "#watchlist tbody", "#chart h2", "#feeds tbody", "#problems"]) await shows(part, HOSTILE);
    await shows(PRICE, "1,234.000000000000001");
    assert.equal(await page.locator("main img, body script").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    assert.equal(await style("body", "backgroundColor"), "rgb(13, 16, 21)");
    assert.deepEqual(faults, []);

    const redial = page.waitForEvent("websocket");
    await writeFile(ODD_CONFIG, (await readFile(ODD_CONFIG, "utf8")).replace("[admin]\n", `[admin]\ntoken = "${ADMIN_TOKEN}"\n`));
    await redial;
    for (const part of ["#chart", "#tape"]) await shows(`${part}:not(.stale)`, "live");
  });

  test("subscribes only to what is on screen of 10,000 streams, and ranks 20,000 subscribers in any tree", async (t) => {
    const subscribers = Array.from({ length: 20_000 }, (_, id) => (
      { id, address: `127.0.0.1:${id}`, token: HOSTILE, since: "2026-01-05T14:30:00Z", streams: 1, sent: 0, backlog: id === 12_345 ? 2 ** 20 : id % 100 }
    ));
    const node = (name, state, ...children) => ({ name, state, starts: 1, children });
    const tree = node("tickd", "running", node("a", "running", node("b", "running", node("c", "starting"))));
    const problems = [{ severity: "info", subject: "a/kind/to/come", message: HOSTILE, since: "2026-01-05T14:30:00Z", next_attempt: "2026-01-05T14:31:00Z" }];
    const { page, faults, requests, shows } = await open(t, LARGE, {
      prepare: (blank) => Promise.all(Object.entries({ subscribers, tree, problems }).map(([name, json]) => blank.route(`**/v1/${name}`, (route) => route.fulfill({ json })))),
    });
    await shows("#watchlist", "1–12 of 10,000");
    await shows("#subscribers tbody tr:first-of-type", /:12345 <IMG.*1\.0 MiB/s);
    await shows("#tree", "starting");
    await shows("#problems", /a\/kind\/to\/come<IMG.*next attempt at/);
    assert.equal(await page.textContent("#verdict"), "1 problem", "the page judges for itself");

    await page.keyboard.type("/c9876/usd");
    await page.keyboard.press("Enter");
    await shows("#chart h2", "C9876-USD");
    await eventually(() => requests.some(({ mode, streams }) => mode === "all" && streams[0] === "sim:trades:C9876-USD"));
    const followed = new Set();
    for (const { op, streams } of requests.filter(({ mode }) => mode !== "all")) {
      for (const stream of streams) followed[op === "subscribe" ? "add" : "delete"](stream);
      assert.ok(followed.size <= 13, `${followed.size} streams are followed, want a page and the chosen one`);
    }
    assert.deepEqual([...followed], ["sim:trades:C9876-USD"]);

    await page.getByRole("button", { name: "Pin sim:C9876-USD" }).click();
    await page.getByRole("searchbox").fill("");
    await shows("#watchlist tbody tr:first-of-type", "C9876-USD");
    assert.deepEqual(faults, []);
  });

  test("shows an edge's prices and owner, and that the owner has gone", async (t) => {
    const { page, faults, shows } = await open(t, EDGE);
    await shows("#problems li", /feeds\/sim.*no node would take it over/);
    await shows("#cluster tbody tr", /sim\s+in sync.*edge\s*first/s);
    await shows("#totals [data-part=feeds]", "1/1");
    await shows("#chart:not(.stale) [data-part=price]", /\d/);
    await fetch(`http://${OWNER}/v1/tree/stop?path=feeds/sim`, { method: "POST" });
    await shows("#problems li", /feeds\/sim.*not in sync.*given it up/);
    await shows("#chart.stale", "stale");
    assert.equal(await page.isVisible("#feeds"), false);
    assert.deepEqual(faults, []);
  });

  test("works out a spread exactly", () => {
    const pairs = [["70000.1", "69999.95"], ["0.3", "0.1"], ["5", "7"], ["-0.5", "-1"]];
    assert.deepEqual(pairs.map(([ask, bid]) => new Column().difference(ask, bid)), ["0.15", "0.2", "-2", "0.5"]);
  });
});
