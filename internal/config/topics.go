package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

const maxSymbolLength = 128

// Venue finds a venue by its name as typed.
func Venue(typed string) (*venue.Venue, error) { return builtInVenues.find(typed) }

// Symbols returns the canonical symbols, each once, or an error that names every bad one.
func Symbols(v *venue.Venue, typed []string) ([]string, error) {
	var faults []error
	symbols := pickSymbols(v, typed, func(_ int, err error) { faults = append(faults, err) })
	return symbols, errors.Join(faults...)
}

// Channels returns the channels named, each once, or an error that names every bad one.
func Channels(v *venue.Venue, typed []string) ([]market.Channel, error) {
	var faults []error
	channels := pickChannels(v, typed, func(_ int, err error) { faults = append(faults, err) })
	return channels, errors.Join(faults...)
}

// Depth checks a book depth, and turns 0 into the venue's default.
func Depth(v *venue.Venue, typed int) (int, error) {
	switch {
	case typed == 0:
		return v.DefaultDepth, nil
	case len(v.Depths) == 0:
		return 0, fmt.Errorf("%s offers no choice of depth; leave it out", v.Name)
	case !slices.Contains(v.Depths, typed):
		return 0, fmt.Errorf("%s has no depth %d; use %s", v.Name, typed, series(v.Depths, "or"))
	}
	return typed, nil
}

func (c venueCatalog) find(typed string) (*venue.Venue, error) {
	if v, ok := c.lookup(fold(typed)); ok {
		return v, nil
	}
	if fold(typed) == generic.Name {
		return nil, errors.New("a generic venue exists only in a config; describe it under [feed.generic], and give that feed the capture as replay")
	}
	if fold(typed) == feed.Consolidated {
		return nil, errors.New("a consolidated feed exists only in a config; name it there, with sources that replay the captures")
	}
	return nil, fmt.Errorf("unknown venue %.60q%s; use %s", typed, didYouMean(fold(typed), c.names()), series(c.names(), "or"))
}

// pickSymbols calls refuse with the index of each symbol that is bad.
func pickSymbols(v *venue.Venue, typed []string, refuse func(int, error)) []string {
	var symbols []string
	bySpelling := make(map[string]string, len(typed))
	everything := false
	for i, one := range typed {
		if strings.TrimSpace(one) == market.Any {
			if everything = v.Wildcard; !everything {
				refuse(i, fmt.Errorf(`%s cannot subscribe to "*"; name each symbol`, v.Name))
			}
			continue
		}
		if len(one) > maxSymbolLength {
			refuse(i, fmt.Errorf("symbol %.30q… is over %d bytes long; write each symbol as a string of its own", one, maxSymbolLength))
			continue
		}
		symbol, err := v.Canonical(one)
		if err != nil {
			refuse(i, err)
			continue
		}
		spelling := v.Spell(symbol)
		if earlier, seen := bySpelling[spelling]; !seen {
			bySpelling[spelling] = symbol
			symbols = append(symbols, symbol)
		} else if earlier != symbol {
			refuse(i, &clash{v.Name, earlier, symbol, spelling})
		}
	}
	if everything {
		return []string{market.Any}
	}
	return symbols
}

// A clash is two symbols that a venue's data cannot tell apart.
type clash struct{ venue, first, second, spelling string }

func (c *clash) Error() string {
	return fmt.Sprintf("symbols %q and %q are both %q at %s; keep the one that you mean", c.first, c.second, c.spelling, c.venue)
}

// pickChannels calls refuse with the index of each channel that is bad. It keeps the venue's order,
// so that reordering the list changes nothing.
func pickChannels(v *venue.Venue, typed []string, refuse func(int, error)) []market.Channel {
	wanted := map[market.Channel]bool{}
	for i, one := range typed {
		name := fold(one)
		switch {
		case slices.Contains(v.Channels, market.Channel(name)):
			wanted[market.Channel(name)] = true
		case strings.HasPrefix(name, "candle"):
			refuse(i, fmt.Errorf(`%.60q is not listed among the channels; ask for candles by their interval, as in candles = ["1m"]`, one))
		case channel.Named(market.Channel(name)) != nil:
			refuse(i, fmt.Errorf("%s has no %s channel; it has %s", v.Name, name, series(v.Channels, "and")))
		default:
			refuse(i, fmt.Errorf("unknown channel %.60q%s; %s has %s", one, didYouMean(name, channel.Names()), v.Name, series(v.Channels, "and")))
		}
	}
	return slices.DeleteFunc(slices.Clone(v.Channels), func(c market.Channel) bool { return !wanted[c] })
}

// defaultChannels leaves out those that must be asked for, such as books, unless the venue has nothing else.
func defaultChannels(v *venue.Venue) []market.Channel {
	if usual := slices.DeleteFunc(slices.Clone(v.Channels), func(c market.Channel) bool { return !channel.Named(c).Default }); len(usual) > 0 {
		return usual
	}
	return slices.Clone(v.Channels)
}
