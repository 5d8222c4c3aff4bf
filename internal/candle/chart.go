// Package candle makes candles of the trades that the validator lets through, and keeps track of the
// times at which some may be missing. Like the validator, it reads no clock.
//
// Times are Unix nanoseconds on the venue's clock, unless they are called local.
package candle

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// farAhead is how far past the longest interval a lone trade's time may leap. A candle that far in
// the future would be the last value until its time came.
const farAhead = int64(time.Hour)

// An Output is where a chart's records go, and the local time.
type Output struct {
	List *record.List
	Now  int64
}

// A Feed is what the charts of one feed share.
type Feed struct {
	Rules *venue.Rules
	// Stocks means that an old trade is a late print. Elsewhere it may be one that the venue repeats to a new subscription.
	Stocks bool
	// journalled counts the prints in all their journals.
	journalled int
	// changed counts the open candles that a tick finds changed, and pause is what the last count adds to openEvery.
	changed int
	pause   int64
}

// BeginTick comes before the Tick of each of the feed's charts.
func (f *Feed) BeginTick() { f.pause, f.changed = openEvery*int64((f.changed-1)/openAtOnce), 0 }

// Slots numbers a feed's streams.
type Slots interface {
	Take() int
	Free(int)
}

// A Chart is one symbol's candles, of every interval.
type Chart struct {
	feed *Feed
	State
	// serving means that the last status let subscribers hold a value.
	serving bool
}

// A State is what a checkpoint holds of a chart. Its JSON is part of the recording format.
type State struct {
	// Through is the time before which every trade has come, or has been owned up to as lost.
	Through int64 `json:"through,omitzero"`
	// Lag is local time less the venue's, by the last trade that was on time.
	Lag int64 `json:"lag,omitzero"`
	// Newest is the latest time of any trade.
	Newest int64    `json:"newest,omitzero"`
	Series []Series `json:"series"`
	// Hole lasts until the next trade shows where it ends. A chart begins with one.
	Hole Hole `json:"hole,omitzero"`
	// Leap is the Lag of the last trade, if that was too far ahead to be believed.
	Leap int64 `json:"leap,omitzero"`
	// Journal has the newest prints, as they came, where a venue may amend them.
	Journal []Print `json:"journal,omitempty"`
	Symbol  string  `json:"symbol"`
}

// A Hole is a time in which trades may have been missed.
type Hole struct {
	Open bool  `json:"open"`
	From int64 `json:"from,omitzero"`
	// Until is the local time from which nothing more was missed, given a subscription.
	Until int64 `json:"until,omitzero"`
	// ToNextTrade means that only a trade can end it, as when the missing ids could lie anywhere before that.
	ToNextTrade bool `json:"to_next_trade,omitzero"`
}

// NewChart returns a chart that is given every trade from that local time on.
func (f *Feed) NewChart(symbol string, since int64) Chart {
	return Chart{feed: f, State: State{Symbol: symbol, Hole: Hole{Open: true, Until: since}}}
}

// Serve makes the chart's streams those of the channels. New ones start with the status.
func (ch *Chart) Serve(out Output, channels []*channel.Channel, status record.Status, slots Slots) {
	ch.Series = slices.DeleteFunc(ch.Series, func(s Series) bool {
		gone := !slices.Contains(channels, s.channel)
		if gone {
			ch.emit(out, &s, &record.Status{State: market.Removed, Reason: "taken out of the config"})
			slots.Free(s.slot)
		}
		return gone
	})
	live := status.State == market.Live
	if live {
		status.State = market.Quiet // live comes only after a value
	}
	for _, c := range channels {
		if !slices.ContainsFunc(ch.Series, func(s Series) bool { return s.channel == c }) {
			ch.Series = append(ch.Series, Series{Interval: int64(c.Interval), HoleEnd: ch.Newest, channel: c, slot: slots.Take(), owesLive: live})
			s := &ch.Series[len(ch.Series)-1]
			s.begin(ch.present())
			ch.emit(out, s, new(status))
		}
	}
	ch.serving = status.ServesValue()
}

// Close gives back what a chart holds of its feed's, once it has been told market.Removed.
func (ch *Chart) Close(slots Slots) {
	ch.Clear(0)
	for i := range ch.Series {
		slots.Free(ch.Series[i].slot)
	}
}

// Clear forgets all trades, as of that local time, and keeps the streams.
func (ch *Chart) Clear(since int64) {
	ch.Restore(&State{Hole: Hole{Open: true, Until: since}})
}

