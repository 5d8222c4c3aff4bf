/** Orders two of tickd's decimals exactly, and returns -1, 0 or 1. @param {string} a @param {string} b @returns {number} */
export function compareDecimals(a: string, b: string): number;
export class Client {
    /** Starts connecting. It throws if the options are wrong. @param {Options} options */
    constructor(options: Options);
    /** Adds names and patterns, for this connection and later ones. @param {string[]} streams */
    subscribe(streams: string[]): void;
    /** Takes names and patterns that were subscribed to. @param {string[]} streams */
    unsubscribe(streams: string[]): void;
    /**
     * It is waiting before the first status. It is stale from a disconnect until the next, and while the caller is behind.
     * @param {string} stream As in its messages, or as it was subscribed to.
     * @returns {string}
     */
    state(stream: string): string;
    /** Whether the stream's data may be acted on. @param {string} stream */
    actionable(stream: string): boolean;
    /** The book is updated in place, and `state` says whether it is current. @param {string} stream @returns {Book} */
    book(stream: string): Book;
    /** Hangs up for good. Every stream is stale from then on, and no message follows. */
    close(): void;
    #private;
}
export type Level = [price: string, size: string];
/**
 * Each side is best first.
 */
export type Book = {
    bids: Level[];
    asks: Level[];
};
export type Position = {
    epoch: string;
    seq: number;
};
/**
 * An object of the protocol. The client's own have the code "disconnected", "refused", "behind" or "caught_up".
 */
export type Message = {
    type: string;
} & Partial<Book & Position & Record<"stream" | "time" | "received" | "state" | "reason" | "since" | "mode" | "code" | "message", string> & Record<"price" | "size" | "side" | "replaces" | "exchange", string> & Record<"bid" | "bid_size" | "bid_exchange" | "ask" | "ask_size" | "ask_exchange", string> & Record<"index" | "rate" | "next", string> & {
    interval_s: number;
} & Record<"start" | "end" | "open" | "high" | "low" | "close" | "volume", string> & {
    sources: number;
    trades: number;
    final: boolean;
    complete: boolean;
} & Record<"streams" | "aliases" | "canonical" | "flags" | "conditions", string[]> & {
    id: string | number;
    missed: number;
    snapshot: boolean;
    simulated: boolean;
    paced: boolean;
}>;
export type Options = {
    /**
     * Gets every object, once `state` and `book` reflect it.
     */
    onMessage: (message: Message) => void;
    /**
     * host:port or a URL. Several are tried in turn.
     */
    url?: string | string[] | undefined;
    /**
     * Names and patterns.
     */
    streams?: string[] | undefined;
    mode?: "all" | "latest" | undefined;
    /**
     * In mode latest, the least time between two values of a stream.
     */
    intervalMs?: number | undefined;
    /**
     * In mode latest, the levels on each side of a book.
     */
    depth?: number | undefined;
    /**
     * In mode all, where streams start. A book starts with a snapshot all the same.
     */
    resume?: Record<string, Position> | undefined;
    /**
     * How far behind the caller may be before its streams are stale: 2,000 by default.
     */
    maxLagMs?: number | undefined;
    /**
     * A function is asked before each connection.
     */
    token?: string | (() => string | Promise<string>) | undefined;
    /**
     * For where there is no global one.
     */
    WebSocket?: (new (url: string) => any) | undefined;
    /**
     * How long the daemon may be silent: 15,000 by default.
     */
    timeoutMs?: number | undefined;
    /**
     * The longest wait between attempts: 10,000 by default.
     */
    maxBackoffMs?: number | undefined;
};
