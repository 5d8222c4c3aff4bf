package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// These bound the work that one quote causes.
const maxSources, maxSame = 64, 16

var (
	consolidationKeys = []string{"sources", "same", "min_sources"}
	sharedKeys        = []string{"name", "venue", "enabled", "symbols", "channels", "history"}
)

// refuseConsolidation is for the feeds that are not consolidated, or are disabled.
func refuseConsolidation(t *feedTable, _ *Feed) {
	for _, key := range consolidationKeys {
		if t.has(key) && !t.dormant {
			t.get(key)
			t.unsuited(t.line(key), `%s is for venue = "consolidated"; remove it`, key)
		}
	}
	if t.dormant {
		t.texts("sources", `["binance", "okx"]`)
		t.texts("same", `["USD", "USDT"]`)
		t.integer("min_sources", 1, 1, maxSources)
	}
}

// readConsolidated follows the reading of all other feeds. disabled has the names of those that are.
func readConsolidated(t *feedTable, f *Feed, c *Config, disabled []string) {
	for key := range t.node.fields {
		switch {
		case !t.known[t.title][key], slices.Contains(consolidationKeys, key), slices.Contains(sharedKeys, key):
		case key == "record", key == "replay":
			t.invalid(t.line(key), "a consolidated feed has no frames of its own; move %s to its sources", key)
		default:
			t.invalid(t.line(key), "%s has no meaning in a consolidated feed; remove it", key)
		}
	}
	sources := readSources(t, f, c, disabled)
	if f.MinSources = t.integer("min_sources", 1, 1, maxSources); f.MinSources > len(f.Sources) && len(f.Sources) > 0 {
		t.invalid(t.line("min_sources"), "min_sources is %d, but sources names %d; lower it", f.MinSources, len(f.Sources))
	}
	readSame(t, f)
	checkClocks(t, sources)

	t.venue = venue.Venue{Name: "a consolidated feed", Channels: []market.Channel{market.Quotes}, Canonical: canonicalAmong(sources), Spell: venue.Unchanged}
	f.Venue = &t.venue
	readTopics(t, f)
	f.Venue = &venue.Venue{Name: feed.Consolidated, Channels: t.venue.Channels}

	// Other nodes hold the feed to the strictest max_lag of its sources.
	if len(sources) < len(f.Sources) {
		f.MaxLag = defaultMaxLag
	}
	for _, source := range sources {
		f.Venue.Simulated = f.Venue.Simulated || source.Venue.Simulated
		f.Replayed, f.Paced = f.Replayed || source.Replay != "", f.Paced || source.Speed == feed.MaxSpeed
		if source.MaxLag > 0 && source.Replay == "" {
			f.MaxLag = min(cmp.Or(f.MaxLag, source.MaxLag), source.MaxLag)
		}
	}
}

// readSources returns those of the sources that this file runs.
func readSources(t *feedTable, f *Feed, c *Config, disabled []string) (local []*Feed) {
	const example = `["binance", "okx"]`
	t.require("sources", example)
	sources := t.someTexts("sources", example)
	if len(sources) > maxSources {
		t.invalid(t.line("sources"), "sources names over %d feeds; list fewer", maxSources)
		return nil
	}
	for _, s := range sources {
		name := t.name("sources", s)
		if slices.Contains(f.Sources, name) {
			t.invalid(s.line, "sources names %s twice; keep one", s)
			continue
		}
		f.Sources = append(f.Sources, name)
		at := slices.IndexFunc(c.Feeds, func(other Feed) bool { return other.Name == name })
		switch {
		case at < 0:
			checkAbsentSource(t, s, c, disabled)
		case name == f.Name:
			t.invalid(s.line, "the feed has itself among its sources; remove %s", s)
		case c.Feeds[at].IsConsolidated():
			t.invalid(s.line, "the source %s is itself consolidated, which could make a cycle or count a venue twice; list its sources in its place", s)
		case c.Feeds[at].Venue == nil: // it has a mistake of its own
		case slices.Contains(c.Feeds[at].Channels, market.Quotes):
			local = append(local, &c.Feeds[at])
		case slices.Contains(c.Feeds[at].Venue.Channels, market.Quotes):
			t.invalid(s.line, `the source %s has no quotes; add "quotes" to its channels`, s)
		default:
			t.invalid(s.line, "the source %s has no quotes, since its venue gives none; remove it from sources", s)
		}
	}
	return local
}

