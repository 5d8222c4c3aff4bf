package feed

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Options are the settings of a feed or a replay.
type Options struct {
	Name     string
	Venue    *venue.Venue
	Symbols  []string
	Channels []market.Channel
	Candles  []*channel.Channel
	Depth    int
	History  int
	Listing  Listing

	// URLs are tried in order. There are none for a replay, or for a feed that starts a Simulator.
	URLs    []string
	RESTURL string
	Dataset string
	Servers venue.Servers
	// Proxy takes the place of the environment's, unless it is nil.
	Proxy       *url.URL
	Key, Secret string
	Lines       int
	// Limits are the venue's, with the config's [feed.budget] and max_age applied.
	Limits venue.Limits

	// All but Timeout are off when 0.
	Timeout, QuietAfter, RedialAfter, MaxLag, Backfill time.Duration

	Breaker Breaker
	Backoff Backoff

	// Replay is a file or folder to read in place of the venue, Speed times as fast as recorded.
	Replay string
	Speed  float64
	Window recording.Window

	// Sources, Same and MinSources are those of a consolidated feed.
	Sources, Same []string
	MinSources    int
	// Replayed means that one of those is a replay, and Paced that one waits for its slowest subscriber.
	Replayed, Paced bool
}

// Consolidated is the venue of a feed that is made from others' quotes.
const Consolidated = "consolidated"

// IsConsolidated reports whether the feed is made from others, and so has no connection, frames or engine.
func (o *Options) IsConsolidated() bool { return o.Venue != nil && o.Venue.Name == Consolidated }

// Breaker says when to stop dialling.
type Breaker struct {
	Failures           int
	OpenFor, Probation time.Duration
}

// Backoff bounds the pause between attempts.
type Backoff struct {
	Min, Max time.Duration
}

// Streams lists the streams that the config names, and its patterns.
func (o *Options) Streams() (streams []market.Stream) {
	for _, served := range channel.WithCandles(o.Channels, o.Candles) {
		for _, symbol := range slices.Concat(o.Listing.Globs, o.Symbols) {
			streams = append(streams, market.Stream{Feed: o.Name, Channel: served, Symbol: symbol})
		}
	}
	return streams
}

// Describe returns what the pipeline needs to know about the feed.
func (o *Options) Describe() *frame.Description {
	return &frame.Description{
		Name: o.Name, Venue: o.Venue, Symbols: o.Symbols, Channels: o.Channels, Candles: o.Candles, Depth: o.Depth,
		QuietAfter: o.QuietAfter, MaxLag: o.MaxLag, History: o.History, Origin: o.origin(), Live: o.Replay == "",
		RedialAfter: o.RedialAfter, HasREST: o.RESTURL != "", Offer: o.Offer(), Backfill: o.backfill(),
	}
}

// backfill is 0 where lost trades cannot be fetched.
func (o *Options) backfill() time.Duration {
	if o.RESTURL == "" || o.Venue.TradePages == nil {
		return 0
	}
	return o.Backfill
}

// origin is a hash, since a URL may hold a secret.
func (o *Options) origin() string {
	source := o.Replay
	if len(o.URLs) > 0 {
		source = o.URLs[0]
	}
	return shortHash(o.Venue.Name + string(o.Venue.Definition) + o.Dataset + "\n" + source)
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}
