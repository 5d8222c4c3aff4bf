package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/market"
)

const (
	defaultListEvery = 10 * time.Minute
	leastListEvery   = 100 * time.Millisecond
	defaultOnDemand  = 200
	// maxGlobs bounds the work of matching a list, each of whose symbols is tried against all.
	maxGlobs = 1000
)

// takeGlobs notes the symbols that are patterns for the venue's list, and returns the others. A lone * is
// not one where the venue itself can send everything.
func takeGlobs(t *feedTable, f *Feed, symbols []text) []text {
	return slices.DeleteFunc(symbols, func(s text) bool {
		pattern := market.FoldSymbol(s.value)
		if !strings.Contains(pattern, market.Any) || f.Venue.List == nil || pattern == market.Any && f.Venue.Wildcard {
			return false
		}
		if err := checkGlob(s.value, len(f.Listing.Globs)); err != nil {
			t.refuse("symbols", s, err, "one symbol or pattern")
		} else if !slices.Contains(f.Listing.Globs, pattern) {
			f.Listing.Globs = append(f.Listing.Globs, pattern)
		}
		return true
	})
}

func checkGlob(typed string, earlier int) error {
	switch {
	case len(typed) > maxSymbolLength:
		return fmt.Errorf("pattern %.30q… is over %d bytes long; write each as a string of its own", typed, maxSymbolLength)
	case earlier >= maxGlobs:
		return fmt.Errorf("the feed has over %d patterns; use wider ones", maxGlobs)
	}
	return naming.CheckPattern(typed)
}

// readListing follows the reading of the symbols, the URLs and the credentials.
func readListing(t *feedTable, f *Feed) {
	l := &f.Listing
	if l.Every = t.durationOrOff("list_every", defaultListEvery); l.Every > 0 && l.Every < leastListEvery {
		t.invalid(t.line("list_every"), `list_every is under %v; write one such as "10m"`, leastListEvery)
	}
	onDemand, limit := t.boolean("on_demand", false), t.integer("max_on_demand", defaultOnDemand, 1, instrument.MostOnDemand)
	if onDemand {
		l.OnDemand = limit
	} else if t.has("max_on_demand") && !t.has("on_demand") {
		t.invalid(t.line("max_on_demand"), "max_on_demand is set, but on_demand is not; add on_demand = true, or remove it")
	}
	if f.Venue == nil {
		return
	}
	if slices.Contains(f.Symbols, market.Any) { // all is served already
		l.Globs, l.OnDemand = nil, 0
	}
	if f.Venue.List != nil {
		l.URL = f.RESTURL
	}
	if l.URL == "" && f.Venue.ListURL != nil && len(f.URLs) > 0 {
		l.URL = f.Venue.ListURL(f.ListOptions())
	}

	if f.whyUnlisted() != "" {
		l.Every = 0
	}
	switch lack := f.Posting().Failure; {
	case lack == "":
	case t.has("replay"): // the recording says which symbols there were
		if l.OnDemand > 0 {
			l.Globs, l.OnDemand = []string{market.Any}, 0
		}
	case len(l.Globs) > 0:
		t.unsuited(t.line("symbols"), "a pattern in symbols needs the venue's list of instruments, and %s", lack)
	case l.OnDemand > 0:
		t.unsuited(t.line("on_demand"), "on_demand needs the venue's list of instruments, and %s", lack)
	}
}

// Posting is what is known of the feed's list before it runs.
func (f *Feed) Posting() instrument.Posting {
	if f.Listing.Every > 0 {
		return instrument.Posting{}
	}
	return instrument.Posting{Never: true, Failure: cmp.Or(f.whyUnlisted(), "list_every is off")}
}

// whyUnlisted says why the feed's instruments cannot be fetched, or returns "".
func (f *Feed) whyUnlisted() string {
	switch {
	case f.Venue.List == nil:
		return "tickd knows of none at this venue"
	case f.Replay != "":
		return "a replay asks nothing of the venue"
	case f.Listing.URL == "" && !f.Venue.Simulated:
		return fmt.Sprintf("no REST host is known for this url; add one, as in rest_url = %q", exampleRESTURL)
	}
	return ""
}

// FeedToList returns the feed of that name; or else the first of that venue; or else one with the venue's
// own addresses and no symbols.
func (c *Config) FeedToList(typed string) (*Feed, error) {
	v, unknown := Venue(typed)
	at := slices.IndexFunc(c.Feeds, func(f Feed) bool { return f.Name == fold(typed) })
	if at < 0 {
		at = slices.IndexFunc(c.Feeds, func(f Feed) bool { return f.Venue == v && f.Replay == "" })
	}
	var f *Feed
	switch {
	case at >= 0:
		f = &c.Feeds[at]
	case unknown != nil:
		var names []string
		for i := range c.Feeds {
			names = append(names, c.Feeds[i].Name)
		}
		return nil, fmt.Errorf("no enabled feed is named %.60q%s; %w", typed, didYouMean(fold(typed), names), unknown)
	case v.List != nil && len(v.Credentials) > 0:
		return nil, fmt.Errorf("%s lists its instruments only for a key; add a feed with one to the config, and name that", v.Name)
	default:
		f = &Feed{Options: feed.Options{Name: v.Name, Venue: v, Limits: v.Limits}}
		if v.RESTURL != nil {
			f.URLs, f.Listing.URL = []string{v.URL}, v.RESTURL(v.URL)
		}
	}
	if lack := f.whyUnlisted(); lack != "" {
		return nil, fmt.Errorf("%s has no list of instruments: %s", f.Name, lack)
	}
	return f, nil
}