// Take counts a trade, cancel or correction. subscribed is the local time since which its source has been
// subscribed, and counts only while there is a hole.
func (ch *Chart) Take(out Output, r *record.Record, trade *record.Trade, subscribed int64) {
	p := Print{Time: r.Time, Price: trade.Price, Size: trade.Size, Counts: ch.feed.countsOf(trade)}
	if ch.Through == 0 && ch.feed.isOfThePast(r, trade) {
		ch.begin(max(ch.Hole.Until, subscribed)) // until a trade that is on time shows the venue's clock
	}
	if trade.Kind != event.Trade {
		ch.amend(out, trade, p)
		return
	}
	var ahead int64
	if p.Time <= 0 {
		if p.Time = r.Received - ch.Lag; ch.Lag != 0 { // the others have a time, so this is a guess
			ch.Lose(out, 0, true)
		}
	} else if ahead = ch.leap(r.Received - p.Time); ahead > farAhead && ahead > farAhead+ch.longestInterval() {
		ch.Lose(out, 0, true)
		return
	}
	switch lag := r.Received - p.Time; {
	case ahead > 0: // it counts where it says, but does not show that the intervals before are over
	case r.Flags&record.Late == 0:
		if ch.Hole.Open {
			ch.closeHole(p.Time, lag, subscribed, r.Flags&record.Backfill != 0)
		}
		if ch.Through = p.Time; r.Flags&record.Backfill == 0 {
			ch.Lag, ch.Leap = lag, 0
		}
	case lag-ch.Lag < event.LateAfter: // its time is that of the report, so it does not say what came last
		p.Counts = max(p.Counts, venue.InRange)
	}
	ch.Newest = max(ch.Newest, p.Time)
	when := onTrade
	if r.Flags&record.Backfill != 0 {
		when = onFetched
	}
	for i := range ch.Series {
		switch s := &ch.Series[i]; {
		case p.Counts == venue.InNothing:
		case p.Time < s.Forgotten:
			ch.disown(out, s, p.Time, "came")
		case s.add(&p, ch.Hole.Open):
			ch.review(out, s, when, true)
			s.forget(ch.Through)
		}
	}
	if ch.feed.Rules.AmendsTrades {
		ch.journal(trade, p)
	}
}

func (f *Feed) countsOf(trade *record.Trade) (counts venue.Counts) {
	if trade.VolumeOnly {
		counts = venue.InVolume
	}
	for _, code := range trade.Conditions {
		counts = max(counts, f.Rules.SaleConditions[code])
	}
	return counts
}

// leap returns how far a lone trade is ahead of the venue's clock, or 0 if that is no more than clocks differ.
// A second that agrees shows a change of clock.
func (ch *Chart) leap(lag int64) int64 {
	ahead := min(ch.Lag, 0) - lag
	if ahead <= event.LateAfter {
		return 0
	}
	previous := ch.Leap
	if ch.Leap = lag; previous != 0 && time.Duration(lag-previous).Abs() < time.Minute {
		return 0
	}
	return ahead
}

func (ch *Chart) longestInterval() int64 {
	return slices.MaxFunc(ch.Series, func(a, b Series) int { return cmp.Compare(a.Interval, b.Interval) }).Interval
}

// Lose notes that trades are missing: those since reach before the last that is known, up to now or to the next trade.
func (ch *Chart) Lose(out Output, reach int64, toNextTrade bool) {
	from := max(min(ch.Through, out.Now)-reach, 0) // one stamp from the future must not move the hole there
	if ch.Hole.Open {
		from, toNextTrade = min(from, ch.Hole.From), toNextTrade || ch.Hole.ToNextTrade
	}
	ch.Hole = Hole{Open: true, From: from, Until: out.Now, ToNextTrade: toNextTrade}
	for i := range ch.Series {
		ch.Series[i].hole(from)
		ch.review(out, &ch.Series[i], onTrade, false)
	}
}

// closeHole takes the first trade after a hole. Where the clocks agree, they say when the hole ended.
func (ch *Chart) closeHole(at, lag, subscribed int64, fetched bool) {
	hole, end := ch.Hole, at
	if !hole.ToNextTrade && !fetched && lag <= event.LateAfter {
		end = max(hole.Until, subscribed) - min(lag, 0)
	}
	if began := min(end, at+lag); ch.Through == 0 && ch.feed.Stocks {
		ch.begin(began)
	} else if ch.Through == 0 {
		ch.begin(min(began, at)) // the trades that the venue repeats make a candle, as a first value
	}
	for i := range ch.Series {
		s := &ch.Series[i]
		if s.HoleEnd = max(s.HoleEnd, end); hole.From != 0 && hole.From <= end && !s.covers(hole.From, end, at) {
			s.Owed = "trades between " + stamp(hole.From) + " and " + stamp(end) + " may be missing, and with them whole candles"
		}
	}
	ch.Hole = Hole{}
}

// Vouch says that every trade which the venue sent before that local time has come.
func (ch *Chart) Vouch(through int64) {
	if !ch.Hole.Open {
		ch.Through = max(ch.Through, through-ch.Lag)
	}
}

// Tick sends what is due. sure means that nothing is known to stand in the way of the trades.
func (ch *Chart) Tick(out Output, sure bool) {
	for i := range ch.Series {
		ch.review(out, &ch.Series[i], onTick, sure)
	}
	for len(ch.Journal) > 0 && ch.Journal[0].Time+revisable < out.Now-ch.Lag {
		ch.retire()
	}
}

// Tell gives the streams the status of the trades, after the candles that it speaks for.
func (ch *Chart) Tell(out Output, status *record.Status, sure bool) {
	when := onStatus
	if status.State == market.Ended {
		when = onEnd
	}
	for i := range ch.Series {
		s := &ch.Series[i]
		s.owesLive = false
		if len(s.Candles) > 0 && status.ServesValue() && !ch.serving {
			s.revise(len(s.Candles) - 1) // subscribers were told to drop it
		}
		ch.review(out, s, when, sure)
		ch.emit(out, s, status)
	}
	ch.serving = status.ServesValue()
}

// Resend follows a loss of records inside tickd, which may have been candles.
func (ch *Chart) Resend(reason string) {
	for i := range ch.Series {
		s := &ch.Series[i]
		for place := max(len(s.Candles)-2, 0); place < len(s.Candles); place++ {
			s.Owed = reason
			s.revise(place)
		}
	}
}
