package conformance

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func (s suite) snapshotRequest(symbol string) (venue.Request, bool) {
	fetcher, ok := s.protocol().(venue.Fetcher)
	if !ok {
		return venue.Request{}, false
	}
	return fetcher.Request(venue.Fetch{Kind: venue.Snapshot, Topic: venue.Topic{Channel: market.Books, Symbol: symbol}})
}

func (s suite) descriptorIsCoherent(t *testing.T) {
	if s.Canonical == nil || s.Spell == nil || s.NewProtocol == nil || s.NewDecoder == nil {
		t.Fatal("want Canonical, Spell, NewProtocol and NewDecoder all set")
	}
	_, snapshots := s.snapshotRequest(s.Symbol)
	rules, limits := s.Rules, s.Limits
	usesBooks := rules.RESTSnapshots || rules.CutToDepth || rules.QuotesFromBook || rules.Checksum != nil || s.DefaultDepth > 0
	for want, holds := range map[string]bool{
		"a lower-case name":                        s.Name != "" && s.Name == strings.ToLower(s.Name),
		"some of the table's channels":             len(s.Channels) > 0 && !slices.ContainsFunc(s.Channels, func(c market.Channel) bool { return channel.Named(c) == nil }),
		"a default URL with TLS, or none":          s.URL == "" || strings.HasPrefix(s.URL, "wss://"),
		"credentials named key and secret":         within(s.Credentials, "key", "secret"),
		"a default depth that is on offer":         slices.Contains(s.Depths, s.DefaultDepth) || len(s.Depths)+s.DefaultDepth == 0,
		"book rules only with a book channel":      !usesBooks || slices.Contains(s.Channels, market.Books),
		"a depth to cut to":                        !rules.CutToDepth || s.DefaultDepth > 0,
		"a snapshot request just if RESTSnapshots": snapshots == rules.RESTSnapshots,
		"a REST host for the default URL":          !snapshots || s.RESTURL != nil && (s.URL == "" || s.RESTURL(s.URL) != ""),
		"a wildcard only with unchanged spelling":  !s.Wildcard || s.Spell(s.Symbol) == s.Symbol && s.Spell(market.Any) == market.Any,
		"a path for every subscription, or none":   s.Paths == nil || !slices.ContainsFunc(s.Channels, func(c market.Channel) bool { return s.Paths[s.SourceChannel(c)] == "" }),
		"a request that fits a connection":         limits.TopicsPerConnection == 0 || limits.TopicsPerRequest <= limits.TopicsPerConnection,
	} {
		if !holds {
			t.Errorf("want %s; got %+v", want, *s.Venue)
		}
	}
	for _, rate := range append([]venue.Rate{limits.Dials, limits.Requests, limits.REST, limits.Messages}, limits.ConnectionRequests...) {
		if rate != (venue.Rate{}) && (rate.Count <= 0 || rate.Per <= 0) {
			t.Errorf("rate = %+v, want both a count and a span, or neither", rate)
		}
	}
}

func within[T comparable](items []T, allowed ...T) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !slices.Contains(allowed, item) })
}

