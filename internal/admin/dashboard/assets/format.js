// Numbers and times as text.

import { now } from "./clock.js";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const clockFace = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} time */
export const clock = (time) => clockFace.format(time);

/** @param {number} time */
export const fineClock = (time) => `${clock(time)}.${String(time % 1000).padStart(3, "0")}`;

/** @param {number} time */
export const day = (time) => calendar.format(time);

/** The time of day, after the date unless that is today's. @param {number} time */
export const moment = (time) => (new Date(time).toDateString() === new Date(now()).toDateString() ? clock(time) : `${day(time)} ${clock(time)}`);

/** In its two largest units. @param {number} ms */
export function span(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** @param {number} time */
export const age = (time) => span(now() - time);

/** @param {number} time */
export const countdown = (time) => (time - now() < 1000 ? "now" : `in ${span(time - now())}`);

/** @param {string | undefined} time Of the next dial, if one is waited for. */
export const nextTry = (time) => (time ? `next try ${countdown(Date.parse(time))}` : "");

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export const lag = (seconds) => (Math.abs(seconds) < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(1)} s`);

/** Joins those that are there. @param {(string | false | undefined)[]} phrases */
export const phrase = (...phrases) => phrases.filter(Boolean).join(" · ");
