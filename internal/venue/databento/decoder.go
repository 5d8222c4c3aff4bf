package databento

import (
	"errors"
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/orderbook"
	"github.com/tickd/tickd/market"
)

const (
	// maxInstruments is more than any dataset lists, and maxSymbols is above the validator's limit, which
	// is the one that is reported.
	maxInstruments = 4_000_000
	maxSymbols     = 200_000
	day            = int64(24 * time.Hour)
)

type decoder struct {
	selection venue.Selection
	pool      orderbook.Pool
	symbols   map[string]*symbol
	// ordered has the same, so that output is repeatable.
	ordered []*symbol
	// instruments has nil for one that is not served.
	instruments map[uint32]*symbol

	// metadata is nil until it has come. rawMetadata is its frame.
	metadata    *metadata
	rawMetadata []byte
	// today is the day, since 1970, for which a file's instruments have been named.
	today int64

	session session
	// live means that the connection began with a preface. unchecked means that its replay does not follow on
	// from what this decoder has seen, so that repeats cannot be told from new trades.
	live, unchecked bool
}

type symbol struct {
	name       string
	served     bool
	instrument uint32
	// tradesFrom and bookFrom are the types of record in use, since one event comes in each schema.
	tradesFrom, bookFrom recordType
	mark                 mark
	// statusAt is when the newest word of a halt, or of its end, was received.
	statusAt int64

	book *orderbook.Book
	// bookAt is the book's time, and publisher the venue that it is of.
	bookAt     int64
	publisher  uint16
	inSnapshot bool
	// mixed means that it has had the books of several venues.
	mixed bool
}

func newDecoder() *decoder {
	return &decoder{
		pool: orderbook.Pool{Places: pricePlaces}, symbols: map[string]*symbol{}, instruments: map[uint32]*symbol{},
		session: session{replayed: noRecord},
	}
}

func (d *decoder) Select(selection venue.Selection) {
	d.selection = selection
	for _, s := range d.ordered {
		if s.served = selection.Has(s.name); !s.served || !selection.Books {
			s.dropBook()
		}
	}
}

func (d *decoder) Reconnected() {
	d.metadata, d.rawMetadata, d.today, d.live = nil, nil, 0, false
	clear(d.instruments)
}

// Decode gives an error only with no events, since the validator would drop them.
func (d *decoder) Decode(dst *event.List, frame []byte, _ string) (err error) {
	if next, ok := parsePreface(frame); ok {
		d.live = true
		d.begin(dst, next)
		return nil
	}
	if d.metadata == nil && isMetadata(frame) {
		if !d.live {
			d.begin(dst, session{replayed: noRecord})
		}
		d.rawMetadata = frame
		d.metadata, err = parseMetadata(frame)
		return err
	} else if d.metadata == nil {
		return errors.New("records came with no DBN metadata before them")
	}
	for len(frame) > 0 {
		size, _ := recordSize(frame)
		if size == 0 {
			d.lose(dst, "a record is damaged")
			break
		}
		d.take(dst, frame[:size])
		frame = frame[size:]
	}
	return nil
}

// begin keeps what a replay can go on from, and forgets the rest.
func (d *decoder) begin(dst *event.List, next session) {
	goesOn := next.replaying && !d.unchecked && next.start <= d.session.position()
	if goesOn {
		next.goOnFrom(&d.session)
		dst.Add(event.Continued, market.Trades, market.Any)
		dst.Add(event.Untrusted, market.Trades, market.Any).Reason = "fetching the trades that were missed"
	}
	d.session, d.unchecked = next, next.replaying && !goesOn
	for _, s := range d.ordered {
		if s.tradesFrom = next.replayed; goesOn {
			s.mark.rewind()
		} else {
			s.mark = mark{}
		}
		if !d.live {
			s.statusAt = 0
		}
		if !goesOn || s.bookFrom != topRecord {
			s.dropBook()
		}
	}
}

func (d *decoder) take(dst *event.List, r record) {
	wasReplaying := d.session.replaying
	switch d.session.observe(r); r.kind() {
	case tradeRecord, topRecord, tenRecord, orderRecord:
		if s := d.symbolOf(r); s != nil && s.served {
			d.takeChange(dst, s, r)
		}
	case statusRecord:
		if s := d.symbolOf(r); s != nil && s.served {
			s.takeStatus(dst, r)
		}
	case mappingRecord:
		d.takeMapping(dst, r)
	case errorRecord:
		if code, _ := r.remark(); code == recordsSkipped {
			d.lose(dst, "the gateway skipped records, since they were read too slowly")
		}
	case systemRecord:
		if wasReplaying && !d.session.replaying {
			d.catchUp(dst)
		}
	}
}

