// The depth ladder and the list of trades.

import { difference } from "./decimal.js";
import { list, panel, vouch, write } from "./dom.js";
import { count, fineClock, phrase } from "./format.js";
import { DEPTH } from "./latest.js";

/** @typedef {import("./decimal.js").Column} Column */
/** @typedef {import("./tickd.js").Level} Level */
/** @typedef {{side: string, price: string, size: string, share?: number, time?: string, note?: string, voided?: boolean}} Line */

const [depth, trades] = ["depth", "tape"].map(panel);

/** @param {import("./dom.js").Parts} row @param {Line} line */
function fillLine(row, { side, price, size, share = 0, time, note = "", voided = false }) {
  write(row, { side, price, size, ...(time !== undefined && { time }) });
  row.root.dataset.side = side;
  row.root.title = note;
  row.root.classList.toggle("voided", voided);
  row.root.style.setProperty("--share", `${100 * share}%`);
}

const showLevels = list(depth.root, fillLine);
const showEntries = list(trades.root, fillLine);

/** @param {import("./latest.js").Reading} book @param {Column} prices @param {Column} sizes */
export function showDepth({ state, reason, value }, prices, sizes) {
  const { bids = [], asks = [] } = value ?? {};
  sizes.fit([...bids, ...asks].map(([, size]) => size));
  /** @param {Level[]} levels */
  const total = (levels) => levels.reduce((sum, [, size]) => sum + Number(size), 0);
  const most = Math.max(total(bids), total(asks));
  /** Blank lines keep the spread in one place. @param {string} side @param {Level[]} levels @returns {Line[]} */
  const lines = (side, levels) => Array.from({ length: DEPTH }, (_, i) => ({
    side: levels[i] ? side : "",
    price: prices.format(levels[i]?.[0]),
    size: sizes.format(levels[i]?.[1]),
    share: total(levels.slice(0, i + 1)) / most,
  }));
  const spread = { side: "spread", price: bids.length && asks.length ? prices.format(difference(asks[0][0], bids[0][0])) : "–", size: "" };
  showLevels(value ? [...lines("ask", asks).reverse(), spread, ...lines("bid", bids)] : []);
  vouch(depth, state);
  write(depth, { empty: value ? "" : reason ? `No book: ${reason}` : "No book yet." });
}

/** @param {string} state @param {import("./ticks.js").Print[]} entries @param {Column} prices @param {Column} sizes */
export function showTrades(state, entries, prices, sizes) {
  sizes.fit(entries.map(({ size }) => size));
  showEntries(entries.map(({ type, arrived, side = "", price, size, missed, reason, voided, flags = [] }) => ({
    time: fineClock(arrived),
    side: type !== "trade" ? type : flags.includes("late") ? "late" : side,
    price: missed ? `${count(missed)} missed` : prices.format(price),
    size: sizes.format(size),
    note: phrase(reason, voided && "cancelled or corrected", ...flags),
    voided,
  })));
  vouch(trades, state);
  write(trades, { empty: entries.length ? "" : "No trades yet." });
}
