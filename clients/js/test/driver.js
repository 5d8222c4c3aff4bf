// Lets test/clients steer the client, line by line. driver_test.go there describes the lines.

import { readSync, writeSync } from "node:fs";
import { Client } from "tickd";
import { WebSocket } from "ws";

/** It blocks the event loop, as a slow caller does. */
function readLine() {
  const bytes = [];
  for (const byte = Buffer.alloc(1); bytes.at(-1) !== 10; bytes.push(byte[0])) if (!readSync(0, byte)) process.exit();
  return Buffer.from(bytes).toString().trimEnd();
}

const say = (value) => writeSync(1, `${JSON.stringify(value)}\n`);

function converse() {
  const { urls, tokens, token, streams, mode, depth, resume, interval_ms, max_lag_ms, timeout_ms } = JSON.parse(readLine());
  const nextToken = async () => tokens.shift() || Promise.reject(new Error("the vault is down"));
  const client = new Client({
    url: urls, streams, mode, depth, resume, WebSocket,
    token: tokens ? nextToken : token,
    intervalMs: interval_ms,
    maxLagMs: max_lag_ms,
    timeoutMs: timeout_ms,
    maxBackoffMs: 20,
    onMessage(message) {
      say(message);
      for (let line = readLine(); line !== "next"; line = readLine()) {
        if (line === "stop") {
          client.close();
          return setImmediate(converse);
        }
        say({ actionable: client.actionable(line), bid: client.book(line).bids[0]?.[0] });
      }
    },
  });
}

converse();
