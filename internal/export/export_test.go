package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

type levels = venuetest.Levels

func trade(seconds float64, id int, price, size string) string {
	return line(seconds, venuetest.BinanceTradeAt(after(seconds), "AB", id, price, size))
}

func stock(seconds float64, fields string) string {
	return line(seconds, fmt.Sprintf(`[{"S":"IBM","t":%q,%s}]`, after(seconds).Format(time.RFC3339Nano), fields))
}

// expectAllOfDecode checks that each object, other than a book's or a candle, is a row that has all of its fields.
func expectAllOfDecode(t *testing.T, options Options) tables {
	t.Helper()
	all, seen := exported(t, options), map[string]int{}
	must(t, decode.Each(t.Context(), options.Options, func(objects [][]byte) error {
		for _, encoded := range objects {
			var raw map[string]json.RawMessage
			must(t, json.Unmarshal(encoded, &raw))
			fields := map[string]string{}
			for name, value := range raw {
				cell := string(value)
				_ = json.Unmarshal(value, &cell) // what is no string stays JSON
				fields[name] = cell
			}
			id, _ := market.ParseStream(fields["stream"])
			table := string(id.Channel)
			switch fields["type"] {
			case "book", "candle":
				continue
			case "status", "gap":
				table, fields["channel"] = "status", table
			case "cancel", "correction":
				table = fields["type"] + "s"
				fallthrough
			default:
				delete(fields, "type")
			}
			fields["feed"], fields["symbol"] = id.Feed, id.Symbol
			for name, want := range fields {
				if got := all[table][seen[table]][name]; got != want && name != "stream" && name != "epoch" {
					t.Fatalf("%s of row %d of %s = %q, want that of %s", name, seen[table], table, got, encoded)
				}
			}
			seen[table]++
		}
		return nil
	}))
	for table, rows := range all {
		if len(rows) != seen[table] && table != "books" && table != "candles" {
			t.Errorf("%s has %d rows, want %d", table, len(rows), seen[table])
		}
	}
	return all
}

func TestStocksKeepEveryFieldAndTheirAmendmentsStandApart(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format Format) {
		all := expectAllOfDecode(t, optionsFor(t, format, "alpaca", "IBM",
			stock(1, `"T":"t","i":18446744073709551615,"x":"N","p":180.2512,"s":30,"c":[" ","@"]`),
			stock(2, `"T":"t","i":2,"x":"é\"\n,","p":250,"s":1`),
			stock(3, `"T":"q","bx":" ","bp":0,"bs":0,"ax":"V","ap":11.5,"as":300`),
			stock(4, `"T":"c","x":"N","oi":2,"op":250,"os":1,"ci":3,"cp":180.2,"cs":1,"cc":["@"]`),
			stock(5, `"T":"x","i":3,"x":"N","p":180.2,"s":1,"a":"C"`)))
		all.expect(t, "trades", "id conditions flags", `18446744073709551615 [" ","@"] _`, `2 _ ["jump"]`)
		all.expect(t, "quotes", "bid ask ask_exchange", "_ 11.5 V")
		all.expect(t, "corrections", "replaces id", "2 3")
		all.expect(t, "cancels", "id", "3")
	})
}

func TestChannelsOfFiguresHaveTablesAndThoseWithNoDataEmptyOnes(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format Format) {
		options := optionsFor(t, format, "binance-futures", "ETH-USDC",
			line(1, `{"e":"markPriceUpdate","E":1767623401000,"s":"ETHUSDC","p":"3120.1","r":"-0.0000123456789012345","T":1767628800000}`),
			line(2, `{"e":"forceOrder","o":{"s":"ETHUSDC","S":"SELL","q":"5","p":"3090","ap":"3101.5","z":"4","T":1767623402000}}`))
		options.Channels = options.Venue.Channels
		all := expectAllOfDecode(t, options)
		all.expect(t, "mark", "price index", "3120.1 _")
		all.expect(t, "funding", "rate next", "-0.0000123456789012345 5400")
		all.expect(t, "liquidations", "side price", "sell 3101.5")
		all.expect(t, "open_interest", "size")
	})
}

func TestEveryChannelAndFormHasItsColumns(t *testing.T) {
	for _, c := range channel.Table {
		if len(c.Fields) == 0 && c.Keeps != channel.Book && ownColumns[c.Name] == nil {
			t.Errorf("%s lists no fields, and is not in ownColumns", c.Name)
		}
		for _, f := range c.Fields {
			if _, known := kindOfForm[f.Form]; !known {
				t.Errorf("the form of %s.%s is not in kindOfForm", c.Name, f.Name)
			}
		}
	}
}

