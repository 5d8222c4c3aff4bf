package alpaca

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

func newDecoder(venue.Options) venue.Decoder { return scan.NewDecoder(translate) }

func translate(dst *event.List, root scan.Value, _ string) {
	for item := range root.Items() {
		switch item.Get("T").String() {
		case "t":
			trade(dst, event.Trade, item)
		case "x":
			trade(dst, event.Cancel, item)
		case "c":
			correction(dst, item)
		case "q":
			quote(dst, item)
		case "s":
			status(dst, item)
		}
	}
}

func trade(dst *event.List, kind event.Kind, item scan.Value) {
	e := dst.Add(kind, market.Trades, item.Get("S").Text())
	e.ID, e.Exchange, e.Conditions = item.Get("i").String(), item.Get("x").String(), item.Get("c").Codes()
	e.Price, e.Size = item.Get("p").Decimal(), item.Get("s").Decimal()
	e.Time, e.VolumeOnly = item.Get("t").Time(), isAveragePrice(e, item)
	item.Finish(dst)
}

func correction(dst *event.List, item scan.Value) {
	e := dst.Add(event.Correction, market.Trades, item.Get("S").Text())
	e.Replaces, e.ID = item.Get("oi").Text(), item.Get("ci").String()
	e.Exchange, e.Conditions = item.Get("x").String(), item.Get("cc").Codes()
	e.Price, e.Size = item.Get("cp").Decimal(), item.Get("cs").Decimal()
	e.Time, e.VolumeOnly = item.Get("t").Time(), isAveragePrice(e, item)
	item.Finish(dst)
}

// isAveragePrice reads the code B, which on tape C marks a bunched trade that counts like any other.
func isAveragePrice(e *event.Event, item scan.Value) bool {
	return slices.Contains(e.Conditions, "B") && item.Get("z").String() != "C"
}

func quote(dst *event.List, item scan.Value) {
	e := dst.Add(event.Quote, market.Quotes, item.Get("S").Text())
	e.Bid, e.Exchange = side(item.Get("bp"), item.Get("bs"), item.Get("bx"))
	e.Ask, e.AskExchange = side(item.Get("ap"), item.Get("as"), item.Get("ax"))
	for condition := range item.Get("c").Items() {
		e.Irregular = e.Irregular || condition.String() != "R"
	}
	e.Time = item.Get("t").Time()
	item.Finish(dst)
}

// status reads the codes of every tape, which do not overlap: tapes A and B halt and resume by digit,
// C and O by letter. Q resumes only quoting, so the halt stands.
func status(dst *event.List, item scan.Value) {
	var e *event.Event
	switch item.Get("sc").String() {
	case "2", "H", "P":
		e = dst.Add(event.Halt, "", item.Get("S").Text())
		e.Reason = cmp.Or(item.Get("rm").String(), item.Get("sm").String(), "trading is halted")
	case "3", "T":
		e = dst.Add(event.Resume, "", item.Get("S").Text())
	default:
		return
	}
	e.Time = item.Get("t").Time()
	item.Finish(dst)
}

// side is empty where the price is 0, whatever the size.
func side(price, size, exchange scan.Value) (market.Level, string) {
	if level := (market.Level{Price: price.Decimal()}); !level.Price.IsZero() {
		level.Size = size.Decimal()
		return level, exchange.String()
	}
	return market.Level{}, ""
}
