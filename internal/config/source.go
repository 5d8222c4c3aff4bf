package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/venue/sim/simulator"
	"github.com/tickd/tickd/market"
)

const (
	exampleURL     = "wss://example.com/stream"
	exampleRESTURL = "https://api.example.com"
	maxLines       = 8
)

func readURLs(t *feedTable, f *Feed) {
	urls := readSocketURLs(t)
	var rest string
	if s, ok := t.text("rest_url"); ok {
		rest = t.site("rest_url", s, exampleRESTURL)
	}
	if t.has("replay") {
		return
	}
	if t.venue.Files.IsSet() && t.venue.NewProtocol == nil {
		t.unsuited(t.node.line, `%s has files and no live feed; name one, as in replay = "day.pcap.gz"`, t.venue.Name)
		return
	}
	if !t.has("url") && t.venue.DatasetURL != nil {
		urls = []string{t.venue.DatasetURL(f.Dataset)}
	} else if !t.has("url") && !t.venue.Simulated {
		if t.venue.URL == "" {
			t.unsuited(t.node.line, `%s has no default url; add the one that your account uses, as in url = "%s://…"`, t.venue.Name, t.schemes()[0])
			return
		}
		urls = []string{t.venue.URL}
	}
	f.URLs, f.RESTURL = urls, rest
	if t.has("rest_url") || len(urls) == 0 {
		return
	}
	// Only the feed's own URL decides, so a mock or a proxy is never paired with the real exchange.
	if t.venue.RESTURL != nil {
		f.RESTURL = t.venue.RESTURL(urls[0])
	}
	usesBooks := slices.Contains(f.Channels, market.Books) ||
		t.venue.Rules.QuotesFromBook && slices.Contains(f.Channels, market.Quotes)
	if f.RESTURL == "" && usesBooks && t.venue.Rules.RESTSnapshots {
		t.unsuited(t.line("url"), "books at %s start from a REST snapshot, and no REST host is known for this url; add one, as in rest_url = %q", t.venue.Name, exampleRESTURL)
	}
}

// readSocketURLs takes one URL or a list.
func readSocketURLs(t *feedTable) []string {
	var urls []string
	example := exampleURL
	if t.venue.Schemes != nil {
		example = t.venue.Schemes[0] + "://192.0.2.1:13000"
	}
	for _, s := range t.oneOrMore("url", example) {
		switch u := t.url("url", s, t.schemes(), example); {
		case u == nil:
		case u.Port() == "" && !slices.Contains(socketSchemes, u.Scheme):
			t.invalid(s.line, "url has no port; add it, as in %q", example)
		case t.venue.Paths != nil && hasPath(u):
			t.invalid(s.line, "url goes on past the host, and tickd adds the paths of %s itself; write only the scheme, host and port, as in %q", t.venue.Name, t.venue.URL)
		default:
			urls = append(urls, u.String())
		}
	}
	return urls
}

// schemes returns those that the feed's url may have. While its venue is not known, that is any venue's.
func (t *feedTable) schemes() []string {
	switch {
	case t.venue.Schemes != nil:
		return t.venue.Schemes
	case t.venue.Name == "" && !t.described:
		return slices.Concat(socketSchemes, []string{"tcp", "udp"})
	}
	return socketSchemes
}

var datasetName = regexp.MustCompile(`^[A-Z0-9]{1,16}\.[A-Z0-9]{1,16}$`)

func readDataset(t *feedTable, f *Feed) {
	const example = `dataset = "XNAS.ITCH"`
	s, ok := t.text("dataset")
	f.Dataset = strings.ToUpper(strings.TrimSpace(s.value))
	switch wanted := t.venue.DatasetURL != nil; {
	case !wanted && t.has("dataset"):
		t.unsuited(t.line("dataset"), "%s has no datasets; remove dataset", t.venue.Name)
	case wanted && !t.has("dataset") && !t.has("replay"):
		t.unsuited(t.node.line, "%s needs a dataset; add one, as in %s", t.venue.Name, example)
	case ok && !datasetName.MatchString(f.Dataset):
		t.unsuited(s.line, "dataset %s is not two words with a dot between; write it as in %s", s, example)
	}
}

func readCredentials(t *feedTable, f *Feed) {
	f.Key, f.Secret = readCredential(t, "key"), readCredential(t, "secret")
}

func readCredential(t *feedTable, key string) string {
	s, ok := t.text(key)
	required := slices.Contains(t.venue.Credentials, key) && !t.has("replay")
	if required && (!t.has(key) || ok && s.value == "") {
		t.unsuited(t.line(key), `%s needs a %s, and it is missing or empty; write %s = "${API_%s}" and set that variable`, t.venue.Name, key, key, strings.ToUpper(key))
	}
	return s.value
}

func readLines(t *feedTable, f *Feed) {
	f.Lines = t.integer("lines", 1, 1, maxLines)
	if f.Lines > 1 && f.Limits.Exclusive {
		t.unsuited(t.line("lines"), "lines is above 1, but %s allows one connection per key; remove it", t.venue.Name)
	}
}

// seats holds the line of the feed that uses each key and URL of a venue that allows one connection.
type seats map[[2]string]int

func (taken seats) claim(t *feedTable, f *Feed) {
	if !f.Limits.Exclusive || f.Key == "" && len(t.venue.Credentials) > 0 {
		return
	}
	for _, url := range f.URLs {
		if line, ok := taken[[2]string{f.Key, url}]; ok {
			t.invalid(t.line("key"), "the feed on line %d has the same key and url, and %s allows one connection per key; put the symbols in one feed", line, t.venue.Name)
			return
		}
	}
	for _, url := range f.URLs {
		taken[[2]string{f.Key, url}] = t.node.line
	}
}

func readSim(t *feedTable, f *Feed) {
	section := t.section("sim")
	sim := simulator.Options{
		Rate:      section.number("rate", 5, 0.001, 1e6),
		DropEvery: section.durationOrOff("drop_every", 0),
		DropFor:   section.durationOrOff("drop_for", 10*time.Second),
	}
	if t.venue.Simulated {
		f.Sim = sim
	} else if t.has("sim") {
		t.unsuited(t.line("sim"), `[feed.sim] is under a feed from %s; move it under one with venue = "sim"`, t.venue.Name)
	}
}
