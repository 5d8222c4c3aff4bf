// Run by client_test.go, which starts the daemons.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { Client, compareDecimals } from "../tickd.js";
import { eventually, startProxy } from "./helpers.js";

const { PUBLIC, OTHER, GUARDED, JWT_SECRET } = process.env;
const [TRADES, BOOK, ETH] = ["sim:trades:BTC-USD", "sim:book:BTC-USD", "sim:trades:ETH-USD"];

/** Returns a client, and a function that lists its messages of a type. */
function follow(t, options) {
  const messages = [];
  const onMessage = (message) => {
    messages.push(message);
    options.onMessage?.(message, client);
  };
  const client = new Client({ url: PUBLIC, streams: [TRADES], WebSocket, maxBackoffMs: 20, ...options, onMessage });
  t.after(() => client.close());
  return { client, messages, got: (type) => messages.filter((message) => message.type === type) };
}

function jwt(seconds) {
  const claims = { exp: Math.ceil(Date.now() / 1000) + seconds, streams: ["*:*:*"] };
  const signed = [{ alg: "HS256", typ: "JWT" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", JWT_SECRET).update(signed).digest("base64url")}`;
}

test("every trade comes once and in order across cuts, and is stale in between", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const statesAtCuts = [];
  const { client, got } = follow(t, { url: proxy.address, onMessage: ({ type }, c) => type === "error" && statesAtCuts.push(c.state(TRADES)) });
  for (let cuts = 1; cuts <= 5; cuts++) {
    const before = got("trade").length;
    await eventually(() => client.actionable(TRADES) && got("trade").length > before + 5);
    proxy.cut();
    await eventually(() => got("error").length === cuts);
  }
  const seqs = got("trade").map(({ seq }) => seq);
  assert.deepEqual(seqs, seqs.map((_, i) => seqs[0] + i));
  assert.deepEqual(statesAtCuts, Array(5).fill("stale"));
  assert.equal(got("status").filter(({ code, state }) => code === "disconnected" && state === "stale").length, 5);
  assert.deepEqual(got("reset"), []);
});

test("nothing is actionable after the machine has slept", async (t) => {
  const { client } = follow(t, {});
  await eventually(() => client.actionable(TRADES));
  const woken = Date.now() + 3_600_000;
  t.mock.method(Date, "now", () => woken);
  assert.equal(client.actionable(TRADES), false);
});

test("the book equals the daemon's across cuts, and restarts with a snapshot", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const books = new Map();
  const { client, messages } = follow(t, {
    url: proxy.address,
    streams: [BOOK],
    onMessage: ({ type, seq }, c) => type === "book" && books.set(seq, structuredClone(c.book(BOOK))),
  });
  for (let cuts = 0; cuts < 5; cuts++) {
    await eventually(() => client.actionable(BOOK) && books.size > 3 * cuts);
    proxy.cut();
    const [{ seq, bids, asks }] = await (await fetch(`http://${PUBLIC}/v1/snapshot?streams=${BOOK}`)).json();
    await eventually(() => books.has(seq) && proxy.dials === cuts + 2 && client.actionable(BOOK));
    assert.deepEqual(books.get(seq), { bids, asks });
  }
  const afterStale = messages.flatMap(({ state }, i) => (state === "stale" ? messages.slice(i).find(({ type }) => type === "book") : []));
  assert.deepEqual(afterStale.map(({ snapshot }) => snapshot), Array(5).fill(true));
});

test("another daemon at the address gives a reset", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const { client, got } = follow(t, { url: proxy.address });
  await eventually(() => client.actionable(TRADES));
  proxy.target = OTHER;
  proxy.cut();
  await eventually(() => got("reset").length === 1 && client.actionable(TRADES));
});

test("silence is a disconnect, and the next URL is tried", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const { client, got } = follow(t, { url: [proxy.address, `http://${PUBLIC}/`], timeoutMs: 700 });
  await eventually(() => client.actionable(TRADES));
  proxy.freeze();
  proxy.down = true;
  await eventually(() => got("error").some(({ message }) => message.includes("silent")) && client.actionable(TRADES));
});

test("the wait between attempts grows", async (t) => {
  const proxy = Object.assign(await startProxy(t, PUBLIC), { down: true });
  const began = performance.now();
  follow(t, { url: proxy.address, maxBackoffMs: 10_000 });
  await eventually(() => proxy.dials >= 4);
  const took = performance.now() - began;
  assert.ok(took >= 690, `four attempts took ${took} ms, want at least 100 + 200 + 400`);
});

test("subscriptions change while running and while disconnected, and outlast a cut", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const { client, got } = follow(t, { url: proxy.address });
  await eventually(() => client.actionable(TRADES));
  client.subscribe(["SIM:trades:eth/usd", "sim:b*:*C-*D"]);
  client.subscribe([`sim:trades:${"X".repeat(600)}`]);
  client.unsubscribe(["sim:trades:btc_usd"]);
  await eventually(() => client.actionable(ETH) && client.state(TRADES) === "waiting");
  assert.deepEqual(got("error").map(({ code }) => code), ["limit"]);

  proxy.down = true;
  proxy.cut();
  await eventually(() => client.state(ETH) === "stale");
  client.unsubscribe(["sim:b*:*C-*D"]);
  proxy.down = false;
  await eventually(() => client.actionable(ETH));
  assert.deepEqual(got("subscribed").at(-1).streams, [ETH]);
  assert.deepEqual(client.book(BOOK), { bids: [], asks: [] });
  assert.deepEqual(got("reset"), []);
});

