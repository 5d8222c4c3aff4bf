package config

import (
	"errors"
	"regexp"
	"slices"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/generic"
)

var feedName = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// feedParts read the rest of a [[feed]] once its venue is known. A new key or table is a function
// added here.
var feedParts = []func(t *feedTable, f *Feed){
	readGeneric, // first, since it may make the venue
	readTopics, readCandles, readReplay, readDataset, readURLs, checkChannels, readProxy, readCredentials, readLines, readServers,
	readListing, readWatchdogs, readRetries, readBudget, readSim, readRecord, refuseConsolidation,
}

// A feedTable is one [[feed]].
type feedTable struct {
	*table
	// venue is for checks and messages: its Name is as the file has it if that is a ${NAME}. It is
	// blank if the file names no good one.
	venue venue.Venue
	// described means that the venue is to be made from [feed.generic].
	described bool
	// clustered means that the file has [cluster].
	clustered bool
}

// unsuited notes a value that does not fit the venue, if the venue is known.
func (t *feedTable) unsuited(line int, format string, args ...any) {
	if t.venue.Name != "" {
		t.invalid(line, format, args...)
	}
}

func readFeeds(file *table, c *Config) {
	names := map[string]int{}
	seats := seats{}
	var disabled []string
	consolidated := map[int]*feedTable{} // by place in c.Feeds
	c.Declared = file.each("feed", func(entry *table) {
		if !entry.boolean("enabled", true) {
			entry.dormant = true
			if name := entry.node.latest("name"); name != nil {
				disabled = append(disabled, fold(name.text))
			}
		}
		t := &feedTable{table: entry, clustered: file.has("cluster")}
		f := Feed{Options: feed.Options{Name: readName(t, names), Venue: readVenue(t)}}
		if f.IsConsolidated() {
			consolidated[len(c.Feeds)] = t
			c.Feeds = append(c.Feeds, f)
			return
		}
		f.Limits = t.venue.Limits
		for _, read := range feedParts {
			read(t, &f)
		}
		if !t.dormant {
			seats.claim(t, &f)
			c.Feeds = append(c.Feeds, f)
		}
	})
	for at, t := range consolidated {
		readConsolidated(t, &c.Feeds[at], c, disabled)
	}
}

// readName keeps in taken the line of each enabled feed's name.
func readName(t *feedTable, taken map[string]int) string {
	t.require("name", `"crypto"`)
	s, ok := t.text("name")
	if !ok || t.dormant {
		return ""
	}
	name := t.name("name", s)
	if line, repeated := taken[name]; repeated {
		t.invalid(s.line, "the feed on line %d is also named %s; give each a name of its own", line, s)
	} else {
		taken[name] = s.line
	}
	return name
}

func readVenue(t *feedTable) *venue.Venue {
	t.require("venue", `"binance"`)
	s, ok := t.text("venue")
	if !ok || t.dormant {
		return nil
	}
	if t.described = fold(s.value) == generic.Name; t.described {
		return nil
	}
	if fold(s.value) == feed.Consolidated {
		return &venue.Venue{Name: feed.Consolidated}
	}
	v, err := t.venues.find(s.value)
	if err != nil {
		t.refuse("venue", s, err, series(t.venues.names(), "or"))
		return nil
	}
	t.venue = *v
	if s.fromEnvironment() {
		t.venue.Name = "venue " + s.String()
	}
	return v
}

// refuse notes an error that may quote the value, unless the value is the environment's.
func (t *feedTable) refuse(key string, s text, err error, want string) {
	if s.fromEnvironment() {
		t.invalid(s.line, "%s has %s, whose value cannot be used; set it to %s", key, s, want)
	} else {
		t.invalid(s.line, "%v", err)
	}
}

func readTopics(t *feedTable, f *Feed) {
	const example = `["BTC-USD", "ETH-USD"]`
	var symbols []text
	if t.boolean("on_demand", false) {
		symbols = t.texts("symbols", example)
	} else {
		t.require("symbols", example)
		symbols = t.someTexts("symbols", example)
	}
	channels := t.someTexts("channels", `["trades", "quotes"]`)
	depth := t.integer("depth", 0, 1, 1_000_000)
	f.History = t.size("history", 16<<20, 0)
	if f.Venue == nil {
		return
	}

	symbols = takeGlobs(t, f, symbols)
	hidden := slices.ContainsFunc(symbols, text.fromEnvironment)
	f.Symbols = pickSymbols(&t.venue, values(symbols), func(i int, err error) {
		if _, clashes := errors.AsType[*clash](err); clashes && hidden {
			t.invalid(symbols[i].line, "%s spells %s like an earlier symbol; keep the one that you mean", t.venue.Name, symbols[i])
		} else {
			t.refuse("symbols", symbols[i], err, "one symbol, with a pair written as BASE-QUOTE")
		}
	})
	f.Channels = defaultChannels(f.Venue)
	if t.has("channels") {
		f.Channels = pickChannels(&t.venue, values(channels), func(i int, err error) {
			t.refuse("channels", channels[i], err, series(f.Venue.Channels, "or"))
		})
	}
	var err error
	if f.Depth, err = Depth(&t.venue, depth); err != nil {
		written := text{written: t.node.fields["depth"][0].text, line: t.line("depth")}
		t.refuse("depth", written, err, "a depth that the venue offers")
	}
}

func values(texts []text) []string {
	all := make([]string, len(texts))
	for i, s := range texts {
		all[i] = s.value
	}
	return all
}
