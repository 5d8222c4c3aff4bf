// The last price of each second, for the chart's line.

import { blanks } from "./bars.js";

/** @typedef {import("./tickd.js").Message & {arrived: number, voided?: boolean}} Print */

const MAX_STEPS = 1800;
const MAX_PRINTS = 50_000;

/** It keeps each print, so that a cancel uncovers the price before it. */
export class Ticks {
  stepMs = 1000;
  isLine = true;
  version = 0;
  /** @type {{time: number, prints: Print[], afterHole: boolean}[]} */
  #steps = [];
  #prints = 0;
  #inHole = false;

  /** @param {Print} print */
  add(print) {
    const time = print.arrived - (print.arrived % this.stepMs);
    if (time > (this.#steps.at(-1)?.time ?? 0)) this.#steps.push({ time, prints: [], afterHole: false });
    const step = this.#steps[this.#steps.length - 1];
    step.prints.push(print);
    step.afterHole ||= this.#inHole;
    this.#inHole = false;
    this.#prints++;
    this.version++;
    while (this.#steps.length > MAX_STEPS || (this.#prints > MAX_PRINTS && this.#steps.length > 1)) {
      this.#prints -= this.#steps.shift()?.prints.length ?? 0;
    }
  }

  /** Voids the trade that a cancel or a correction names, and puts a correction in its place. @param {Print} amendment */
  amend(amendment) {
    const { type, id, replaces = id, exchange, price, size } = amendment;
    const repeated = Object.entries({ id: replaces, exchange, ...(type === "cancel" && { price, size }) }).filter(([, value]) => value);
    /** @param {Print} print */
    const isNamed = (print) => !print.voided && repeated.every(([field, value]) => Reflect.get(print, field) === value);
    const prints = this.#steps.findLast((step) => step.prints.some(isNamed))?.prints;
    if (!prints) return;
    const at = prints.findLastIndex(isNamed);
    prints[at].voided = true;
    if (type === "correction") prints[at] = amendment;
    this.version++;
  }

  /** Says that prices may be missing before the next. */
  interrupt() {
    this.#inHole = this.#steps.length > 0;
  }

  /** The newest price that stands. */
  get last() {
    return this.#steps.findLast(({ prints }) => prints.some(setsPrice))?.prints.findLast(setsPrice)?.price;
  }

  bars() {
    /** @type {import("./bars.js").Bar[]} */
    const bars = [];
    for (const { time, prints, afterHole } of this.#steps) {
      const hole = afterHole ? blanks(bars.at(-1)?.time ?? time, time, this.stepMs) : [];
      const close = prints.findLast(setsPrice)?.price;
      bars.push(...hole);
      if (afterHole && !hole.length) bars.push({ time, close, doubt: "incomplete", note: "prices may be missing" });
      else if (close) bars.push({ time, close });
    }
    return bars;
  }
}

/** @param {Print} print */
const setsPrice = ({ voided, flags }) => !voided && !flags?.includes("late");
