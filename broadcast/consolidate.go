package broadcast

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A consolidated feed is made in the hub, under the lock that changes its sources. Only the hub knows of a
// suspension, and has other nodes' feeds; and a queue in between would let a price outlive its source.

// A Consolidation describes a feed whose quotes are the best of other feeds'.
type Consolidation struct {
	Feed    record.Feed
	Symbols []string
	// Sources name feeds, and Same the quote currencies that count as one.
	Sources, Same []string
	MinSources    int
	// Stopped says why every stream is stale, unless it is empty.
	Stopped string
}

// A consolidation is guarded by the hub's lock.
type consolidation struct {
	Consolidation
	bests map[string]*best // by symbol
	// held means that nothing may be published for now.
	held      bool
	published uint64
}

// Consolidate brings the feed in line with the description, and keeps its quotes up from then on. Streams
// that stay keep their epoch, and a feed with no symbols is removed. It leaves alone the streams of a feed
// that another node leads.
func (h *Hub) Consolidate(wanted Consolidation) {
	h.Expire()
	h.writeTo(wanted.Feed.Name, func(f *feed) { h.consolidate(f, wanted) })
}

func (h *Hub) consolidate(f *feed, wanted Consolidation) {
	if f.follows() {
		wanted.Symbols = nil
	} else {
		h.describe(f, &record.Batch{Feed: &wanted.Feed, Arrived: time.Now(), Restates: true})
	}
	var c *consolidation
	var dropped []*best
	h.locked(func() { c, dropped = h.adoptConsolidation(f, wanted) })
	inSlices(h, dropped, func(b *best) {
		b.setLegs(nil)
		delete(c.bests, b.stream.id.Symbol)
	})
	if !f.follows() {
		inSlices(h, wanted.Symbols, func(symbol string) { h.openBest(f, symbol) })
		h.eachOf(f, func(s *stream) {
			if s.present && s.best == nil {
				h.remove(s, "taken out of the config", 0)
			}
		})
		f.inherits, f.continues = false, false
	}
	h.locked(func() {
		if len(c.bests) == 0 {
			f.consolidation = nil
		}
		h.tellSources(f)
	})
}

// adoptConsolidation returns the feed's state, and those of its symbols that are no longer wanted.
func (h *Hub) adoptConsolidation(f *feed, wanted Consolidation) (c *consolidation, dropped []*best) {
	if f.consolidation == nil {
		f.consolidation = &consolidation{bests: map[string]*best{}}
	}
	if !f.follows() {
		clear(f.unseen) // the name may have been a wildcard feed's
	}
	c, f.consolidation.Consolidation = f.consolidation, wanted
	kept := make(map[string]bool, len(wanted.Symbols))
	for _, symbol := range wanted.Symbols {
		kept[symbol] = true
	}
	for symbol, b := range c.bests {
		if !kept[symbol] {
			b.stream.best, dropped = nil, append(dropped, b)
		}
	}
	return c, dropped
}

func (h *Hub) openBest(f *feed, symbol string) {
	c, r := f.consolidation, &record.Record{Channel: channel.Named(market.Quotes), Symbol: symbol, Slot: -1}
	if h.find(f, r) == nil {
		h.applyStatus(f, nil, r, record.Status{State: market.Waiting})
	}
	b := c.bests[symbol]
	if b == nil {
		b = &best{consolidation: c, stream: h.find(f, r)}
		c.bests[symbol], b.stream.best = b, b
	}
	var ids []market.Stream
	for _, source := range c.Sources {
		for _, alike := range naming.Alike(symbol, c.Same) {
			ids = append(ids, market.Stream{Feed: source, Channel: market.Quotes, Symbol: alike})
		}
	}
	b.setLegs(ids)
	b.review(cause{})
}

// tellSources passes on to other feeds that the consolidated one wants their quotes, or no longer does.
func (h *Hub) tellSources(f *feed) {
	for _, other := range h.feeds {
		if other.Offer != nil {
			other.renamed = true
			h.demandChanged.Send()
		}
	}
	h.wantSources(f)
}

// wantSources lets a subscription to a consolidated feed start the replays among its sources.
func (h *Hub) wantSources(f *feed) {
	if f.consolidation != nil && f.wanted {
		for _, source := range f.consolidation.Sources {
			h.want(h.feeds[source])
		}
	}
}

// consolidatedSymbols returns those of the feed's symbols whose quotes a consolidated feed would take.
func (h *Hub) consolidatedSymbols(f *feed) (symbols []string) {
	for id := range h.legs {
		if id.Feed == f.name && f.Offer.Covers(id) {
			symbols = append(symbols, id.Symbol)
		}
	}
	return symbols
}

// holdStill keeps the feed's streams as they are until release, which the writer's lock alone does not do
// for a consolidated one.
func (h *Hub) holdStill(f *feed) (release func()) {
	hold := func(held bool) (consolidated bool) {
		h.locked(func() {
			if consolidated = f.consolidation != nil; consolidated {
				f.consolidation.held = held
			}
		})
		return consolidated
	}
	hold(true)
	return func() {
		if hold(false) {
			h.eachOf(f, func(s *stream) { s.best.review(cause{}) })
		}
	}
}

// ConsolidationStats say how a consolidated feed stands.
type ConsolidationStats struct {
	Published uint64
	// Offered counts, by source, the feed's symbols that the source has quotes of, and Used those in which it counts now.
	Offered, Used map[string]int
}

// ConsolidationStats returns the zero value for a feed that this node does not consolidate.
func (h *Hub) ConsolidationStats(name string) (stats ConsolidationStats) {
	var bests []*best
	h.locked(func() {
		if f := h.feeds[name]; f != nil && f.consolidation != nil {
			stats = ConsolidationStats{f.consolidation.published, map[string]int{}, map[string]int{}}
			for _, b := range f.consolidation.bests {
				bests = append(bests, b)
			}
		}
	})
	inSlices(h, bests, func(b *best) {
		for _, source := range b.consolidation.Sources {
			if slices.ContainsFunc(b.legs, func(l *leg) bool { return l.id.Feed == source && l.exists() }) {
				stats.Offered[source]++
			}
			if b.uses(source) {
				stats.Used[source]++
			}
		}
	})
	return stats
}
