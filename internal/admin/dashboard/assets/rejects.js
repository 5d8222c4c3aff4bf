// Recent rejects, each of which opens to show its frame.

import { list, panel, write } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {import("./api.js").Reject} Reject */

const parts = panel("rejects");

const showRows = list(parts.list, (row, /** @type {Reject} */ { time, feed, stream, cause, reason, frame }) => {
  write(row, { time: clock(Date.parse(time)), source: stream ?? feed, cause: cause.replaceAll("_", " "), reason, frame });
}, (reject) => JSON.stringify(reject));

/** @param {Reject[]} rejects */
export function showRejects(rejects) {
  showRows(rejects);
  parts.empty.hidden = rejects.length > 0;
}
