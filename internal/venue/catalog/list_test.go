package catalog_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/market"
)

// brief is an instrument's JSON without its keys and quotes.
func brief(in *instrument.Instrument) string {
	text, _ := json.Marshal(in)
	return strings.NewReplacer(`"`, "", ",", " ").Replace(regexp.MustCompile(`"\w+":|[{}]`).ReplaceAllString(string(text), ""))
}

// totals counts a list's instruments and those that trade, and adds up their ticks, lots and contract sizes.
func totals(list *instrument.List) string {
	var trading int
	var sums [3]big.Rat
	for _, in := range list.All {
		if in.Trading {
			trading++
		}
		for i, d := range []market.Decimal{in.TickSize, in.LotSize, in.ContractSize} {
			term, _ := new(big.Rat).SetString(d.String())
			sums[i].Add(&sums[i], term)
		}
	}
	text := fmt.Sprint(len(list.All), trading)
	for i := range sums {
		places, _ := sums[i].FloatPrec()
		text += " " + sums[i].FloatString(places)
	}
	return text
}

type recordedReply struct{ URL, Request, Data string }

func recordedLists(t *testing.T, name string) (replies []recordedReply) {
	file, err := os.Open(filepath.Join(venuetest.CaptureFolder(t), name+".jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	isList, lines := regexp.MustCompile(`exchangeInfo|products|AssetPairs|instruments|"meta"`), bufio.NewScanner(plain)
	for lines.Buffer(nil, 8<<20); lines.Scan(); {
		var reply recordedReply
		if json.Unmarshal(lines.Bytes(), &reply) == nil && isList.MatchString(reply.URL+reply.Request) {
			replies = append(replies, reply)
		}
	}
	return replies
}

// answerFrom stands in for what a recorder did not ask, or asked in several requests.
func answerFrom(replies []recordedReply) func(venue.Request) ([]byte, error) {
	return func(r venue.Request) ([]byte, error) {
		asked, _ := url.Parse(r.Path)
		switch {
		case strings.Contains(r.Path, "/underlying"):
			return []byte(`{"code":"0","data":[["BTC-USD","ETH-USD"]]}`), nil
		case strings.Contains(r.Path, "tokenized"):
			return []byte(`{"error":[],"result":{}}`), nil
		case strings.Contains(r.Path, "get_instruments"):
			var all []json.RawMessage
			for _, reply := range replies {
				var one struct{ Result []json.RawMessage }
				_ = json.Unmarshal([]byte(reply.Data), &one)
				all = append(all, one.Result...)
			}
			return json.Marshal(map[string]any{"result": all})
		case strings.Contains(r.Body, "perpDexs"), strings.Contains(r.Body, "spotMeta"):
			return nil, &venue.NotOffered{}
		}
		for _, reply := range replies {
			if recorded, _ := url.Parse(reply.URL); recorded.Path == asked.Path && (len(replies) == 1 || recorded.RawQuery == asked.RawQuery) {
				return []byte(reply.Data), nil
			}
		}
		return nil, fmt.Errorf("%s was not recorded", r.Path)
	}
}

// The totals were worked out from the raw replies with Python's decimal module, and the samples read off them.
func TestListsInRecordedTraffic(t *testing.T) {
	for name, want := range map[string][]string{
		"binance/four-symbols-2021-10-12":    {"1695 1262 75.85354812 724.968669 0", "ETH-BTC ETHBTC spot ETH BTC 0.000001 0.0001 base true"},
		"binance/us-four-symbols-2021-10-12": {"121 117 0.26178637 15.758536 0", "BTC-USD BTCUSD spot BTC USD 0.01 0.000001 base true"},
		"coinbase/five-symbols-2021-04-17":   {"162 162 0.2363508 25.68427524 0", "SKL-EUR SKL-EUR spot SKL EUR 0.0001 0.1 base true"},
		"bybit/spot-btcusdt-2026-08-09":      {"557 557 8.1726246123011 71.146835 0", "BTC-USDT BTCUSDT spot BTC USDT 0.1 0.000001 base true"},
		"bybit/linear-btcusdt-solusdt-2026-08-09": {
			"800 800 5.24557151 3130.0091 0", "0G-USDT 0GUSDT perpetual 0G USDT 0.0001 0.1 base true", "BTC-PERP BTCPERP perpetual BTC USDC 0.1 0.001 base true",
			"BTC-USDT-14AUG26 BTCUSDT-14AUG26 future BTC USDT 0.1 0.001 base 2026-08-14T08:00:00Z true",
		},
		"okx/books-2022-05-13": {
			"1479 1479 6.746202143565 1008.4467531 2005111117.9911", "BTC-USDT BTC-USDT spot BTC USDT 0.1 0.00000001 base true",
			"BTC-USD-SWAP BTC-USD-SWAP perpetual BTC USD 0.1 1 contracts 100 USD true",
			"BTC-USD-220520 BTC-USD-220520 future BTC USD 0.1 1 contracts 100 USD 2022-05-20T08:00:00Z true",
			"BTC-USD-220514-22000-C BTC-USD-220514-22000-C option BTC USD 0.0005 1 contracts 0.1 BTC 2022-05-14T08:00:00Z true",
		},
		"okx/books-l2-tbt-2022-02-27":                         {"1283 1283 7.680258432543 786.45566651 2004110894.5911"},
		"binance-futures/derivatives/four-symbols-2021-07-22": {"122 121 1.795478 70.277 0", "BTC-USDT BTCUSDT perpetual BTC USDT 0.01 0.001 base true"},
		"deribit/derivatives/options-2021-07-22": {
			"824 824 4.804 545 896", "BTC-PERPETUAL BTC-PERPETUAL perpetual BTC USD 0.5 10 quote 10 USD true",
			"BTC-24SEP21-40000-P BTC-24SEP21-40000-P option BTC BTC 0.0005 0.1 base 1 BTC 2021-09-24T08:00:00Z true",
		},
		"rest/deribit/instruments-2022-05": {
			"193 193 1.36642 466.331 466.331", "SOL_USDC-PERPETUAL SOL_USDC-PERPETUAL perpetual SOL USDC 0.01 0.1 base 0.1 SOL true",
			"SOL-24JUN22 SOL-24JUN22 future SOL USD 0.01 10 quote 10 USD 2022-06-24T08:00:00Z true",
		},
		"rest/hyperliquid/info-2023-07-17": {"28 28 0 6.36211 0", "BTC BTC perpetual BTC USDC 0.00001 base true"},
		"rest/kraken/asset-pairs-2021-04-17": {
			"293 293 9.4231956542 0.00000293 0", "AAVE-AUD AAVE/AUD spot AAVE AUD 0.01 0.00000001 base true",
			"DOGE-USD DOGE/USD spot DOGE USD 0.0000001 0.00000001 base true",
		},
		"rest/kraken/xbtusdt-trades-and-candles-2025-11-10": {"1 1 0.1 0.00000001 0", "BTC-USDT BTC/USDT spot BTC USDT 0.1 0.00000001 base true"},
	} {
		t.Run(name, func(t *testing.T) {
			venueName, _, _ := strings.Cut(strings.TrimPrefix(name, "rest/"), "/")
			v, _ := catalog.Lookup(venueName)
			list, err := v.ReadList(venue.ListOptions{URL: v.URL}, answerFrom(recordedLists(t, name)))
			if err != nil {
				t.Fatal(err)
			}
			if got := totals(list); got != want[0] {
				t.Errorf("totals = %s, want %s", got, want[0])
			}
			for _, sample := range want[1:] {
				if got := brief(list.Get(strings.Fields(sample)[0])); got != sample {
					t.Errorf("got %s, want %s", got, sample)
				}
			}
		})
	}
}

// An inventedList is the requests that a venue must be sent, each followed by its reply, and the outcome.
type inventedList struct {
	venue, url string
	exchange   []string
	want       string
}

const (
	bybitInverse = "/v5/market/instruments-info?category=inverse&"
	okxPublic    = "/api/v5/public/"
	okxNothing   = `{"code":"0","data":[]}`
)

var inventedLists = []inventedList{
	{"binance", "", []string{"/api/v3/exchangeInfo", `{"symbols":[{"symbol":"ABUSDT","status":"BREAK","baseAsset":"AB","quoteAsset":"USDT",` +
		`"filters":[{"filterType":"PRICE_FILTER","tickSize":"soon"}]},{"symbol":"OTHER","baseAsset":"A","quoteAsset":"B"},{"symbol":"*B","baseAsset":"*","quoteAsset":"B"}]}`},
		"AB-USDT ABUSDT spot AB USDT base false"},
	{"binance", "", []string{"/api/v3/exchangeInfo", `{"symbols":[]}`}, "it is empty"},
	{"binance", "", []string{"/api/v3/exchangeInfo", `[1]`}, "the reply to /api/v3/exchangeInfo is not a list of instruments: it has an unexpected array at byte 1"},
	{"coinbase", "", []string{"/products", `[{"id":"A-B","status":"delisted"},{"id":"A-C","status":"online","trading_disabled":true},{"id":"A-D","status":"online","cancel_only":true}]`},
		"A-B A-B spot base false; A-C A-C spot base false; A-D A-D spot base true"},
	{"kraken", "", []string{
		"/0/public/AssetPairs", `{"error":[],"result":{"XETHXXBT":{"wsname":"ETH/XBT","tick_size":"0.00005","pair_decimals":5,"status":"delisted"}}}`,
		"/0/public/AssetPairs?aclass_base=tokenized_asset", `{"error":[],"result":{"AAPLxUSD":{"wsname":"AAPLx/USD","lot_decimals":0,"status":"post_only"}}}`,
	}, "AAPLx-USD AAPLx/USD spot AAPLx USD 1 base true; ETH-BTC ETH/BTC spot ETH BTC 0.00005 base false"},
	{"kraken", "", []string{"/0/public/AssetPairs", `{"error":["EService:Busy"]}`}, "kraken says EService:Busy"},
	{"okx", "", []string{
		okxPublic + "underlying?instType=OPTION", `{"code":"51000"}`, okxPublic + "instruments?instType=SPOT", okxNothing,
		okxPublic + "instruments?instType=SWAP", `{"code":"0","data":[{"instId":"BTC-USD_UM-SWAP","instType":"SWAP","uly":"BTC-USD","ctVal":"0.01","ctMult":"10","ctValCcy":"BTC","state":"preopen"}]}`,
		okxPublic + "instruments?instType=FUTURES", okxNothing,
	}, "BTC-USD_UM-SWAP BTC-USD_UM-SWAP perpetual BTC USD contracts 0.1 BTC false"},
	{"okx", "", []string{okxPublic + "underlying?instType=OPTION", okxNothing, okxPublic + "instruments?instType=SPOT", `{"code":"50011","msg":"Too many"}`},
		"okx says Too many (code 50011)"},
	{"bybit", "wss://stream.bybit.com/v5/public/inverse", []string{
		bybitInverse + "limit=1000", `{"retCode":0,"result":{"nextPageCursor":"first%3DA%26last%3DB","list":[` +
			`{"symbol":"BTCUSD","baseCoin":"BTC","quoteCoin":"USD","contractType":"InversePerpetual","status":"Trading"}]}}`,
		bybitInverse + "cursor=first%3DA%26last%3DB&limit=1000", `{"retCode":0,"result":{"nextPageCursor":"","list":[` +
			`{"symbol":"BTCUSDH27","baseCoin":"BTC","quoteCoin":"USD","contractType":"InverseFutures","status":"Trading","deliveryTime":"1806048000000"}]}}`,
	}, "BTC-USD BTCUSD perpetual BTC USD quote true; BTC-USDH27 BTCUSDH27 future BTC USD quote 2027-03-26T08:00:00Z true"},
	{"bybit", "wss://stream.bybit.com/v5/public/inverse", []string{
		bybitInverse + "limit=1000", `{"retCode":0,"result":{"nextPageCursor":"2","list":[{"symbol":"AB","baseCoin":"A"}]}}`,
		bybitInverse + "cursor=2&limit=1000", `{"retCode":10006,"retMsg":"Too many visits"}`,
	}, "bybit says Too many visits (code 10006)"},
	{"binance-futures", "", []string{"/fapi/v1/exchangeInfo",
		`{"symbols":[{"symbol":"BTCUSDT_270326","status":"TRADING","baseAsset":"BTC","quoteAsset":"USDT","deliveryDate":1806048000000}]}`},
		"BTC-USDT-270326 BTCUSDT_270326 future BTC USDT base 2027-03-26T08:00:00Z true"},
	{"deribit", "", []string{"/api/v2/public/get_instruments?currency=any", `{"result":[{"instrument_name":"BTC-FS-26MAR27_PERP","kind":"future_combo"},` +
		`{"instrument_name":"BTC_USDC","kind":"spot","base_currency":"BTC","counter_currency":"USDC","tick_size":1e-4,"contract_size":1,"is_active":true},` +
		`{"instrument_name":"XRP_USDC-26MAR27-2d5-C","kind":"option","base_currency":"XRP","instrument_type":"reversed","contract_size":1e3}]}`},
		"BTC_USDC BTC_USDC spot BTC USDC 0.0001 base true; XRP_USDC-26MAR27-2d5-C XRP_USDC-26MAR27-2d5-C option XRP base 1000 XRP false"},
	{"deribit", "", []string{"/api/v2/public/get_instruments?currency=any", `{"error":{"code":10028,"message":"too_many_requests"}}`}, "deribit says too_many_requests"},
	{"hyperliquid", "", []string{
		`/info {"type":"meta"}`, `{"universe":[{"name":"kPEPE","szDecimals":0},{"name":"OLD","szDecimals":1,"isDelisted":true}]}`,
		`/info {"type":"spotMeta"}`, `{"tokens":[{"name":"USDC","index":0},{"name":"HYPE","index":150,"szDecimals":2},{"name":"USDH","index":360}],` +
			`"universe":[{"name":"@107","tokens":[150,0]}]}`,
		`/info {"type":"perpDexs"}`, `[null,{"name":"xyz"}]`,
		`/info {"dex":"xyz","type":"meta"}`, `{"collateralToken":360,"universe":[{"name":"xyz:TSLA","szDecimals":3}]}`,
	}, "@107 @107 spot HYPE USDC 0.01 base true; OLD OLD perpetual OLD USDC 0.1 base false; kPEPE kPEPE perpetual kPEPE USDC 1 base true; " +
		"xyz:TSLA xyz:TSLA perpetual TSLA USDH 0.001 base true"},
	{"hyperliquid", "", []string{`/info {"type":"meta"}`, `{"universe":[{"name":"BTC"}]}`, `/info {"type":"spotMeta"}`, `{"tokens":[`},
		"the reply to /info is not a list of instruments: unexpected end of JSON input"},
	{"alpaca", "", []string{"/v2/assets?status=active&asset_class=us_equity key secret", `[{"symbol":"BRK.B","status":"active","tradable":false}]`},
		"BRK.B BRK.B stock BRK.B USD base true"},
}

func TestListsAreAskedForAndReadAsTheVenuesDescribe(t *testing.T) {
	for _, c := range inventedLists {
		v, _ := catalog.Lookup(c.venue)
		exchange := c.exchange
		list, err := v.ReadList(venue.ListOptions{URL: c.url, Key: "key", Secret: "secret"}, func(r venue.Request) ([]byte, error) {
			asked := strings.Join(strings.Fields(r.Path+" "+r.Body+" "+r.Header.Get("APCA-API-KEY-ID")+" "+r.Header.Get("APCA-API-SECRET-KEY")), " ")
			if len(exchange) == 0 || asked != exchange[0] || r.Weight == 0 || v.Limits.REST.Count == 0 {
				t.Fatalf("%s was asked for %s, with a weight of %d in %v; want one in a budget, and the first of %q", c.venue, asked, r.Weight, v.Limits.REST, exchange)
			}
			reply := exchange[1]
			exchange = exchange[2:]
			return []byte(reply), nil
		})
		got := []string{fmt.Sprint(err)}
		if err == nil {
			got = nil
			for i := range list.All {
				got = append(got, brief(&list.All[i]))
			}
		}
		if strings.Join(got, "; ") != c.want || len(exchange) > 0 {
			t.Errorf("%s gave %q and left out %q, want %s", c.venue, got, exchange, c.want)
		}
	}
}

func TestPagesThatNeverEndAreGivenUp(t *testing.T) {
	v, _ := catalog.Lookup("bybit")
	_, err := v.ReadList(venue.ListOptions{}, func(venue.Request) ([]byte, error) { return []byte(`{"result":{"nextPageCursor":"1"}}`), nil })
	if want := "it has over 100 pages"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func FuzzList(f *testing.F) {
	for _, c := range inventedLists {
		for i := 1; i < len(c.exchange); i += 2 {
			f.Add(c.exchange[i])
		}
	}
	f.Fuzz(func(t *testing.T, reply string) {
		for _, name := range catalog.Names() {
			v, _ := catalog.Lookup(name)
			if v.List == nil || v.Simulated {
				continue
			}
			list, err := v.ReadList(venue.ListOptions{}, func(venue.Request) ([]byte, error) { return []byte(reply), nil })
			if err != nil {
				continue
			}
			var sent []instrument.Instrument
			text, err := json.Marshal(list.All)
			if err != nil || json.Unmarshal(text, &sent) != nil || instrument.NewList(name, sent).Digest != list.Digest {
				t.Errorf("%s: the list would not reach another node as it is: %s, %v", name, text, err)
			}
			for _, in := range list.All {
				if id, err := market.ParseStream("x:trades:" + in.Symbol); err != nil || id.IsPattern() || id.Symbol != in.Symbol || in.TickSize.Sign() < 0 {
					t.Errorf("%s lists %+v, which cannot be served", name, in)
				}
			}
		}
	})
}
