package validate

import (
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

// heldKinds name what may be held back among trades. They are part of the recording format.
var heldKinds = map[event.Kind]string{event.Trade: "trade", event.Invalid: "rejected", event.LastTrade: "mention", unreadableFrame: "unreadable"}

func saveTrade(e event.Event) checkpoint.Trade {
	return checkpoint.Trade{
		Kind: heldKinds[e.Kind], Time: e.Time, Received: e.Received, ID: e.ID, Scope: e.Scope, Serial: checkpoint.Serial(e.Serial),
		Price: e.Price, Size: e.Size, Side: e.Side, Exchange: e.Exchange, Conditions: slices.Clone(e.Conditions), Reason: e.Reason, Late: e.Late,
		Withheld: e.Withheld, Delay: e.Delay,
	}
}

func restoreTrade(t checkpoint.Trade) event.Event {
	e := event.Event{
		Kind: unreadableFrame, Time: t.Time, Received: t.Received, ID: t.ID, Scope: t.Scope, Serial: event.Serial(t.Serial),
		Price: t.Price, Size: t.Size, Side: t.Side, Exchange: t.Exchange, Conditions: t.Conditions, Reason: t.Reason, Late: t.Late,
		Withheld: t.Withheld, Delay: t.Delay,
	}
	for kind, name := range heldKinds {
		if name == t.Kind {
			e.Kind = kind
		}
	}
	return e
}

func saveQuote(e *event.Event) *checkpoint.Quote {
	if e == nil {
		return nil
	}
	q := &checkpoint.Quote{Time: e.Time, Received: e.Received, Bid: e.Bid, Ask: e.Ask, BidExchange: e.Exchange, AskExchange: e.AskExchange, Figures: e.Figures}
	if e.Sequenced {
		q.Seq = new(e.Seq)
	}
	return q
}

func restoreQuote(q *checkpoint.Quote) *event.Event {
	if q == nil {
		return nil
	}
	e := &event.Event{Kind: event.Quote, Time: q.Time, Received: q.Received, Bid: q.Bid, Ask: q.Ask, Exchange: q.BidExchange, AskExchange: q.AskExchange, Figures: q.Figures}
	if q.Seq != nil {
		e.Seq, e.Sequenced = *q.Seq, true
	}
	return e
}

func saveBook(e *event.Event) checkpoint.Book {
	wrap := func(level market.Level) checkpoint.Level { return checkpoint.Level{Level: level} }
	return checkpoint.Book{
		Prev: e.Prev, Seq: e.Seq, Sequenced: e.Sequenced, Time: e.Time, Received: e.Received,
		Bids: convert(e.Bids, wrap), Asks: convert(e.Asks, wrap),
	}
}

func restoreBook(b *checkpoint.Book) *event.Event {
	unwrap := func(level checkpoint.Level) market.Level { return level.Level }
	return &event.Event{
		Kind: event.Book, Prev: b.Prev, Seq: b.Seq, Sequenced: b.Sequenced, Time: b.Time, Received: b.Received,
		Bids: convert(b.Bids, unwrap), Asks: convert(b.Asks, unwrap),
	}
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

func (h *halt) save() *checkpoint.Halt {
	if h == nil {
		return nil
	}
	return &checkpoint.Halt{Reason: h.reason, Since: h.since, Unsure: h.unsure}
}

func restoreHalt(saved *checkpoint.Halt) *halt {
	if saved == nil {
		return nil
	}
	return &halt{saved.Reason, saved.Since, saved.Unsure}
}

func (c *connection) save() checkpoint.Connection {
	m := &c.lag
	return checkpoint.Connection{
		Conn: c.id, Opened: c.opened, Heard: c.heard, Wildcards: slices.Clone(c.wildcards),
		Lag: checkpoint.Lag{Usual: m.usual, Inherited: m.inherited, Least: m.least, Windows: m.windows, Since: m.opened, Late: checkpoint.Streak(m.late)},
	}
}

func restoreConnection(c checkpoint.Connection) *connection {
	m := &c.Lag
	return &connection{
		id: c.Conn, opened: c.Opened, heard: c.Heard, wildcards: c.Wildcards,
		lag: lagMeter{usual: m.Usual, inherited: m.Inherited, least: m.Least, windows: max(m.Windows, 0), opened: m.Since, late: streak(m.Late)},
	}
}

func (s *source) save() checkpoint.Source {
	t, q, r := &s.trades, &s.values, s.replica
	saved := checkpoint.Source{
		Conn: s.conn.id, Since: s.since, Reached: max(t.reached, q.reached), Unanswered: s.unanswered,
		Unread: s.unreadable.all != s.conn.unreadable.all, Mangled: s.unreadable.mangled != s.conn.unreadable.mangled, Garbled: s.unreadableAt,
		Joined: t.joined, Held: convert(t.held, saveTrade), Behind: t.behind, Old: t.old, Time: t.time,
		Quote: saveQuote(q.newest), Fallen: q.fallen,
	}
	if r == nil {
		return saved
	}
	saved.Reached, saved.Covered = r.seq, checkpoint.Streak(r.covered)
	if r.book != nil {
		saved.Book = new(saveBook(&event.Event{
			Prev: r.prev, Seq: r.seq, Sequenced: r.sequenced, Time: r.time, Received: r.received,
			Bids: r.book.Bids.AppendTop(nil, maxLevels), Asks: r.book.Asks.AppendTop(nil, maxLevels),
		}))
		saved.Book.TopOnly = r.topOnly
		saved.Book.Checksummed, saved.Book.Lowest, saved.Book.Highest = r.checksummed, r.known.lowest, r.known.highest
	}
	for i := range r.queue.updates {
		saved.Queued = append(saved.Queued, saveBook(&r.queue.updates[i]))
	}
	return saved
}

func restoreSource(conn *connection, saved checkpoint.Source) *source {
	r := &replica{asked: conn.heard, seq: saved.Reached, covered: streak(saved.Covered)}
	if b := saved.Book; b != nil {
		whole := restoreBook(b)
		r.book, r.known = market.NewBook(), priceRange{b.Lowest, b.Highest}
		r.prev, r.seq, r.time, r.received = b.Prev, b.Seq, b.Time, b.Received
		r.sequenced, r.checksummed, r.topOnly = b.Sequenced, b.Checksummed, b.TopOnly
		r.book.Apply(whole.Bids, whole.Asks)
	}
	for i := range saved.Queued {
		r.queue.add(restoreBook(&saved.Queued[i]))
	}
	s := &source{
		conn: conn, since: saved.Since, unanswered: saved.Unanswered, unreadable: conn.unreadable, unreadableAt: saved.Garbled, replica: r,
		trades: tradeSource{
			reached: saved.Reached, old: saved.Old, joined: saved.Joined, held: convert(saved.Held, restoreTrade), behind: saved.Behind, time: saved.Time,
		},
		values: valueSource{newest: restoreQuote(saved.Quote), reached: saved.Reached, fallen: saved.Fallen},
	}
	// Only a difference from the connection's counts matters, so these may wrap.
	if saved.Unread {
		s.unreadable.all--
	}
	if saved.Mangled {
		s.unreadable.mangled--
	}
	return s
}
