// Recent rejects, each of which opens to show its frame. The list stands still while one is open.

import { list, panel, write } from "./dom.js";
import { bytes, count, moment, phrase } from "./format.js";

/** @typedef {import("./api.js").Reject} Reject */
/** @typedef {Reject & {key: string, times: number}} Group The newest of those that are alike. */

const parts = panel("rejects");

/** The number of the newest reject on show. */
let newestShown = 0;

/** @param {Reject[]} rejects Newest first. */
function grouped(rejects) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const reject of rejects) {
    const key = JSON.stringify({ ...reject, number: 0, time: "" });
    const group = groups.get(key) ?? { ...reject, key, times: 0 };
    group.times++;
    groups.set(key, group);
  }
  return [...groups.values()];
}

const showRows = list(parts.list, (row, /** @type {Group} */ { time, feed, stream, cause, reason, frame, times, cut_from: size, encoding }) => {
  write(row, {
    time: moment(Date.parse(time)),
    source: stream ?? feed,
    cause: cause.replaceAll("_", " "),
    times: times > 1 ? `×${count(times)}` : "",
    reason,
    frame: size ? `${frame}…` : frame,
    about: phrase(encoding && `Binary, in ${encoding}`, size !== undefined && `Cut short: the whole frame had ${bytes(size)}`),
  });
}, (group) => group.key);

/** @param {Reject[]} rejects */
export function showRejects(rejects) {
  const newest = rejects[0]?.number ?? 0;
  if (parts.list.querySelector("[open]")) {
    write(parts, { range: phrase("held while one is open", newest > newestShown && `${count(newest - newestShown)} newer`) });
    return;
  }
  newestShown = newest;
  showRows(grouped(rejects));
  write(parts, { range: newest ? `${count(rejects.length)} of ${count(newest)}` : "" });
  parts.empty.hidden = rejects.length > 0;
}
