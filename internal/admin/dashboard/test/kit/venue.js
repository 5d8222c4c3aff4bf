// A mock venue on loopback, with a path for each feed. It speaks Alpaca's dialect, or one described here.

import { once } from "node:events";
import { WebSocketServer } from "ws";
import { eventually } from "../../../../../clients/js/test/helpers.js";

/** The fields of each channel in the described dialect. A frame has each under its own name. */
const FIELDS = {
  trades: ["price", "size", "side", "time"],
  quotes: ["bid", "bid_size", "ask", "ask_size"],
  book: ["bids", "asks"],
  mark: ["price", "index"],
  funding: ["rate", "next", "interval_s"],
  open_interest: ["size"],
};

/** However slow the machine, no feed gives up on a venue that a test leaves silent. */
const PATIENT = 'timeout = "10m"\nquiet_after = "10m"\nmax_lag = "10m"\nredial_after = "0s"';

export async function startVenue() {
  const sockets = new Map();
  const refusals = new Map();
  const server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: ({ req }, answer) => (refusals.has(req.url) ? answer(false, ...refusals.get(req.url)) : answer(true)),
  });
  server.on("connection", (socket, { url }) => {
    socket.on("error", () => {}).on("message", (data) => {
      const { action } = JSON.parse(data);
      if (action === "auth") return socket.send('[{"T":"success","msg":"authenticated"}]');
      if (action) socket.send('[{"T":"subscription"}]');
      sockets.set(url, socket);
    });
  });
  await once(server, "listening");

  const head = (name, kind, symbols) => `
[[feed]]
name = "${name}"
venue = "${kind}"
url = "ws://127.0.0.1:${server.address().port}/${name}"
symbols = ${JSON.stringify(symbols)}
${PATIENT}
`;
  const describe = (channel) => `
[feed.generic.${channel}]
subscribe = '{"${channel}":["{symbol}"]}'
match = ["channel = ${channel}"]
symbol = "symbol"
${channel === "book" ? 'sends = "snapshots"' : ""}
${FIELDS[channel].map((field) => `${field} = "${field}"`).join("\n")}
`;

  return {
    /** The config of a feed in the described dialect. */
    feed: (name, symbols, channels, more = "") => (
      `${head(name, "generic", symbols)}channels = ${JSON.stringify(channels)}\n${more}\n[feed.generic]\nbatch = 10000\n${channels.map(describe).join("")}`
    ),
    stockFeed: (name, symbols, more = "") => `${head(name, "alpaca", symbols)}key = "made-up-${name}"\nsecret = "made-up-secret"\n${more}\n`,

    /** Sends frames once the feed has subscribed. */
    async send(name, ...frames) {
      await eventually(() => sockets.get(`/${name}`)?.readyState === 1);
      for (const frame of frames) sockets.get(`/${name}`).send(typeof frame === "string" ? frame : JSON.stringify(frame));
    },
    /** Hangs up on the feed, and answers its dials like this until `admit`. */
    refuse(name, status = 500, headers = {}) {
      refusals.set(`/${name}`, [status, "refused", headers]);
      sockets.get(`/${name}`)?.terminate();
    },
    admit: (name) => refusals.delete(`/${name}`),
    stop() {
      server.clients.forEach((socket) => socket.terminate());
      server.close();
    },
  };
}

export const trade = (symbol, price, size = "1", time = Date.now()) => ({ channel: "trades", symbol, price, size, side: "buy", time });
export const quote = (symbol, bid, ask, size = "1") => ({ channel: "quotes", symbol, bid, ask, bid_size: size, ask_size: size });
export const book = (symbol, bids, asks) => ({ channel: "book", symbol, bids, asks });

/** One of Alpaca's messages, by its type. */
export const stock = (T, S, fields) => [{ T, S, t: new Date().toISOString(), x: "N", z: "A", ...fields }];
