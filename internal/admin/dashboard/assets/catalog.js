// The daemon's streams as instruments, and the search among them.

/**
 * @typedef {object} Instrument One symbol of one feed.
 * @property {string} key
 * @property {string} feed
 * @property {string} symbol
 * @property {boolean} simulated
 * @property {Record<string, string | undefined>} streams By channel.
 * @property {string[]} states Those of its streams.
 * @property {boolean} [removed] The daemon does not serve it.
 */

/** The channels that can give an instrument its price, best first. */
const LEADS = ["trades", "quotes", "book", "mark"];
/** Fewer letters than this are taken for the start of a symbol, and not of a feed or a state. */
const MIN_PREFIX = 3;

/** @param {string} feed @param {string} symbol @returns {Instrument} */
export const bareInstrument = (feed, symbol) => ({ key: `${feed}:${symbol}`, feed, symbol, simulated: false, streams: {}, states: [] });

/** @param {import("./api.js").Status[]} statuses @returns {Map<string, Instrument>} By key. */
export function instrumentsOf(statuses) {
  const instruments = new Map();
  for (const { stream, state, simulated = false } of statuses) {
    if (state === "removed") continue;
    const [feed, channel, ...rest] = stream.split(":");
    const symbol = rest.join(":");
    const instrument = instruments.get(`${feed}:${symbol}`) ?? { ...bareInstrument(feed, symbol), simulated };
    instrument.streams[channel] = stream;
    instrument.states.push(state);
    instruments.set(instrument.key, instrument);
  }
  return instruments;
}

/** The stream that gives the price. @param {Instrument} instrument */
export const leadOf = ({ streams }) => LEADS.map((channel) => streams[channel]).find(Boolean) ?? Object.values(streams)[0];

/** @param {string} text */
const squash = (text) => text.replace(/[-/_.:]/g, "");

/** How well a term fits, with 0 the best and Infinity not at all. @param {Instrument} instrument @param {string} term */
function rankOf({ symbol, feed, streams, states }, term) {
  const [name, typed] = [squash(symbol.toLowerCase()), squash(term)];
  const words = [feed, ...states];
  const fits = [
    symbol.toLowerCase() === term,
    name === typed,
    symbol.toLowerCase().split("-")[0] === typed,
    name.startsWith(typed),
    name.includes(typed),
    words.some((word) => (term.length < MIN_PREFIX ? word === term : word.includes(term))) || Object.hasOwn(streams, term),
  ];
  return fits.includes(true) ? fits.indexOf(true) : Infinity;
}

/**
 * Returns the instruments that fit every term: the closest symbols first, and among equals the pinned.
 * @param {Iterable<Instrument>} instruments @param {string} query @param {Set<string>} pins
 */
export function search(instruments, query, pins) {
  const terms = query.toLowerCase().split(/[\s:]+/).filter(squash);
  return [...instruments]
    .map((instrument) => ({ instrument, rank: terms.reduce((sum, term) => sum + rankOf(instrument, term), 0), pinned: pins.has(instrument.key) }))
    .filter(({ rank }) => rank < Infinity)
    .sort((a, b) => a.rank - b.rank || Number(b.pinned) - Number(a.pinned) || (a.instrument.key < b.instrument.key ? -1 : 1))
    .map(({ instrument }) => instrument);
}
