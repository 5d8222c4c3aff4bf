// The figures beside the price: quotes, the consolidated quote, and those of a perpetual.

import { isCurrent } from "./connection.js";
import { difference, format, percent } from "./decimal.js";
import { list, panel, showState, write } from "./dom.js";
import { countdown, phrase, plural, span } from "./format.js";

/** @typedef {import("./catalog.js").Instrument} Instrument */
/** @typedef {import("./tickd.js").Message} Value */
/** @typedef {{label: string, value?: string, note?: string, side?: string}} Figure */
/** @typedef {(value: Value, prices: import("./decimal.js").Column) => Figure[]} Reader */

/** How many other feeds are looked at for a symbol's consolidated quote. */
const MAX_CANDIDATES = 3;

/** @type {Record<string, Reader>} By channel. */
const READERS = {
  quotes: ({ bid, bid_size, bid_exchange, ask, ask_size, ask_exchange, sources, flags }, prices) => [
    { label: sources ? "Best bid" : "Bid", side: "bid", value: prices.format(bid), note: phrase(format(bid_size), bid_exchange) },
    { label: sources ? "Best ask" : "Ask", side: "ask", value: prices.format(ask), note: phrase(format(ask_size), ask_exchange) },
    {
      label: sources ? "Best spread" : "Spread",
      value: bid && ask && prices.format(difference(ask, bid)),
      note: phrase(flags?.includes("crossed") && "crossed", sources !== undefined && plural(sources, "source")),
    },
  ],
  mark: ({ price, index }, prices) => [{ label: "Mark", value: prices.format(price), note: index && `index ${prices.format(index)}` }],
  funding: ({ rate, next, interval_s: every }) => [{
    label: every ? `Funding / ${span(1000 * every).replace(/ 0.$/, "")}` : "Funding",
    value: rate && percent(rate),
    note: next && `due ${countdown(Date.parse(next))}`,
  }],
  open_interest: ({ size }) => [{ label: "Open interest", value: format(size) }],
};

/**
 * The streams that may be an instrument's consolidated quote: its symbol's on feeds that have nothing but
 * quotes. Only their values tell, since a node of a cluster need not know a feed's venue.
 * @param {Instrument} chosen @param {Iterable<Instrument>} instruments
 */
export function consolidatedCandidates(chosen, instruments) {
  return [...instruments]
    .filter(({ symbol, feed, streams }) => symbol === chosen.symbol && feed !== chosen.feed && Object.keys(streams).length === 1)
    .flatMap(({ streams }) => streams.quotes ?? [])
    .slice(0, MAX_CANDIDATES);
}

/** @param {Instrument} instrument */
export const figureStreams = ({ streams }) => Object.keys(READERS).flatMap((channel) => streams[channel] ?? []);

const showRows = list(panel("figures").root, (row, /** @type {Figure & import("./connection.js").Standing & {stream: string}} */ figure) => {
  const { label, value, note = "", side = "", state, reason, stream } = figure;
  write(row, { label, figure: value || "–", note });
  showState(row.state, isCurrent(state) ? "" : state);
  row.root.classList.toggle("stale", !isCurrent(state));
  row.root.dataset.side = side;
  row.root.title = phrase(stream, reason);
});

/**
 * Each figure is marked by the state of its own stream.
 * @param {string[]} own @param {string[]} candidates @param {(stream: string) => import("./latest.js").Reading} read
 * @param {import("./decimal.js").Column} prices
 */
export function showFigures(own, candidates, read, prices) {
  const consolidated = candidates.filter((stream) => read(stream).value?.sources);
  showRows([...own, ...consolidated].flatMap((stream) => {
    const { state, reason, value = { type: "" } } = read(stream);
    return READERS[stream.split(":")[1]](value, prices).map((figure) => ({ ...figure, state, reason, stream }));
  }));
}
