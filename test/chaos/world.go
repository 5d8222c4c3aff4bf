// Package chaos holds tickd to its promise under random faults: a subscriber has the right data,
// or has been told that it does not.
//
// A World is what surrounds tickd: mock venues whose true market is known, and clients that check
// all they are sent against it. It knows tickd only by its addresses, so there may be any number of
// daemons, in any process. A round is many calls of Disturb, then StandStill, then Recover.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
)

const (
	// Each stream has a new value in about half of the market's steps.
	stepEvery = 20 * time.Millisecond
	// patience stays under the 30 s after which tickd asks again for a snapshot, which would hide a
	// request that it forgot.
	patience = 20 * time.Second
)

// survived counts the faults of all worlds that ended with no breach.
var survived atomic.Int64

// A World is for one goroutine, apart from Count, Err, Faults and Seen.
type World struct {
	seed    uint64
	dice    *rand.Rand
	venues  []*Venue
	clients []*client
	// consolidated means that tickd has the feed of Consolidate.
	consolidated bool
	running      sync.WaitGroup
	// ctx ends with the first breach as its cause.
	ctx  context.Context
	fail context.CancelCauseFunc
	// moving guards still, and is held during a step.
	moving sync.Mutex
	still  bool
	// lossless makes any gap or reset a breach.
	lossless atomic.Bool
	// every is the time between steps.
	every atomic.Int64

	sawProtobuf atomic.Bool

	// warning is the newest stale, reset or gap.
	warning atomic.Pointer[object]

	mu              sync.Mutex
	faults, seen    map[string]int
	oldest, slowest peak
	// numbered is nil unless clients are compared.
	numbered map[position]meaning
}

// New starts a venue for each feed, and their markets, until the test ends. The seed decides the
// markets and the choice of faults, but not how goroutines interleave.
func New(t testing.TB, seed uint64, feeds ...Feed) *World {
	w := &World{seed: seed, dice: rand.New(rand.NewPCG(seed, 0)), faults: map[string]int{}, seen: map[string]int{}}
	w.ctx, w.fail = context.WithCancelCause(context.Background())
	for _, feed := range feeds {
		v := &Venue{Feed: feed, world: w, listings: map[string]*listing{}, dice: rand.New(rand.NewPCG(w.dice.Uint64(), 0))}
		for _, symbol := range append([]string{spare}, standing...) {
			v.listings[symbol] = newListing(seed, feed.Name, symbol)
		}
		if v.listen(t); feed.Fallback {
			v.listen(t)
		}
		w.venues = append(w.venues, v)
	}
	w.every.Store(int64(stepEvery))
	t.Cleanup(func() {
		if w.Err() == nil {
			for _, n := range w.Faults() {
				survived.Add(int64(n))
			}
		}
		w.fail(errors.New("the test has ended"))
		w.running.Wait()
	})
	w.running.Go(func() {
		for w.Wait(time.Duration(w.every.Load())) == nil {
			w.moving.Lock()
			if !w.still {
				w.step(0.5)
			}
			w.moving.Unlock()
		}
	})
	return w
}

// AddClient starts a client, which takes the addresses (host and port) in turn. Every second one asks
// for protobuf.
func (w *World) AddClient(mode Mode, addresses ...string) {
	c := &client{world: w, mode: mode, addresses: addresses, protobuf: len(w.clients)%2 == 1, views: map[string]*view{}}
	c.name = fmt.Sprintf("client %d (mode %s, protobuf %t)", len(w.clients), mode, c.protobuf)
	for _, venue := range w.venues {
		for _, l := range venue.listings {
			for _, channel := range venue.served() {
				v := &view{venue: venue, listing: l, channel: channel, mode: mode}
				c.views[v.name()] = v
			}
		}
	}
	if w.consolidated {
		c.addBests()
	}
	w.clients = append(w.clients, c)
	w.running.Go(c.run)
}

// Wait lets time pass, and returns Err as soon as there is one.
func (w *World) Wait(span time.Duration) error {
	select {
	case <-time.After(span):
	case <-w.ctx.Done():
	}
	return w.Err()
}

// Err returns the first breach of the promise, with the seed and the stream's recent history.
func (w *World) Err() error {
	if err := context.Cause(w.ctx); err != nil {
		return fmt.Errorf("seed %d: %w", w.seed, err)
	}
	return nil
}

// StandStill stops the market in the midst of whatever faults are under way, so that no later value
// can paper over a wrong one. Each quote and book must then become the venue's current one, or
// cease to be live or quiet. The market stays still until Recover.
func (w *World) StandStill() error {
	w.setStill(true)
	// A stream that is stale for now may yet come back with an old value, so once is not enough.
	for range 2 {
		if w.Wait(200*time.Millisecond) != nil {
			break
		}
		if explain := w.await(patience, (*view).checkCurrent); explain != nil {
			w.fail(explain())
		}
	}
	return w.Err()
}

// Recover ends the faults, and waits until every client holds every stream of every venue's Config
// as live or quiet, with the venue's newest value. Then the market moves freely again.
func (w *World) Recover() error {
	w.setStill(true)
	defer w.setStill(false)
	for _, v := range w.venues {
		v.locked(v.heal)
	}
	for deadline := time.Now().Add(patience); w.Err() == nil; {
		w.step(1)
		explain := w.await(250*time.Millisecond, (*view).checkRecovered)
		if explain == nil {
			break
		} else if time.Now().After(deadline) {
			w.fail(explain())
		}
	}
	return w.Err()
}

func (w *World) setStill(still bool) {
	w.moving.Lock()
	defer w.moving.Unlock()
	w.still = still
}

func (w *World) step(chance float64) {
	for _, v := range w.venues {
		v.step(chance)
	}
}

// await waits for each client in turn to pass the check, and returns as client.inspect does.
func (w *World) await(limit time.Duration, check func(*view) error) (explain func() error) {
	deadline := time.Now().Add(limit)
	for _, c := range w.clients {
		testkit.Within(time.Until(deadline), func() bool {
			explain = c.inspect(check)
			return explain == nil || w.Err() != nil
		})
		if explain != nil {
			return explain
		}
	}
	return nil
}

// Count notes a fault that has been applied.
func (w *World) Count(fault string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults[fault]++
}

func (w *World) saw(what string, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[what] += n
}

// Faults counts those applied, by kind.
func (w *World) Faults() map[string]int { return w.copyOf(w.faults) }

// Seen counts the objects checked, by type, and the clients' resumes and closes for slowness.
func (w *World) Seen() map[string]int { return w.copyOf(w.seen) }

func (w *World) copyOf(counts map[string]int) map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(counts)
}

// closing closes c when the world ends, or when the returned function is called.
func (w *World) closing(c io.Closer) func() {
	stop := context.AfterFunc(w.ctx, func() { _ = c.Close() })
	return func() {
		stop()
		_ = c.Close() // it may be closed already
	}
}
