// The supervision tree, with stop and start.

import { call, explain } from "./api.js";
import { list, panel, showState, write } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./api.js").TreeNode & {path: string, depth: number, parent?: Child}} Child */

/** The child that serves this page, which the daemon will not stop. */
const OWN_PATH = "admin";

/** Lists a node and all below it. The root's path is empty. @param {import("./api.js").TreeNode} node @param {Child} [parent] @returns {Child[]} */
export function flatten(node, parent) {
  const child = { ...node, parent, depth: parent ? parent.depth + 1 : 0, path: parent ? [parent.path, node.name].filter(Boolean).join("/") : "" };
  return [child, ...(node.children ?? []).flatMap((below) => flatten(below, child))];
}

const parts = panel("tree");

/** @param {string} action @param {string} path */
async function act(action, path) {
  if (action === "stop" && !confirm(`Stop ${path}? It stays stopped until it is started again.`)) return;
  const refusal = await call(`v1/tree/${action}?${new URLSearchParams({ path })}`, "POST").then(
    () => "",
    (error) => `Could not ${action} ${path}: ${explain(error)}`,
  );
  write(parts, { refusal });
  parts.refusal.hidden = !refusal;
}

export const showTree = list(parts.root, (row, /** @type {Child} */ child) => {
  const action = child.state === "stopped" ? "start" : "stop";
  const label = action === "start" ? "Start" : "Stop";
  write(row, {
    name: child.name,
    note: child.active === undefined ? (child.strategy ?? "") : `${count(child.active)} active`,
    error: child.last_error ?? "",
    restarts: count(Math.max(0, child.starts - 1)),
    action: label,
  });
  showState(row.state, child.state);
  row.child.style.setProperty("--depth", String(child.depth));
  row.restarts.classList.toggle("soft", child.starts <= 1);
  row.action.hidden = child.parent?.state !== "running" || child.path === OWN_PATH;
  row.action.setAttribute("value", action);
  row.action.ariaLabel = `${label} ${child.path}`;
  row.action.onclick = () => act(action, child.path);
}, (child) => child.path);
