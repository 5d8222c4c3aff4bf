package candle

import (
	"hash/fnv"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
)

// A cancel may take away a candle's high, so the prints must be at hand to count it again. A symbol
// keeps up to mostPrints of them, and once its feed has feedPrints in all, may grow to leastPrints only.
const leastPrints, mostPrints, feedPrints = 32, 8192, 500_000

func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

func (ch *Chart) journal(trade *record.Trade, p Print) {
	if n := len(ch.Journal); n >= mostPrints || n >= leastPrints && ch.feed.journalled >= feedPrints {
		ch.retire()
	}
	p.ID, p.Exchange = hashOf(trade.ID), uint32(hashOf(trade.Exchange))
	ch.Journal = append(ch.Journal, p)
	ch.feed.journalled++
}

// retire moves the oldest print from the journal into the base of its candles.
func (ch *Chart) retire() {
	p := &ch.Journal[0]
	for i := range ch.Series {
		s := &ch.Series[i]
		if place, found := s.find(p.Time); found {
			c := &s.Candles[place]
			if c.Base == nil {
				c.Base = new(Figures)
			}
			c.Base.add(p) // an overflow was seen when the print was first counted
		}
	}
	if ch.Journal = ch.Journal[1:]; len(ch.Journal) == 0 {
		ch.Journal = nil
	}
	ch.feed.journalled--
}

// amend applies a cancel, or a correction to the terms in p. The trade keeps its time.
func (ch *Chart) amend(out Output, amendment *record.Trade, p Print) {
	matches := ch.printsOf(amendment)
	if len(matches) != 1 {
		ch.doubt(out, matches)
		return
	}
	place := matches[0]
	old := ch.Journal[place]
	if amendment.Kind == event.Cancel {
		ch.Journal = slices.Delete(ch.Journal, place, place+1)
		ch.feed.journalled--
	} else {
		p.Time, p.ID, p.Exchange = old.Time, hashOf(amendment.ID), old.Exchange
		ch.Journal[place] = p
	}
	for i := range ch.Series {
		ch.recount(out, &ch.Series[i], old.Time)
	}
}

// printsOf returns the places of the prints that an amendment may mean.
func (ch *Chart) printsOf(amendment *record.Trade) (places []int) {
	id, exchange := hashOf(amendment.ID), uint32(hashOf(amendment.Exchange))
	if amendment.Kind == event.Correction {
		id = hashOf(amendment.Replaces)
	}
	givesTerms := amendment.Kind == event.Cancel && !amendment.Price.IsZero()
	for i := range ch.Journal {
		p := &ch.Journal[i]
		if p.ID == id && (exchange == 0 || p.Exchange == exchange) &&
			(!givesTerms || p.Price.Cmp(amendment.Price) == 0 && p.Size.Cmp(amendment.Size) == 0) {
			places = append(places, i)
		}
	}
	return places
}

func (ch *Chart) recount(out Output, s *Series, at int64) {
	place, found := s.find(at)
	if !found {
		if at < s.Forgotten {
			ch.disown(out, s, at, "was amended")
			return
		}
		// The print counted in nothing, or came before the series.
		s.Candles = slices.Insert(s.Candles, place, Candle{Start: s.startOf(at), Holed: s.startOf(at) <= s.HoleEnd || ch.Hole.Open})
	}
	c := s.revise(place)
	if c.Figures = (Figures{}); c.Base != nil {
		c.Figures = *c.Base
	}
	for i := range ch.Journal {
		if p := &ch.Journal[i]; uint64(p.Time-c.Start) < uint64(s.Interval) && !c.add(p) {
			c.Holed = true
		}
	}
	if !found && c.Trades == 0 {
		s.Candles = slices.Delete(s.Candles, place, place+1)
	}
}

// doubt marks the candles that an amendment may be of, when it matches several prints or none.
func (ch *Chart) doubt(out Output, matches []int) {
	for i := range ch.Series {
		s := &ch.Series[i]
		for _, match := range matches {
			at := ch.Journal[match].Time
			if place, found := s.find(at); found {
				s.Candles[place].Holed, s.settled = true, min(s.settled, place)
			} else if at < s.Forgotten {
				ch.disown(out, s, at, "may have been amended")
			}
		}
		if len(matches) > 0 {
			continue
		}
		for place := range s.Candles {
			if c := &s.Candles[place]; c.Base != nil || !ch.feed.Rules.AmendsTrades {
				c.Holed, s.settled = true, min(s.settled, place)
			}
		}
		ch.disownDay(out, s)
	}
}
