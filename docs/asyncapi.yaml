asyncapi: 3.0.0
info:
  title: tickd
  version: "1"
  description: |
    Market data over a WebSocket, from the server's side. protocol.md has the rules of order, the close codes and the limits.

    Act on a stream only while its latest status is live or quiet, and never between a disconnect and the next status.

    Later releases may add fields, types of object, states, flags and error codes. Skip those that you do not know,
    but take any seq as your new position, and do not act in a state that you do not know.
  license: {name: MIT}
defaultContentType: application/json

servers:
  local:
    host: 127.0.0.1:8080
    protocol: ws
    description: The default listener. It is wss with a certificate, and takes a token once any is configured.
    security:
      - {type: http, scheme: bearer}
      - {type: httpApiKey, name: token, in: query}

channels:
  stream:
    address: /v1/stream
    bindings:
      ws:
        method: GET
        query:
          type: object
          properties:
            streams: {type: string, description: "Names and patterns to subscribe to at once, separated by commas"}
            mode: {$ref: "#/components/schemas/mode"}
            interval_ms: {$ref: "#/components/schemas/interval"}
            depth: {$ref: "#/components/schemas/depth"}
            encoding: {type: string, enum: [json, protobuf], default: json, description: "With protobuf, each batch is a binary message: one Batch of tickd.proto"}
            token: {type: string, description: "For clients that cannot set the Authorization header"}
    messages:
      request:
        summary: One JSON object in a text message.
        payload: {$ref: "#/components/schemas/request"}
        examples:
          - payload: {op: subscribe, id: 1, streams: ["sim:trades:*"]}
      batch:
        summary: A JSON array in a text message, of at most 64 KiB unless it holds one object.
        payload: {$ref: "#/components/schemas/batch"}
        examples:
          - payload: [{type: subscribed, id: 1, mode: all, streams: ["sim:trades:BTC-USD"]}]
  instruments:
    address: /v1/instruments
    description: A plain HTTP GET on the same listener, with the parameter feed. instruments.md has the rules.
    messages:
      instruments:
        payload: {$ref: "#/components/schemas/instruments"}
  history:
    address: /v1/history
    description: A plain HTTP GET on the same listener, with the parameters stream, from, to and limit. history.md has the rules.
    messages:
      history:
        payload: {$ref: "#/components/schemas/history"}

operations:
  receiveRequest:
    action: receive
    channel: {$ref: "#/channels/stream"}
    messages: [{$ref: "#/channels/stream/messages/request"}]
  sendBatch:
    action: send
    channel: {$ref: "#/channels/stream"}
    messages: [{$ref: "#/channels/stream/messages/batch"}]