func (s suite) samplesCoverTheVenue(t *testing.T) {
	channels, sides := map[market.Channel]bool{market.Quotes: s.Rules.QuotesFromBook}, map[market.Side]bool{}
	for _, data := range s.Data {
		for _, e := range data.Want {
			channels[e.Channel], sides[e.Side] = true, true
			if e.Kind == event.Figures && len(e.Figures) != len(channel.Named(e.Channel).Fields) {
				t.Errorf("sample %s has %d figures, want one for each field of %s", data.Name, len(e.Figures), e.Channel)
			}
			if e.Checksummed && s.Rules.Checksum == nil {
				t.Errorf("sample %s has a checksum, want Rules.Checksum to check it", data.Name)
			}
			if (e.Kind == event.Cancel || e.Kind == event.Correction) && s.Rules.TradeIDs != venue.Unkeyed && !s.Limits.Exclusive {
				t.Errorf("sample %s amends a trade, want Unkeyed or Exclusive: the validator merges only trades across lines", data.Name)
			}
			if e.Kind == event.Trade && e.ID == "" && s.Rules.TradeIDs == venue.Consecutive {
				t.Errorf("sample %s has no trade id, want one since they are consecutive", data.Name)
			}
		}
	}
	for _, channel := range s.Channels {
		if !channels[channel] {
			t.Errorf("no sample of %s, want one for each channel", channel)
		}
	}
	if sides[market.Buy] != sides[market.Sell] {
		t.Error("samples show one side, want both a taker who buys and one who sells")
	}
	if len(s.Control) == 0 || len(s.Ignored) == 0 {
		t.Errorf("got %d control and %d ignored frames, want some of each", len(s.Control), len(s.Ignored))
	}
}

func (s suite) symbolsAreReadAsTyped(t *testing.T) {
	spellings := []string{s.Symbol, strings.ToLower(s.Symbol), " " + s.Symbol + "\t"}
	mistakes := []string{"", " ", s.Symbol + "," + s.Symbol, s.Symbol + "\x1b[2J"}
	if !s.Stocks {
		spellings = append(spellings, strings.ReplaceAll(s.Symbol, "-", "/"), strings.ReplaceAll(s.Symbol, "-", "_"))
	}
	if !s.Stocks && strings.Contains(s.Symbol, "-") {
		mistakes = append(mistakes, strings.ReplaceAll(s.Symbol, "-", ""))
	}
	for _, typed := range spellings {
		if got, err := s.Canonical(typed); got != s.Symbol || err != nil {
			t.Errorf("Canonical(%q) = %q, %v; want %q", typed, got, err, s.Symbol)
		}
	}
	for _, typed := range mistakes {
		if got, err := s.Canonical(typed); err == nil {
			t.Errorf("Canonical(%q) = %q, want an error", typed, got)
		}
	}
	if got := s.Spell(s.Symbol); got != s.Spelled {
		t.Errorf("Spell(%q) = %q, want %q", s.Symbol, got, s.Spelled)
	}
}

func (s suite) requestsCarrySymbolsAsText(t *testing.T) {
	for _, symbol := range []string{s.Symbol, `A"}]\<&%S#-币?B=`} {
		for _, channel := range s.Channels {
			if s.SourceChannel(channel) != channel || s.IsOnlyPolled(channel) {
				continue
			}
			p, topics := s.protocol(), []venue.Topic{{Channel: channel, Symbol: symbol}}
			named := s.Spell(symbol)
			if slices.Contains(s.VenueWide, channel) {
				named = ""
			}
			wantNamed(t, p.Subscribe(requestID, topics), named)
			wantNamed(t, p.Unsubscribe(requestID+1, topics), named)
		}
		if request, ok := s.snapshotRequest(symbol); ok {
			path, weight := request.Path, request.Weight
			asked, err := url.Parse(path)
			if err != nil || !strings.Contains(fmt.Sprint(asked.Path, asked.Query()), s.Spell(symbol)) {
				t.Errorf("the snapshot of %q is at %q, want a path that names the symbol", symbol, path)
			}
			if budget := s.Limits.REST.Count; weight < 1 || budget > 0 && weight > budget {
				t.Errorf("a snapshot weighs %d, want from 1 to the budget of %d", weight, budget)
			}
		}
	}
}

func wantNamed(t *testing.T, request []byte, symbol string) {
	t.Helper()
	if !json.Valid(request) {
		t.Errorf("request = %s, want JSON", request)
		return
	}
	names := func(n *node) bool { return strings.Contains(strings.ToUpper(n.text), strings.ToUpper(symbol)) }
	if parse(string(request)).find(names) == nil {
		t.Errorf("request = %s, want a string in it that holds %q", request, symbol)
	}
}
