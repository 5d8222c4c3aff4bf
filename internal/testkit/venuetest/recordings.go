package venuetest

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue/catalog"
)

// A Recording is one capture of real traffic, and which of its expected results are on tickd's channels.
type Recording struct {
	Name, Path string
	Symbols    string
	Depth      int
	// Aggregated means that its trades are Binance's aggTrade, which tickd passes over.
	Aggregated bool
	// Quotes means that its top_of_book is tickd's quote channel.
	Quotes bool
	// Update is found in each of its book updates, if they have a check that shows a loss.
	Update string
}

var recordings = []Recording{
	{Name: "binance/btcusdt-2024-08-08", Symbols: "BTC-USDT", Quotes: true, Update: "depthUpdate"},
	{Name: "binance/btcusdt-no-snapshot-2026-07-07", Symbols: "BTC-USDT", Quotes: true},
	{Name: "binance/four-symbols-2021-10-12", Symbols: "BLZ-ETH,LRC-BTC,NKN-USDT,RUNE-EUR", Aggregated: true, Quotes: true, Update: `"depthUpdate"`},
	{Name: "binance/us-four-symbols-2021-10-12", Symbols: "COMP-USDT,CRV-USDT,OMG-BUSD,ZRX-USDT", Aggregated: true, Quotes: true, Update: `"depthUpdate"`},
	{Name: "coinbase/btc-usd-2026-07-07", Symbols: "BTC-USD"},
	{Name: "coinbase/five-symbols-2021-04-17", Symbols: "BAND-BTC,CRV-EUR,NMR-EUR,NU-GBP,SKL-USD"},
	{Name: "kraken/eth-usd-depth10-2026-07-07", Symbols: "ETH-USD", Depth: 10, Update: `"book","type":"update"`},
	{Name: "kraken/btc-usd-depth10-2026-08-01", Symbols: "BTC-USD", Depth: 10, Update: `"book","type":"update"`},
	{Name: "kraken/btc-usd-depth25-2026-08-02", Symbols: "BTC-USD", Depth: 25, Update: `"book","type":"update"`},
	{Name: "okx/books-2022-05-13", Symbols: "BTC-USDT,UNI-USD-SWAP", Update: `"action":"update"`},
	{Name: "okx/books-l2-tbt-2022-02-27", Update: `"action":"update"`, Symbols: "BTC-USD-220325-40000-C,ELON-USDT,ETH-USD-220228-3000-C," +
		"ETH-USD-220325-8800-P,ETH-USD-220429-1900-P,ETH-USD-220624-12000-P,ETH-USD-220624-20000-C,PROPS-ETH,UNI-USD-SWAP,ZEN-USDT"},
	{Name: "bybit/spot-btcusdt-2026-08-09", Symbols: "BTC-USDT", Depth: 200, Update: `"topic":"orderbook`},
	{Name: "bybit/linear-btcusdt-solusdt-2026-08-09", Symbols: "BTC-USDT,SOL-USDT", Depth: 200, Update: `"topic":"orderbook`},
	{Name: "bybit/spot-level1-2025-06-13", Symbols: "KCS-USDT,OP-USDC,TUSD-USDT", Quotes: true},
}

// CaptureFolder returns the folder of recorded traffic that TICKD_CAPTURES names, or skips the test.
func CaptureFolder(t testing.TB) string {
	t.Helper()
	return folderIn(t, "TICKD_CAPTURES", "recorded traffic")
}

// DirectFolder returns the folder of direct feeds' own files that TICKD_DIRECT names, or skips the test.
func DirectFolder(t testing.TB) string {
	t.Helper()
	return folderIn(t, "TICKD_DIRECT", "direct feeds' files")
}

func folderIn(t testing.TB, variable, content string) string {
	t.Helper()
	folder := os.Getenv(variable)
	if folder == "" {
		t.Skipf("set %s to a folder of %s", variable, content)
	}
	return folder
}

// Recordings returns the captures in CaptureFolder.
func Recordings(t testing.TB) []Recording {
	t.Helper()
	folder := CaptureFolder(t)
	if found, _ := filepath.Glob(filepath.Join(folder, "*", "*.jsonl.gz")); len(found) != len(recordings) {
		t.Errorf("%s has %d captures, and %d are listed", folder, len(found), len(recordings))
	}
	all := slices.Clone(recordings)
	for i := range all {
		all[i].Path = filepath.Join(folder, all[i].Name+".jsonl.gz")
	}
	return all
}

// Venue returns the name of the venue that was recorded.
func (r Recording) Venue() string { return path.Dir(r.Name) }

// Describe returns a feed with every channel of the recording's symbols.
func (r Recording) Describe() *frame.Description {
	v, _ := catalog.Lookup(r.Venue())
	return &frame.Description{
		Name: v.Name, Venue: v, Symbols: strings.Split(r.Symbols, ","), Channels: v.Channels, Depth: cmp.Or(r.Depth, v.DefaultDepth),
	}
}
