// Package history keeps what streams have carried, with the times of which it has no record, and
// answers queries about it. The hub only adds to a queue, so no shelf can hold up live data.
package history

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

// The reasons why a stream has no history.
var (
	ErrBook     = errors.New("books have no history; record the feed, and read that with tickd decode")
	ErrNoStore  = errors.New("only candles have history without a [store] in the config")
	ErrReplay   = errors.New("of a replay, only candles have history")
	ErrNotNamed = errors.New("it is not among the streams under [store] in the config")
)

// A Store says what is kept on a disk, and for how long.
type Store struct {
	Shelf   Shelf
	Keep    time.Duration
	Streams access.Scope
	// Fetch gets the trades that were missed while tickd was down, or a feed changed hands. It may be nil.
	Fetch Fetch
}

// An Archive has the streams that its store takes, and all other candles in memory.
type Archive struct {
	memory *keeper
	disk   *keeper // nil with no store
	stored access.Scope
	// witnesses is nil unless missed trades can be fetched.
	witnesses witnesses
}

// New returns an archive whose Children must run. Without a store, its Shelf is nil.
func New(store Store, log zerolog.Logger) *Archive {
	a := &Archive{memory: newKeeper(newMemory(), 0, log), stored: store.Streams}
	if store.Shelf != nil {
		a.disk = newKeeper(store.Shelf, store.Keep, log)
		if a.disk.backfiller = newBackfiller(store.Fetch); store.Fetch != nil {
			a.witnesses = witnesses{}
		}
	}
	return a
}

// Children returns the services that write. They should stop after whatever publishes.
func (a *Archive) Children() []supervise.Child {
	children := []supervise.Child{{Name: "history", Service: a.memory}}
	if a.disk != nil {
		children = append(children, supervise.Child{Name: "store", Service: a.disk})
	}
	return children
}

// StoreStats returns nil if there is no store.
func (a *Archive) StoreStats() *Stats {
	if a.disk == nil {
		return nil
	}
	return new(a.disk.stats())
}

func (a *Archive) keeperOf(feed *record.Feed, id market.Stream) (*keeper, error) {
	c := channel.Named(id.Channel)
	switch {
	case c != nil && c.Keeps == channel.Book:
		return nil, ErrBook
	case c != nil && a.disk != nil && !feed.Replay && a.stored.Holds(id):
		return a.disk, nil
	case c != nil && c.Interval > 0:
		return a.memory, nil
	case a.disk == nil:
		return nil, ErrNoStore
	case feed.Replay:
		return nil, ErrReplay
	}
	return nil, ErrNotNamed
}

// Keeps says why a stream has no history, if it has none.
func (a *Archive) Keeps(feed *record.Feed, id market.Stream) error {
	_, err := a.keeperOf(feed, id)
	return err
}

// Tap makes an Archive a hub's.
func (a *Archive) Tap(feed *record.Feed, id market.Stream, epoch string) broadcast.Tap {
	var kept broadcast.Tap
	watched := a.witnesses != nil && !feed.Replay && !feed.Simulated
	if k, err := a.keeperOf(feed, id); err == nil {
		t := newTap(&k.queue, feed, id, epoch)
		if kept = t; watched && k == a.disk && t.channel.Interval > 0 {
			t.witnesses, t.trades = a.witnesses, tradesOf(id)
		}
	}
	if watched && id.Channel == market.Trades {
		return a.witnesses.add(id, kept)
	}
	return kept
}

// Read answers a query about a stream. The answer has all that the hub had published by the time of
// the call, or ends with a gap.
func (a *Archive) Read(ctx context.Context, feed *record.Feed, id market.Stream, q Query) (Page, error) {
	k, err := a.keeperOf(feed, id)
	if err != nil {
		return Page{}, err
	}
	return k.read(ctx, nameOf(feed, id), q)
}

// Former returns the stream that a name stands for, if the store has real data of it and the scope holds it.
// It is for those that are no longer served.
func (a *Archive) Former(ctx context.Context, text string, scope access.Scope) (id market.Stream, found bool, err error) {
	typed, malformed := market.ParseStream(text)
	if a.disk == nil || malformed != nil {
		return id, false, nil
	}
	for _, id := range access.Readings(typed) {
		if !scope.Holds(id) || !a.stored.Holds(id) {
			continue
		}
		if found, err = a.disk.has(ctx, nameOf(new(record.Feed), id)); found || err != nil {
			return id, found, err
		}
	}
	return id, false, nil
}

// A name is that of a series: where its data came from, a space, and the stream. So made-up data never
// passes for real, whatever the feed is called.
type name string

const (
	genuine   = "real"
	simulated = "simulated"
	replayed  = "replayed"
)

func nameOf(feed *record.Feed, id market.Stream) name {
	origin := genuine
	if feed.Simulated {
		origin = simulated
	}
	if feed.Replay {
		origin += "," + replayed
	}
	return name(origin + " " + id.String())
}

func (n name) stream() string {
	_, stream, _ := strings.Cut(string(n), " ")
	return stream
}

func (n name) isSimulated() bool { return strings.HasPrefix(string(n), simulated) }

// channel returns a stand-in for one that only a newer release knows.
func (n name) channel() *channel.Channel {
	id, _ := market.ParseStream(n.stream()) // it was a stream's name
	if c := channel.Named(id.Channel); c != nil {
		return c
	}
	return &channel.Channel{Name: id.Channel}
}

func (n name) list(kind string) string { return kind + string(n) }
