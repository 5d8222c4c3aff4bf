package ledger

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/checkpoint"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/market"
)

// Checkpoint returns what another ledger needs in order to carry on from here. Trades that are
// being held for another line are left out; their ids make that a gap.
func (l *Ledger) Checkpoint() (*upstream.Description, *checkpoint.State) {
	state := &checkpoint.State{Keys: l.seen.newest()}
	for _, conn := range l.openConnections() {
		state.Connections = append(state.Connections, checkpoint.Connection{Conn: conn.id, Heard: conn.heard, Wildcards: slices.Clone(conn.wildcards)})
	}
	for _, s := range l.streams {
		saved := checkpoint.Stream{
			Channel: s.channel, Symbol: s.symbol.name, State: s.condition, Reason: s.reason,
			Delivered: s.delivered, Time: s.time,
		}
		if halt := s.symbol.halt; halt != nil {
			saved.Halt = &checkpoint.Halt{Reason: halt.reason, Since: halt.since, Unsure: halt.unsure}
		}
		if s.leader != nil {
			saved.Leader = s.leader.conn.id
		}
		for _, source := range s.sources {
			saved.Sources = append(saved.Sources, source.save())
		}
		s.checker.save(&saved)
		state.Streams = append(state.Streams, saved)
	}
	return l.description, state
}

// restore takes up a checkpoint, for the streams that this ledger has.
func (l *Ledger) restore(state *checkpoint.State) {
	if len(l.connections) > 0 {
		l.closeAll(market.Stale, "part of the recording is missing")
	}
	for _, saved := range state.Connections {
		l.connections[saved.Conn] = &connection{id: saved.Conn, heard: saved.Heard, wildcards: saved.Wildcards}
	}
	for _, key := range state.Keys {
		l.seen.add(key)
	}
	for i := range state.Streams {
		saved := &state.Streams[i]
		sym := l.symbols[l.description.Venue.Spell(saved.Symbol)]
		if sym == nil && l.isWildcard() {
			sym = l.symbolOf(&event.Event{Symbol: saved.Symbol})
		}
		if sym == nil {
			continue
		}
		if s := *sym.place(saved.Channel); s != nil && !s.isDerived() {
			if sym.halt = nil; saved.Halt != nil {
				sym.halt = &halt{saved.Halt.Reason, saved.Halt.Since, saved.Halt.Unsure}
			}
			s.restore(saved)
		}
	}
}

func (s *stream) restore(saved *checkpoint.Stream) {
	s.sources = nil
	for _, savedSource := range saved.Sources {
		if conn := s.ledger.connections[savedSource.Conn]; conn != nil && s.sourceOn(conn) == nil {
			s.sources = append(s.sources, restoreSource(conn, savedSource))
		}
	}
	s.leader = s.sourceOn(s.ledger.connections[saved.Leader])
	if saved.State.Actionable() {
		s.set(market.Waiting, "") // until this ledger has given a value of its own
	} else if slices.Contains([]market.State{market.Waiting, market.Stale, market.Rejected}, saved.State) {
		s.set(saved.State, saved.Reason)
	}
	s.checker.restore(saved)
	s.delivered, s.time = saved.Delivered, saved.Time
}

func (s *source) save() checkpoint.Source {
	saved := checkpoint.Source{Conn: s.conn.id, Since: s.since, Reached: max(s.trades.reached, s.quotes.reached), Joined: s.trades.joined}
	r := s.replica
	if r == nil {
		return saved
	}
	if r.book != nil {
		whole := r.snapshot(new(event.List))
		saved.Book = new(saveBook(&whole))
		saved.Book.Prev, saved.Book.Seq, saved.Book.Sequenced, saved.Book.Checksummed = r.prev, r.seq, r.sequenced, r.checksummed
		saved.Book.Lowest, saved.Book.Highest = r.known.lowest, r.known.highest
	}
	for i := range r.queue.updates {
		saved.Queued = append(saved.Queued, saveBook(&r.queue.updates[i]))
	}
	return saved
}

func restoreSource(conn *connection, saved checkpoint.Source) *source {
	r := &replica{asked: conn.heard}
	if b := saved.Book; b != nil {
		whole := restoreBook(b)
		r.book, r.known = market.NewBook(), priceRange{b.Lowest, b.Highest}
		r.prev, r.seq, r.time, r.received = b.Prev, b.Seq, b.Time, b.Received
		r.sequenced, r.checksummed = b.Sequenced, b.Checksummed
		r.book.Apply(whole.Bids, whole.Asks)
	}
	for i := range saved.Queued {
		r.queue.add(restoreBook(&saved.Queued[i]))
	}
	return &source{
		conn: conn, since: saved.Since, replica: r,
		trades: tradeSource{reached: saved.Reached, joined: saved.Joined}, quotes: quoteSource{reached: saved.Reached},
	}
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

func (t *trades) save(saved *checkpoint.Stream) {
	saved.Price, saved.Owed = t.lastPrice, t.owed
	if t.serials.known {
		saved.Seq, saved.Series = new(t.serials.last.Last), t.serials.last.Series
	}
}

func (t *trades) restore(saved *checkpoint.Stream) {
	t.lastPrice, t.owed = saved.Price, cmp.Or(t.owed, saved.Owed)
	if len(t.sources) > 0 && t.joinedSource() == nil {
		t.sources[0].trades.joined = true
	}
	if saved.Seq == nil {
		return
	}
	last := event.Serial{Series: saved.Series, Last: *saved.Seq, Count: 1}
	if was := t.serials.last; t.serials.known && (was.Last != last.Last || was.Series != last.Series) {
		var missed uint64
		if last.Last > was.Last && near(last, was) {
			missed = last.Last - was.Last
		}
		t.gap("part of the recording is missing", missed)
	} else if !t.serials.known && t.owed != saved.Owed {
		t.settle()
	}
	t.serials = serials{known: true, last: last}
}

func (q *quotes) save(saved *checkpoint.Stream) {
	if q.ordered {
		saved.Seq = new(q.seq)
	}
	if q.condition.Actionable() && !q.isDerived() {
		saved.Quote = &checkpoint.Quote{
			Received: q.received, Bid: q.bid, Ask: q.ask, BidExchange: string(q.bidExchange), AskExchange: string(q.askExchange),
		}
	}
}

func (q *quotes) restore(saved *checkpoint.Stream) {
	if q.ordered = saved.Seq != nil && len(q.sources) > 0; q.ordered {
		q.seq = *saved.Seq
	}
	if held := saved.Quote; held != nil && len(q.sources) > 0 {
		q.publish(&event.Event{
			Kind: event.Quote, Time: saved.Time, Received: held.Received,
			Bid: held.Bid, Ask: held.Ask, Exchange: held.BidExchange, AskExchange: held.AskExchange,
		})
	}
}

func (b *books) save(saved *checkpoint.Stream) { saved.Refreshing = b.refreshing }

func (b *books) restore(saved *checkpoint.Stream) {
	leader := b.leader
	if b.leader = nil; leader != nil {
		b.serveFrom(leader)
	}
	b.refreshing = saved.Refreshing && b.leader != nil
}