test("it starts from a given position", async (t) => {
  const first = follow(t, {});
  await eventually(() => first.got("trade").length > 5);
  const { epoch } = first.got("status")[0];
  const { got } = follow(t, { resume: { [TRADES]: { epoch, seq: 2 } } });
  await eventually(() => got("trade").length > 0);
  assert.equal(got("trade")[0].seq, 3);
});

test("mode latest gives books of the depth asked for, also after a cut", async (t) => {
  const proxy = await startProxy(t, PUBLIC);
  const { client, got } = follow(t, { url: proxy.address, streams: [BOOK], mode: "latest", intervalMs: 20, depth: 3 });
  await eventually(() => got("book").length > 2);
  proxy.cut();
  await eventually(() => proxy.dials === 2 && client.actionable(BOOK));
  assert.equal(client.book(BOOK).bids.length, 3);
  assert.equal(got("error").length, 1);
});

test("a venue's outage is told as stale and then as a gap", async (t) => {
  const stream = "flaky:trades:BTC-USD";
  const states = [];
  const { client, got } = follow(t, { streams: [stream], onMessage: (_, c) => states.push(c.state(stream)) });
  await eventually(() => states.includes("stale") && got("gap").length > 0 && client.actionable(stream));
  assert.deepEqual(got("error"), []);
});

test("an expired token ends the client, unless a function gives a fresh one", async (t) => {
  const lives = [2, 600];
  const token = jwt(2);
  const fixed = follow(t, { url: GUARDED, token });
  const renewed = follow(t, { url: GUARDED, token: async () => jwt(lives.shift()) });
  await eventually(() => fixed.got("error").length > 0 && lives.length === 0 && renewed.client.actionable(TRADES));
  assert.deepEqual(fixed.got("error").map(({ code }) => code), ["refused"]);
  assert.equal(fixed.client.state(TRADES), "stale");
  assert.ok(!JSON.stringify(fixed.messages).includes(token), "a message holds the token");
  assert.deepEqual(renewed.got("reset"), []);
});

test("a request that can never work ends the client", async (t) => {
  const { got } = follow(t, { depth: 5 });
  await eventually(() => got("error").length > 0);
  assert.equal(got("error")[0].code, "refused");
  assert.match(got("error")[0].message, /depth/);
});

test("a client whose names are all unknown starts again when it is given another", async (t) => {
  const { client, got } = follow(t, { streams: ["sim:trade:BTC-USD"] });
  await eventually(() => got("error").at(-1)?.code === "refused");
  client.subscribe([TRADES]);
  await eventually(() => client.actionable(TRADES));
});

test("a skipped seq is never handed out", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  const frame = [{ type: "status", epoch: "e", seq: 1, state: "live" }, { type: "novel", seq: 2 }, { type: "trade", seq: 4 }];
  const resumes = [];
  server.on("connection", (socket) => socket.on("message", (request) => {
    if (resumes.push(JSON.parse(request).resume) === 1) socket.send(JSON.stringify(frame.map((object) => ({ ...object, stream: TRADES }))));
  }));
  await once(server, "listening");
  const { client, got } = follow(t, { url: `127.0.0.1:${server.address().port}` });
  await eventually(() => resumes.length === 2);
  assert.deepEqual(resumes[1], { [TRADES]: { epoch: "e", seq: 2 } });
  assert.deepEqual([got("trade"), client.state(TRADES)], [[], "stale"]);
});

test("a stream that the next node does not know yet is asked for again, from its position", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  const [had, typo] = ["sim:trades:btc/usd", "sim:trades:BTC"];
  const live = { type: "status", stream: TRADES, epoch: "e", seq: 1, state: "live" };
  const requests = [];
  server.on("connection", (socket) => {
    const send = (object) => socket.send(JSON.stringify([object]));
    const heartbeats = setInterval(send, 100, { type: "heartbeat" });
    socket.on("close", () => clearInterval(heartbeats)).on("message", (request) => {
      const { op, id } = JSON.parse(request);
      if (op === "ping") return send({ type: "heartbeat", id });
      const count = requests.push(JSON.parse(request));
      send(count === 2 ? { type: "error", code: "unknown_stream", streams: [had, typo] } : live);
      if (count === 1) socket.close();
    });
  });
  await once(server, "listening");
  const { client, got } = follow(t, { url: `127.0.0.1:${server.address().port}`, streams: [had, typo] });
  await eventually(() => requests.length === 3 && client.actionable(TRADES));
  assert.deepEqual([requests[2].streams, requests[2].resume], [[had], { [TRADES]: { epoch: "e", seq: 1 } }]);
  assert.deepEqual(got("error").map(({ code }) => code), ["disconnected", "unknown_stream"]);
});

test("wrong options say what would work", () => {
  const options = { url: PUBLIC, WebSocket, onMessage() {} };
  assert.throws(() => new Client({ ...options, streams: ["BTC-USD"] }), /write feed:channel:symbol/);
  assert.throws(() => new Client({ ...options, url: `ftp://${PUBLIC}` }), /write host:port/);
  assert.throws(() => new Client({ ...options, maxLagMs: 0 }), /give 100 or more/);
  assert.throws(() => new Client({ ...options, WebSocket: null }), /"ws" package/);
});

test("decimals are ordered exactly, also where floats are equal", () => {
  const rising = ["-10", "-9.5", "-0.01", "0", "0.09", "0.1", "0.10000000000000001", "9", "9.99", "10", "9007199254740992", "9007199254740993"];
  for (const [i, a] of rising.entries()) {
    assert.deepEqual(rising.map((b) => compareDecimals(a, b)), rising.map((_, j) => Math.sign(i - j)), a);
  }
});
