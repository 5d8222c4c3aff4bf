package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/market"
)

// A Scope is a set of canonical names and patterns. The nil Scope holds every stream.
type Scope map[market.Stream]struct{}

// Add takes in a name or pattern as people type it.
func (s Scope) Add(text string) error {
	typed, err := market.ParseStream(text)
	if err != nil {
		return err
	}
	if typed.Channel != market.Any && channel.Named(typed.Channel) == nil {
		return fmt.Errorf("%.100q names no channel; use %s or *", text, strings.Join(channel.Names(), ", "))
	}
	for _, id := range readings(typed) {
		s[id] = struct{}{}
	}
	return nil
}

// Holds reports whether the stream of that canonical name is in the scope.
func (s Scope) Holds(id market.Stream) bool {
	if s == nil {
		return true
	}
	for _, feed := range [...]string{market.Any, id.Feed} {
		for _, channel := range [...]market.Channel{market.Any, id.Channel} {
			for _, symbol := range [...]string{market.Any, id.Symbol} {
				if _, has := s[market.Stream{Feed: feed, Channel: channel, Symbol: symbol}]; has {
					return true
				}
			}
		}
	}
	return false
}

// Covers is Holds for a name as it was typed. The answer depends on nothing that exists.
func (s Scope) Covers(typed market.Stream) bool {
	return s == nil || slices.ContainsFunc(readings(typed), s.Holds)
}

func (s Scope) equal(other Scope) bool { return (s == nil) == (other == nil) && maps.Equal(s, other) }

// readings returns the canonical names that a typed one may stand for. Only a pair loses mixed
// case, since the tickers BCpC and BCPC are different securities.
func readings(typed market.Stream) []market.Stream {
	all := []market.Stream{typed}
	if ticker, err := naming.Ticker(typed.Symbol); err == nil {
		all = append(all, market.Stream{Feed: typed.Feed, Channel: typed.Channel, Symbol: ticker})
	}
	if pair := market.FoldSymbol(typed.Symbol); strings.Contains(pair, "-") {
		all = append(all, market.Stream{Feed: typed.Feed, Channel: typed.Channel, Symbol: pair})
	}
	return all
}
