// The page's arithmetic, which needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { CandleSeries } from "../assets/candleseries.js";
import { instrumentsOf, search } from "../assets/catalog.js";
import { Column, difference, percent } from "../assets/decimal.js";
import { Ticks } from "../assets/ticks.js";

test("a spread and a rate are exact", () => {
  const pairs = [["70000.1", "69999.95"], ["0.3", "0.1"], ["5", "7"], ["-0.5", "-1"], ["110", "10"], ["1.5", "1.5"]];
  assert.deepEqual(pairs.map(([ask, bid]) => difference(ask, bid)), ["0.15", "0.2", "-2", "0.5", "100", "0"]);
  assert.deepEqual(["0.0001", "-0.00001234", "0", "0.1"].map(percent), ["0.0100%", "-0.001234%", "0.0000%", "10.0000%"]);
});

test("a column keeps its places for a while, but not an oddity's", (t) => {
  let time = 0;
  t.mock.method(performance, "now", () => time);
  const column = new Column();
  const show = (...decimals) => {
    column.fit(decimals);
    return decimals.map((decimal) => column.format(decimal));
  };
  assert.deepEqual(show("1000.25", "2", "3.123456789"), ["1,000.25", "2.00", "3.123456789"]);
  assert.deepEqual(show("4"), ["4.00"]);
  time += 10_000;
  assert.deepEqual([show("4"), show("4.123456789"), show("4.5")].flat(), ["4", "4.123456789", "4.5"]);
});

test("a search takes feeds, states and whole stream names too", () => {
  const all = instrumentsOf([
    { stream: "kraken:trades:BTC-USD", state: "stale" }, { stream: "deribit:trades:BTC-PERPETUAL", state: "live" },
    { stream: "us:quotes:BRK.B", state: "live" }, { stream: "us:quotes:LIVE", state: "live" }, { stream: "us:quotes:GONE", state: "removed" },
  ]);
  const find = (query, ...pins) => search(all.values(), query, new Set(pins)).map(({ symbol }) => symbol).join(" ");
  assert.deepEqual(
    [find("krak stale"), find("kraken:trades:btc/usd"), find("brkb"), find("de"), find("live"), find("btc"), find("btc", "kraken:BTC-USD"), find("gone")],
    ["BTC-USD", "BTC-USD", "BRK.B", "", "LIVE BTC-PERPETUAL BRK.B", "BTC-PERPETUAL BTC-USD", "BTC-USD BTC-PERPETUAL", ""],
  );
});

/** A bar's close, with ? if it is incomplete, or x for an outage. */
const sketch = (series) => series.bars().map(({ close = "", doubt }) => close + ({ incomplete: "?", outage: "x" }[doubt] ?? "")).join(" ");

test("a cancel takes out its own exchange's trade, and a late print sets no price", () => {
  const ticks = new Ticks();
  ticks.add({ arrived: 1000, id: "7", exchange: "N", price: "1" });
  ticks.add({ arrived: 2000, id: "7", exchange: "Q", price: "2" });
  ticks.add({ arrived: 2500, id: "8", price: "9", flags: ["late"] });
  ticks.interrupt();
  ticks.add({ arrived: 5000, id: "9", price: "3" });
  ticks.interrupt();
  ticks.add({ arrived: 6000, id: "10", price: "4" });
  assert.equal(sketch(ticks), "1 2 x x 3 4?");
  ticks.amend({ type: "cancel", id: "7", exchange: "N" });
  ticks.amend({ type: "correction", replaces: "9", id: "11", price: "5" });
  assert.equal(sketch(ticks), "2 x x 5 4?");
});

test("steps without a candle are an outage only where trades may be missing", () => {
  const at = (minute) => new Date(Date.UTC(2026, 0, 5, 14, minute)).toISOString();
  const candle = (minute, close, complete = true) => ({ type: "candle", start: at(minute), close, complete });
  const series = new CandleSeries(60_000);
  for (const object of [candle(0, "1"), candle(3, "2"), candle(6, "3", false), candle(9, "4"), candle(9, "5")]) series.add(object);
  assert.equal(sketch(series), "1 2 x x 3? 5");
  series.addPast([candle(9, "0"), { type: "gap", from: at(7), to: at(8) }, { type: "gap", from: at(1) }]);
  assert.equal(sketch(series), "1 2 x x 3? x x 5");
  for (const object of [{ type: "gap", start: at(0) }, { type: "gap" }, candle(11, "6"), candle(13, "7")]) series.add(object);
  assert.equal(sketch(series), "1? 2 x x 3? x x 5 x 6 7");
  series.add({ type: "gap", start: at(9), end: at(13) });
  assert.equal(sketch(series), "1? 2 x x 3? x x 5? x 6? 7");
});
