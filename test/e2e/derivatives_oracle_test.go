package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
)

// The oracles read a venue's frames with encoding/json and math/big, and share no code with the adapters.

type loose = map[string]any

func parseLoose(t *testing.T, text []byte) (value loose) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(t, decoder.Decode(&value))
	return value
}

// exact writes a number, quoted or bare, as the protocol does.
func exact(number any) string {
	r, _ := new(big.Rat).SetString(fmt.Sprint(number))
	return strings.TrimSuffix(strings.TrimRight(r.FloatString(19), "0"), ".")
}

func takerSide(bought bool) string { return map[bool]string{true: "buy", false: "sell"}[bought] }

// A ledger holds, by channel and the venue's symbol, a line for each object or each state of a book.
type ledger map[string][]string

func (l ledger) add(channel string, symbol any, words ...any) {
	key := fmt.Sprint(channel, ":", symbol)
	l[key] = append(l[key], strings.TrimSpace(fmt.Sprintln(words...)))
}

// addChange leaves out a value that equals the last.
func (l ledger) addChange(channel string, symbol any, words ...any) {
	l.add(channel, symbol, words...)
	key := fmt.Sprint(channel, ":", symbol)
	l[key] = slices.Compact(l[key])
}

// A plainBook has sizes by price, for bids and asks.
type plainBook [2]map[string]string

func newPlainBook() plainBook { return plainBook{{}, {}} }

// apply takes each side's levels, and the keys or indexes of a level's price and size.
func (b plainBook) apply(bids, asks, price, size any) plainBook {
	at := func(level, key any) string {
		if i, ok := key.(int); ok {
			return exact(level.([]any)[i])
		}
		return exact(level.(loose)[key.(string)])
	}
	for side, levels := range []any{bids, asks} {
		for _, level := range levels.([]any) {
			if b[side][at(level, price)] = at(level, size); at(level, size) == "0" {
				delete(b[side], at(level, price))
			}
		}
	}
	return b
}

func (b plainBook) String() string { return fmt.Sprint(b[0], b[1]) }

func (b plainBook) top() string {
	byPrice := func(x, y string) int {
		a, _ := new(big.Rat).SetString(x)
		b, _ := new(big.Rat).SetString(y)
		return a.Cmp(b)
	}
	bid, ask := slices.MaxFunc(slices.Collect(maps.Keys(b[0])), byPrice), slices.MinFunc(slices.Collect(maps.Keys(b[1])), byPrice)
	return strings.Join([]string{bid, b[0][bid], ask, b[1][ask]}, " ")
}

func futuresOracle(want ledger) func(loose) {
	return func(frame loose) {
		switch d, _ := frame["data"].(loose); d["e"] {
		case "aggTrade":
			want.add("trades", d["s"], d["a"], exact(d["p"]), exact(d["q"]), takerSide(d["m"] == false))
		case "trade":
			if d["X"] == "MARKET" {
				want.add("trades", d["s"], d["t"], exact(d["p"]), exact(d["q"]), takerSide(d["m"] == false))
			}
		case "bookTicker":
			want.add("quotes", d["s"], exact(d["b"]), exact(d["B"]), exact(d["a"]), exact(d["A"]))
		}
	}
}

func deribitOracle(want ledger) func(loose) {
	books := map[any]plainBook{}
	return func(frame loose) {
		params, _ := frame["params"].(loose)
		d, _ := params["data"].(loose)
		switch kind, _, _ := strings.Cut(fmt.Sprint(params["channel"]), "."); kind {
		case "trades":
			for _, item := range params["data"].([]any) {
				d := item.(loose)
				want.add("trades", d["instrument_name"], d["trade_id"], exact(d["price"]), exact(d["amount"]), d["direction"])
			}
		case "ticker":
			want.addChange("mark", d["instrument_name"], exact(d["mark_price"]), exact(d["index_price"]))
			want.addChange("open_interest", d["instrument_name"], exact(d["open_interest"]))
		case "book":
			if d["type"] == "snapshot" {
				books[d["instrument_name"]] = newPlainBook()
			}
			want.addChange("book", d["instrument_name"], books[d["instrument_name"]].apply(d["bids"], d["asks"], 1, 2))
		}
	}
}

func hyperliquidOracle(want ledger) func(loose) {
	return func(frame loose) {
		switch d, _ := frame["data"].(loose); frame["channel"] {
		case "trades":
			for _, item := range frame["data"].([]any) {
				d := item.(loose)
				want.add("trades", d["coin"], d["tid"], exact(d["px"]), exact(d["sz"]), takerSide(d["side"] == "B"))
			}
		case "l2Book":
			sides := d["levels"].([]any)
			want.addChange("book", d["coin"], newPlainBook().apply(sides[0], sides[1], "px", "sz"))
		case "activeAssetCtx":
			ctx := d["ctx"].(loose)
			want.add("mark", d["coin"], exact(ctx["markPx"]), exact(ctx["oraclePx"]))
			want.add("funding", d["coin"], exact(ctx["funding"]), 3600)
			bothSides, _ := new(big.Rat).SetString(ctx["openInterest"].(string))
			want.add("open_interest", d["coin"], exact(bothSides.Quo(bothSides, big.NewRat(2, 1))))
		}
	}
}

func bybitOracle(want ledger) func(loose) {
	tickers := map[any]loose{}
	return func(frame loose) {
		if !strings.HasPrefix(fmt.Sprint(frame["topic"]), "tickers.") {
			return
		}
		if frame["type"] == "snapshot" {
			tickers[frame["topic"]] = loose{}
		}
		d := tickers[frame["topic"]]
		maps.Copy(d, frame["data"].(loose))
		hours, _ := new(big.Rat).SetString(d["fundingIntervalHour"].(string))
		want.addChange("mark", d["symbol"], exact(d["markPrice"]), exact(d["indexPrice"]))
		want.addChange("funding", d["symbol"], exact(d["fundingRate"]), d["nextFundingTime"], exact(hours.Mul(hours, big.NewRat(3600, 1))))
		want.addChange("open_interest", d["symbol"], exact(d["singleOpenInterest"]))
	}
}
