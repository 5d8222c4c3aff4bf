// Exact decimals as text. None passes through a float.

/** A number with this many places more than most of its neighbours is an oddity, which they are not padded to. */
const ODD_PLACES = 5;
/** How long a column keeps places that it no longer needs, so that its points stay put. */
const HOLD_MS = 10_000;

/** @param {string} decimal */
const placesOf = (decimal) => decimal.split(".")[1]?.length ?? 0;

/** Groups the thousands, and pads to at least so many places. @param {string | undefined} decimal */
export function format(decimal, places = 0) {
  if (!decimal) return "";
  const [units, fraction = ""] = decimal.split(".");
  return units.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction || places ? `.${fraction.padEnd(places, "0")}` : "");
}

/** @param {string} decimal @param {number} places No fewer than it has. */
const scaled = (decimal, places) => BigInt(format(decimal, places).replace(/[,.]/g, ""));

/** @param {bigint} value @param {number} places */
function unscaled(value, places) {
  const digits = String(value < 0 ? -value : value).padStart(places + 1, "0");
  const point = digits.length - places;
  return `${value < 0 ? "-" : ""}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
}

/** Returns a - b. @param {string} a @param {string} b */
export function difference(a, b) {
  const places = Math.max(placesOf(a), placesOf(b));
  return unscaled(scaled(a, places) - scaled(b, places), places);
}

/** @param {string} fraction */
export function percent(fraction) {
  const places = placesOf(fraction);
  return `${format(unscaled(100n * scaled(fraction, places), places), 4)}%`;
}

/** Writes decimals to the same number of places, so that their points line up. No digit is ever dropped. */
export class Column {
  places = 0;
  #neededAt = 0;

  /** @param {(string | undefined)[]} decimals All that the column is about to show. */
  fit(decimals) {
    const all = decimals.flatMap((decimal) => (decimal ? [placesOf(decimal)] : [])).sort((a, b) => a - b);
    const needed = all.findLast((places) => places - all[(all.length - 1) >> 1] < ODD_PLACES);
    if (needed === undefined) return;
    const holds = needed < this.places && this.places - needed < ODD_PLACES && performance.now() - this.#neededAt < HOLD_MS;
    if (holds) return;
    this.places = needed;
    this.#neededAt = performance.now();
  }

  /** @param {string | undefined} decimal */
  format(decimal) {
    return format(decimal, this.places);
  }
}
