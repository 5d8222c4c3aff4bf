// tardis-dev's mappers and order book on a gzipped capture of Binance: one JSON line for each event, as
// `tickd decode` writes. It opens no connection.
const { createReadStream, writeSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { createGunzip } = require("node:zlib");
const { normalizeBookChanges, normalizeBookTickers, normalizeTrades, OrderBook } = require("tardis-dev");

const mappers = [normalizeTrades, normalizeBookTickers, normalizeBookChanges].map((make) => make("binance", new Date()));
const book = new OrderBook();
let output = "";

createInterface({ input: createReadStream(process.argv[2]).pipe(createGunzip()) })
  .on("line", (line) => {
    const { time, url, data } = JSON.parse(line);
    // This is how tardis-dev's own feed hands a REST snapshot to its mapper.
    const message = url ? { stream: "btcusdt@depthSnapshot", generated: true, data: JSON.parse(data) } : JSON.parse(data);
    for (const mapper of mappers) {
      if (!mapper.canHandle(message)) continue;
      for (const event of mapper.map(message, new Date(time))) {
        if (event.type === "book_change") book.update(event);
        output += JSON.stringify(event) + "\n";
      }
    }
    if (output.length > 65536) {
      writeSync(1, output);
      output = "";
    }
  })
  .on("close", () => writeSync(1, output));
