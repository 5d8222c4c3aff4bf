package ledger

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// What a wildcard feed may bring in. The US market has about 12,000 listed symbols.
const (
	maxWildcardSymbols = 100_000
	maxSymbolLength    = 100
)

// A symbol holds those of its streams that the feed needs. On a wildcard feed, the symbol "*" gets
// no data, and its states are those of the symbols not yet seen.
type symbol struct {
	name                 string
	trades, quotes, book *stream
	halt                 *halt
}

func (sym *symbol) place(channel market.Channel) **stream {
	switch channel {
	case market.Trades:
		return &sym.trades
	case market.Quotes:
		return &sym.quotes
	default:
		return &sym.book
	}
}

func (sym *symbol) take(conn *connection, e *event.Event) {
	if e.Kind == event.Halt || e.Kind == event.Resume {
		sym.takeHalt(e)
		return
	}
	if sym.halt.isEndedBy(e) {
		sym.takeHalt(e)
	}
	if s := *sym.place(e.Channel); s != nil && !s.isDerived() {
		s.heedGarbles()
		s.checker.take(s.attach(conn), e)
	}
}

// symbolOf returns the event's symbol, or rejects the event.
func (l *Ledger) symbolOf(e *event.Event) *symbol {
	if known := l.symbols[e.Symbol]; known != nil && e.Symbol != market.Any {
		return known
	}
	switch {
	case !l.isWildcard():
		if e.Kind != event.Halt && e.Kind != event.Resume {
			l.reject(NotAskedFor, nil, fmt.Sprintf("symbol %.50q was not asked for", e.Symbol))
		}
	case len(l.symbols) >= maxWildcardSymbols:
		l.reject(NotAskedFor, nil, fmt.Sprintf("symbol %.50q is past the limit of %d on one feed", e.Symbol, maxWildcardSymbols))
	case e.Symbol == "" || len(e.Symbol) > maxSymbolLength || strings.Contains(e.Symbol, market.Any) || !utf8.ValidString(e.Symbol):
		l.reject(Impossible, nil, fmt.Sprintf("%.50q cannot be a symbol", e.Symbol))
	default:
		return l.discover(strings.Clone(e.Symbol))
	}
	return nil
}

func (l *Ledger) discover(name string) *symbol {
	found := &symbol{name: name}
	l.symbols[name] = found
	first := len(l.streams)
	l.equip(found)
	if unseen := l.symbols[market.Any].trades; unseen != nil {
		found.trades.checker.(*trades).owed = unseen.checker.(*trades).lastGap()
	}
	for _, conn := range l.openConnections() {
		for _, s := range l.streams[first:] {
			if slices.Contains(conn.wildcards, s.channel) {
				s.attach(conn)
			}
		}
	}
	return found
}

func (l *Ledger) openConnections() []*connection {
	return slices.SortedFunc(maps.Values(l.connections), func(a, b *connection) int { return cmp.Compare(a.id, b.id) })
}

func (l *Ledger) isWildcard() bool {
	return len(l.description.Symbols) == 1 && l.description.Symbols[0] == market.Any
}

// describe brings the streams in line with a description, and touches only those that differ.
func (l *Ledger) describe(d *upstream.Description) {
	moved := l.description != nil && l.description.Origin != d.Origin
	l.description = d
	l.feed = &event.Feed{Name: d.Name, Simulated: d.Venue.Simulated, History: d.History, Origin: d.Origin}
	names := d.Symbols
	if l.isWildcard() {
		l.feed.Wildcard, names = d.Channels, []string{market.Any}
		if !moved {
			for _, s := range l.streams {
				names = append(names, s.symbol.name)
			}
		}
	}
	if moved {
		l.closeAll(market.Waiting, "")
		l.forget()
	}

	before := map[string]*symbol{}
	for _, sym := range l.symbols {
		before[sym.name] = sym
	}
	l.symbols = make(map[string]*symbol, len(names))
	for _, name := range names {
		if before[name] == nil {
			before[name] = &symbol{name: name}
		}
		l.symbols[d.Venue.Spell(name)] = before[name]
	}
	l.streams = slices.DeleteFunc(l.streams, func(s *stream) bool {
		listed := l.symbols[d.Venue.Spell(s.symbol.name)] == s.symbol
		if !listed || !slices.Contains(d.Channels, s.channel) {
			s.withdraw()
		}
		if listed && l.needs(s.channel) {
			return false
		}
		*s.symbol.place(s.channel) = nil
		return true
	})
	for _, name := range names {
		l.equip(before[name])
	}
}

// needs reports whether the feed serves the channel, or makes another from it.
func (l *Ledger) needs(channel market.Channel) bool {
	d := l.description
	return slices.Contains(d.Channels, channel) ||
		channel == market.Books && d.Venue.Rules.QuotesFromBook && slices.Contains(d.Channels, market.Quotes)
}

// equip gives a symbol the streams that it lacks.
func (l *Ledger) equip(sym *symbol) {
	added := false
	for _, channel := range [...]market.Channel{market.Trades, market.Quotes, market.Books} {
		place := sym.place(channel)
		if *place == nil && l.needs(channel) {
			*place = newStream(l, sym, channel)
			l.streams = append(l.streams, *place)
		}
		if slices.Contains(l.description.Channels, channel) && !(*place).isServed() {
			(*place).serve()
			added = added || channel != market.Trades
		}
	}
	if added && sym.book != nil && l.description.Venue.Rules.QuotesFromBook {
		sym.book.checker.(*books).restate()
	}
}

// streamsOf yields the streams that the topics feed.
func (l *Ledger) streamsOf(topics []venue.Topic) iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		for _, topic := range topics {
			candidates := l.streams
			if topic.Symbol != market.Any {
				sym := l.symbols[l.description.Venue.Spell(topic.Symbol)]
				if sym == nil {
					continue
				}
				candidates = []*stream{*sym.place(topic.Channel)}
			}
			for _, s := range candidates {
				if s != nil && s.channel == topic.Channel && !yield(s) {
					return
				}
			}
		}
	}
}

// slots numbers the streams that are served. It uses a freed number before a new one.
type slots struct {
	next int
	free []int
}

func (s *slots) take() (slot int) {
	if last := len(s.free) - 1; last >= 0 {
		slot, s.free = s.free[last], s.free[:last]
		return slot
	}
	s.next++
	return s.next - 1
}
