// A client for tickd, for browsers and Node. It reconnects, resumes and keeps order books, so that
// its caller has the right data or has been told that it does not. See docs/clients.md.

/** @typedef {[price: string, size: string]} Level */
/** @typedef {{bids: Level[], asks: Level[]}} Book Each side is best first. */
/** @typedef {{epoch: string, seq: number}} Position */

/**
 * An object of the protocol. The client's own have the code "disconnected", "refused", "behind" or "caught_up".
 * @typedef {{type: string} & Partial<Book & Position
 *   & Record<"stream" | "time" | "received" | "state" | "reason" | "since" | "mode" | "code" | "message", string>
 *   & Record<"price" | "size" | "side" | "replaces" | "exchange", string>
 *   & Record<"bid" | "bid_size" | "bid_exchange" | "ask" | "ask_size" | "ask_exchange", string>
 *   & Record<"index" | "rate" | "next", string> & {interval_s: number}
 *   & Record<"start" | "end" | "open" | "high" | "low" | "close" | "volume", string>
 *   & {sources: number, trades: number, final: boolean, complete: boolean}
 *   & Record<"streams" | "aliases" | "canonical" | "flags" | "conditions", string[]>
 *   & {id: string | number, missed: number, snapshot: boolean, simulated: boolean, paced: boolean}>} Message
 */

/**
 * @typedef {object} Options
 * @property {(message: Message) => void} onMessage Gets every object, once `state` and `book` reflect it.
 * @property {string | string[]} [url] host:port or a URL. Several are tried in turn.
 * @property {string[]} [streams] Names and patterns.
 * @property {"all" | "latest"} [mode]
 * @property {number} [intervalMs] In mode latest, the least time between two values of a stream.
 * @property {number} [depth] In mode latest, the levels on each side of a book.
 * @property {Record<string, Position>} [resume] In mode all, where streams start. A book starts with a snapshot all the same.
 * @property {number} [maxLagMs] How far behind the caller may be before its streams are stale: 2,000 by default.
 * @property {string | (() => string | Promise<string>)} [token] A function is asked before each connection.
 * @property {new (url: string) => any} [WebSocket] For where there is no global one.
 * @property {number} [timeoutMs] How long the daemon may be silent: 15,000 by default.
 * @property {number} [maxBackoffMs] The longest wait between attempts: 10,000 by default.
 */

const MIN_BACKOFF_MS = 200;
const PROBATION_MS = 10_000; // a connection that lasts this long starts the back-off afresh
const ASK_AGAIN_MS = 2000; // for a missing stream, with the next frame after that, which heartbeats guarantee
const MAX_REQUEST_BYTES = 4 * 2 ** 20 - 1024; // less room for the fields that are not lists
const MAX_POSITIONS = 50_000;
const PING_ID = "ping";
const PINGS_PER_LAG = 4; // also the most that may be unanswered
const LEAST_MAX_LAG_MS = 100; // keeps pings well within the daemon's limit on requests
const LONGEST_PING_MS = 60_000; // a timer cannot wait for a maxLagMs of Infinity
const HEARTBEAT_MS = 5000; // the daemon's own heartbeats do not come while it has pings to answer
const CLOSE_TOO_LARGE = 1009;
const CLOSE_TOKEN_ENDED = 4001;
const NUMBERED_TYPES = new Set([
  "trade", "quote", "book", "cancel", "correction", "mark", "funding", "open_interest", "liquidation", "candle", "gap",
]);
const ACTIONABLE_STATES = new Set(["live", "quiet"]);
const VALUELESS_STATES = new Set(["waiting", "stale", "rejected", "removed"]);

export class Client {
  #options;
  #urls;
  /** @type {Set<string>} */
  #subscriptions = new Set();
  /** @type {Map<string, Stream>} */
  #streams = new Map();
  /** @type {Map<unknown, string[]>} What each unanswered request added. The opening request is not here. */
  #added = new Map();
  /** @type {Map<unknown, string[]>} What each unanswered subscription named. */
  #asked = new Map();
  #lastId = 0;
  /** @type {Map<string, string>} The names of streams, by the spellings that were subscribed to. */
  #aliases = new Map();
  /** Whether the subscriptions are still those of the options. */
  #asConstructed = true;
  /** How many of them this connection serves, or may yet. */
  #hoped = 0;
  /** @type {Set<string>} Names that an earlier connection served, and this one does not know. */
  #missing = new Set();
  #askAt = 0;

