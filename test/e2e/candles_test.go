package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func figuresOf(c market.Message) string {
	return fmt.Sprintf("%v %v %v %v %v %d final=%t complete=%t", c.Open, c.High, c.Low, c.Close, c.Volume, c.Trades, c.Final, c.Complete)
}

// decodedCandles returns the newest version of each candle, by its start in Unix seconds.
func decodedCandles(t *testing.T, arguments ...string) map[int64]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program(t), append([]string{"decode"}, arguments...)...).Output()
	must(t, err)
	candles := map[int64]string{}
	for line := range bytes.Lines(out) {
		var m market.Message
		if must(t, json.Unmarshal(line, &m)); m.Type == "candle" {
			candles[m.Start.Unix()] = figuresOf(m)
		}
	}
	return candles
}

func captureLine(at time.Time, data string) string {
	return fmt.Sprintf(`{"time":%q,"data":%q}`+"\n", at.UTC().Format(time.RFC3339Nano), data)
}

func saveCapture(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "capture.jsonl")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestRecordedTrafficOfKrakenGivesKrakensOwnCandles(t *testing.T) {
	t.Parallel()
	reader, err := recording.Open(filepath.Join(venuetest.CaptureFolder(t), "rest/kraken/xbtusdt-trades-and-candles-2025-11-10.jsonl.gz"), recording.Options{Conn: 1})
	must(t, err)
	defer reader.Close()
	rows := map[string][]gjson.Result{}
	for f, err := reader.Next(); err == nil; f, err = reader.Next() {
		if f.IsPayload() {
			rows[filepath.Base(strings.Split(f.URL, "?")[0])] = gjson.GetBytes(f.Data, "result.XBTUSDT").Array()
		}
	}
	equal(t, "trades", len(rows["Trades"]), 1000)

	var capture strings.Builder
	for _, row := range rows["Trades"] { // as the stream would have sent them
		at := time.UnixMicro(int64(row.Get("2").Float() * 1e6)).UTC()
		capture.WriteString(captureLine(at.Add(30*time.Millisecond), fmt.Sprintf(
			`{"channel":"trade","type":"update","data":[{"symbol":"BTC/USDT","side":"buy","price":%s,"qty":%s,"trade_id":%s,"timestamp":%q}]}`,
			row.Get("0"), row.Get("1"), row.Get("6"), at.Format(time.RFC3339Nano))))
	}
	got := decodedCandles(t, "--venue", "kraken", "--symbols", "BTC-USDT", "--channels", "candles-1m", saveCapture(t, capture.String()))

	first, last, compared := rows["Trades"][0].Get("2").Int()/60*60, rows["Trades"][999].Get("2").Int()/60*60, 0
	for _, row := range rows["OHLC"] {
		start := row.Get("0").Int()
		if start <= first || start > last || row.Get("7").Int() == 0 {
			continue
		}
		// Nothing shows that the capture's last trade was the last of its minute.
		want := market.Message{Trades: row.Get("7").Uint(), Final: true, Complete: start < last}
		for column, figure := range map[string]*market.Decimal{"1": &want.Open, "2": &want.High, "3": &want.Low, "4": &want.Close, "6": &want.Volume} {
			must(t, figure.UnmarshalText([]byte(row.Get(column).String())))
		}
		equal(t, fmt.Sprint("the candle of ", start), got[start], figuresOf(want))
		compared++
	}
	equal(t, "minutes compared", compared, 273)
	equal(t, "candles, with that of the minute in which the trades begin", len(got), 274)
	equal(t, "that one is incomplete", strings.HasSuffix(got[first], "complete=false"), true)
}

func TestEachVendorsOddLotsAndAveragePricesCountInVolumeAlone(t *testing.T) {
	t.Parallel()
	at := time.Date(2026, 1, 5, 14, 30, 10, 0, time.UTC)
	for vendor, c := range map[string]struct {
		trade string
		// codes are of a regular trade, an odd lot, an average price and an official close.
		codes [4]string
	}{
		"alpaca":  {`[{"T":"t","S":"IBM","i":%d,"x":"N","p":%d,"s":10,"t":"2026-01-05T14:30:10Z",%s}]`, [4]string{`"c":["B"],"z":"C"`, `"c":["@","I"]`, `"c":["B"],"z":"A"`, `"c":["M"]`}},
		"massive": {`[{"ev":"T","sym":"IBM","i":"%d","x":10,"p":%d,"s":10,"t":1767623410000,%s}]`, [4]string{`"c":[14]`, `"c":[37]`, `"c":[2]`, `"c":[15]`}},
		"finnhub": {`{"type":"trade","data":[{"s":"IBM","n":%d,"p":%d,"v":10,"t":1767623410000,%s}]}`, [4]string{`"c":["1"]`, `"c":["1","12"]`, `"c":["3"]`, `"c":["16"]`}},
	} {
		var capture string
		for i, codes := range c.codes {
			capture += captureLine(at, fmt.Sprintf(c.trade, i+1, 100+i, codes))
		}
		got := decodedCandles(t, "--venue", vendor, "--symbols", "IBM", "--candles", "1m", saveCapture(t, capture))
		equal(t, vendor, got[at.Unix()-10], "100 100 100 100 30 3 final=true complete=false")
	}
}

func TestCandlesReachAnEdgeAndComeBackFromTheirRecording(t *testing.T) {
	t.Parallel()
	const stream = "x:candles-1s:BTC-USDT"
	v, folder := binance(t), t.TempDir()
	cluster := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\n", natstest.Start(t, 1, "")[0].Address)
	owner := daemontest.Start(t, cluster+feedOn(v, "x", `candles = ["1000ms"]`, fmt.Sprintf("record = %q", folder)))
	conn, edge := accept(v), daemontest.Start(t, cluster)
	s := edge.Subscribe("x:candles-*:*")
	s.Until("waiting")

	start := time.Now().Truncate(time.Second).Add(-3 * time.Second)
	trade := func(id, second int, price string) {
		conn.Send(venuetest.BinanceTradeAt(start.Add(time.Duration(second)*time.Second), "BTCUSDT", id, price, "0.25"))
	}
	awaitCandle := func(second int64, want string) (m market.Message) {
		for m.Start.Unix() != start.Unix()+second || figuresOf(m) != want {
			m = s.Next()
		}
		return m
	}
	trade(1, 0, "100")
	trade(2, 5, "101")
	trade(3, 5, "102.5")
	trade(4, 6, "103")
	const revised = "101 102.5 99 99 0.75 3 final=true complete=true"
	awaitCandle(6, "103 103 103 103 0.25 1 final=false complete=true")
	trade(5, 5, "99")
	awaitCandle(5, revised)

	for _, d := range []*daemontest.Daemon{owner, edge} {
		last := d.Subscribe(stream).Expect("candle live")[0]
		equal(t, "the start of the last value", last.Start.Unix(), start.Unix()+6)
	}
	must(t, owner.Stop())
	equal(t, "the candle from the recording", decodedCandles(t, folder)[start.Unix()+5], revised)
	equal(t, "candles of another interval", len(decodedCandles(t, "--candles", "1d", folder)) <= 2, true)
}
