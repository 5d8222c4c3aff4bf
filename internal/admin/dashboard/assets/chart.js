// The chart. This is the one place where prices become floats, to be drawn.

import { blanks } from "./bars.js";
import { now } from "./clock.js";
import { format } from "./decimal.js";
import { panel, write } from "./dom.js";
import { clock, day, moment, plural } from "./format.js";
import { CandlestickSeries, createChart, CrosshairMode, HistogramSeries, LineSeries, LineType, TickMarkType } from "./lightweight-charts/index.js";
import { bandsOf, Shading } from "./shading.js";
import { compareDecimals } from "./tickd.js";

/** @typedef {import("./bars.js").Bar} Bar */
/** @typedef {import("./bars.js").Series} Series */

const DAY_MS = 86_400_000;
/** The digits that a float holds. */
const FLOAT_DIGITS = 15;
/** An outage that has only just begun is as wide as this many bars, to be seen. */
const MIN_BLANKS = 7;
/** More history is fetched when the view comes within this many bars of the oldest. */
const LOOK_AHEAD = 50;
/** A line of fewer points has a dot on each, or a single one would not show. */
const FEW_POINTS = 20;

/** @param {Bar} bar */
const timeOf = ({ time }) => /** @type {import("./lightweight-charts/index.js").UTCTimestamp} */ (time / 1000);

/** The page's colours as the library needs them. @param {HTMLElement} element */
function paletteOf(element) {
  return Object.fromEntries(["soft", "line", "accent", "good", "warn", "bad"].map((name) => {
    element.style.color = `var(--${name})`;
    return [name, getComputedStyle(element).color];
  }));
}

/** @param {string} colour In the form rgb(…). */
const faint = (colour) => colour.replace("rgb(", "rgba(").replace(")", ", 0.35)");

/** What the picture shows, in words. @param {Bar[]} bars @param {boolean} [isLine] */
function describe(bars, isLine) {
  const prices = bars.flatMap(({ high, low, close }) => [high ?? close ?? [], low ?? []].flat());
  if (!prices.length) return "No prices";
  const [low, high] = [-1, 1].map((sign) => prices.reduce((a, b) => (compareDecimals(b, a) === sign ? b : a)));
  const drawn = plural(bars.filter(({ close }) => close).length, isLine ? "point" : "candle");
  const outages = bandsOf(bars).filter(({ doubt }) => doubt === "outage").length;
  return `${drawn} from ${format(low)} to ${format(high)}, ${bars.filter(({ doubt }) => doubt === "incomplete").length} incomplete, ${plural(outages, "outage")}`;
}