func TestWindowsThatAdjoinHaveEachTradeOnceAndGapsHaveTheirTime(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format Format) {
		options := optionsFor(t, format, "binance", "A-B",
			line(0, venuetest.BinanceQuote("AB", 1, "4", "1", "6", "1")), trade(1, 1, "5", "1"), trade(3, 2, "5", "1"), trade(4, 6, "5", "1"))
		options.Window = recording.Window{From: after(2).UnixNano()}
		all := exported(t, options)
		all.expect(t, "trades", "id", "2", "6")
		all.expect(t, "quotes", "received snapshot", "0 true")
		all["status"] = slices.DeleteFunc(all["status"], func(row map[string]string) bool { return row["channel"] != "trades" })
		all.expect(t, "status", "type received state missed", "status 1 live _", "gap 4 _ 3", "status 4 ended _")
	})
}

func TestBookSamplesHoldOnlyThePastAndShowWhenTheBookIsLost(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format Format) {
		options := optionsFor(t, format, "binance", "A-B",
			trade(-3, 1, "10", "1"),
			line(0.1, venuetest.BinanceSnapshot(1, levels{{"10", "1"}, {"9", "2"}, {"8", "3"}}, levels{{"11", "4"}})),
			line(0.9, venuetest.BinanceDepth("AB", 2, 2, levels{{"10", "5"}}, nil)),
			line(1, venuetest.BinanceDepth("AB", 3, 3, levels{{"9", "0"}}, nil)),
			line(7.5, venuetest.BinanceDepth("AB", 9, 9, nil, nil)),
			trade(20, 2, "10", "1"))
		exported(t, options).expect(t, "books", "sampled state received level bid bid_size ask ask_size",
			"1 live 0.9 1 10 5 11 4", "1 live 0.9 2 9 2 _ _", "2 live 1 1 10 5 11 4", "2 live 1 2 8 3 _ _", "8 stale _ 1 _ _ _ _")

		options.Overwrite, options.BookDepth, options.Window = true, 1, recording.Window{From: after(3).UnixNano(), To: after(5).UnixNano()}
		exported(t, options).expect(t, "books", "sampled state bid", "3 live 10", "5 ended 10")
	})
}

func TestEachCandleHasOneRowWithItsLastVersion(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format Format) {
		var lines, want []string
		for second := range 100 {
			lines = append(lines, stock(float64(second), fmt.Sprintf(`"T":"t","i":%d,"x":"N","p":5,"s":2`, second+1)))
			want = append(want, fmt.Sprintf("1s %d 2 true", second))
		}
		lines, want[40] = append(lines, stock(99.5, `"T":"x","i":41,"x":"N","p":5,"s":2,"a":"C"`)), "1s 40 0 true"
		options := optionsFor(t, format, "alpaca", "IBM", lines...)
		options.Candles = []*channel.Channel{channel.CandlesOf(time.Second)}
		exported(t, options).expect(t, "candles", "interval start volume final", want...)
	})
}

func TestCandleThatATradeCameTooLateForIsNotComplete(t *testing.T) {
	var lines []string
	for i, second := range []float64{0, 60, 120, 1800} {
		lines = append(lines, stock(second, fmt.Sprintf(`"T":"t","i":%d,"x":"N","p":5,"s":2`, i+1)))
	}
	lines = append(lines, line(1801, `[{"T":"t","S":"IBM","i":9,"x":"D","p":5,"s":2,"t":"2026-01-05T14:31:30Z"}]`))
	options := optionsFor(t, CSV, "alpaca", "IBM", lines...)
	options.Candles = []*channel.Channel{channel.CandlesOf(time.Minute)}
	all := expectAllOfDecode(t, options)
	all.expect(t, "candles", "start complete", "0 _", "60 _", "120 true", "1800 _")
}

func TestCandlesThatAGapNamesAreNotCompleteHoweverOld(t *testing.T) {
	var trades []string
	for second := range 200 {
		trades = append(trades, stock(float64(second), fmt.Sprintf(`"T":"t","i":%d,"x":"N","p":5,"s":2`, second+1)))
	}
	for last, doubted := range map[string][2]int{
		`"T":"t","i":900,"x":"D","p":5,"s":2,"t":"2026-01-05T14:30:10Z"`:         {10, 11},
		`"T":"x","i":900,"x":"N","p":5,"s":2,"a":"C","t":"2026-01-05T14:33:19Z"`: {0, 140}, // of a trade that is not at hand
	} {
		options := optionsFor(t, CSV, "alpaca", "IBM", append(slices.Clone(trades), line(199.5, `[{"S":"IBM",`+last+`}]`))...)
		options.Candles = []*channel.Channel{channel.CandlesOf(time.Second)}
		want := []string{"0 _"}
		for second := 1; second < 200; second++ {
			complete := second < 199 && (second < doubted[0] || second >= doubted[1])
			want = append(want, fmt.Sprint(second, map[bool]string{true: " true", false: " _"}[complete]))
		}
		exported(t, options).expect(t, "candles", "start complete", want...)
	}
}