func (d *decoder) catchUp(dst *event.List) {
	if d.unchecked {
		dst.Add(event.TradesLost, market.Trades, market.Any).Reason = "the replay did not go on from the last trade"
	} else {
		dst.Add(event.CaughtUp, market.Trades, market.Any)
	}
	d.unchecked = false
	for _, s := range d.ordered {
		if s.bookFrom == topRecord {
			s.book.Restate()
			s.book.Flush(dst, s.bookAt)
		}
	}
}

func (d *decoder) lose(dst *event.List, reason string) {
	dst.Add(event.TradesLost, market.Trades, market.Any).Reason = reason
	for _, s := range d.ordered {
		s.inSnapshot = true // the rest of a snapshot whose start was lost must not pass for a whole one
		s.distrust(dst, reason)
	}
}

// symbolOf names a file's instrument by its metadata, anew each day. A live session's are mapped by records.
func (d *decoder) symbolOf(r record) *symbol {
	if today := r.received() / day; today > d.today && len(d.metadata.names) > 0 {
		d.today = today
		clear(d.instruments)
	}
	s, known := d.instruments[r.instrument()]
	if !known && !d.live {
		if name := d.metadata.name(r.instrument(), r.received()); d.selection.Has(name) {
			s = d.named(name)
		}
		d.assign(r.instrument(), s)
	}
	return s
}

func (d *decoder) named(name string) *symbol {
	s := d.symbols[name]
	if s == nil && len(d.ordered) < maxSymbols && name != market.Any {
		s = &symbol{name: name, served: d.selection.Has(name), tradesFrom: d.session.replayed, bookFrom: noRecord, book: d.pool.NewBook(name)}
		d.symbols[name], d.ordered = s, append(d.ordered, s)
	}
	return s
}

func (d *decoder) assign(id uint32, s *symbol) {
	if len(d.instruments) < maxInstruments {
		d.instruments[id] = s
	}
}

// takeMapping also takes that of a symbol which is not served, since a reload may bring it back.
func (d *decoder) takeMapping(dst *event.List, r record) {
	s, id := d.named(r.mappedSymbol()), r.instrument()
	if s != nil && s.instrument != id {
		if d.instruments[s.instrument] == s {
			delete(d.instruments, s.instrument)
		}
		s.instrument = id
		s.distrust(dst, "the symbol now stands for another instrument")
	}
	d.assign(id, s)
}

func (d *decoder) takeChange(dst *event.List, s *symbol, r record) {
	c := r.change()
	if c.action == 'T' && d.selection.Trades {
		d.takeTrade(dst, s, r, c)
	}
	if r.kind() != tradeRecord && d.selection.Books && d.metadata.schema != tbboSchema {
		// A quote from a replay is old, so the last is given once that has caught up.
		if s.changeBook(r, c) && (r.kind() != topRecord || !d.session.replaying) {
			s.book.Flush(dst, s.bookAt)
		}
	}
}

var takers = [256]market.Side{'B': market.Buy, 'A': market.Sell}

func (d *decoder) takeTrade(dst *event.List, s *symbol, r record, c change) {
	if s.tradesFrom == noRecord {
		s.tradesFrom = r.kind()
	}
	if r.kind() != s.tradesFrom || d.session.predates(r) || !s.mark.advance(r) || d.unchecked {
		return
	}
	e := dst.Add(event.Trade, market.Trades, s.name)
	e.Time, e.Side, e.Backfill = r.time(), takers[c.side], d.session.replaying
	e.Price, e.Size = market.NewDecimal(c.price, pricePlaces), market.NewDecimal(int64(c.size), 0)
	if c.price == noPrice {
		e.Kind, e.Reason = event.Invalid, "it has no price"
	}
}

// The actions of status records.
const (
	trading = 7 + iota
	halted
	paused
	suspended
)

var haltNames = map[uint16]string{halted: "halted", paused: "paused", suspended: "suspended"}

// takeStatus lets a halt stand through the quoting before its auction. Each connection brings the day's
// statuses again, of which only the last word is repeated.
func (s *symbol) takeStatus(dst *event.List, r record) {
	if r.received() < s.statusAt {
		return
	}
	action, reason, isTrading := little.Uint16(r[24:]), little.Uint16(r[26:]), r[30] == 'Y'
	if name := haltNames[action]; name != "" {
		e := dst.Add(event.Halt, "", s.name)
		e.Time, e.Reason, s.statusAt = r.time(), fmt.Sprintf("%s, for Databento's reason %d", name, reason), r.received()
	} else if action == trading || isTrading {
		dst.Add(event.Resume, "", s.name).Time, s.statusAt = r.time(), r.received()
	}
}
