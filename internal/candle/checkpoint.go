package candle

import (
	"slices"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// Save returns a copy of the chart's state that shares no memory with it.
func (ch *Chart) Save() State {
	saved := ch.State
	saved.Journal, saved.Series = slices.Clone(saved.Journal), slices.Clone(saved.Series)
	for i := range saved.Series {
		saved.Series[i].Candles = cloneCandles(saved.Series[i].Candles)
	}
	return saved
}

func cloneCandles(candles []Candle) []Candle {
	candles = slices.Clone(candles)
	for i := range candles {
		if c := &candles[i]; c.Base != nil {
			c.Base = new(*c.Base)
		}
	}
	return candles
}

// Restore takes up a saved state. A series that this lacks, or has damaged, starts after its newest trade.
func (ch *Chart) Restore(saved *State) {
	series, symbol := ch.Series, ch.Symbol
	journal := slices.Clone(saved.Journal[max(len(saved.Journal)-mostPrints, 0):])
	ch.feed.journalled += len(journal) - len(ch.Journal)
	ch.State = *saved
	ch.Series, ch.Symbol, ch.Journal = series, symbol, journal
	for i, own := range series {
		s := Series{Interval: own.Interval, HoleEnd: saved.Newest}
		s.begin(saved.present())
		if at := slices.IndexFunc(saved.Series, func(other Series) bool { return other.Interval == own.Interval && other.isSound() }); at >= 0 {
			s = saved.Series[at]
		}
		s.Candles, s.settled, s.channel, s.slot = cloneCandles(s.Candles), 0, own.channel, own.slot
		s.owesLive = own.owesLive
		series[i] = s
	}
}

func (s *Series) isSound() bool {
	for i := range s.Candles {
		if start := s.Candles[i].Start; start%s.Interval != 0 || i > 0 && start <= s.Candles[i-1].Start {
			return false
		}
	}
	return len(s.Candles) <= MaxKept
}

// Continue takes up the state of another node, whose clock is skew behind, and gives each stream the status
// that it has there.
func (ch *Chart) Continue(out Output, saved *State, skew int64, status record.Status) {
	ch.Restore(saved)
	if ch.Lag != 0 {
		ch.Lag += skew
	}
	if ch.Hole.Open {
		ch.Hole.Until += skew
	}
	for i := range ch.Series {
		s, own := &ch.Series[i], status
		if s.Sent += skew; own.State == market.Live && len(s.Candles) == 0 {
			own.State = market.Quiet
		}
		ch.emit(out, s, &own)
	}
}
