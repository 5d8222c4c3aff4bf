package feed

import (
	"net/url"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

// Listing says what a feed does with its venue's list of instruments.
type Listing struct {
	// URL is the scheme and host of the list. The simulator's needs none.
	URL string
	// Every is the time between fetches, or 0 if the feed makes none.
	Every time.Duration
	// Globs are folded patterns of symbols.
	Globs []string
	// OnDemand is how many symbols subscribers may start.
	OnDemand int
}

// Picks reports whether some of the feed's symbols come from the list.
func (l *Listing) Picks() bool { return len(l.Globs) > 0 || l.OnDemand > 0 }

// ListOptions returns what the venue needs to know in order to list its instruments.
func (o *Options) ListOptions() venue.ListOptions {
	options := venue.ListOptions{Key: o.Key, Secret: o.Secret, Symbols: o.Symbols}
	if len(o.URLs) > 0 {
		options.URL = o.URLs[0]
	}
	return options
}

// Offer is nil unless some of the feed's symbols come from the list.
func (o *Options) Offer() *instrument.Offer {
	if !o.Listing.Picks() {
		return nil
	}
	return &instrument.Offer{Venue: o.Venue.Name, Channels: channel.WithCandles(o.Channels, o.Candles), Globs: o.Listing.Globs, OnDemand: o.Listing.OnDemand}
}

// listedMarket leaves the host out, in which the nodes of a cluster may differ. It is a hash, since a path may
// hold a secret.
func (o *Options) listedMarket() string {
	address, _ := url.Parse(o.ListOptions().URL) // the config has checked it
	return shortHash(o.Venue.Name + address.Path)
}

// postedList returns the list on the board, if it is of this feed's market.
func (o *Options) postedList(board *instrument.Board) *instrument.List {
	if posting, _ := board.Posting(o.Name); posting.List != nil && o.Listing.Every > 0 && posting.Market == o.listedMarket() {
		return posting.List
	}
	return nil
}

// ListStatus is how a feed stands with its venue's list.
type ListStatus struct {
	// Instruments counts those of the list in force, and FetchedAt is when this node last got a sound one.
	Instruments int       `json:"instruments"`
	FetchedAt   time.Time `json:"fetched_at,omitzero"`
	// Error is why the last fetch was of no use, and FailingSince when the first of those in a row was.
	Error        string    `json:"error,omitzero"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	NextAttempt  time.Time `json:"next_attempt,omitzero"`
	// Needed means that some symbols come from the list. Unmatched are the globs that take in none.
	Needed    bool     `json:"needed"`
	Unmatched []string `json:"unmatched,omitempty"`
	// OnDemand counts the symbols that subscribers have started, and Full means that they can start no more.
	OnDemand int  `json:"on_demand,omitzero"`
	Full     bool `json:"full,omitzero"`
}

// listStatus is nil if the feed fetches no list. The feed's lock is held.
func (f *Feed) listStatus() *ListStatus {
	r, status := &f.roster, f.listHealth
	if r.settings.Listing.Every == 0 {
		return nil
	}
	status.NextAttempt, status.Needed = upcoming(status.NextAttempt), r.settings.Listing.Picks()
	if r.list != nil {
		status.Instruments, status.Unmatched, status.OnDemand = len(r.list.All), r.unmatched, len(r.onDemand)
		status.Full = f.description.Offer != nil && f.description.Offer.Full
	}
	return &status
}
