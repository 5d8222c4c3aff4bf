package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A tradingVenue streams trades as one of the venues does. page is how many its REST gives at a time.
type tradingVenue struct {
	symbol string
	page   int64
	frame  func(venuetest.PastTrade) string
}

var tradingVenues = map[string]tradingVenue{
	"binance": {"BTC-USDT", 1000, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"e":"trade","s":"BTCUSDT","t":%s,"p":%q,"q":%q,"T":%d,"m":%t}`, t.ID, t.Price, t.Size, t.Time.UnixMilli(), !t.Buy)
	}},
	"binance-futures": {"BTC-USDT", 1000, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"e":"aggTrade","s":"BTCUSDT","a":%s,"p":%q,"q":%q,"T":%d,"m":%t}`, t.ID, t.Price, t.Size, t.Time.UnixMilli(), !t.Buy)
	}},
	"coinbase": {"BTC-USD", 1000, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"type":"match","product_id":"BTC-USD","trade_id":%s,"price":%q,"size":%q,"side":%q,"time":%q}`,
			t.ID, t.Price, t.Size, t.Side("sell", "buy"), t.Time.Format(time.RFC3339Nano))
	}},
	"kraken": {"BTC-USD", 1000, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"channel":"trade","type":"update","data":[{"symbol":"BTC/USD","trade_id":%s,"price":%s,"qty":%s,"side":%q,"timestamp":%q}]}`,
			t.ID, t.Price, t.Size, t.Side("buy", "sell"), t.Time.Format(time.RFC3339Nano))
	}},
	"okx": {"BTC-USDT", 100, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"arg":{"channel":"trades","instId":"BTC-USDT"},"data":[{"tradeId":%q,"px":%q,"sz":%q,"side":%q,"ts":"%d","count":"1"}]}`,
			t.ID, t.Price, t.Size, t.Side("buy", "sell"), t.Time.UnixMilli())
	}},
	"deribit": {"BTC-PERPETUAL", 1000, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"method":"subscription","params":{"channel":"trades.BTC-PERPETUAL.100ms","data":[`+
			`{"trade_seq":%d,"trade_id":%q,"price":%s,"amount":%s,"direction":%q,"timestamp":%d}]}}`, t.Serial, t.ID, t.Price, t.Size, t.Side("buy", "sell"), t.Time.UnixMilli())
	}},
	"bybit": {"BTC-USDT", 30, func(t venuetest.PastTrade) string {
		return fmt.Sprintf(`{"topic":"publicTrade.BTCUSDT","data":[{"i":%q,"p":%q,"v":%q,"S":%q,"T":%d}]}`, t.ID, t.Price, t.Size, t.Side("Buy", "Sell"), t.Time.UnixMilli())
	}},
}

// A tapedVenue has made the trades from 1 to newest, a millisecond apart from start on.
type tapedVenue struct {
	*venuetest.Venue
	tradingVenue
	name          string
	start         time.Time
	newest, pages atomic.Int64
}

func newTapedVenue(t *testing.T, name string) *tapedVenue {
	v := &tapedVenue{Venue: venuetest.Start(t), tradingVenue: tradingVenues[name], name: name, start: time.Now().Add(-3 * time.Second).Truncate(time.Millisecond).UTC()}
	v.HandleREST(func(w http.ResponseWriter, r *http.Request) {
		if request, ok := venuetest.ReadPageRequest(r); ok {
			v.pages.Add(1)
			fmt.Fprint(w, request.Reply(request.Rows(venuetest.Tape{Oldest: 1, Newest: v.newest.Load(), At: v.trade})))
		}
	})
	return v
}

func (v *tapedVenue) trade(n int64) venuetest.PastTrade {
	id := n
	if v.name == "deribit" { // its ids count the trades of other instruments too
		id *= 3
	}
	return venuetest.PastTrade{
		Serial: n, ID: fmt.Sprint(id), Price: fmt.Sprint(100+n%7, ".5"), Size: fmt.Sprint(n), Buy: n%3 == 0, Time: v.start.Add(time.Duration(n) * time.Millisecond),
	}
}

func (v *tapedVenue) feed(settings ...string) string {
	return fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = %q\nsymbols = [%q]\nchannels = ['trades']\nurl = %q\nmax_lag = '1m'\nbackoff = {min = '5ms', max = '50ms'}\n"+
		"budget = {rest = '1000/s'}\n%s\n", v.name, v.symbol, strings.TrimSuffix(v.URL(), "/stream"), strings.Join(settings, "\n"))
}