components:
  schemas:
    instruments:
      type: array
      items:
        type: object
        required: [feed, symbol, venue_symbol, kind, size_unit, trading]
        properties:
          feed: {type: string}
          symbol: {type: string}
          venue_symbol: {type: string}
          kind: {type: string, enum: [spot, perpetual, future, option, stock]}
          base: {type: string}
          quote: {type: string}
          tick_size: {$ref: "#/components/schemas/decimal"}
          lot_size: {$ref: "#/components/schemas/decimal"}
          size_unit: {type: string, enum: [base, quote, contracts]}
          contract_size: {$ref: "#/components/schemas/decimal"}
          contract_unit: {type: string}
          expires: {$ref: "#/components/schemas/time"}
          trading: {type: boolean}
    history:
      type: array
      items:
        anyOf:
          - {$ref: "#/components/schemas/pastData"}
          - {$ref: "#/components/schemas/pastGap"}
          - {$ref: "#/components/schemas/error"}
          - {$ref: "#/components/schemas/warning"}
    pastData:
      description: An object of data from a batch, of any type but book, with the epoch of its seq added.
      type: object
      required: [type, stream, received]
      patternProperties:
        "^type$": {enum: [trade, cancel, correction, quote, mark, funding, open_interest, liquidation, candle]}
        "^epoch$": {$ref: "#/components/schemas/epoch"}
    pastGap:
      description: History may lack objects between from and to. It has no to while it lasts, and a seq only if subscribers got it too.
      type: object
      required: [type, stream, reason, from]
      properties:
        type: {const: gap}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        epoch: {$ref: "#/components/schemas/epoch"}
        seq: {$ref: "#/components/schemas/seq"}
        received: {$ref: "#/components/schemas/time"}
        from: {$ref: "#/components/schemas/time"}
        to: {$ref: "#/components/schemas/time"}
        reason: {$ref: "#/components/schemas/reason"}
        missed: {type: integer, minimum: 1}
        start: {$ref: "#/components/schemas/time"}
        end: {$ref: "#/components/schemas/time"}
    request:
      oneOf:
        - {$ref: "#/components/schemas/subscribe"}
        - {$ref: "#/components/schemas/unsubscribe"}
        - {$ref: "#/components/schemas/ping"}
    subscribe:
      description: interval_ms and depth are for mode latest alone, and resume for mode all.
      type: object
      required: [op, streams]
      properties:
        op: {const: subscribe}
        id: {$ref: "#/components/schemas/requestId"}
        streams: {$ref: "#/components/schemas/patterns"}
        mode: {$ref: "#/components/schemas/mode"}
        interval_ms: {$ref: "#/components/schemas/interval"}
        depth: {$ref: "#/components/schemas/depth"}
        resume: {$ref: "#/components/schemas/resume"}
    unsubscribe:
      description: Takes the names and patterns that were subscribed with.
      type: object
      required: [op, streams]
      properties:
        op: {const: unsubscribe}
        id: {$ref: "#/components/schemas/requestId"}
        streams: {$ref: "#/components/schemas/patterns"}
    ping:
      description: Is answered by a heartbeat, behind all that the subscriber was owed when the ping came.
      type: object
      required: [op]
      properties:
        op: {const: ping}
        id: {$ref: "#/components/schemas/requestId"}

    batch:
      type: array
      minItems: 1
      items:
        oneOf:
          - {$ref: "#/components/schemas/trade"}
          - {$ref: "#/components/schemas/cancel"}
          - {$ref: "#/components/schemas/correction"}
          - {$ref: "#/components/schemas/quote"}
          - {$ref: "#/components/schemas/book"}
          - {$ref: "#/components/schemas/mark"}
          - {$ref: "#/components/schemas/funding"}
          - {$ref: "#/components/schemas/open_interest"}
          - {$ref: "#/components/schemas/liquidation"}
          - {$ref: "#/components/schemas/candle"}
          - {$ref: "#/components/schemas/gap"}
          - {$ref: "#/components/schemas/status"}
          - {$ref: "#/components/schemas/reset"}
          - {$ref: "#/components/schemas/subscribed"}
          - {$ref: "#/components/schemas/unsubscribed"}
          - {$ref: "#/components/schemas/error"}
          - {$ref: "#/components/schemas/warning"}
          - {$ref: "#/components/schemas/heartbeat"}
    trade:
      description: A trade. Fields that the venue does not give are absent.
      type: object
      required: [type, stream, seq, received, price, size]
      properties:
        type: {const: trade}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        flags: {$ref: "#/components/schemas/flags"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        id: {type: string, description: "The venue's id of the trade"}
        price: {$ref: "#/components/schemas/decimal"}
        size: {$ref: "#/components/schemas/decimal"}
        side: {$ref: "#/components/schemas/side"}
        exchange: {$ref: "#/components/schemas/code"}
        conditions: {type: array, items: {$ref: "#/components/schemas/code"}}
    cancel:
      description: The trade with this id did not happen.
      type: object
      required: [type, stream, seq, received]
      properties:
        type: {const: cancel}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        flags: {$ref: "#/components/schemas/flags"}
        id: {type: string, description: "The venue's id of the trade"}
        price: {$ref: "#/components/schemas/decimal"}
        size: {$ref: "#/components/schemas/decimal"}
        side: {$ref: "#/components/schemas/side"}
        exchange: {$ref: "#/components/schemas/code"}
        conditions: {type: array, items: {$ref: "#/components/schemas/code"}}
    correction:
      description: A trade that takes the place of an earlier one.
      type: object
      required: [type, stream, seq, received, price, size]
      properties:
        type: {const: correction}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        flags: {$ref: "#/components/schemas/flags"}
        replaces: {type: string, description: "The id of the earlier trade"}
        id: {type: string, description: "The venue's id of the trade"}
        price: {$ref: "#/components/schemas/decimal"}
        size: {$ref: "#/components/schemas/decimal"}
        side: {$ref: "#/components/schemas/side"}
        exchange: {$ref: "#/components/schemas/code"}
        conditions: {type: array, items: {$ref: "#/components/schemas/code"}}
    quote:
      description: The best bid and ask. An empty side has no fields.
      type: object
      required: [type, stream, seq, received]
      properties:
        type: {const: quote}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        flags: {$ref: "#/components/schemas/flags"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        bid: {$ref: "#/components/schemas/decimal"}
        bid_size: {$ref: "#/components/schemas/decimal"}
        bid_exchange: {$ref: "#/components/schemas/code"}
        ask: {$ref: "#/components/schemas/decimal"}
        ask_size: {$ref: "#/components/schemas/decimal"}
        ask_exchange: {$ref: "#/components/schemas/code"}
        sources:
          description: In a consolidated quote, how many feeds it is the best of. Its exchanges are then the names of feeds.
          type: integer
          minimum: 1
    book:
      description: Changed levels, where a size of "0" deletes one; or a snapshot, with each side best first.
      type: object
      required: [type, stream, seq, received, bids, asks]
      properties:
        type: {const: book}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        flags: {$ref: "#/components/schemas/flags"}
        snapshot: {const: true, description: "Replace the book"}
        bids: {$ref: "#/components/schemas/levels"}
        asks: {$ref: "#/components/schemas/levels"}
    mark:
      description: The price at which positions are valued, and its index.
      type: object
      required: [type, stream, seq, received, price]
      properties:
        type: {const: mark}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        price: {$ref: "#/components/schemas/decimal"}
        index: {$ref: "#/components/schemas/decimal"}
    funding:
      description: The fraction that longs pay at next, for interval_s seconds.
      type: object
      required: [type, stream, seq, received, rate]
      properties:
        type: {const: funding}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        rate: {$ref: "#/components/schemas/signedDecimal"}
        next: {$ref: "#/components/schemas/time"}
        interval_s: {type: integer, minimum: 1}
    open_interest:
      description: The open positions of one side, in the venue's unit.
      type: object
      required: [type, stream, seq, received, size]
      properties:
        type: {const: open_interest}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        size: {$ref: "#/components/schemas/decimal"}
    liquidation:
      description: An order that closed a position by force.
      type: object
      required: [type, stream, seq, received, side, price, size]
      properties:
        type: {const: liquidation}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        time: {$ref: "#/components/schemas/time"}
        received: {$ref: "#/components/schemas/time"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        side: {enum: [buy, sell], description: "The order's, so a long's is sell"}
        price: {$ref: "#/components/schemas/decimal"}
        size: {$ref: "#/components/schemas/decimal"}
    candle:
      description: The trades of one interval. It replaces any earlier one with that start. Prices that none of its trades may set are absent.
      type: object
      required: [type, stream, seq, received, start, volume, trades, final, complete]
      properties:
        type: {const: candle}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        received: {$ref: "#/components/schemas/time"}
        snapshot: {$ref: "#/components/schemas/lastValue"}
        start: {$ref: "#/components/schemas/time"}
        open: {$ref: "#/components/schemas/decimal"}
        high: {$ref: "#/components/schemas/decimal"}
        low: {$ref: "#/components/schemas/decimal"}
        close: {$ref: "#/components/schemas/decimal"}
        volume: {$ref: "#/components/schemas/decimal"}
        trades: {type: integer, minimum: 0}
        final: {type: boolean, description: "The interval is over"}
        complete: {type: boolean, description: "tickd can vouch for every trade of the interval so far"}
    gap:
      description: Trades or liquidations were lost, or may have been.
      type: object
      required: [type, stream, seq, reason]
      properties:
        type: {const: gap}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        seq: {$ref: "#/components/schemas/seq"}
        received: {$ref: "#/components/schemas/time"}
        reason: {$ref: "#/components/schemas/reason"}
        missed: {type: integer, minimum: 1, description: "How many, if that is known"}
        start: {$ref: "#/components/schemas/time", description: "That of a candle which is wrong and cannot be revised"}
        end: {$ref: "#/components/schemas/time", description: "If it is there, any candle from start until just before it may be wrong"}
    status:
      description: Whether the stream can be acted on, and a position to resume from.
      type: object
      required: [type, stream, epoch, seq, state]
      properties:
        type: {const: status}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        epoch: {$ref: "#/components/schemas/epoch"}
        seq: {$ref: "#/components/schemas/position"}
        state: {$ref: "#/components/schemas/state"}
        reason: {$ref: "#/components/schemas/reason"}
        since: {$ref: "#/components/schemas/time"}
        paced: {const: true, description: "The feed is a replay that waits for its slowest subscriber, so its data does not grow old"}
    reset:
      description: Discard the stream's position and value. It starts again as on subscribing.
      type: object
      required: [type, stream, reason]
      properties:
        type: {const: reset}
        stream: {$ref: "#/components/schemas/name"}
        simulated: {$ref: "#/components/schemas/simulated"}
        reason: {$ref: "#/components/schemas/reason"}
    subscribed:
      description: Confirms a subscription, with its patterns expanded.
      type: object
      required: [type, mode, streams]
      properties:
        type: {const: subscribed}
        aliases: {type: array, items: {type: string}, description: "The names that the request spelled another way"}
        canonical: {type: array, items: {$ref: "#/components/schemas/name"}, description: "What each of the aliases stands for"}
        id: {$ref: "#/components/schemas/requestId"}
        mode: {$ref: "#/components/schemas/mode"}
        streams: {$ref: "#/components/schemas/names"}
        message: {type: string, description: "For people: which patterns match nothing yet"}
    unsubscribed:
      description: Lists the streams that have stopped.
      type: object
      required: [type, streams]
      properties:
        type: {const: unsubscribed}
        id: {$ref: "#/components/schemas/requestId"}
        streams: {$ref: "#/components/schemas/names"}
    error:
      description: Refuses a request, or a part of one. The connection stays open.
      type: object
      required: [type, code, message]
      properties:
        type: {const: error}
        id: {$ref: "#/components/schemas/requestId"}
        code: {enum: [bad_request, forbidden, limit, unknown_stream]}
        message: {$ref: "#/components/schemas/reason"}
        streams: {$ref: "#/components/schemas/patterns"}
    warning:
      description: A parameter of the URL had no effect.
      type: object
      required: [type, message]
      properties:
        type: {const: warning}
        message: {$ref: "#/components/schemas/reason"}
    heartbeat:
      description: Sent after 5 s with no other message, and in answer to a ping.
      type: object
      required: [type, time]
      properties:
        type: {const: heartbeat}
        id: {$ref: "#/components/schemas/requestId"}
        time: {$ref: "#/components/schemas/time"}

    name:
      description: A stream's canonical name, feed:channel:symbol.
      type: string
      pattern: "^[a-z0-9_-]+:(trades|quotes|book|mark|funding|open_interest|liquidations|candles-[0-9]+[smhd]):.+$"
    names: {type: array, items: {$ref: "#/components/schemas/name"}}
    patterns:
      description: Names as people type them, in which * stands for any text within one part.
      type: array
      items: {type: string}
    decimal:
      description: Exact, with no exponent and no trailing zeros.
      type: string
      pattern: '^(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$'
    signedDecimal:
      description: A decimal that may be negative.
      type: string
      pattern: '^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$'
    levels:
      description: Pairs of price and size.
      type: array
      items: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/decimal"}}
    time:
      description: In UTC. On data, time is the venue's and received is when tickd read it.
      type: string
      format: date-time
      pattern: ':[0-9]{2}(\.[0-9]{1,9})?Z$'
    seq: {type: integer, minimum: 1, description: "Numbers a stream's data and gaps within an epoch"}
    position: {type: integer, minimum: 0, description: "The newest seq, or 0 if there is none"}
    epoch: {type: string, pattern: "^[0-9a-f]+$", description: "Changes when a stream's numbering starts again"}
    state: {enum: [waiting, live, quiet, stale, halted, rejected, removed, ended]}
    flags:
      description: >-
        What is odd about data that may still be real. A trade with backfill was fetched after a loss. Its stream
        is stale meanwhile; the trades that were held back follow it, and then live.
      type: array
      items: {enum: [crossed, jump, partial, late, backfill]}
    side: {enum: [buy, sell], description: "The taker's"}
    code: {type: string, description: "The vendor's own code"}
    reason: {type: string, description: "For people; the wording may change"}
    simulated: {const: true, description: "The prices are made up"}
    lastValue: {const: true, description: "This is the last value, given on subscribing"}
    requestId: {description: "Any JSON value of up to 256 bytes; the reply repeats it"}
    mode: {enum: [all, latest], default: all}
    interval: {type: integer, minimum: 1, maximum: 3600000, default: 250, description: "The least time between two values"}
    depth: {type: integer, minimum: 1, maximum: 1000, default: 20, description: "Levels on each side of a book"}
    resume:
      description: For each stream by name, the position after which to go on.
      type: object
      additionalProperties:
        type: object
        required: [epoch, seq]
        properties:
          epoch: {$ref: "#/components/schemas/epoch"}
          seq: {$ref: "#/components/schemas/position"}
