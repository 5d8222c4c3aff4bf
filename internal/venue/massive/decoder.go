package massive

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A few dozen scopes are in use at a time. Any beyond these bounds are not kept.
const maxScopes, maxScopeBytes = 1024, 64

// maxPaused is above the number of US stocks, and maxTickerBytes above the length of any ticker.
const maxPaused, maxTickerBytes = 50_000, 32

type decoder struct {
	// scopes holds each scope's text, so that a trade costs no allocation.
	scopes map[string]string
	// paused holds the symbols whose quotes have shown a trading pause, and not yet its end.
	paused map[string]bool
}

func newDecoder(venue.Options) venue.Decoder {
	return scan.NewDecoder((&decoder{scopes: map[string]string{}, paused: map[string]bool{}}).translate)
}

func (d *decoder) translate(dst *event.List, root scan.Value, _ string) {
	for item := range root.Items() {
		switch item.Get("ev").String() {
		case "T":
			d.trade(dst, item)
		case "Q":
			d.pause(dst, item)
			quote(dst, item)
		}
	}
}

func (d *decoder) trade(dst *event.List, item scan.Value) {
	e := dst.Add(event.Trade, market.Trades, item.Get("sym").Text())
	e.ID, e.Exchange, e.Conditions = item.Get("i").String(), item.Get("x").String(), item.Get("c").Codes()
	size := item.Get("ds")
	if size.String() == "" {
		size = item.Get("s") // whole shares, so 0 or absent for less than one
	}
	e.Price, e.Size = item.Get("p").Decimal(), size.DecimalOrZero()
	made, reported := item.Get("pt").Time(), item.Get("t").Time()
	e.Time, e.Late = cmp.Or(reported, made), event.IsLate(made, reported)
	e.Scope = d.scope(e.Exchange, item.Get("trfi").String(), e.Time)
	item.Finish(dst)
}

// scope names the span within which a ticker's trade ids are unique: an exchange, a reporting facility
// and a trading day. The hour stands in for the day, since Massive does not say at which hour ids
// start over, and a repeat has the time of its original.
func (d *decoder) scope(exchange, facility string, when int64) string {
	var memory [maxScopeBytes]byte
	key := append(append(memory[:0], exchange...), '/')
	key = append(append(key, facility...), '/')
	key = strconv.AppendInt(key, when/int64(time.Hour), 10)
	if known, ok := d.scopes[string(key)]; ok {
		return known
	}
	if len(d.scopes) == maxScopes {
		clear(d.scopes)
	}
	scope := string(key)
	if len(scope) <= maxScopeBytes {
		d.scopes[scope] = scope
	}
	return scope
}

// limitPause is the condition of a quote during a limit-up/limit-down pause.
const limitPause = "43"

func isRegular(condition string) bool {
	return condition == "" || condition == "0" || condition == "1" || condition == "2"
}

// pause begins or ends a halt, if a quote's condition does.
func (d *decoder) pause(dst *event.List, item scan.Value) {
	condition := item.Get("c").String()
	if condition != limitPause && len(d.paused) == 0 {
		return
	}
	symbol := item.Get("sym").String()
	if symbol == "" || symbol == market.Any || len(symbol) > maxTickerBytes {
		return
	}
	switch {
	case condition == limitPause:
		if len(d.paused) < maxPaused {
			d.paused[strings.Clone(symbol)] = true
			e := dst.Add(event.Halt, "", symbol)
			e.Reason, e.Time = "LULD trading pause", item.Get("t").Time()
		}
	case isRegular(condition):
		if d.paused[symbol] {
			delete(d.paused, symbol)
			dst.Add(event.Resume, "", symbol)
		}
	}
}

// quote leaves out the number q, which can repeat and go backwards.
func quote(dst *event.List, item scan.Value) {
	e := dst.Add(event.Quote, market.Quotes, item.Get("sym").Text())
	e.Irregular = !isRegular(item.Get("c").String())
	e.Bid, e.Exchange = side(item.Get("bp"), item.Get("bs"), item.Get("bx"))
	e.Ask, e.AskExchange = side(item.Get("ap"), item.Get("as"), item.Get("ax"))
	e.Time = item.Get("t").Time()
	item.Finish(dst)
}

// side is empty where the price is left out, though the exchange may not be.
func side(price, size, exchange scan.Value) (market.Level, string) {
	if !price.Present() {
		return market.Level{}, ""
	}
	return market.Level{Price: price.Decimal(), Size: size.DecimalOrZero()}, exchange.String()
}
