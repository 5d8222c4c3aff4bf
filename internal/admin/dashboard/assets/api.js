// The admin routes. Every URL is relative, so that the page works under a proxy's prefix.

import { setByReply } from "./clock.js";

/**
 * @typedef {{name: string, state: string, since?: string, starts: number, strategy?: string, active?: number,
 *   last_error?: string, last_error_at?: string, children?: TreeNode[]}} TreeNode
 * @typedef {{name: string, venue: string, simulated: boolean, connected: boolean, quarantined: boolean, standby?: boolean,
 *   since: string, breaker: string, next_attempt?: string, last_error: string, last_error_at?: string, connections: {connected: boolean}[],
 *   reconnects: number, events: number, gaps: number, resyncs: number, rejects: Record<string, number>,
 *   lag_seconds: number}} Feed
 * @typedef {{name: string, role: string, owner: string, in_sync: boolean, since: string, reason?: string,
 *   next_attempt?: string}} ClusterFeed
 * @typedef {{name: string, node: string, connected: boolean, leaving: boolean, server: string, last_error: string,
 *   sent: number, received: number, feeds: ClusterFeed[]}} Cluster
 * @typedef {{id: number, address: string, since: string, streams: number, backlog: number, sent: number,
 *   token?: string, closing?: string, closed_at?: string, stalled?: string, stalled_since?: string}} Subscriber
 * @typedef {{severity: string, kind: string, subject: string, message: string, since: string, next_attempt?: string}} Problem
 * @typedef {{number: number, time: string, feed: string, stream?: string, cause: string, reason: string, frame: string,
 *   cut_from?: number, encoding?: string}} Reject
 * @typedef {{stream: string, state: string, reason?: string, simulated?: boolean}} Status
 */

const TIMEOUT_MS = 5000;

/** @param {string} path */
export const address = (path) => new URL(path, location.href).href;

/** The daemon does not take the token that the browser has, if any. */
export class SignedOut extends Error {}

/** Returns the decoded reply, or throws its refusal. @param {string} path @param {string} [method] */
export async function call(path, method = "GET") {
  const signal = method === "GET" ? AbortSignal.timeout(TIMEOUT_MS) : null; // stopping a child may take long
  const headers = { "X-Requested-With": "fetch" }; // so that a refusal does not make the browser ask for a password
  const sent = Date.now();
  const reply = await fetch(address(path), { method, signal, headers, cache: "no-store" });
  setByReply(reply, sent);
  if (reply.ok) return reply.json();
  if (reply.status === 401) throw new SignedOut("Sign in with the new one");
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(refusal.error ?? refusal[0]?.message ?? `${reply.status} ${reply.statusText}`);
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Runs a task over and over, and less often if it is slow, so that a large daemon is not kept busy.
 * @param {number} pauseMs @param {() => Promise<void>} task @param {(failure: unknown) => void} report
 */
export async function poll(pauseMs, task, report) {
  for (;;) {
    const began = performance.now();
    const failure = await task().catch((error) => error);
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
