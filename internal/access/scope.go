package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/market"
)

// A Scope is a set of canonical names and patterns. The nil Scope holds every stream.
type Scope glob.Set[struct{}]

// Add takes in a name or pattern as people type it.
func (s Scope) Add(text string) error {
	typed, err := market.ParseStream(text)
	if err != nil {
		return err
	}
	if !channel.AnyMatches(typed.Channel) {
		return fmt.Errorf("%.100q names no channel; use %s, candles-1m or the like, or *", text, strings.Join(channel.Names(), ", "))
	}
	for _, id := range Readings(typed) {
		s.set().Put(id, struct{}{})
	}
	if len(s) > glob.MaxShapes && s.set().Shapes() > glob.MaxShapes {
		return fmt.Errorf("with %.100q the patterns have over %d shapes; %s", text, glob.MaxShapes, glob.ShapeRule)
	}
	return nil
}

// Holds reports whether the stream of that canonical name is in the scope.
func (s Scope) Holds(id market.Stream) bool { return s == nil || s.set().Matches(id) }

// HoldsSomeOf reports whether a stream of the feed could be in the scope.
func (s Scope) HoldsSomeOf(feed string) bool {
	for pattern := range s.set().All() {
		if glob.Match(pattern.Feed, feed) {
			return true
		}
	}
	return s == nil
}

// SymbolsOf returns a test of whether a symbol of the feed is in the scope on some channel.
func (s Scope) SymbolsOf(feed string) (holds func(symbol string) bool) {
	symbols := glob.Set[struct{}]{}
	for pattern := range s.set().All() {
		if glob.Match(pattern.Feed, feed) {
			symbols.Put(market.Stream{Symbol: pattern.Symbol}, struct{}{})
		}
	}
	return func(symbol string) bool { return s == nil || symbols.Matches(market.Stream{Symbol: symbol}) }
}

func (s Scope) set() glob.Set[struct{}] { return glob.Set[struct{}](s) }

// Covers is Holds for a name as it was typed. The answer depends on nothing that exists.
func (s Scope) Covers(typed market.Stream) bool {
	return s == nil || slices.ContainsFunc(Readings(typed), s.Holds)
}

func (s Scope) equal(other Scope) bool {
	return (s == nil) == (other == nil) && maps.EqualFunc(s, other, maps.Equal)
}

// Readings returns the canonical names that a typed one may stand for. Only a pair loses mixed
// case, since the tickers BCpC and BCPC are different securities.
func Readings(typed market.Stream) []market.Stream {
	all := []market.Stream{typed}
	if ticker := naming.TickerCase(typed.Symbol); ticker != typed.Symbol {
		all = append(all, market.Stream{Feed: typed.Feed, Channel: typed.Channel, Symbol: ticker})
	}
	if pair := market.FoldSymbol(typed.Symbol); strings.Contains(pair, "-") {
		all = append(all, market.Stream{Feed: typed.Feed, Channel: typed.Channel, Symbol: pair})
	}
	return all
}