func (v *tapedVenue) restURL() string { return fmt.Sprintf("rest_url = %q", v.RESTURL()) }

// stream makes all trades up to n, and sends only that one.
func (v *tapedVenue) stream(conn *venuetest.Conn, n int64) (word string) {
	v.newest.Store(n)
	conn.Send(v.frame(v.trade(n)))
	return "t" + v.trade(n).ID
}

// checkTape requires every trade from first to last, and no other object.
func (v *tapedVenue) checkTape(t *testing.T, got []market.Message, first, last int64, fetched func(n int64) bool) {
	t.Helper()
	if int64(len(got)) != last-first+1 {
		t.Fatalf("got %d objects, want the trades from %d to %d: %.300s", len(got), first, last, daemontest.Words(got))
	}
	for i, m := range got {
		want := v.trade(first + int64(i))
		if m.ID != want.ID || m.Price.String() != want.Price || m.Size.String() != want.Size || string(m.Side) != want.Side("buy", "sell") ||
			!m.Time.Equal(want.Time) || slices.Contains(m.Flags, "backfill") != fetched(want.Serial) {
			t.Fatalf("got %+v, want %+v with backfill %t", m, want, fetched(want.Serial))
		}
	}
}

func TestTradesLostInAReconnectAreFetchedAndTheRecordingReplaysThat(t *testing.T) {
	for name := range tradingVenues {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, folder := newTapedVenue(t, name), t.TempDir()
			d := daemontest.Start(t, v.feed(v.restURL(), "backfill = '20s'", fmt.Sprintf("record = %q", folder)))
			conn, s := accept(v.Venue), d.Subscribe("x:trades:*")
			s.Until(v.stream(conn, 5))
			conn.Drop()
			s.Until("stale")
			next := 5 + v.page + 10
			v.stream(accept(v.Venue), next)
			told := s.Until("live")
			told = told[slices.IndexFunc(told, func(m market.Message) bool { return m.Type != "status" })-1:]
			equal(t, "the status before the repair", told[0].Reason, "fetching the trades that were missed")
			v.checkTape(t, told[1:len(told)-1], 6, next, func(n int64) bool { return n < next })
			equal(t, "pages", v.pages.Load(), map[bool]int64{true: 1, false: 2}[name == "bybit"])
			equal(t, "trades counted as fetched", feedStatus(t, d, "x").Backfilled, uint64(next-6))

			s.Socket.Close()
			must(t, d.Stop())
			var out bytes.Buffer
			must(t, decode.Run(t.Context(), &out, decode.Options{Paths: []string{filepath.Join(folder, "x")}, Warn: func(warning string) { t.Error(warning) }}))
			var decoded []market.Message
			for line := range bytes.Lines(out.Bytes()) {
				var m market.Message
				must(t, json.Unmarshal(line, &m))
				decoded = append(decoded, m)
			}
			at := slices.IndexFunc(decoded, func(m market.Message) bool { return m.Reason == told[0].Reason })
			for i, want := range told {
				got := decoded[at+i]
				got.Epoch, got.Since = want.Epoch, want.Since
				equal(t, "the decoded object", fmt.Sprint(got), fmt.Sprint(want))
			}
		})
	}
}

func TestLossIsAGapAtOnceWhereRESTIsOffOrRefuses(t *testing.T) {
	for name, want := range map[string]string{"no rest_url": "gap(1) t3", "off": "gap(1) t3", "refused": "stale gap(1) t3 live"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newTapedVenue(t, "binance")
			settings := map[string][]string{"off": {v.restURL(), "backfill = '0s'"}, "refused": {v.restURL(), "backfill = '1h'"}}[name]
			if name == "refused" {
				v.HandleREST(http.NotFound)
			}
			d := daemontest.Start(t, v.feed(settings...))
			conn, s := accept(v.Venue), d.Subscribe("x:trades:*")
			v.stream(conn, 1)
			s.Until("live")
			v.stream(conn, 3)
			s.Expect(want)
			equal(t, "pages", v.pages.Load(), 0)
			equal(t, "whether the last error says why", strings.Contains(feedStatus(t, d, "x").LastError, "cannot fetch the trades of BTC-USDT: HTTP 404"), name == "refused")
		})
	}
}
