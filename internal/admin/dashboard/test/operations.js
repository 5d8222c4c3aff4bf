import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, test } from "node:test";
import WebSocket from "ws";
import { startProxy } from "../../../../clients/js/test/helpers.js";
import { HOSTILE, open, PRICE } from "./kit/browser.js";
import { simulator, startDaemon } from "./kit/daemon.js";
import { startVenue, trade } from "./kit/venue.js";

const query = "?feed=sim&symbol=BTC-USD";
const MARKET = ["#quote .last", "#figures div", "#chart", "#depth", "#tape", "#watchlist tbody tr"];

/** Runs in the page. It notes what is still marked live at the moment when the header first says this. */
function watchHeader([words, parts]) {
  window.leftLive = new Promise((resolve) => new MutationObserver(() => {
    if (document.querySelector("#health").textContent.includes(words)) resolve(parts.filter((part) => document.querySelector(`${part}:not(.stale)`)));
  }).observe(document.querySelector("#health"), { childList: true, subtree: true }));
}

describe("the daemon's health", () => {
  let venue, daemon, config;
  before(async () => {
    venue = await startVenue();
    config = simulator("sim", 'max_lag = "10m"\ntimeout = "10m"');
    daemon = await startDaemon(config);
  });
  after(() => daemon.stop().then(venue.stop));

  /** Adds feeds for the length of a test. */
  const add = (t, feeds) => {
    t.after(() => daemon.save(config));
    return daemon.save(config + feeds);
  };

  test("prices are marked as soon as the header knows that they are old", async (t) => {
    const proxy = await startProxy(t, daemon.admin);
    const { page, shows, style } = await open(t, proxy.address, { query, refusals: true });
    t.after(() => daemon.signal("SIGCONT"));
    await shows("#verdict", "All healthy");
    const cut = () => Object.assign(proxy, { down: true }).cut();
    for (const [words, fail, mend] of [
      ["cannot be reached", () => daemon.signal("SIGSTOP"), () => daemon.signal("SIGCONT")],
      ["cannot be reached", cut, () => (proxy.down = false)],
      ["tickd ctl start writers", () => daemon.control("stop", "writers"), () => daemon.control("start", "writers")],
    ]) {
      for (const part of MARKET) await shows(`${part}:not(.stale)`);
      await page.evaluate(watchHeader, [words, MARKET]);
      await fail();
      await shows("#health", words);
      assert.deepEqual(await page.evaluate(() => window.leftLive), [], words);
      assert.equal(await style(PRICE, "textDecorationLine"), "line-through");
      await mend();
    }
    for (const part of MARKET) await shows(`${part}:not(.stale)`);
    await page.locator(PRICE).filter({ hasNotText: await page.textContent(PRICE) }).waitFor();
  });

  test("a broken config is a problem, with its line, and its age is right by a clock that is fast", async (t) => {
    const fast = (blank) => blank.addInitScript(() => {
      const { now } = Date;
      Date.now = () => now() + 5 * 3_600_000;
    });
    const { shows } = await open(t, daemon.admin, { query, prepare: fast });
    await add(t, "timout = 1\n");
    await shows("#problems li", /config\.toml:\d+: unknown key "timout".*since \d\d:\d\d:\d\d \(\d+s\)/s);
    await shows("#feeds [data-part=age]", /^(\dm )?\d+s$/);
  });

  test("a flood of rejects is a problem, and one that is open stays, with its count and a mark", async (t) => {
    await add(t, venue.feed("noisy", ["BTC-USD"], ["trades"]));
    const { page, shows, lacks, fits } = await open(t, daemon.admin, { query, colorScheme: "dark" });
    const long = HOSTILE + "x".repeat(5000);
    await venue.send("noisy", long, long, long);
    await shows("#rejects summary", "×3");
    await page.locator("#rejects summary").click();
    await shows("#rejects [open]", /<IMG.*x….*Cut short: the whole frame had 4\.9 KiB/s);

    await venue.send("noisy", ...Array.from({ length: 500 }, (_, i) => trade("BTC-USD", `-${i + 1}`)));
    await shows("#problems li", /feeds\/noisy503 frames or events were rejected/);
    await shows("#rejects .title", "500 newer");
    await shows("#rejects [open]", "×3");
    assert.equal(await page.locator("main img, body script").count(), 0);
    await fits();
    await page.locator("#rejects summary").click();
    await lacks("#rejects summary", "×3");
  });

  test("a feed that waits counts down to its next try", async (t) => {
    const limiting = await startVenue(); // of its own, since a Retry-After holds for a whole host
    t.after(limiting.stop);
    venue.refuse("broken");
    limiting.refuse("limited", 429, { "Retry-After": "600" });
    const { page, shows, lacks, fits } = await open(t, daemon.admin, { query });
    await add(t, venue.feed("broken", ["BTC-USD"], ["trades"], 'breaker = {failures = 1, open_for = "5m"}')
      + limiting.feed("limited", ["BTC-USD"], ["trades"], 'breaker = {failures = 1, open_for = "1ms"}'));
    for (const [name, wait] of [["broken", "[34]m"], ["limited", "[89]m"]]) {
      await shows("#feeds tr", new RegExp(`${name}.*down.*next try in ${wait} \\d+s.*\\sopen`, "s"));
      await shows("#problems li", new RegExp(`feeds/${name}.*next try in ${wait} \\d+s`));
    }
    await lacks("#feeds [data-part=next]", await page.locator("#feeds [data-part=next]", { hasText: /in [89]m/ }).textContent());
    await lacks("#feeds", "half-open");
    await fits();
  });

  test("a child shows what happened to it, and when", async (t) => {
    const { page, shows, texts } = await open(t, daemon.admin, { query, refusals: true });
    const row = '#tree tr:has([aria-label$=" feeds/sim"])';
    await daemon.control("crash", "feeds/sim");
    await page.reload();
    await shows(row, /last failed at \d\d:\d\d:\d\d \(\d+s ago\): crashed on request/);
    await shows("#problems li", /feeds\/simit crashed/);

    await page.getByRole("button", { name: "Stop feeds/sim" }).press("Enter");
    await shows("#problems li", /feeds\/simit is stopped; tickd ctl start feeds\/sim starts itsince/);
    await shows("#tape.stale", "stale");
    await shows("#tree button:focus", "Start");
    await page.getByRole("button", { name: "Start feeds/sim" }).dblclick({ delay: 100 });
    await shows(row, /running.*\s3\s*Stop/s);
    await shows("#tape:not(.stale)", "live");
    assert.deepEqual(await texts("#tree .notice"), [""]);

    await page.route("**/v1/tree/stop?*", (route) => route.fulfill({ status: 500, json: { error: "it will not" } }));
    await page.getByRole("button", { name: "Stop watchdog" }).click();
    await shows("#tree .notice", /Could not stop watchdog at \d\d:\d\d:\d\d: it will not/);
    await daemon.control("stop", "watchdog");
    t.after(() => daemon.control("start", "watchdog"));
    await shows("#tree button", "Start");
    assert.deepEqual(await texts("#tree .notice"), [""]);
  });

  test("a client that stops reading is marked first, and its closing is shown", async (t) => {
    await add(t, venue.feed("busy", ["BTC-USD"], ["trades"]));
    const { shows, fits } = await open(t, daemon.admin, { query });
    await venue.send("busy");
    const client = new WebSocket(`ws://${daemon.server}/v1/stream?streams=busy:trades:BTC-USD`).on("error", () => {});
    t.after(() => client.terminate());
    const [[{ socket }]] = await Promise.all([once(client, "upgrade"), once(client, "message")]);
    client.pause();
    const flood = (length) => venue.send("busy", ...Array.from({ length }, () => trade("BTC-USD", "1")));
    await flood(5000);
    await shows("#subscribers tbody tr:first-of-type", new RegExp(`:${socket.localPort} for \\d+s: .*stalled`, "s"));
    await flood(100_000);
    await shows("#subscribers tbody tr", new RegExp(`:${socket.localPort} at \\d\\d:\\d\\d:\\d\\d: .*cut off`, "s"));
    await fits();
  });

  test("20,000 subscribers are ranked, and any tree or problem is shown as the daemon gives it", async (t) => {
    const subscribers = Array.from({ length: 20_000 }, (_, id) => (
      { id, address: `127.0.0.1:${id}`, token: HOSTILE, since: "2026-01-05T14:30:00Z", streams: 1, sent: 0, backlog: id === 12_345 ? 2 ** 20 : id % 100 }
    ));
    const node = (name, state, ...children) => ({ name, state, starts: 1, children });
    const tree = node("tickd", "running", node("a", "running", node("b", "running", node("c", "starting"))));
    const problems = [{ severity: "info", subject: "a/kind/to/come", message: HOSTILE, since: "2026-01-05T14:30:00Z" }];
    const answers = Object.entries({ subscribers, tree, problems });
    const { page, shows } = await open(t, daemon.admin, {
      prepare: (blank) => Promise.all(answers.map(([name, json]) => blank.route(`**/v1/${name}`, (route) => route.fulfill({ json })))),
    });
    await shows("#subscribers tbody tr", /:12345 <IMG.*1\.0 MiB/s);
    await shows("#tree", "starting");
    await shows("#problems", /a\/kind\/to\/come<IMG.*since \d Jan/);
    await shows("#verdict", "1 problem");
    assert.equal(await page.locator("main img, body script").count(), 0);
  });
});
