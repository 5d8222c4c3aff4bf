package validate

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/record"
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
	name    string
	streams []*stream
	halt    *halt
	// haltHeard means that the venue has said whether it is halted.
	haltHeard bool
	// remark is zero unless the venue's list says that the symbol does not trade.
	remark instrument.Remark
}

// stream returns the symbol's stream on the channel, or nil.
func (sym *symbol) stream(name market.Channel) *stream {
	for _, s := range sym.streams {
		if s.channel.Name == name {
			return s
		}
	}
	return nil
}

// noteRemark takes the venue's word that a market has ended, or never was, until the next value shows otherwise.
func (sym *symbol) noteRemark(remark instrument.Remark) {
	if remark == sym.remark {
		return
	}
	sym.remark = remark
	for _, s := range sym.streams {
		if s.condition.Actionable() && (remark.Ended || remark.Reason != "" && s.delivered == 0) {
			s.set(market.Waiting, "")
		}
		s.announce()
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
	found := v.newSymbol(name)
	v.symbols[name] = found
	first := len(v.streams)
	v.equip(found)
	for _, unseen := range v.symbols[market.Any].streams {
		if log, ok := unseen.checker.(*trades); ok {
			found.stream(unseen.channel.Name).checker.(*trades).owed = log.lastGap()
		}
	}
	for _, conn := range v.openConnections() {
		for _, s := range v.streams[first:] {
			if slices.Contains(conn.wildcards, s.channel.Name) {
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
	v.feed = &record.Feed{Name: d.Name, Simulated: d.Venue.Simulated, History: d.History, Origin: d.Origin, Offer: d.Offer, Paced: d.Paced, Replay: !d.Live}
	if d.Live {
		v.feed.MaxLag = d.MaxLag
	}
	v.lagReason = fmt.Sprintf("data lags by more than max_lag (%v)", d.MaxLag)
	names := d.Symbols
	if v.isWildcard() {
		v.feed.Wildcard, names = channel.WithCandles(d.Channels, d.Candles), []string{market.Any}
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
			before[name] = v.newSymbol(name)
		}
		v.symbols[d.Venue.Spell(name)] = before[name]
	}
	v.streams = slices.DeleteFunc(v.streams, func(s *stream) bool {
		listed := v.symbols[d.Venue.Spell(s.symbol.name)] == s.symbol
		if !listed || !slices.Contains(d.Channels, s.channel.Name) {
			s.withdraw()
		}
		if listed && v.needs(s.channel.Name) {
			return false
		}
		s.symbol.streams = slices.DeleteFunc(s.symbol.streams, func(other *stream) bool { return other == s })
		return true
	})
	for _, name := range names {
		before[name].noteRemark(d.Remarks[name])
		v.equip(before[name])
	}
}

// needs reports whether the feed serves the channel, or makes another from it.
func (v *Validator) needs(name market.Channel) bool {
	d := v.description
	return slices.ContainsFunc(d.Channels, func(served market.Channel) bool { return served == name || d.SourceOf(served) == name })
}

// equip gives a symbol the streams that it lacks.
func (v *Validator) equip(sym *symbol) {
	var fresh []*stream
	added := false
	for _, c := range channel.Table {
		s := sym.stream(c.Name)
		if s == nil && v.needs(c.Name) {
			s = newStream(v, sym, c)
			sym.streams, v.streams, fresh = append(sym.streams, s), append(v.streams, s), append(fresh, s)
		}
		if slices.Contains(v.description.Channels, c.Name) && !s.isServed() {
			s.serve()
			added = added || v.description.SourceOf(c.Name) == market.Books
		}
	}
	for _, s := range fresh {
		s.joinCarrier()
	}
	if added && v.description.Venue.Rules.QuotesFromBook { // the book may have been kept all along, for the other
		sym.stream(market.Books).checker.restate()
	}
}

// joinCarrier gives a new stream the subscriptions that were made for another of the same topic.
func (s *stream) joinCarrier() {
	for _, other := range s.symbol.streams {
		if other != s && other.topic() == s.topic() {
			for _, source := range other.sources {
				s.attach(source.conn)
			}
		}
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
				candidates = sym.streams
			}
			for _, s := range candidates {
				if (s.channel.Name == topic.Channel || s.topic().Channel == topic.Channel) && !yield(s) {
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

func (s *slots) Free(slot int) { s.free = append(s.free, slot) }

func (s *slots) Take() (slot int) {
	if last := len(s.free) - 1; last >= 0 {
		slot, s.free = s.free[last], s.free[:last]
		return slot
	}
	s.next++
	return s.next - 1
}
