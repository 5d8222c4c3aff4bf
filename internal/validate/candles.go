package validate

import (
	"time"

	"github.com/tickd/tickd/internal/candle"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// venueSlack is how much longer than usual a venue may take to send a trade, for its silence to be believed.
const venueSlack = int64(time.Second)

// charts make a feed's candles. They read what each frame has told the subscribers of trades, so they
// cannot disagree with those, and a feed without candles pays nothing for them.
type charts struct {
	validator *Validator
	feed      candle.Feed
	origin    string
	// bySlot goes by the slot of the trades.
	bySlot []*chart
}

type chart struct {
	candle.Chart
	trades *stream
}

func (c *chart) checker() *trades { return c.trades.checker.(*trades) }

// isSure reports whether nothing is known to stand in the way of the trades.
func (c *chart) isSure() bool {
	s, t := c.trades, c.checker()
	return len(s.sources) > 0 && t.owed == "" && !s.repairing && s.doubted == 0 && len(t.serials.held) == 0
}

func (cs *charts) at(slot int) *chart {
	if uint(slot) < uint(len(cs.bySlot)) {
		return cs.bySlot[slot]
	}
	return nil
}

func (cs *charts) of(symbol string) *chart {
	if s := cs.tradesOf(symbol); s != nil {
		return cs.at(s.slot)
	}
	return nil
}

func (cs *charts) tradesOf(symbol string) *stream {
	v := cs.validator
	if sym := v.symbols[v.description.Venue.Spell(symbol)]; sym != nil {
		return sym.stream(market.Trades)
	}
	return nil
}

func (v *Validator) hasCandles() bool { return v.charts != nil || len(v.description.Candles) > 0 }

// makeCandles follows the frame in hand, whose records begin at first.
func (v *Validator) makeCandles(first int) {
	if !v.hasCandles() {
		return
	} else if v.charts == nil {
		v.charts = &charts{validator: v}
	}
	cs, out := v.charts, candle.Output{List: v.out, Now: v.now()}
	cs.feed.Rules, cs.feed.Stocks = &v.description.Venue.Rules, v.description.Venue.Stocks
	if v.frame.Kind == frame.Described && cs.origin != v.description.Origin {
		cs.origin = v.description.Origin
		cs.each(func(c *chart) { c.Clear(out.Now) })
	}
	records := v.out.Records[first:] // what is added from here on is not among them
	for i := range records {
		if r := &records[i]; r.Channel.Name == market.Trades {
			cs.take(out, r)
		}
	}
	switch v.frame.Kind {
	case frame.Tick:
		cs.feed.BeginTick()
		cs.each(func(c *chart) { c.tick(out) })
	case frame.Described, frame.Removed:
		cs.describe(out)
	case frame.Ended:
		cs.each(func(c *chart) { c.Clear(0) })
	case frame.Lost:
		cs.each(func(c *chart) { c.Resend(v.frame.Reason) })
	case frame.Checkpoint:
		cs.restore(v.frame.State.Candles)
	}
}

func (cs *charts) each(do func(*chart)) {
	for _, c := range cs.bySlot {
		if c != nil {
			do(c)
		}
	}
}

func (cs *charts) take(out candle.Output, r *record.Record) {
	c := cs.at(r.Slot)
	if c == nil {
		if status, ok := r.Body.(*record.Status); ok && status.State != market.Removed {
			cs.open(out, cs.tradesOf(r.Symbol), *status)
		}
		return
	}
	switch body := r.Body.(type) {
	case *record.Trade:
		var subscribed int64
		if c.Hole.Open {
			subscribed = cs.subscribed(c)
		}
		c.Take(out, r, body, subscribed)
	case *record.Gap:
		var reach int64
		if body.Reason == lateReason || body.Reason == reusedIDReason { // these are of trades before the last
			reach = longestLag
		}
		c.Lose(out, reach, c.checker().serials.known)
	case *record.Status:
		if c.Tell(out, body, c.isSure()); body.State == market.Removed {
			c.Close(&cs.validator.slots)
			cs.bySlot[r.Slot] = nil
		}
	}
}

// open gives a chart to a stream of trades, which may be nil.
func (cs *charts) open(out candle.Output, trades *stream, status record.Status) {
	v := cs.validator
	if trades == nil || !trades.isServed() || len(v.description.Candles) == 0 {
		return
	}
	since := out.Now
	if unseen := cs.of(market.Any); unseen != nil && v.frame.Kind == frame.Data {
		since = unseen.Hole.Until // the symbol was watched before it was met
	}
	c := &chart{cs.feed.NewChart(trades.symbol.name, since), trades}
	if missing := trades.slot + 1 - len(cs.bySlot); missing > 0 {
		cs.bySlot = append(cs.bySlot, make([]*chart, missing)...)
	}
	cs.bySlot[trades.slot] = c
	c.Serve(out, v.description.Candles, status, &v.slots)
}

// subscribed returns since when all the sources of the chart's trades have been subscribed.
func (cs *charts) subscribed(c *chart) (since int64) {
	sources := c.trades.sources
	if unseen := cs.tradesOf(market.Any); unseen != nil && len(unseen.sources) > 0 {
		sources = unseen.sources
	}
	if len(sources) == 0 {
		return cs.validator.now()
	}
	for _, source := range sources {
		since = max(since, source.since)
	}
	if cs.feed.Rules.Unacknowledged { // the request may have been on its way for a while, but not beyond this trade
		since = min(since+venueSlack, cs.validator.now())
	}
	return since
}

func (cs *charts) describe(out candle.Output) {
	v := cs.validator
	for _, s := range v.streams {
		if c := cs.at(s.slot); c != nil {
			c.Serve(out, v.description.Candles, s.told, &v.slots)
		} else if s.channel.Name == market.Trades {
			cs.open(out, s, s.told)
		}
	}
	if len(v.description.Candles) == 0 {
		v.charts = nil
	}
}

// tick takes a current connection's silence for proof that nothing traded, where no id could show otherwise.
// Where ids count up, only the next one is proof.
func (c *chart) tick(out candle.Output) {
	s, sure := c.trades, c.isSure()
	heldUp := s.reason != "" || s.isLate() || s.splice().holdsAny()
	if sure && !c.checker().serials.known && !heldUp && s.leader != nil && s.leader.trades.joined {
		c.vouch(s.leader.conn)
	}
	c.Tick(out, sure)
}

func (c *chart) vouch(conn *connection) { c.Vouch(c.trades.validator.readThrough(conn)) }

// readThrough returns the time before which all that the venue had for the connection has been read. It allows
// for the wait that a connection may hide, which is the time between its pings.
func (v *Validator) readThrough(conn *connection) int64 {
	return max(conn.pace.Stamped, conn.pace.Current-v.maxLag()/4) - venueSlack
}

// confirm takes the venue's word of which trade is its newest.
func (t *trades) confirm(from *source, e *event.Event) {
	if cs, last := t.validator.charts, t.serials.last; cs != nil && e.Serial.Last == last.Last && e.Serial.Series == last.Series {
		if c := cs.at(t.slot); c != nil {
			c.vouch(from.conn)
		}
	}
}

func (cs *charts) save() (saved []candle.State) {
	if cs != nil {
		cs.each(func(c *chart) { saved = append(saved, c.Save()) })
	}
	return saved
}

// restore leaves alone a chart that has had trades: the gaps that bridge an interruption have told it enough.
func (cs *charts) restore(saved []candle.State) {
	cs.each(func(c *chart) {
		if c.Newest == 0 {
			c.Clear(cs.validator.now())
		}
	})
	for i := range saved {
		if c := cs.of(saved[i].Symbol); c != nil && c.Newest == 0 {
			c.Restore(&saved[i])
		}
	}
}
