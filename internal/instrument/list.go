package instrument

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tickd/tickd/internal/suggest"
	"github.com/tickd/tickd/market"
)

// A List is what one venue lists. It is never changed.
type List struct {
	Venue string
	// All are in order of symbol, each once.
	All []Instrument
	// Digest is the same for lists that say the same, on any node. It is never 0.
	Digest uint64

	exact, folded map[string]*Instrument
}

// NewList takes the instruments over. Of two with one symbol, it keeps one that trades.
func NewList(venue string, all []Instrument) *List {
	idle := func(i Instrument) int {
		if i.Trading {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b Instrument) int { return cmp.Or(cmp.Compare(a.Symbol, b.Symbol), idle(a)-idle(b)) })
	all = slices.CompactFunc(all, func(a, b Instrument) bool { return a.Symbol == b.Symbol })

	l := &List{Venue: venue, All: all, exact: make(map[string]*Instrument, len(all)), folded: make(map[string]*Instrument, len(all))}
	digest := fnv.New64a()
	for i := range slices.Backward(all) {
		l.exact[all[i].Symbol], l.folded[market.FoldSymbol(all[i].Symbol)] = &all[i], &all[i]
		_, _ = fmt.Fprintln(digest, all[i]) // never fails
	}
	l.Digest = digest.Sum64() | 1
	return l
}

// Get returns the instrument with that canonical symbol, or nil. The list may be nil.
func (l *List) Get(symbol string) *Instrument {
	if l == nil {
		return nil
	}
	return l.exact[symbol]
}

// Find is Get for a symbol as people type it.
func (l *List) Find(typed string) *Instrument {
	if l == nil {
		return nil
	}
	return cmp.Or(l.exact[typed], l.folded[market.FoldSymbol(typed)])
}

// Trades reports whether the symbol is listed, and open for trading.
func (l *List) Trades(symbol string) bool {
	found := l.Get(symbol)
	return found != nil && found.Trading
}

// Refusal says why a symbol that does not trade is not served.
func (l *List) Refusal(symbol string) string {
	if l.Get(symbol) != nil {
		return fmt.Sprintf("%s lists %s as not trading", l.Venue, symbol)
	}
	return fmt.Sprintf("%s does not list %s", l.Venue, symbol)
}

// Advice follows a Refusal with the nearest of the allowed symbols, if one is near. It reads the whole list.
func (l *List) Advice(symbol string, allowed func(symbol string) bool) string {
	if l.Get(symbol) != nil {
		return ""
	}
	nearest, found := suggest.Symbol(symbol, func(yield func(string) bool) {
		for i := range l.All {
			if known := &l.All[i]; known.Trading && allowed(known.Symbol) && !yield(known.Symbol) {
				return
			}
		}
	})
	if !found {
		return ""
	}
	return fmt.Sprintf("; did you mean %s?", nearest)
}