// checkClocks refuses real prices of different times, between which there would be arbitrage that never was.
func checkClocks(t *feedTable, sources []*Feed) {
	at := slices.IndexFunc(sources, func(source *Feed) bool { return source.Replay != "" })
	if at < 0 {
		return
	}
	replay := sources[at]
	for _, other := range sources {
		switch {
		case other.Replay == "" && !other.Venue.Simulated:
			t.invalid(t.line("sources"), "the source %s is a replay and %s is live, so old prices would pass for current ones; replay both, or neither", replay.Name, other.Name)
			return
		case other.Replay != "" && other.Speed != replay.Speed:
			t.invalid(t.line("sources"), "the sources %s and %s replay at different speeds, and would drift apart; give them one speed", replay.Name, other.Name)
			return
		}
	}
}

// checkAbsentSource lets a source be disabled, or be another node's.
func checkAbsentSource(t *feedTable, s text, c *Config, disabled []string) {
	switch name := fold(s.value); {
	case len(c.Cluster.Follow) > 0 && !slices.Contains(c.Cluster.Follow, name):
		t.invalid(s.line, "the source %s is neither an enabled feed here nor in follow; add it to follow under [cluster]", s)
	case len(c.Cluster.URLs) == 0 && !slices.Contains(disabled, name):
		var names []string
		for i := range c.Feeds {
			if !c.Feeds[i].IsConsolidated() && !s.fromEnvironment() {
				names = append(names, c.Feeds[i].Name)
			}
		}
		t.invalid(s.line, "the source %s is no feed of this file%s; write a [[feed]]'s name", s, didYouMean(name, names))
	}
}

func readSame(t *feedTable, f *Feed) {
	const example = `["USD", "USDT"]`
	same := t.texts("same", example)
	if len(same) > maxSame {
		t.invalid(t.line("same"), "same has over %d currencies; list fewer", maxSame)
		return
	}
	for _, s := range same {
		currency, err := naming.Ticker(market.FoldSymbol(s.value))
		if err != nil || strings.Contains(currency, "-") {
			t.invalid(s.line, "same has %s, which is no currency; list quote currencies, as in same = %s", s, example)
		} else if !slices.Contains(f.Same, currency) {
			f.Same = append(f.Same, currency)
		}
	}
	if len(same) == 1 && len(f.Same) == 1 {
		t.invalid(t.line("same"), "same has one currency; list all that count as one, as in same = %s", example)
	}
}

// canonicalAmong names a symbol as the first source does that can. Of other nodes' feeds nothing is known,
// so then a symbol is a pair if it looks like one.
func canonicalAmong(sources []*Feed) func(string) (string, error) {
	return func(typed string) (symbol string, err error) {
		for _, source := range sources {
			symbol, refusal := source.Venue.Canonical(typed)
			if err = cmp.Or(err, refusal); refusal == nil {
				return symbol, nil
			}
		}
		if err != nil {
			return "", err
		}
		if symbol, err = naming.Instrument(typed); err != nil {
			return naming.Ticker(typed)
		}
		return symbol, nil
	}
}

// Remarks returns what is legal in the file's consolidated feeds, but may not be meant.
func (c *Config) Remarks() (remarks []string) {
	byName := map[string]*Feed{}
	for i := range c.Feeds {
		byName[c.Feeds[i].Name] = &c.Feeds[i]
	}
	for i := range c.Feeds {
		remarks = append(remarks, c.Feeds[i].remarksOnSources(byName, len(c.Cluster.URLs) > 0)...)
	}
	return remarks
}

func (f *Feed) remarksOnSources(feeds map[string]*Feed, clustered bool) (remarks []string) {
	served, open := map[string]bool{}, !f.IsConsolidated()
	for _, name := range f.Sources {
		switch source := feeds[name]; {
		case source == nil && clustered:
			remarks, open = append(remarks, f.Name+" takes the source "+name+" from another node"), true
		case source == nil:
			remarks = append(remarks, f.Name+" goes without the source "+name+", which is disabled")
		default:
			open = open || source.Listing.Picks() || slices.Contains(source.Symbols, market.Any)
			for _, symbol := range source.Symbols {
				served[symbol] = true
			}
		}
	}
	if open {
		return remarks
	}
	lacking := slices.DeleteFunc(slices.Clone(f.Symbols), func(symbol string) bool {
		return slices.ContainsFunc(naming.Alike(symbol, f.Same), func(alike string) bool { return served[alike] })
	})
	if len(lacking) > 0 {
		remarks = append(remarks, "no source of "+f.Name+" has "+series(lacking, "or")+"; check the symbols, and same")
	}
	return remarks
}
