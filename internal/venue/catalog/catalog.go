// Package catalog lists the venues that tickd speaks to.
package catalog

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/alpaca"
	"github.com/tickd/tickd/internal/venue/binance"
	"github.com/tickd/tickd/internal/venue/bybit"
	"github.com/tickd/tickd/internal/venue/coinbase"
	"github.com/tickd/tickd/internal/venue/databento"
	"github.com/tickd/tickd/internal/venue/deribit"
	"github.com/tickd/tickd/internal/venue/finnhub"
	"github.com/tickd/tickd/internal/venue/hyperliquid"
	"github.com/tickd/tickd/internal/venue/iex"
	"github.com/tickd/tickd/internal/venue/itch"
	"github.com/tickd/tickd/internal/venue/kraken"
	"github.com/tickd/tickd/internal/venue/massive"
	"github.com/tickd/tickd/internal/venue/okx"
	"github.com/tickd/tickd/internal/venue/sim"
	"github.com/tickd/tickd/market"
)

var entries = []struct {
	venue   *venue.Venue
	aliases []string
}{
	{venue: sim.Venue},
	{venue: binance.Venue},
	{venue: coinbase.Venue},
	{venue: kraken.Venue},
	{venue: okx.Venue},
	{venue: bybit.Venue},
	{venue: binance.Futures},
	{venue: deribit.Venue},
	{venue: hyperliquid.Venue},
	{venue: alpaca.Venue},
	{venue: massive.Venue, aliases: []string{"polygon"}},
	{venue: finnhub.Venue},
	{venue: databento.Venue},
	{venue: iex.Venue},
	{venue: itch.Venue},
}

// Lookup finds a venue by its name or an alias, in any letter case.
func Lookup(name string) (*venue.Venue, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, entry := range entries {
		if entry.venue.Name == name || slices.Contains(entry.aliases, name) {
			return entry.venue, true
		}
	}
	return nil, false
}

// Canonical names a symbol as the venue does. For a venue that only a newer node knows, it is folded.
func Canonical(name, typed string) (string, error) {
	if v, ok := Lookup(name); ok {
		return v.Canonical(typed)
	}
	return market.FoldSymbol(typed), nil
}

// Names returns the name of every venue, without aliases.
func Names() []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.venue.Name
	}
	return names
}

// WithFiles returns the venues that publish files.
func WithFiles() (venues []*venue.Venue) {
	for _, entry := range entries {
		if entry.venue.Files.IsSet() {
			venues = append(venues, entry.venue)
		}
	}
	return venues
}
