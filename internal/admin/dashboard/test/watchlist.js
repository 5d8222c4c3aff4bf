import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { eventually } from "../../../../clients/js/test/helpers.js";
import { open } from "./kit/browser.js";
import { startDaemon } from "./kit/daemon.js";

const SYMBOLS = "#watchlist [data-part=symbol]";
const PINNED = "#watchlist tr:has([aria-pressed=true]) [data-part=symbol]";

describe("the watchlist", () => {
  let daemon;
  before(async () => {
    const bases = [...Array.from({ length: 9994 }, (_, i) => `C${String(i).padStart(4, "0")}`), "AETH", "ETH", "T", "TSLA", "DE", "ADE"];
    daemon = await startDaemon(`[[feed]]\nname = "sim"\nvenue = "sim"\nchannels = ["trades"]\nsim = {rate = 0.001}
      symbols = ${JSON.stringify(bases.map((base) => `${base}-USD`))}`);
  });
  after(() => daemon.stop());

  test("a search puts the exact symbol first, and only what is on screen of 10,000 is subscribed to", async (t) => {
    const { page, requests, shows, texts } = await open(t, daemon.admin);
    await shows("#watchlist", "1–12 of 10,000");
    for (const [query, want] of Object.entries({ T: ["T", "TSLA", "AETH", "ETH"], DE: ["DE", "ADE"], "ETH-USD": ["ETH", "AETH"], ethusd: ["ETH", "AETH"] })) {
      await page.getByRole("searchbox").fill(query);
      assert.deepEqual(await texts(SYMBOLS), want.map((base) => `${base}-USD`), query);
    }
    await page.keyboard.press("Enter");
    await shows("#quote h2", /^ETH-USD$/);

    await page.getByRole("searchbox").blur();
    await page.keyboard.type("/c9876/usd");
    await page.keyboard.press("Enter");
    await shows("#quote h2", "C9876-USD");
    await eventually(() => requests.some(({ mode, streams }) => mode === "all" && streams[0] === "sim:trades:C9876-USD"));
    const followed = new Set();
    for (const { op, streams } of requests.filter((request) => request.op !== "ping" && request.mode !== "all")) {
      for (const stream of streams) followed[op === "subscribe" ? "add" : "delete"](stream);
      assert.ok(followed.size <= 13, `${followed.size} streams are followed, want a page and the chosen one`);
    }
    assert.deepEqual([...followed], ["sim:trades:C9876-USD"]);
  });

  test("pins, the focus and the selection are kept", async (t) => {
    const { page, shows, texts, openTab } = await open(t, daemon.admin);
    const star = (tab, base) => tab.locator(`[aria-label="Pin sim:${base}-USD"]`);
    const other = await openTab();
    await star(other.page, "C0001").click();
    await other.shows(PINNED, "C0001");
    await page.bringToFront();
    await shows(PINNED, "C0001");

    await star(page, "C0005").dblclick();
    assert.deepEqual(await texts(PINNED), ["C0001-USD", "C0005-USD"]);
    await other.shows(PINNED, "C0005");
    await other.page.close();

    await page.locator("#watchlist [data-part=next]").click();
    await star(page, "C0015").press("Enter");
    await shows("#watchlist tr:has(:focus[aria-pressed=true])", "C0015");
    await star(page, "C0001").press("Enter");
    await shows("#watchlist tr:has(:focus[aria-pressed=false])", "C0001");

    await page.locator(SYMBOLS, { hasText: "C0003" }).click();
    assert.equal(new URL(page.url()).search, "?feed=sim&symbol=C0003-USD");
    await page.reload();
    await shows("#quote h2", "C0003-USD");
    assert.deepEqual(await texts(PINNED), ["C0005-USD", "C0015-USD"]);
  });
});
