package conformance

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// Mark returns a mark for a sample. Its index may be "".
func Mark(symbol string, time int64, price, index string) event.Event {
	return figures(market.Marks, symbol, time, figure(price), figure(index))
}

// Funding returns a funding rate for a sample. Its next time may be "", and its interval 0.
func Funding(symbol string, time int64, rate, next string, seconds int64) event.Event {
	var due int64
	if next != "" {
		due = Time(next)
	}
	return figures(market.Funding, symbol, time, figure(rate), event.WholeFigure(due), event.WholeFigure(seconds))
}

// OpenInterest returns an open interest for a sample.
func OpenInterest(symbol string, time int64, size string) event.Event {
	return figures(market.OpenInterest, symbol, time, figure(size))
}

// Liquidation returns a liquidation for a sample.
func Liquidation(symbol string, time int64, side market.Side, price, size string) event.Event {
	return figures(market.Liquidations, symbol, time, event.SideFigure(side), figure(price), figure(size))
}

func figures(channel market.Channel, symbol string, time int64, all ...event.Figure) event.Event {
	return event.Event{Kind: event.Figures, Channel: channel, Symbol: symbol, Time: time, Figures: all}
}

func figure(text string) event.Figure {
	if text == "" {
		return event.Figure{}
	}
	return event.Figure{Given: true, Decimal: Decimal(text)}
}

func (s sample) longFiguresAreRounded(t *testing.T) {
	for _, e := range s.Want {
		if e.Kind != event.Figures {
			return // the numbers of a trade are exact or invalid
		}
	}
	for _, old := range numbers(s.Want) {
		if parse(s.Frame).find(holds(*old)) != nil {
			s.wantReplaced(t, *old, "1.2345678901234567e-5", "0.0000123456789012346")
		}
	}
}

// Absence returns the word that an instrument has no figures on a channel, for a sample.
func Absence(channel market.Channel, symbol string) event.Event {
	var list event.List
	list.AddAbsence(channel, symbol)
	return list.Events[0]
}
