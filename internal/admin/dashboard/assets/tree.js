// The supervision tree, with stop and start.

import { call, explain, parseTime } from "./api.js";
import { now } from "./clock.js";
import { list, onPress, panel, showState, write } from "./dom.js";
import { age, count, moment } from "./format.js";

/** @typedef {import("./api.js").TreeNode & {path: string, depth: number, parent?: Child}} Child */

/** The child that serves this page, which the daemon will not stop. */
const OWN_PATH = "admin";

/** Lists a node and all below it. The root's path is empty. @param {import("./api.js").TreeNode} node @param {Child} [parent] @returns {Child[]} */
export function flatten(node, parent) {
  const child = { ...node, parent, depth: parent ? parent.depth + 1 : 0, path: parent ? [parent.path, node.name].filter(Boolean).join("/") : "" };
  return [child, ...(node.children ?? []).flatMap((below) => flatten(below, child))];
}

const parts = panel("tree");

/** @type {{path: string, action: string, text: string} | undefined} The last action, if it failed. */
let refusal;
/** @type {Set<string>} The paths with an action under way. */
const busy = new Set();

/** @param {Child} child */
const actionFor = ({ state }) => (state === "stopped" ? "start" : "stop");

/** @param {string} action @param {string} path */
async function act(action, path) {
  if (busy.has(path) || (action === "stop" && !confirm(`Stop ${path}? It stays stopped until it is started again.`))) return;
  busy.add(path);
  const failed = await call(`v1/tree/${action}?${new URLSearchParams({ path })}`, "POST").then(
    () => undefined,
    (error) => ({ path, action, text: `Could not ${action} ${path} at ${moment(now())}: ${explain(error)}` }),
  );
  const tree = await call("v1/tree").catch(() => undefined); // the header reports that
  busy.delete(path);
  refusal = failed;
  if (tree) showTree(flatten(tree));
}

const showRows = list(parts.root, (row, /** @type {Child} */ child) => {
  const action = actionFor(child);
  const label = action === "start" ? "Start" : "Stop";
  const [since, failedAt] = [child.since, child.last_error_at].map(parseTime);
  write(row, {
    name: child.name,
    note: child.active === undefined ? (child.strategy ?? "") : `${count(child.active)} active`,
    error: failedAt ? `last failed at ${moment(failedAt)} (${age(failedAt)} ago): ${child.last_error}` : "",
    age: since ? age(since) : "",
    starts: count(child.starts),
    action: label,
  });
  showState(row.state, child.state);
  row.child.style.setProperty("--depth", String(child.depth));
  row.starts.classList.toggle("soft", child.starts <= 1);
  row.action.hidden = child.parent?.state !== "running" || child.path === OWN_PATH;
  row.action.setAttribute("value", action);
  row.action.ariaLabel = `${label} ${child.path}`;
  onPress(row.action, () => act(action, child.path));
}, (child) => child.path);

/** A refusal stays only while what was asked for has not come about, by whatever hand. @param {Child[]} children */
export function showTree(children) {
  showRows(children);
  if (!children.some((child) => child.path === refusal?.path && actionFor(child) === refusal.action)) refusal = undefined;
  write(parts, { refusal: refusal?.text ?? "" });
  parts.refusal.hidden = !refusal;
}
