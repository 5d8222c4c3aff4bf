// The admin routes. Every URL is relative, so that the page works under a proxy's prefix.

/**
 * @typedef {{name: string, state: string, starts: number, strategy?: string, active?: number,
 *   last_error?: string, children?: TreeNode[]}} TreeNode
 * @typedef {{name: string, venue: string, simulated: boolean, connected: boolean, quarantined: boolean, standby?: boolean,
 *   since: string, breaker: string, last_error: string, last_error_at?: string, connections: {connected: boolean}[],
 *   reconnects: number, events: number, gaps: number, resyncs: number, rejects: Record<string, number>,
 *   lag_seconds: number}} Feed
 * @typedef {{name: string, role: string, owner: string, in_sync: boolean, since: string, reason?: string, syncs: number}} ClusterFeed
 * @typedef {{name: string, node: string, connected: boolean, leaving: boolean, server: string, last_error: string,
 *   sent: number, received: number, feeds: ClusterFeed[]}} Cluster
 * @typedef {{id: number, address: string, since: string, streams: number, backlog: number, sent: number,
 *   token?: string, closing?: string, stalled?: string}} Subscriber
 * @typedef {{severity: string, subject: string, message: string, since: string, next_attempt?: string}} Problem
 * @typedef {{time: string, feed: string, stream?: string, cause: string, reason: string, frame: string}} Reject
 * @typedef {{stream: string, state: string, reason?: string, simulated?: boolean}} Status
 */

const TIMEOUT_MS = 5000;

/** @param {string} path */
const address = (path) => new URL(path, location.href).href;

/**
 * What the page's connections to the market have in common. The browser supplies the admin token. A
 * function in its place makes the client try again when that token changes, instead of giving up.
 */
export const marketOptions = () => ({ url: address("market"), token: () => "", timeoutMs: 8000, maxBackoffMs: 2000 });

/** Returns the decoded reply, or throws its refusal. @param {string} path @param {string} [method] */
export async function call(path, method = "GET") {
  const signal = method === "GET" ? AbortSignal.timeout(TIMEOUT_MS) : null; // stopping a child may take long
  const reply = await fetch(address(path), { method, signal, cache: "no-store" });
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(refusal.error ?? `${reply.status} ${reply.statusText}`);
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Runs a task over and over, and less often if it is slow, so that a large daemon is not kept busy.
 * @param {number} pauseMs @param {() => Promise<void>} task @param {(failure: string | undefined) => void} report
 */
export async function poll(pauseMs, task, report) {
  for (;;) {
    const began = performance.now();
    const failure = await task().then(() => undefined, explain);
    const pause = failure ? pauseMs : Math.max(pauseMs, Math.min(10 * (performance.now() - began), 4 * pauseMs));
    report(failure);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Returns undefined for Go's zero time. @param {string | undefined} text */
export function parseTime(text) {
  const time = Date.parse(text ?? "");
  return time > 0 ? time : undefined;
}
