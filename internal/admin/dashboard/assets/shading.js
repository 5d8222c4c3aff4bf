// The bands behind the chart's incomplete candles and outages.

/** @typedef {import("./bars.js").Bar} Bar */
/** @typedef {import("./lightweight-charts/index.js").Logical} Logical */
/** @typedef {{first: number, last: number, doubt: string, note?: string}} Band Bars in a row with one doubt. */

const HATCH_PX = 7;

/** @param {Bar[]} bars */
export function bandsOf(bars) {
  /** @type {Band[]} */
  const bands = [];
  bars.forEach(({ doubt, note }, i) => {
    const band = bands.at(-1);
    if (band && band.doubt === doubt && band.last === i - 1) band.last = i;
    else if (doubt) bands.push({ first: i, last: i, doubt, note });
  });
  return bands;
}

/** A primitive of the chart library. */
export class Shading {
  /** @type {Band[]} */
  bands = [];
  style = { incomplete: "", outage: "", font: "" };
  #scale;
  /** @type {import("./lightweight-charts/index.js").IPrimitivePaneView[]} */
  #views = [{
    zOrder: () => "bottom",
    renderer: () => ({
      draw: (target) => target.useMediaCoordinateSpace(({ context, mediaSize }) => this.bands.forEach((band) => this.#draw(context, mediaSize, band))),
    }),
  }];

  /** @param {ReturnType<import("./lightweight-charts/index.js").IChartApi["timeScale"]>} scale */
  constructor(scale) {
    this.#scale = scale;
  }

  paneViews() {
    return this.#views;
  }

  /** @param {CanvasRenderingContext2D} context @param {{width: number, height: number}} pane @param {Band} band */
  #draw(context, { width, height }, { first, last, doubt, note = "" }) {
    /** The edge before a bar. @param {number} index */
    const edge = (index) => {
      const [before, at] = [index - 1, index].map((i) => this.#scale.logicalToCoordinate(/** @type {Logical} */ (i)) ?? 0);
      return Math.min(width, Math.max(0, (before + at) / 2));
    };
    const [left, right] = [edge(first), edge(last + 1)];
    if (left === right) return;
    context.save();
    context.fillStyle = context.strokeStyle = doubt === "outage" ? this.style.outage : this.style.incomplete;
    context.globalAlpha = doubt === "outage" ? 0.07 : 0.16;
    context.fillRect(left, 0, right - left, height);
    if (doubt === "outage") {
      context.beginPath();
      context.rect(left, 0, right - left, height);
      context.clip();
      context.beginPath();
      for (let x = left - height; x < right; x += HATCH_PX) {
        context.moveTo(x, height);
        context.lineTo(x + height, 0);
      }
      context.globalAlpha = 0.22;
      context.stroke();
      Object.assign(context, { globalAlpha: 1, font: this.style.font, textAlign: "center" });
      if (context.measureText(note).width < right - left) context.fillText(note, (left + right) / 2, height / 2);
    }
    context.restore();
  }
}
