// The daemon's clock. Ages and countdowns go by it, since the browser's may be wrong.

let offsetMs = 0;

export const now = () => Date.now() + offsetMs;

/**
 * Moves the clock no further than a reply proves necessary. Its Date gives the second in which it was written.
 * @param {Response} reply @param {number} sent When the request was, by the browser's clock.
 */
export function setByReply(reply, sent) {
  const written = Date.parse(reply.headers.get("Date") ?? "");
  if (written) offsetMs = Math.min(Math.max(offsetMs, written - Date.now()), written + 999 - sent);
}
