package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/catalog"
)

const figureChannels = "mark,funding,open_interest"

var onlyFrozen = regexp.MustCompile(`^.*\n.*failed check.*the venue has stopped sending it.*\n$`)

func capturePath(t *testing.T, name string) string {
	return filepath.Join(venuetest.CaptureFolder(t), name+".jsonl.gz")
}

func decodeLoose(t *testing.T, path, venue, symbols, channels string) (objects []loose) {
	t.Helper()
	command := exec.Command(program(t), "decode", path, "--venue", venue, "--symbols", symbols, "--channels", channels)
	var warnings strings.Builder
	command.Stderr = &warnings
	output, err := command.Output()
	// Single frames are far apart, so their streams rightly look frozen in between.
	if frozen := strings.Contains(path, "specimens") && onlyFrozen.MatchString(warnings.String()); err != nil || warnings.Len() > 0 && !frozen {
		t.Fatalf("tickd decode: %v: %s", err, &warnings)
	}
	for line := range bytes.Lines(output) {
		objects = append(objects, parseLoose(t, line))
	}
	return objects
}

// ledgerOf writes objects as the oracles do. A gap has a line too.
func ledgerOf(t *testing.T, venue string, objects []loose) ledger {
	v, _ := catalog.Lookup(venue)
	got, books := ledger{}, map[string]plainBook{}
	for _, o := range objects {
		parts := strings.SplitN(o["stream"].(string), ":", 3)
		channel, symbol := parts[1], v.Spell(parts[2])
		if next, given := o["next"].(string); given {
			due, err := time.Parse(time.RFC3339, next)
			must(t, err)
			o["next"] = due.UnixMilli()
		}
		switch o["type"] {
		case "status":
		case "book":
			if o["snapshot"] == true {
				books[symbol] = newPlainBook()
			}
			got.addChange(channel, symbol, books[symbol].apply(o["bids"], o["asks"], 0, 1))
		default:
			var words []any
			for _, field := range strings.Fields("id price index size side bid bid_size ask ask_size rate next interval_s reason") {
				if o[field] != nil {
					words = append(words, o[field])
				}
			}
			got.add(channel, symbol, words...)
		}
	}
	return got
}

func (l ledger) compare(t *testing.T, want ledger) {
	t.Helper()
	equal(t, "streams with data", fmt.Sprint(slices.Sorted(maps.Keys(l))), fmt.Sprint(slices.Sorted(maps.Keys(want))))
	for stream, lines := range want {
		equal(t, "objects of "+stream, len(l[stream]), len(lines))
		for i := range min(len(lines), len(l[stream])) {
			if l[stream][i] != lines[i] {
				t.Errorf("object %d of %s = %.300s, want %.300s", i+1, stream, l[stream][i], lines[i])
				break
			}
		}
	}
}

// checkAgainst decodes a capture for the symbols that the oracle finds in it, unless some are given.
func checkAgainst(t *testing.T, oracle func(ledger) func(loose), path, venue, symbols, channels string) []loose {
	want := ledger{}
	take := oracle(want)
	for _, f := range framesOf(t, path) {
		if f.Kind == frame.Data {
			take(parseLoose(t, f.Data))
		}
	}
	if symbols == "" {
		for stream := range want {
			symbols += stream[strings.Index(stream, ":")+1:] + ","
		}
	}
	objects := decodeLoose(t, path, venue, symbols, channels)
	for _, o := range objects {
		if o["state"] == "stale" {
			t.Errorf("%s went stale: %s", o["stream"], o["reason"])
		}
	}
	equal(t, "the oracle found data", len(want) > 0, true)
	ledgerOf(t, venue, objects).compare(t, want)
	return objects
}

var futuresCaptures = []struct {
	name, symbols string
	sharedIDs     int
}{
	{"binance-futures/derivatives/btcusdt-2024-08-08", "BTC-USDT", 76},
	{"binance-futures/derivatives/four-symbols-2021-07-22", "AKRO-USDT,CTK-USDT,KEEP-USDT,SUSHI-USDT", 50},
}

