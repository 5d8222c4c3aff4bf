// Package config reads, checks and watches config.toml.
package config

import (
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/venue/sim/simulator"
	"github.com/tickd/tickd/market"
)

// A Config is a checked file: defaults are filled in, symbols are canonical, paths are absolute,
// and the environment has been read.
type Config struct {
	Server  Server
	Admin   Admin
	Access  access.Policy
	Cluster Cluster
	Store   Store
	// Feeds are the enabled ones, in the file's order.
	Feeds []Feed
	// Declared counts the file's feeds, disabled ones included. At 0 the file may be half written.
	Declared int
}

// TLSFiles are the paths of a certificate chain and its key. Both are set, or neither.
type TLSFiles struct{ TLSCert, TLSKey string }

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
	// AllowedHosts are further names by which a listener with no tokens may be reached.
	AllowedHosts   []string
	MaxSubscribers int
	MaxBacklog     int
	WatchConfig    bool
	// Anonymous allows serving other machines with no token.
	Anonymous bool
	TLSFiles
}

// Admin is the operator's listener.
type Admin struct {
	Listen string
	TLSFiles
}

// A Feed is one supervised source of streams.
type Feed struct {
	feed.Options
	Sim    simulator.Options
	Record Record
}
