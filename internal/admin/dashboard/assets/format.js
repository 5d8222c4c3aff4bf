// Numbers and times as text.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const clockFace = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} time */
export const clock = (time) => clockFace.format(time);

/** @param {number} time */
export const fineClock = (time) => `${clock(time)}.${String(time % 1000).padStart(3, "0")}`;

/** The time since then, in its two largest units. @param {number} time */
export function age(time) {
  const seconds = Math.max(0, Math.floor((Date.now() - time) / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export const lag = (seconds) => (Math.abs(seconds) < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(1)} s`);

/** Writes exact decimals to the most places that it has met, so that their points line up and stay put. */
export class Column {
  places = 0;

  /** @param {(string | undefined)[]} decimals */
  fit(decimals) {
    for (const decimal of decimals) this.places = Math.max(this.places, decimal?.split(".")[1]?.length ?? 0);
  }

  /** @param {string | undefined} decimal */
  format(decimal) {
    if (!decimal) return "";
    this.fit([decimal]);
    const [units, fraction = ""] = decimal.split(".");
    return units.replace(/\B(?=(\d{3})+$)/g, ",") + (this.places ? `.${fraction.padEnd(this.places, "0")}` : "");
  }

  /** Returns a - b, exactly. @param {string} a @param {string} b */
  difference(a, b) {
    this.fit([a, b]);
    const [from, less] = [a, b].map((decimal) => BigInt(this.format(decimal).replace(/[,.]/g, "")));
    const digits = String(from < less ? less - from : from - less).padStart(this.places + 1, "0");
    const point = digits.length - this.places;
    return `${from < less ? "-" : ""}${digits.slice(0, point)}${this.places ? "." : ""}${digits.slice(point)}`;
  }
}
