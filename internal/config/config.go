// Package config reads, checks and watches config.toml.
package config

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A Config is a checked file: defaults are filled in, symbols are canonical, paths are absolute,
// and the environment has been read.
type Config struct {
	Server  Server
	Admin   Admin
	Access  access.Policy
	Cluster Cluster
	// Feeds are the enabled ones, in the file's order.
	Feeds []Feed
	// Declared counts the file's feeds, disabled ones included. At 0 the file may be half written.
	Declared int
}

// Streams lists what would be served, in the file's order. A wildcard feed gives its patterns.
func (c *Config) Streams() []market.Stream {
	var streams []market.Stream
	for i := range c.Feeds {
		streams = append(streams, c.Feeds[i].Streams()...)
	}
	return streams
}

// Server is the public listener.
type Server struct {
	Listen         string
	AllowedOrigins []string
	MaxSubscribers int
	MaxBacklog     int
	WatchConfig    bool
	// Anonymous allows serving other machines with no token.
	Anonymous bool
	// TLSCert and TLSKey are files. Both are set, or neither.
	TLSCert, TLSKey string
}

// Admin is the operator's listener.
type Admin struct {
	Listen string
}

// A Feed is one supervised source of streams.
type Feed struct {
	Name     string
	Venue    *venue.Venue
	Symbols  []string
	Channels []market.Channel
	Depth    int
	History  int

	// URLs are tried in order. There are none for a replay, or for the built-in simulator.
	URLs        []string
	RESTURL     string
	Key, Secret string
	Lines       int
	// Limits are the venue's, with the file's [feed.budget] and max_age applied.
	Limits venue.Limits

	// All but Timeout are off when 0.
	Timeout, QuietAfter, RedialAfter, MaxLag time.Duration

	Breaker Breaker
	Backoff Backoff
	Sim     Sim
	Record  Record

	// Replay is a file or folder to read in place of the venue, Speed times as fast as recorded.
	Replay string
	Speed  float64
}

// Breaker says when to stop dialling.
type Breaker struct {
	Failures           int
	OpenFor, Probation time.Duration
}

// Backoff bounds the pause between attempts.
type Backoff struct {
	Min, Max time.Duration
}

// Sim sets up the built-in exchange.
type Sim struct {
	// Rate is how many times a second each symbol trades.
	Rate float64
	// DropEvery is how long the exchange runs between outages, or 0 for none. An outage cuts every
	// connection and refuses new ones for DropFor.
	DropEvery, DropFor time.Duration
}

// Streams lists the feed's streams or, with a wildcard, its patterns.
func (f *Feed) Streams() (streams []market.Stream) {
	for _, channel := range f.Channels {
		for _, symbol := range f.Symbols {
			streams = append(streams, market.Stream{Feed: f.Name, Channel: channel, Symbol: symbol})
		}
	}
	return streams
}

// Describe returns what the pipeline needs to know about the feed.
func (f *Feed) Describe() *frame.Description {
	return &frame.Description{
		Name: f.Name, Venue: f.Venue, Symbols: f.Symbols, Channels: f.Channels, Depth: f.Depth,
		QuietAfter: f.QuietAfter, MaxLag: f.MaxLag, History: f.History, Origin: f.origin(),
	}
}

// origin is a hash, since a URL may hold a secret.
func (f *Feed) origin() string {
	source := f.Replay
	if len(f.URLs) > 0 {
		source = f.URLs[0]
	}
	sum := sha256.Sum256([]byte(f.Venue.Name + string(f.Venue.Definition) + "\n" + source))
	return hex.EncodeToString(sum[:4])
}