export class Chart {
  #parts = panel("plot");
  #chart = createChart(this.#parts.canvas, {
    autoSize: true,
    // The library's own logo is made with markup that the page's policy refuses, so index.html has the link.
    layout: { background: { color: "transparent" }, fontSize: 11, fontFamily: getComputedStyle(document.body).fontFamily, attributionLogo: false },
    grid: { vertLines: { visible: false } },
    crosshair: { mode: CrosshairMode.Normal },
    handleScroll: { vertTouchDrag: false },
    rightPriceScale: { borderVisible: false, entireTextOnly: true, scaleMargins: { top: 0.06, bottom: 0.2 } },
    timeScale: {
      borderVisible: false, barSpacing: 7, rightOffset: 2, timeVisible: true, allowBoldLabels: false, secondsVisible: true, allowShiftVisibleRangeOnWhitespaceReplacement: true,
      tickMarkFormatter: (/** @type {number} */ time, /** @type {number} */ type) => this.#tickLabel(time * 1000, type),
    },
    localization: { timeFormatter: (/** @type {number} */ time) => moment(time * 1000) },
  });
  #volumes = this.#chart.addSeries(HistogramSeries, { priceScaleId: "volume", lastValueVisible: false, priceLineVisible: false });
  #candles = this.#chart.addSeries(CandlestickSeries);
  #line = this.#chart.addSeries(LineSeries, { lineWidth: 2, lineType: LineType.WithSteps, pointMarkersRadius: 3 });
  #shading = new Shading(this.#chart.timeScale());
  /** @type {Record<string, string>} */
  #palette = {};
  /** @type {Series | undefined} */
  #series;
  /** @type {Bar[]} */
  #bars = [];
  #places = 0;
  /** All that the last drawing depended on, besides its series. */
  #drawn = "";
  /** @type {number | undefined} The index of the bar under the pointer. */
  #pointed;

  constructor() {
    this.#volumes.priceScale().applyOptions({ scaleMargins: { top: 0.84, bottom: 0 } });
    this.#volumes.attachPrimitive(this.#shading);
    this.#chart.subscribeCrosshairMove(({ logical }) => {
      this.#pointed = logical;
      this.#showReadout();
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#takeColours());
    this.#takeColours();
  }

  /** @param {Series} series @param {number} places Of a price. @param {string} [outage] The state, if no data is coming. */
  draw(series, places, outage) {
    const drawn = [series.version, places, outage, outage && Math.floor(now() / series.stepMs)].join();
    if (series !== this.#series || drawn !== this.#drawn) this.#redraw(series, places, outage);
    this.#drawn = drawn;
    if ((this.#chart.timeScale().getVisibleLogicalRange()?.from ?? 0) < LOOK_AHEAD) series.loadEarlier?.();
  }

  /** @param {Series} series @param {number} places @param {string} [outage] */
  #redraw(series, places, outage) {
    const bars = series.bars();
    const last = bars.at(-1)?.time;
    if (outage && last) bars.push(...blanks(last, Math.max(now(), last + (MIN_BLANKS + 1) * series.stepMs), series.stepMs, outage));
    const isNew = series !== this.#series;
    [this.#series, this.#bars, this.#places] = [series, bars, places];
    this.#plot(bars, series.isLine);
    if (isNew) {
      this.#chart.timeScale().resetTimeScale();
      this.#candles.priceScale().setAutoScale(true);
    }
    this.#parts.canvas.ariaLabel = describe(bars, series.isLine);
    this.#showReadout();
  }

  /** @param {Bar[]} bars @param {boolean} [isLine] */
  #plot(bars, isLine) {
    const { good, bad, warn, soft, accent } = this.#palette;
    /** @param {Bar} bar */
    const colourOf = ({ open, close, doubt }) => (doubt ? warn : !close ? soft : Number(close) < Number(open) ? bad : good);
    const wholeDigits = bars.findLast(({ close }) => close)?.close?.split(".")[0].length ?? 1;
    const places = Math.max(0, Math.min(this.#places, FLOAT_DIGITS - wholeDigits));
    const { format: formatter } = new Intl.NumberFormat("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });
    const priceFormat = /** @type {const} */ ({ type: "custom", formatter, minMove: 10 ** -places, base: 10 ** places });

    this.#shading.bands = bandsOf(bars);
    this.#volumes.setData(bars.map((bar) => ({ time: timeOf(bar), value: Number(bar.volume ?? 0), color: Number(bar.volume) ? faint(colourOf(bar)) : "transparent" })));
    this.#candles.applyOptions({ priceFormat, priceLineColor: soft });
    this.#candles.setData(bars.filter(({ close }) => close && !isLine).map((bar) => {
      const [open, high, low, close] = [bar.open, bar.high, bar.low, bar.close].map(Number);
      return { time: timeOf(bar), open, high, low, close, color: bar.doubt ? faint(warn) : colourOf(bar), borderColor: colourOf(bar), wickColor: colourOf(bar) };
    }));
    this.#line.applyOptions({ priceFormat, color: accent, pointMarkersVisible: bars.length < FEW_POINTS });
    const lastPoint = bars.findLastIndex(({ close }) => close);
    this.#line.setData(bars.flatMap((bar, i) => {
      const endsLine = bars[i + 1]?.doubt === "outage" && i < lastPoint; // a point's colour is that of the step after it
      return bar.close && isLine ? [{ time: timeOf(bar), value: Number(bar.close), ...(endsLine && { color: "transparent" }) }] : [];
    }));
  }

  #showReadout() {
    const bar = this.#bars[this.#pointed ?? -1] ?? this.#bars.findLast(({ doubt }) => doubt !== "outage");
    const [open, high, low, close] = [bar?.open, bar?.high, bar?.low, bar?.close].map((price) => format(price, this.#places));
    write(this.#parts, { time: bar ? moment(bar.time) : "", open, high, low, close, volume: format(bar?.volume), note: bar?.note ?? "" });
  }

  /** The library would write UTC, as only a daily candle's date should be. @param {number} time @param {number} type */
  #tickLabel(time, type) {
    const stepMs = this.#series?.stepMs ?? 0;
    if (stepMs === DAY_MS) return day(time + new Date(time).getTimezoneOffset() * 60_000);
    if (type === TickMarkType.TimeWithSeconds) return clock(time);
    return `${type === TickMarkType.Time ? "" : `${day(time)} `}${clock(time).slice(0, 5)}`;
  }

  #takeColours() {
    const { soft, line, warn, bad } = (this.#palette = paletteOf(this.#parts.canvas));
    this.#chart.applyOptions({ layout: { textColor: soft }, grid: { horzLines: { color: line } } });
    this.#shading.style = { incomplete: warn, outage: bad, font: `600 11px ${this.#chart.options().layout.fontFamily}` };
    this.#drawn = "";
  }
}