func TestRecordedTrafficOfDerivativesGivesWhatTheOraclesWorkOut(t *testing.T) {
	t.Parallel()
	for _, c := range futuresCaptures {
		checkAgainst(t, futuresOracle, capturePath(t, c.name), "binance-futures", c.symbols, "trades,quotes")
	}
	for _, day := range []string{"2021-04-05", "2021-07-22"} {
		checkAgainst(t, deribitOracle, capturePath(t, "deribit/derivatives/options-"+day), "deribit", "", "trades,book,"+figureChannels)
	}
	checkAgainst(t, bybitOracle, capturePath(t, "bybit/linear-btcusdt-solusdt-2026-08-09"), "bybit", "BTC-USDT,SOL-USDT", figureChannels)

	var trades []string
	for _, o := range checkAgainst(t, hyperliquidOracle, capturePath(t, "hyperliquid/derivatives/btc-2025-01-26"), "hyperliquid", "BTC", "trades,book") {
		if strings.Contains(o["stream"].(string), "trades") {
			trades = append(trades, fmt.Sprint(o["state"], o["flags"]))
		}
	}
	equal(t, "Hyperliquid's trades before live", strings.Join(trades[:33], " "), "waiting<nil>"+strings.Repeat(" <nil> [backfill]", 30)+" <nil> <nil> live<nil>")
}

func TestRecordedTrafficOfBinanceFuturesHasBooksThatEqualBookTicker(t *testing.T) {
	t.Parallel()
	for _, c := range futuresCaptures {
		// Objects carry no update id, so a book is known by the time of the update that has that id.
		path, quotes, ids := capturePath(t, c.name), map[string]string{}, map[string]string{}
		for _, f := range framesOf(t, path) {
			switch d, _ := parseLoose(t, f.Data)["data"].(loose); d["e"] {
			case "bookTicker":
				quotes[fmt.Sprint(d["s"], d["u"])] = strings.Join([]string{exact(d["b"]), exact(d["B"]), exact(d["a"]), exact(d["A"])}, " ")
			case "depthUpdate":
				ids[fmt.Sprint(d["s"], time.Unix(0, f.Time).UTC().Format(time.RFC3339Nano))] = fmt.Sprint(d["s"], d["u"])
			}
		}
		books, shared := map[string]plainBook{}, 0
		for _, o := range decodeLoose(t, path, "binance-futures", c.symbols, "book") {
			symbol := strings.ReplaceAll(strings.TrimPrefix(o["stream"].(string), "binance-futures:book:"), "-", "")
			if equal(t, "the book is stale", o["state"] == "stale", false); o["type"] != "book" {
				continue
			}
			if o["snapshot"] == true {
				books[symbol] = newPlainBook()
			}
			books[symbol].apply(o["bids"], o["asks"], 0, 1)
			if id := ids[fmt.Sprint(symbol, o["received"])]; quotes[id] != "" {
				shared++
				equal(t, "the top at "+id, books[symbol].top(), quotes[id])
			}
		}
		equal(t, "shared ids in "+c.name, shared, c.sharedIDs)
	}
}

func TestRecordedTrafficOfSingleFramesMeansTheSameAtEveryVenue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		capture, venue, symbols string
		want                    ledger
	}{
		{"binance-futures/derivatives/specimens", "binance-futures", "BTC-USDT,ETH-USDT,BTC-BUSD-210129", ledger{
			"mark:BTCUSDT":        {"8291.34697815", "11857.56 11851.86949091"},
			"funding:BTCUSDT":     {"0.0001 1569916800000", "0.0001564 1597564800000"},
			"mark:BTCBUSD_210129": {"31799.2773 31307.034"},
		}},
		{"rest/binance-futures/trades-candles-funding", "binance-futures", "BTC-USDT", ledger{"open_interest:BTCUSDT": {"83782.317"}}},
		{"okx/derivatives/specimens", "okx", "BTC-USDT-SWAP,WNCG-USDT-SWAP,SOS-USDT-SWAP,XRP-USD-230929", ledger{
			"trades:BTC-USDT-SWAP":         {"148266905 48938.5 5 buy"},
			"quotes:BTC-USDT-SWAP":         {"38632.3 990 38632.4 727"},
			"mark:WNCG-USDT-SWAP":          {"2.1729"}, // its index comes once the mark is three turns old
			"funding:WNCG-USDT-SWAP":       {"0.00048105 1640131200000"},
			"open_interest:WNCG-USDT-SWAP": {"644195"},
			"liquidations:XRP-USD-230929":  {"0.55205 39 buy"},
		}},
		{"bybit/derivatives/specimens", "bybit", "BTC-USD,BTC-USDU23,PIPPIN-USDT", ledger{
			"mark:BTCUSDU23":          {"29023.6 28566.94"},
			"open_interest:BTCUSDU23": {"2273588"},
			"mark:BTCUSD":             {"28560 28566.94"},
			"funding:BTCUSD":          {"0.0001 1680681600000"},
			"open_interest:BTCUSD":    {"224868338", "224868337"},
			"trades:BTCUSD": {
				"0cbf2330-952d-5d03-a462-4bf826c867af 28560.5 5823 buy", "912e56de-9ed6-5f4f-9421-f0ff5a42d84a 28560.5 3 buy",
				"cb558b74-cf72-5157-b53b-93944db336ad 28560.5 5593 buy",
			},
			"liquidations:PIPPINUSDT": {"0.02456 2846 buy"},
		}},
		{"deribit/derivatives/specimens", "deribit", "BTC-PERPETUAL", ledger{
			"mark:BTC-PERPETUAL":          {"10094.1 10091.15", "8304.39 8305.94"},
			"funding:BTC-PERPETUAL":       {"0 28800"},
			"open_interest:BTC-PERPETUAL": {"66128281", "84844461"},
			"quotes:BTC-PERPETUAL":        {"9600.5 162800 9601 49710"},
			"trades:BTC-PERPETUAL": {
				"39355898 9598.5 2000 sell", "39355899 9598.5 50 sell", "trade ids skipped", "66460463 4469.5 1120 sell", "trade ids skipped", "66460626 4458.5 2500 buy",
			},
			"liquidations:BTC-PERPETUAL": {"4469.5 1120 sell", "4458.5 2500 sell"},
		}},
		{"hyperliquid/derivatives/specimens", "hyperliquid", "SHIA,MOODENG,@162", ledger{
			"book:SHIA":             {"map[] map[]"},
			"mark:MOODENG":          {"0.19963 0.1995"},
			"funding:MOODENG":       {"0.00004863 3600"},
			"open_interest:MOODENG": {"9308730"},
			"quotes:@162":           {"0.97925 4144.6 0.97934 50"},
		}},
	} {
		t.Run(c.capture, func(t *testing.T) {
			channels := "trades,quotes,book," + figureChannels
			if c.venue != "hyperliquid" {
				channels += ",liquidations"
			}
			ledgerOf(t, c.venue, decodeLoose(t, capturePath(t, c.capture), c.venue, c.symbols, channels)).compare(t, c.want)
		})
	}
}

