package validate

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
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
		s.checkUnreadable()
		s.checker.take(s.attach(conn), e)
	}
}

// symbolOf returns the event's symbol, or rejects the event.
func (v *Validator) symbolOf(e *event.Event) *symbol {
	if known := v.symbols[e.Symbol]; known != nil && e.Symbol != market.Any {
		return known
	}
	switch {
	case !v.isWildcard():
		if e.Kind != event.Halt && e.Kind != event.Resume {
			v.reject(NotAskedFor, nil, fmt.Sprintf("symbol %.50q was not asked for", e.Symbol))
		}
	case len(v.symbols) >= maxWildcardSymbols:
		v.reject(NotAskedFor, nil, fmt.Sprintf("symbol %.50q is past the limit of %d on one feed", e.Symbol, maxWildcardSymbols))
	case e.Symbol == "" || len(e.Symbol) > maxSymbolLength || strings.Contains(e.Symbol, market.Any) || !utf8.ValidString(e.Symbol):
		v.reject(Impossible, nil, fmt.Sprintf("%.50q cannot be a symbol", e.Symbol))
	default:
		return v.discover(strings.Clone(e.Symbol))
	}
	return nil
}

func (v *Validator) discover(name string) *symbol {
	found := &symbol{name: name}
	v.symbols[name] = found
	first := len(v.streams)
	v.equip(found)
	if unseen := v.symbols[market.Any].trades; unseen != nil {
		found.trades.checker.(*trades).owed = unseen.checker.(*trades).lastGap()
	}
	for _, conn := range v.openConnections() {
		for _, s := range v.streams[first:] {
			if slices.Contains(conn.wildcards, s.channel) {
				s.attach(conn)
			}
		}
	}
	return found
}

func (v *Validator) openConnections() []*connection {
	return slices.SortedFunc(maps.Values(v.connections), func(a, b *connection) int { return cmp.Compare(a.id, b.id) })
}

func (v *Validator) isWildcard() bool {
	return len(v.description.Symbols) == 1 && v.description.Symbols[0] == market.Any
}

// describe brings the streams in line with a description, and touches only those that differ.
func (v *Validator) describe(d *frame.Description) {
	moved := v.description != nil && v.description.Origin != d.Origin
	v.description = d
	v.feed = &event.Feed{Name: d.Name, Simulated: d.Venue.Simulated, History: d.History, Origin: d.Origin}
	names := d.Symbols
	if v.isWildcard() {
		v.feed.Wildcard, names = d.Channels, []string{market.Any}
		if !moved {
			for _, s := range v.streams {
				names = append(names, s.symbol.name)
			}
		}
	}
	if moved {
		v.closeAll(market.Waiting, "")
		v.forget()
	}

	before := map[string]*symbol{}
	for _, sym := range v.symbols {
		before[sym.name] = sym
	}
	v.symbols = make(map[string]*symbol, len(names))
	for _, name := range names {
		if before[name] == nil {
			before[name] = &symbol{name: name}
		}
		v.symbols[d.Venue.Spell(name)] = before[name]
	}
	v.streams = slices.DeleteFunc(v.streams, func(s *stream) bool {
		listed := v.symbols[d.Venue.Spell(s.symbol.name)] == s.symbol
		if !listed || !slices.Contains(d.Channels, s.channel) {
			s.withdraw()
		}
		if listed && v.needs(s.channel) {
			return false
		}
		*s.symbol.place(s.channel) = nil
		return true
	})
	for _, name := range names {
		v.equip(before[name])
	}
}

// needs reports whether the feed serves the channel, or makes another from it.
func (v *Validator) needs(channel market.Channel) bool {
	d := v.description
	return slices.Contains(d.Channels, channel) ||
		channel == market.Books && d.Venue.Rules.QuotesFromBook && slices.Contains(d.Channels, market.Quotes)
}

// equip gives a symbol the streams that it lacks.
func (v *Validator) equip(sym *symbol) {
	added := false
	for _, channel := range [...]market.Channel{market.Trades, market.Quotes, market.Books} {
		place := sym.place(channel)
		if *place == nil && v.needs(channel) {
			*place = newStream(v, sym, channel)
			v.streams = append(v.streams, *place)
		}
		if slices.Contains(v.description.Channels, channel) && !(*place).isServed() {
			(*place).serve()
			added = added || channel != market.Trades
		}
	}
	if added && sym.book != nil && v.description.Venue.Rules.QuotesFromBook {
		sym.book.checker.(*books).restate()
	}
}

// streamsOf yields the streams that the topics feed.
func (v *Validator) streamsOf(topics []venue.Topic) iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		for _, topic := range topics {
			candidates := v.streams
			if topic.Symbol != market.Any {
				sym := v.symbols[v.description.Venue.Spell(topic.Symbol)]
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
