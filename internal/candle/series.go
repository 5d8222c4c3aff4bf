package candle

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	// finalAfter is how long after its interval a candle is final, if no later trade has made it so.
	finalAfter = int64(2 * time.Second)
	// openEvery is the least time between two versions of a candle that is still open.
	openEvery = int64(250 * time.Millisecond)
	// openAtOnce is how many of a feed's open candles may change at that pace. More are sent less often,
	// since each version costs as much as several trades.
	openAtOnce = 1000
	// A candle can be revised for revisable after its interval, while it is among the newest MaxKept.
	revisable = int64(15 * time.Minute)
	MaxKept   = 60
)

// A Candle is one interval that has had a trade.
type Candle struct {
	Start int64 `json:"start"`
	// Changed means that subscribers have yet to get its figures.
	Changed bool `json:"changed,omitzero"`
	// Holed means that some trade may be missing. Sealed means that no other can still be on its way.
	Holed  bool `json:"holed,omitzero"`
	Sealed bool `json:"sealed,omitzero"`
	// Final and Complete are as subscribers have them.
	Final    bool `json:"final,omitzero"`
	Complete bool `json:"complete,omitzero"`
	Figures
	// Base sums up those of its prints that have left the journal.
	Base *Figures `json:"base,omitzero"`
}

func (c *Candle) isSettled() bool { return c.Final && !c.Changed && (c.Sealed || c.Holed) }

// A Series is a symbol's candles of one interval.
type Series struct {
	Interval int64 `json:"interval"`
	// Candles are in order of their start.
	Candles []Candle `json:"candles,omitempty"`
	// Forgotten is the end of the newest candle that can no longer be revised.
	Forgotten int64 `json:"forgotten,omitzero"`
	// Doubted is the end of the newest candle that an unmatched amendment has disowned.
	Doubted int64 `json:"doubted,omitzero"`
	// Sent is when an open candle was last sent.
	Sent int64 `json:"sent,omitzero"`
	// HoleEnd is the latest time at which a trade may have been missed.
	HoleEnd int64 `json:"hole_end,omitzero"`
	// Owed is the reason for a gap that is due.
	Owed string `json:"owed,omitzero"`

	// settled counts the oldest candles that need no review.
	settled int
	// owesLive means that it began as quiet though its trades were live, since it had no value.
	owesLive bool
	channel  *channel.Channel
	slot     int
}

func (s *Series) startOf(at int64) int64 { return at - at%s.Interval }

// find returns the place of the candle for that time, or where it would go.
func (s *Series) find(at int64) (place int, found bool) {
	return slices.BinarySearchFunc(s.Candles, s.startOf(at), func(c Candle, start int64) int { return cmp.Compare(c.Start, start) })
}

// add counts a print, and reports whether that made a new candle.
func (s *Series) add(p *Print, inHole bool) (made bool) {
	place := len(s.Candles) - 1
	if place < 0 || uint64(p.Time-s.Candles[place].Start) >= uint64(s.Interval) {
		var found bool
		if place, found = s.find(p.Time); !found {
			start := s.startOf(p.Time)
			s.Candles, made = slices.Insert(s.Candles, place, Candle{Start: start, Holed: inHole || start <= s.HoleEnd}), true
		}
	}
	c := s.revise(place)
	if !c.add(p) {
		c.Holed = true
	}
	return made
}

func (s *Series) revise(place int) *Candle {
	s.settled, s.Candles[place].Changed = min(s.settled, place), true
	return &s.Candles[place]
}

// hole marks the candles that reach past that time. One that was incomplete before is sent again too,
// if history may hold it as complete after fetching what it lacked: while it is open, or once a later one has begun.
func (s *Series) hole(from int64) {
	for place, _ := s.find(from); place < len(s.Candles); place++ {
		c := &s.Candles[place]
		c.Changed = c.Changed || !c.Final || c.Sealed || place < len(s.Candles)-1
		c.Holed, s.settled = true, min(s.settled, place)
	}
}

// covers reports whether each interval from one time to the other has a candle, or gets one from a trade at next.
func (s *Series) covers(from, to, next int64) bool {
	first, _ := s.find(from)
	last, found := s.find(to)
	if found || s.startOf(to) == s.startOf(next) {
		last++
	}
	return int64(last-first) > (s.startOf(to)-s.startOf(from))/s.Interval
}

// forget drops the candles that are too old to be revised, but never the newest.
func (s *Series) forget(now int64) {
	n := 0
	for n < len(s.Candles)-1 && (len(s.Candles)-n > MaxKept || n < s.settled && s.Candles[n].Start+s.Interval+revisable < now) {
		s.Forgotten = max(s.Forgotten, s.Candles[n].Start+s.Interval)
		n++
	}
	s.Candles, s.settled = slices.Delete(s.Candles, 0, n), max(s.settled-n, 0)
}

// A moment is what decides which of the open candles are sent.
type moment uint8

const (
	onTrade   moment = iota // none
	onFetched               // none, and the clock makes none final, since the rest of its trades may follow at once
	onTick                  // those that have not been sent lately
	onStatus                // all
	onEnd                   // all, as final
)

// review sends what has changed in a series.
func (ch *Chart) review(out Output, s *Series, when moment, sure bool) {
	if s.Owed != "" {
		ch.emit(out, s, &record.Gap{Reason: s.Owed})
		s.Owed = ""
	}
	for place := s.settled; place < len(s.Candles); place++ {
		c := &s.Candles[place]
		end := c.Start + s.Interval
		c.Sealed = c.Sealed || end <= ch.Through
		final := c.Final || c.Sealed || when == onEnd || when != onFetched && end+finalAfter <= out.Now-ch.Lag || len(s.Candles)-place > MaxKept
		complete := !c.Holed && (c.Sealed || !final && sure)
		due := final || when == onStatus || when == onTick && ch.feed.mayResend(c, complete, out.Now-s.Sent)
		if due && (c.Changed || final != c.Final || complete != c.Complete) {
			if c.Changed, c.Final, c.Complete = false, final, complete; !final {
				s.Sent = out.Now
			}
			body := out.List.NewCandle()
			body.Start, body.Prices, body.Volume, body.Trades = c.Start, c.Prices, c.Volume, c.Trades
			body.Final, body.Complete = final, complete
			if ch.emit(out, s, body); s.owesLive {
				s.owesLive = false
				ch.emit(out, s, &record.Status{State: market.Live})
			}
		}
		if place == s.settled && c.isSettled() {
			s.settled++
		}
	}
}

// mayResend reports whether an open candle that was sent so long ago is due, and counts it if it has changed.
// Taking back a claim never waits for the others.
func (f *Feed) mayResend(c *Candle, complete bool, since int64) bool {
	if c.Changed {
		f.changed++
	}
	if c.Complete && !complete {
		return uint64(since) >= uint64(openEvery)
	}
	return uint64(since) >= uint64(openEvery+f.pause)
}

func (ch *Chart) emit(out Output, s *Series, body record.Body) {
	r := out.List.Add()
	r.Body, r.Channel, r.Symbol, r.Slot, r.Received = body, s.channel, ch.Symbol, s.slot, out.Now
}

func stamp(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339Nano) }