func TestParquetColumnGrowsToKeepEveryDigit(t *testing.T) {
	t.Parallel()
	var lines, want []string
	for id, row := range append(slices.Repeat([]string{"5 0.1"}, 600), "5.0000000000001 1", "5.0000000000000000001 99999999999999999999999999.5", "6 1") {
		price, size, _ := strings.Cut(row, " ")
		lines, want = append(lines, trade(1, id+1, price, size)), append(want, row)
	}
	options, warnings := optionsFor(t, Parquet, "binance", "A-B", lines...), ""
	options.Warn = func(warning string) { warnings += warning }
	exported(t, options).expect(t, "trades", "price size", want...)
	if !strings.Contains(warnings, "trades.price is DECIMAL(38,19)") || !strings.Contains(warnings, "trades.size is DECIMAL(38,12)") {
		t.Errorf("warnings = %q, want the two columns' types", warnings)
	}
}

func TestTextInCSVIsNeverAFormula(t *testing.T) {
	for value, want := range map[string]string{
		"=1+1": `"'=1+1"`, "+1": `"'+1"`, "-1": `"'-1"`, "@107": `"'@107"`, "\t =A1": "\"'\t =A1\"", "＝1": `"'＝1"`, "'a": `"''a"`,
		"a;=1": `"a;=1"`, `a",=1`: `"a"",=1"`, "BTC-USDT": `"BTC-USDT"`, "007": `"007"`,
	} {
		if got := string(appendText(nil, []byte(value))); got != want {
			t.Errorf("%q is written as %s, want %s", value, got, want)
		}
	}
	exported(t, optionsFor(t, CSV, "alpaca", "IBM", stock(1, `"T":"t","i":1,"x":"=A1","p":1,"s":1`))).expect(t, "trades", "exchange", "'=A1")
}

func TestFailedExportLeavesTheFolderAsItWas(t *testing.T) {
	t.Parallel()
	for want, last := range map[string]string{
		"x.jsonl:2":     "not JSON\n" + trade(3, 2, "5", "1"),
		"export to CSV": trade(3, 2, "5", "1"+strings.Repeat("0", 30)),
		"interrupted":   "",
	} {
		options := optionsFor(t, Parquet, "binance", "A-B", trade(1, 1, "5", "1"), last)
		old := filepath.Join(options.Folder, "trades.parquet")
		must(t, os.WriteFile(old, []byte("old"), 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		if options.Overwrite = true; last == "" {
			options.Progress = func(int64, int64) { cancel() }
		}
		_, err := Run(ctx, options)
		cancel()
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "no table was written") {
			t.Errorf("error = %s, want %q, and that nothing was written", got, want)
		}
		entries, _ := os.ReadDir(options.Folder)
		if content, _ := os.ReadFile(old); len(entries) != 1 || string(content) != "old" {
			t.Errorf("after %q the folder has %v, and trades has %.20q; want the old table alone", want, entries, content)
		}
	}
}

func TestFileThatAppearsDuringAnExportIsKept(t *testing.T) {
	options := optionsFor(t, CSV, "binance", "A-B", trade(1, 1, "5", "1"))
	options.Progress = func(int64, int64) { must(t, os.WriteFile(filepath.Join(options.Folder, "trades.csv"), nil, 0o600)) }
	if _, err := Run(t.Context(), options); !errors.Is(err, ErrExists) {
		t.Errorf("error = %v, want %v", err, ErrExists)
	}
}

func TestRecordedTrafficIsExportedWhole(t *testing.T) {
	for i, r := range venuetest.Recordings(t)[1:] { // the first is very long, and has nothing that the others lack
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			feed := r.Describe()
			options := optionsFor(t, []Format{Parquet, CSV}[i%2], feed.Venue.Name, "")
			options.Paths, options.Symbols, options.Depth, options.Channels = []string{r.Path}, feed.Symbols, feed.Depth, feed.Venue.Channels
			expectAllOfDecode(t, options)
		})
	}
}
