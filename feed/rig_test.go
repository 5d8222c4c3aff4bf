package feed

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A rig is a feed between a mock venue and a pipe that remembers everything but ticks.
type rig struct {
	t        *testing.T
	settings Options
	protocol venue.Protocol
	venue    *script
	budgets  *budget.Hosts
	feed     *Feed
	began    time.Time
	demands  *frame.Demands
	// onFrame plays the validator.
	onFrame func(frame.Frame)
	stop    func()

	mu        sync.Mutex
	frames    []frame.Frame
	ticks     int
	fullUntil time.Time
	logged    strings.Builder
}

func newRig(t *testing.T) *rig { return newRigAt(t, newScript(t)) }

func newRigAt(t *testing.T, at *script) *rig {
	r := &rig{
		t: t, protocol: dialect{}, venue: at, budgets: budget.NewHosts(),
		began: time.Now(), demands: frame.NewDemands(),
	}
	r.settings = Options{
		Name: "test", Symbols: []string{"A"}, Channels: []market.Channel{market.Trades},
		URLs: []string{"ws://one.invalid/ws"}, RESTURL: "http://rest.invalid", Lines: 1, Timeout: 15 * time.Second,
		Breaker: Breaker{Failures: 5, OpenFor: 30 * time.Second, Probation: 10 * time.Second},
		Backoff: Backoff{Min: 250 * time.Millisecond, Max: 30 * time.Second},
		Venue:   &venue.Venue{Name: "fake", Spell: venue.Unchanged, NewProtocol: func(venue.Options) venue.Protocol { return r.protocol }},
	}
	return r
}

// onFakeTime runs a test with a rig whose feed can reach nothing but the mock venue.
func onFakeTime(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

// sibling returns the rig of another feed at the same venue.
func (r *rig) sibling() *rig {
	other := newRigAt(r.t, r.venue)
	other.settings, other.budgets = r.settings, r.budgets
	return other
}

func (r *rig) build() {
	r.feed = New(r.settings, r, r.budgets, nil, zerolog.New(r))
	r.feed.network = transport.Network{Dial: r.venue.Dial}
}

func (r *rig) start() {
	if r.feed == nil {
		r.build()
	}
	r.serve(r.feed.Serve)
}

func (r *rig) serve(service func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := service(ctx); ctx.Err() == nil {
			r.t.Errorf("Serve returned %v by itself", err)
		}
	}()
	r.stop = func() { cancel(); <-ended }
	r.t.Cleanup(r.stop)
}

// pass lets fake time pass, and all that is due happen.
func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) Put(ctx context.Context, f frame.Frame) (waited bool, err error) {
	r.mu.Lock()
	full := time.Until(r.fullUntil)
	r.mu.Unlock()
	if waited = full > 0 && f.Kind == frame.Data; waited {
		select {
		case <-time.After(full):
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
	r.mu.Lock()
	if f.Kind == frame.Tick {
		r.ticks++
	} else {
		r.frames = append(r.frames, f)
	}
	r.mu.Unlock()
	if r.onFrame != nil {
		r.onFrame(f)
	}
	return waited, nil
}

func (r *rig) Report(f frame.Frame)        { _, _ = r.Put(context.Background(), f) }
func (r *rig) Flush(context.Context) error { return nil }
func (r *rig) Demands() *frame.Demands     { return r.demands }

func (r *rig) fillFor(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fullUntil = time.Now().Add(d)
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.String()
}

// all returns the frames of the given kinds, or of every kind.
func (r *rig) all(kinds ...frame.Kind) []frame.Frame {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.frames), func(f frame.Frame) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, f.Kind)
	})
}

func (r *rig) last(kind frame.Kind) frame.Frame {
	r.t.Helper()
	frames := r.all(kind)
	if len(frames) == 0 {
		r.t.Fatalf("got no frame of kind %d, want one", kind)
	}
	return frames[len(frames)-1]
}

func (r *rig) kinds(only ...frame.Kind) (kinds []frame.Kind) {
	for _, frame := range r.all(only...) {
		kinds = append(kinds, frame.Kind)
	}
	return kinds
}

// symbols returns, sorted, the symbol of every topic in frames of a kind.
func (r *rig) symbols(kind frame.Kind) (symbols []string) {
	for _, frame := range r.all(kind) {
		for _, topic := range frame.Topics {
			symbols = append(symbols, topic.Symbol)
		}
	}
	slices.Sort(symbols)
	return symbols
}

// calls returns the requests that the venue has had, such as "sub trades A,B".
func (r *rig) calls() (calls []string) {
	for _, c := range r.venue.allCalls() {
		calls = append(calls, fmt.Sprintf("%s %s %s", c.Op, c.Channel, strings.Join(c.Symbols, ",")))
	}
	return calls
}

func (r *rig) dials() int { return len(r.venue.Attempts()) }

func (r *rig) when(frame frame.Frame) time.Duration { return time.Unix(0, frame.Time).Sub(r.began) }

func (r *rig) want(what string, got, want any) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (r *rig) wantText(what, got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) {
		r.t.Errorf("%s = %q, want %q in it", what, got, want)
	}
}

func (r *rig) wantBetween(what string, got, low, high int) {
	r.t.Helper()
	if got < low || got > high {
		r.t.Errorf("%s = %d, want %d to %d", what, got, low, high)
	}
}

// wantWithin checks that no span of the rate holds more than its count of times, which are in order.
func (r *rig) wantWithin(what string, times []time.Time, rate venue.Rate) {
	r.t.Helper()
	for i := rate.Count; i < len(times); i++ {
		if span := times[i].Sub(times[i-rate.Count]); span < rate.Per {
			r.t.Fatalf("got %d %s in %v, want at most %d in %v", rate.Count+1, what, span, rate.Count, rate.Per)
		}
	}
}

func numbered(n int) (symbols []string) {
	for i := range n {
		symbols = append(symbols, fmt.Sprintf("S%03d", i))
	}
	return symbols
}