  #gauge = new Gauge();
  #behind = false;
  /** @type {string[]} The streams that may not have been told of the last change of #behind, last first. */
  #untold = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pingTimer;
  #toldAt = 0;

  /** @type {{socket?: WebSocket, openedAt?: number} | undefined} */
  #link;
  /** @type {ReturnType<typeof setTimeout> | undefined} For silence, or between links for the back-off. */
  #timer;
  #attempts = 0;
  #failures = 0;
  #closed = false;
  /** None of the streams of the options exists, so there is no connection until others are named. */
  #idle = false;

  /** Starts connecting. It throws if the options are wrong. @param {Options} options */
  constructor(options) {
    const { mode = "all", timeoutMs = 15_000, maxBackoffMs = 10_000, maxLagMs = 2000, WebSocket = globalThis.WebSocket } = options;
    this.#options = { ...options, mode, timeoutMs, maxBackoffMs, maxLagMs, WebSocket };
    this.#urls = [options.url ?? "127.0.0.1:8080"].flat().map(streamURL);
    if (!this.#urls.length) throw new TypeError("the list of URLs is empty");
    if (!WebSocket) throw new TypeError('there is no global WebSocket; pass the one from the "ws" package as an option');
    if (typeof options.onMessage !== "function") throw new TypeError("onMessage must be a function");
    if (!(maxLagMs >= LEAST_MAX_LAG_MS)) throw new TypeError(`maxLagMs is ${maxLagMs}; give ${LEAST_MAX_LAG_MS} or more`);
    this.#subscriptions = new Set(options.streams);
    options.streams?.forEach(foldedParts);
    for (const [name, { epoch, seq }] of Object.entries(options.resume ?? {})) {
      if (mode !== "all") throw new TypeError('resume needs mode "all"');
      if (foldedParts(name)[1] === "BOOK") continue; // with no snapshot, it would be live and empty
      this.#streams.set(name, Object.assign(new Stream(), { epoch, seq, interrupted: true }));
    }
    this.#connect();
  }

  /** Adds names and patterns, for this connection and later ones. @param {string[]} streams */
  subscribe(streams) {
    streams.forEach(foldedParts); // throws before anything changes
    const added = streams.filter((name) => !this.#subscriptions.has(name));
    for (const name of added) this.#subscriptions.add(name);
    this.#asConstructed = false;
    if (streams.length && this.#link?.openedAt) this.#added.set(this.#requestStreams(streams), added);
    else if (streams.length && this.#idle && !this.#closed) this.#connect();
  }

  /** Takes names and patterns that were subscribed to. @param {string[]} streams */
  unsubscribe(streams) {
    streams.forEach(foldedParts);
    const respelled = new Set(streams.filter((name) => !this.#subscriptions.delete(name)).map(fold));
    for (const name of respelled.size ? this.#subscriptions : []) {
      if (respelled.has(fold(name))) this.#subscriptions.delete(name);
    }
    for (const name of streams) this.#aliases.delete(name);
    if (!this.#link?.openedAt) this.#forgetUnwanted();
    else if (streams.length) this.#added.set(this.#request({ op: "unsubscribe", streams }), []);
  }

  /**
   * It is waiting before the first status. It is stale from a disconnect until the next, and while the caller is behind.
   * @param {string} stream As in its messages, or as it was subscribed to.
   * @returns {string}
   */
  state(stream) {
    const known = this.#find(stream);
    if (known?.ages && (known.toldBehind || this.#behind || this.#gauge.lag > this.#options.maxLagMs)) return "stale";
    return known?.state ?? "waiting";
  }

  /** Whether the stream's data may be acted on. @param {string} stream */
  actionable(stream) {
    return ACTIONABLE_STATES.has(this.state(stream));
  }

  /** The book is updated in place, and `state` says whether it is current. @param {string} stream @returns {Book} */
  book(stream) {
    return this.#find(stream)?.book ?? { bids: [], asks: [] };
  }

  /** Hangs up for good. Every stream is stale from then on, and no message follows. */
  close() {
    this.#closed = true;
    this.#hangUp();
    for (const stream of this.#streams.values()) stream.state = "stale";
  }

  /** @param {string} name */
  #find(name) {
    return this.#streams.get(name) ?? this.#streams.get(this.#aliases.get(name) ?? "");
  }

  async #connect() {
    this.#idle = false;
    const url = new URL(this.#urls[this.#attempts++ % this.#urls.length]);
    const link = (this.#link = /** @type {{socket?: WebSocket, openedAt?: number}} */ ({}));
    const { token, timeoutMs, WebSocket } = this.#options;
    /** @template E @param {(event: E) => void} handle @returns {(event: E) => void} */
    const whileCurrent = (handle) => (event) => void (this.#link === link && handle(event));
    const expectMore = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#disconnect(`${url.host} has been silent for ${timeoutMs} ms`), timeoutMs);
    };

    expectMore();
    try {
      const secret = await (async () => (typeof token === "function" ? token() : token))();
      if (this.#link !== link) return;
      if (secret) url.searchParams.set("token", secret.trim()); // a browser cannot set a header
      link.socket = /** @type {WebSocket} */ (new WebSocket(url.href));
    } catch (error) {
      if (this.#link === link) this.#disconnect(`cannot connect to ${url.host}: ${error}`);
      return;
    }
    link.socket.onerror = () => {}; // a close follows
    // Only the "ws" package reveals why a handshake failed.
    /** @type {any} */ (link.socket).on?.("unexpected-response", (/** @type {unknown} */ _, /** @type {{statusCode: number}} */ { statusCode }) => {
      const hopeless = statusCode === 403 || (statusCode === 401 && typeof token !== "function");
      if (this.#link === link) this.#disconnect(`cannot connect to ${url.host}: it answered ${statusCode}`, hopeless ? "refused" : "disconnected");
    });
    link.socket.onopen = whileCurrent(() => {
      link.openedAt = Date.now();
      this.#hoped = this.#subscriptions.size;
      if (this.#subscriptions.size) this.#requestStreams([...this.#subscriptions], this.#positions());
    });
    link.socket.onmessage = whileCurrent(({ data }) => {
      expectMore();
      this.#askForMissing();
      this.#gauge.silentTurns = 0;
      try {
        for (const message of JSON.parse(data)) {
          const isAnswer = message.id === PING_ID && !message.stream; // an older daemon's is an error, in the same place
          if (this.#link === link && !isAnswer) this.#reviewLag({ mayFallBehind: true });
          if (this.#link !== link) return;
          if (isAnswer) this.#takeAnswer(message);
          else this.#take(message);
        }
      } catch (error) {
        if (this.#link === link) this.#disconnect(`${url.host} broke the protocol: ${error}`);
      }
    });
    link.socket.onclose = whileCurrent(({ code, reason }) => {
      const cause = link.openedAt
        ? `lost the connection to ${url.host}: ${reason || "no reason given"} (${code})`
        : `cannot connect to ${url.host}; is tickd running there, and does it allow this token and origin?`;
      const hopeless = code === CLOSE_TOO_LARGE || (code === CLOSE_TOKEN_ENDED && typeof token !== "function");
      this.#disconnect(cause, hopeless ? "refused" : "disconnected");
    });
  }

  get #pingEveryMs() {
    return Math.min(this.#options.maxLagMs / PINGS_PER_LAG, LONGEST_PING_MS);
  }

  /** @param {number} pauseMs The least time since the last ping. */
  #ping(pauseMs) {
    if (this.#gauge.ask(pauseMs)) this.#link?.socket?.send(JSON.stringify({ op: "ping", id: PING_ID }));
  }

  /** It is set afresh by each answer, since a hidden page's chained timers run only once a minute. */
  #setPingTimer() {
    clearTimeout(this.#pingTimer);
    this.#pingTimer = setTimeout(() => {
      this.#setPingTimer();
      this.#ping(this.#pingEveryMs / 2);
      // Silence is counted in turns of the event loop: after a block, this runs before what has arrived is read.
      if (++this.#gauge.silentTurns > PINGS_PER_LAG) this.#reviewLag({ mayFallBehind: true });
    }, this.#pingEveryMs);
  }

  /** @param {Message} answer */
  #takeAnswer({ time = new Date().toISOString() }) {
    this.#gauge.answer();
    this.#setPingTimer();
    this.#reviewLag({ mayFallBehind: false }); // an old answer with no data after it is no cause for alarm
    if (performance.now() - this.#toldAt >= HEARTBEAT_MS) this.#tell({ type: "heartbeat", time });
  }

  /**
   * Tells of each stream that the caller has fallen behind or has caught up. It looks again after each,
   * so that a caller who is slow to take the good news is not given it late. Beyond half of maxLagMs that
   * news waits for the data, or working on it could put the caller behind again, for ever.
   * @param {{mayFallBehind: boolean}} occasion
   */
  #reviewLag({ mayFallBehind }) {
    do {
      const { lag } = this.#gauge;
      // Catching up takes more, or a caller at the limit would be told at every message.
      const behind = lag > this.#options.maxLagMs / (this.#behind ? 2 : 1);
      if (behind !== this.#behind) {
        if (behind && !mayFallBehind) return;
        this.#behind = behind;
        this.#untold = [...this.#streams.keys()].reverse();
      }
      if (!behind && lag > this.#options.maxLagMs / 2) return;
      const name = this.#untold.pop();
      if (name) this.#streams.get(name)?.tellLag(name, behind).forEach((message) => this.#tell(message));
    } while (this.#untold.length);
  }

  /** Notes what the names of a request stand for. @param {Message} reply */
  #learnAliases({ id, streams = [], aliases = [], canonical = [] }) {
    const stated = new Map(streams.map((name) => [name, name]));
    aliases.forEach((typed, i) => stated.set(typed, canonical[i]));
    /** @type {Map<string, string | undefined>} For an older daemon, which states none. Undefined where it is ambiguous. */
    const alike = new Map();
    for (const name of streams) alike.set(fold(name), alike.has(fold(name)) ? undefined : name);
    const resuming = Object.keys(this.#options.resume ?? {}).filter((typed) => this.#streams.get(typed)?.interrupted);
    for (const typed of [...(this.#asked.get(id) ?? []), ...resuming]) {
      const name = stated.get(typed) ?? alike.get(fold(typed));
      if (!name || name === typed) continue;
      this.#aliases.set(typed, name);
      const positioned = this.#streams.get(typed); // its position was given in that spelling
      if (positioned) this.#streams.set(name, positioned).delete(typed);
    }
  }

  /** Returns the positions of the streams that have yet to be resumed, if there are any. */
  #positions() {
    const waiting = [...this.#streams].filter(([, { epoch, interrupted }]) => epoch && interrupted);
    return waiting.length ? Object.fromEntries(waiting.map(([name, { epoch, seq }]) => [name, { epoch, seq }])) : undefined;
  }

  /** Returns those of the names that no connection has served. @param {string[]} unknown */
  #noteMissing(unknown) {
    const known = new Set([...this.#streams.keys()].map(fold));
    for (const name of unknown) if (known.has(fold(name)) || this.#find(name)) this.#missing.add(name);
    this.#askAt = performance.now() + ASK_AGAIN_MS;
    return unknown.filter((name) => !this.#missing.has(name));
  }

  #askForMissing() {
    if (!this.#missing.size || performance.now() < this.#askAt) return;
    const wanted = [...this.#missing].filter((name) => this.#subscriptions.has(name));
    this.#missing.clear();
    if (wanted.length) this.#added.set(this.#requestStreams(wanted, this.#positions()), []);
  }

  /** @param {string[]} streams @param {Record<string, Position>} [resume] */
  #requestStreams(streams, resume) {
    const { mode, intervalMs, depth } = this.#options;
    this.#gauge.subscribedAt ??= new Moment();
    const id = this.#request({ op: "subscribe", streams, mode, interval_ms: intervalMs, depth, resume });
    this.#asked.set(id, [...streams]);
    return id;
  }

  /** @param {object} request */
  #request(request) {
    this.#link?.socket?.send(JSON.stringify({ ...request, id: ++this.#lastId }));
    return this.#lastId;
  }

  /** @param {Message} message */
  #take(message) {
    const { type, stream: name, id, code } = message;
    if (name) {
      const stream = this.#streams.get(name) ?? new Stream();
      this.#streams.set(name, stream);
      stream.check(message);
      if (stream.interrupted && stream.book && type !== "reset" && !message.snapshot) {
        // The first book after a stale status is always a snapshot, as it is from the daemon.
        this.#tell(stream.ownSnapshot(name, "disconnected"));
        if (this.#closed) return;
      }
      stream.apply(message, this.#options.mode === "all");
      const inItsPlace = type === "status" ? stream.tellLag(name, this.#behind) : [];
      if (inItsPlace.length) return inItsPlace.forEach((own) => this.#tell(own));
    } else if (type === "subscribed") {
      this.#learnAliases(message);
      if (this.#gauge.start()) this.#setPingTimer();
    } else if (type === "error" && (code === "bad_request" || code === "limit")) {
      const added = this.#added.get(id);
      if (!added) return this.#disconnect(`tickd refused the subscription: ${message.message}`, "refused");
      for (const refused of added) this.#subscriptions.delete(refused); // or it would spoil the next connection
    } else if (type === "error" && code === "unknown_stream") {
      this.#hoped -= this.#noteMissing(message.streams ?? []).length;
      if (this.#gauge.start()) this.#setPingTimer(); // the stream may be asked for again, much later
    } else if (type === "error" && code === "forbidden") {
      this.#hoped -= message.streams?.length ?? 0;
    } else if (type === "unsubscribed") {
      for (const stopped of message.streams ?? []) this.#streams.delete(stopped);
    }
    if (!name) this.#added.delete(id);
    // These two errors may be followed by the reply.
    if (!name && code !== "unknown_stream" && code !== "forbidden") this.#asked.delete(id);
    this.#tell(message);
    if (type === "error" && this.#hoped <= 0 && this.#asConstructed && this.#link) this.#standBy(`tickd refused the subscription: ${message.message}`);
  }

  /** @param {Message} message */
  #tell(message) {
    this.#ping(this.#pingEveryMs); // a long frame keeps the timer from running
    this.#toldAt = performance.now();
    try {
      if (!this.#closed) this.#options.onMessage(message);
    } catch (error) {
      // Thrown later, so that the rest of the frame, which may hold a stale status, is not lost.
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  #hangUp() {
    clearTimeout(this.#timer);
    clearTimeout(this.#pingTimer);
    const socket = /** @type {WebSocket & {terminate?: () => void} | undefined} */ (this.#link?.socket);
    this.#link = undefined;
    this.#gauge = new Gauge();
    this.#behind = false;
    this.#untold = [];
    this.#added.clear();
    this.#asked.clear();
    this.#missing.clear();
    if (socket?.terminate) socket.terminate(); // the "ws" package's close waits for a peer that may be dead
    else socket?.close();
  }

  /** @param {string} cause @param {"disconnected" | "refused"} code */
  #disconnect(cause, code = "disconnected") {
    if (Date.now() - (this.#link?.openedAt ?? Infinity) >= PROBATION_MS) this.#failures = 0;
    this.#hangUp();
    this.#forgetUnwanted();
    const ceiling = Math.min(this.#options.maxBackoffMs, MIN_BACKOFF_MS * 2 ** Math.floor(this.#failures++ / this.#urls.length));
    this.#timer = setTimeout(() => this.#connect(), ceiling * (1 - Math.random() / 2));
    const [error, statuses] = [{ type: "error", code, message: cause }, this.#interrupt()];
    for (const message of code === "refused" ? [...statuses, error] : [error, ...statuses]) this.#tell(message);
    if (code === "refused") this.close();
  }

  /** Ends as a refusal does, except that to subscribe connects again. @param {string} cause */
  #standBy(cause) {
    this.#hangUp();
    this.#idle = true;
    for (const message of [...this.#interrupt(), { type: "error", code: "refused", message: cause }]) this.#tell(message);
  }

  /** Makes every stream stale, resets those that cannot be resumed, and returns the messages that say so. */
  #interrupt() {
    const messages = [];
    let room = MAX_REQUEST_BYTES - bytes([...this.#subscriptions]);
    let positions = 0;
    for (const [name, stream] of this.#streams) {
      const { epoch, seq } = stream;
      let reason;
      if (this.#options.mode !== "all") stream.forget();
      else if (!epoch) reason = seq && "the connection was lost before the stream's epoch was known";
      else if (stream.faults > 1) reason = "resuming did not mend the stream";
      else if ((room -= bytes({ [name]: { epoch, seq } })) < 0 || ++positions > MAX_POSITIONS) reason = "there are too many streams to resume them all";
      if (reason) {
        stream.forget();
        messages.push(stream.own("reset", name, { reason }));
      }
      if (reason || !stream.interrupted || stream.state !== "stale") {
        messages.push(stream.own("status", name, { state: "stale", reason: "disconnected from tickd", epoch: stream.epoch, seq: stream.seq }));
      }
      stream.state = "stale";
      stream.interrupted = true;
    }
    return messages;
  }

  /** Does the work of an "unsubscribed" reply that will not come. */
  #forgetUnwanted() {
    const wanted = new Set([...this.#subscriptions].flatMap((name) => [name, this.#aliases.get(name) ?? name]).map(fold));
    const patterns = [...wanted].filter((name) => name.includes("*")).map(foldedParts);
    for (const name of this.#streams.keys()) {
      const parts = foldedParts(name);
      if (!wanted.has(fold(name)) && !patterns.some((pattern) => pattern.every((part, i) => matches(part, parts[i])))) this.#streams.delete(name);
    }
  }
}

/** A time by two clocks: the monotonic one stops while the machine sleeps, and the other may be set back. */
class Moment {
  #monotonic = performance.now();
  #wall = Date.now();

  /** In milliseconds. */
  get age() {
    return Math.max(performance.now() - this.#monotonic, Date.now() - this.#wall);
  }
}

/**
 * Measures how far behind one connection's caller is, by this machine's clock alone. The daemon answers a
 * ping behind all that it owes, so a caller who has got that far has the market as of that ping.
 */
class Gauge {
  /** @type {Moment | undefined} */
  subscribedAt;
  silentTurns = 0;
  /** @type {Moment | undefined} Undefined until a subscription is answered. */
  #asOf;
  #askedAt = new Moment();
  /** @type {Moment[]} When each ping was sent. */
  #unanswered = [];

  /** The most that the caller can be behind, in milliseconds. */
  get lag() {
    return this.#asOf?.age ?? 0;
  }

  /** Returns false if it has been started before. */
  start() {
    if (this.#asOf !== undefined) return false;
    this.#asOf = this.#askedAt = this.subscribedAt ?? new Moment();
    return true;
  }

  /** Returns whether a ping is to be sent now. @param {number} pauseMs The least time since the last. */
  ask(pauseMs) {
    if (this.#asOf === undefined || this.#askedAt.age < pauseMs || this.#unanswered.length === PINGS_PER_LAG) return false;
    this.#unanswered.push((this.#askedAt = new Moment()));
    return true;
  }

  answer() {
    this.#asOf = this.#unanswered.shift() ?? this.#asOf;
  }
}

/** What the caller has been told of one stream. */
class Stream {
  state = "waiting";
  /** @type {string | undefined} */
  reason;
  paced = false;
  toldBehind = false; // the caller has been told that it is behind, in place of the state
  epoch = ""; // empty until a status gives it, and always in mode latest
  seq = 0;
  /** @type {Book | undefined} */
  book;
  bookTimes = {};
  /** @type {boolean | undefined} */
  simulated;
  interrupted = false; // from a disconnect, or a position given at the start, until the daemon speaks of the stream
  faults = 0; // connections in a row that were given up over this stream

  /** Whether being behind makes it unfit to act on. */
  get ages() {
    return ACTIONABLE_STATES.has(this.state) && !this.paced;
  }

  forget() {
    Object.assign(this, { epoch: "", seq: 0, book: undefined, faults: 0 });
  }

  /** Throws if the message does not follow from those before it. @param {Message} message */
  check({ type, stream, epoch, seq, snapshot }) {
    let follows = true;
    if (type === "book" && !snapshot && !this.book) follows = false;
    else if (!this.epoch || type === "reset") return;
    else if (type === "status") follows = epoch === this.epoch && seq === this.seq;
    else if (seq !== this.seq + 1) follows = !NUMBERED_TYPES.has(type) && (!seq || seq === this.seq);
    if (follows) return;
    this.faults++;
    throw new Error(`the ${type} at seq ${seq} of ${stream} does not follow from seq ${this.seq}`);
  }

  /** @param {Message} message @param {boolean} resumable */
  apply({ type, state = "", reason, paced = false, epoch = "", seq = 0, snapshot, simulated, bids = [], asks = [], time, received }, resumable) {
    Object.assign(this, { interrupted: false, simulated }, seq > this.seq && { seq, faults: 0 });
    if (type === "reset") {
      this.forget();
      this.state = "waiting";
    } else if (type === "status") {
      Object.assign(this, { state, reason, paced, toldBehind: false }, resumable && { epoch, seq });
      if (VALUELESS_STATES.has(state)) this.book = undefined;
    } else if (type === "book") {
      this.bookTimes = { time, received };
      if (snapshot) {
        this.book = { bids: [...bids], asks: [...asks] };
      } else if (this.book) {
        for (const level of bids) setLevel(this.book.bids, level, -1);
        for (const level of asks) setLevel(this.book.asks, level, 1);
      }
    }
  }

  /**
   * Returns the messages, if any are needed, that make it stale or give it back its status.
   * @param {string} name @param {boolean} behind
   */
  tellLag(name, behind) {
    if (this.toldBehind === behind || !this.ages) return [];
    this.toldBehind = behind;
    const { state, reason, epoch, seq } = this;
    if (!behind) return [this.own("status", name, { code: "caught_up", state, ...(reason && { reason }), epoch, seq })];
    const why = "this program is behind: its data has waited too long to be read";
    const stale = this.own("status", name, { code: "behind", state: "stale", reason: why, epoch, seq });
    return this.book ? [stale, this.ownSnapshot(name, "behind")] : [stale];
  }

  /** @param {string} name @param {string} code */
  ownSnapshot(name, code) {
    const { bids = [], asks = [] } = this.book ?? {};
    return this.own("book", name, { code, ...this.bookTimes, seq: this.seq, snapshot: true, bids: [...bids], asks: [...asks] });
  }

  /** @param {string} type @param {string} stream @param {Partial<Message>} fields @returns {Message} */
  own(type, stream, fields) {
    return { type, stream, code: "disconnected", ...(this.simulated && { simulated: true }), ...fields };
  }
}

/** @param {Level[]} side @param {Level} level @param {1 | -1} outward The sign of a step away from the best price. */
function setLevel(side, level, outward) {
  const [price, size] = level;
  let low = 0;
  for (let high = side.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (compareDecimals(side[middle][0], price) * outward < 0) low = middle + 1;
    else high = middle;
  }
  side.splice(low, side[low]?.[0] === price ? 1 : 0, ...(size === "0" ? [] : [level]));
}

/** Orders two of tickd's decimals exactly, and returns -1, 0 or 1. @param {string} a @param {string} b @returns {number} */
export function compareDecimals(a, b) {
  if (a === b) return 0;
  if (a[0] === "-") return b[0] === "-" ? compareDecimals(b.slice(1), a.slice(1)) : -1;
  if (b[0] === "-") return 1;
  // Neither has needless zeros, so with whole parts of one length they compare as text.
  return Math.sign(wholeDigits(a) - wholeDigits(b)) || (a < b ? -1 : 1);
}

/** @param {string} decimal */
function wholeDigits(decimal) {
  const point = decimal.indexOf(".");
  return point < 0 ? decimal.length : point;
}

/** Returns the same three parts for all of people's spellings of a name. @param {string} name */
function foldedParts(name) {
  const [feed, channel, ...symbol] = name.toUpperCase().replace(/\s/g, "").split(":");
  const parts = [feed, channel, symbol.join(":").replace(/[/_]/g, "-")];
  if (parts.every(Boolean)) return parts;
  throw new TypeError(`${JSON.stringify(name)} is not a stream; write feed:channel:symbol, as in binance:trades:BTC-USDT`);
}

/** @param {string} name */
const fold = (name) => foldedParts(name).join(":");

/** A * stands for any text. @param {string} pattern @param {string} text */
function matches(pattern, text) {
  const [first, ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return pattern === text;
  let at = first.length;
  for (const literal of middle) {
    if ((at = text.indexOf(literal, at)) < 0) return false;
    at += literal.length;
  }
  return text.startsWith(first) && text.slice(at).endsWith(last);
}

/** @param {unknown} value */
const bytes = (value) => new TextEncoder().encode(JSON.stringify(value)).length;

/** Takes a path for a proxy's prefix. The address may hold a token, so no error repeats it. @param {string} typed */
function streamURL(typed) {
  const text = (typed.includes("://") ? typed.trim() : `ws://${typed.trim()}`).replace(/^http/i, "ws");
  if (!/^wss?:/i.test(text) || !URL.canParse(text)) throw new TypeError("the URL is not an address; write host:port or ws://host:port");
  const url = new URL(text);
  if (url.searchParams.has("streams")) throw new TypeError("the URL holds a subscription, which could not be resumed; use the streams option");
  url.pathname = url.pathname.replace(/(\/v1\/stream)?\/*$/, "/v1/stream");
  url.hash = "";
  return url;
}