// streamed writes values that have a stream's shape as the frames of a capture.
func streamed(t *testing.T, wrapper string, values ...any) string {
	var frames []frame.Frame
	for _, value := range values {
		text, err := json.Marshal(value)
		must(t, err)
		frames = append(frames, frame.Frame{Time: time.Now().UnixNano(), Data: fmt.Appendf(nil, wrapper, text)})
	}
	return writeCapture(t, frames)
}

func TestRecordedTrafficInTheShapeOfAStreamIsReadAsOne(t *testing.T) {
	t.Parallel()
	reply := func(name string, i int) loose {
		frames := framesOf(t, capturePath(t, name))
		return parseLoose(t, frames[(i+len(frames))%len(frames)].Data)
	}
	var contexts []any
	for _, dex := range reply("hyperliquid/derivatives/all-contexts-2026-05", 0)["data"].(loose)["ctxs"].([]any) {
		for _, ctx := range dex.([]any)[1].([]any) {
			contexts = append(contexts, loose{"coin": fmt.Sprint("C", len(contexts)), "ctx": ctx})
		}
	}
	equal(t, "contexts", len(contexts), 412)
	checkAgainst(t, hyperliquidOracle, streamed(t, `{"channel":"activeAssetCtx","data":%s}`, contexts...), "hyperliquid", "", figureChannels)
	checkAgainst(t, hyperliquidOracle, streamed(t, `{"channel":"l2Book","data":%s}`, reply("rest/hyperliquid/info-2023-07-17", -1)), "hyperliquid", "", "book")

	trades := reply("rest/deribit/trades-and-candles-2025-12", 0)["result"].(loose)["trades"]
	checkAgainst(t, deribitOracle, streamed(t, `{"params":{"channel":"trades.ETH-PERPETUAL.100ms","data":%s}}`, trades), "deribit", "", "trades")
}

func TestRecordedTrafficListsOnlyNamesThatCanBeTyped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ capture, venue, list, name string }{
		{"rest/deribit/instruments-2022-05", "deribit", "result", "instrument_name"},
		{"rest/hyperliquid/info-2023-07-17", "hyperliquid", "universe", "name"},
	} {
		v, _ := catalog.Lookup(c.venue)
		for _, item := range parseLoose(t, framesOf(t, capturePath(t, c.capture))[0].Data)[c.list].([]any) {
			name := item.(loose)[c.name].(string)
			if got, err := v.Canonical(strings.ToLower(name)); got != name {
				t.Errorf("%s typed in lower case is %q, %v", name, got, err)
			}
		}
	}
}
