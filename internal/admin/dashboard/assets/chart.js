// The price chart. This is the one place where prices become floats, to be drawn.

import { clock } from "./format.js";
import uPlot from "./uplot/uPlot.esm.js";

const STEP_MS = 500;
const MAX_POINTS = 1200;
const FONT = "11px Inter, system-ui, sans-serif";

/** The last price of each step, with a break in the line wherever data is missing. */
export class Series {
  /** @type {number[]} */
  times = [];
  /** @type {(number | null)[]} */
  prices = [];

  /** @param {number} time @param {string} price */
  add(time, price) {
    const step = Math.floor(time / STEP_MS) * STEP_MS;
    if (step > (this.times.at(-1) ?? 0)) this.#push(step, Number(price));
    else if (this.prices.at(-1) !== null) this.prices[this.prices.length - 1] = Number(price);
  }

  interrupt() {
    if (typeof this.prices.at(-1) === "number") this.#push(this.times[this.times.length - 1] + 1, null);
  }

  /** @param {number} time @param {number | null} price */
  #push(time, price) {
    this.prices.push(price);
    if (this.times.push(time) <= MAX_POINTS) return;
    this.times.shift();
    this.prices.shift();
  }
}

/** Returns a function that draws a series in the element, in the element's colours. @param {HTMLElement} element */
export function chart(element) {
  const style = getComputedStyle(element);
  /** @type {uPlot.Axis} */
  const axis = { font: FONT, stroke: () => style.outlineColor, ticks: { show: false }, grid: { stroke: () => style.borderTopColor, width: 1 } };
  const plot = new uPlot({
    width: element.clientWidth,
    height: element.clientHeight,
    ms: 1,
    padding: [10, 0, 0, 26],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { range: (_, min, max) => [Math.min(min, max - 10_000), max] } },
    axes: [
      { ...axis, size: 32, gap: 9, space: 90, grid: { show: false }, values: (_, times) => times.map(clock) },
      {
        ...axis,
        side: 1,
        space: 44,
        size: (_, labels) => 16 + 6.5 * Math.max(4, ...(labels ?? []).map((label) => label.length)),
        values: (_, prices) => prices.map((price) => price.toLocaleString("en-US", { maximumSignificantDigits: 12 })),
      },
    ],
    series: [{}, {
      width: 1.5,
      stroke: () => style.color,
      fill: () => style.color.replace("rgb(", "rgba(").replace(")", ", 0.07)"),
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
    }],
  }, [[], []], element);
  new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: element.clientHeight })).observe(element);
  return (/** @type {Series} */ { times, prices }) => plot.setData([[...times], [...prices]]);
}
