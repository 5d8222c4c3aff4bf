package feed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/transport/rest"
)

const concurrentFetches = 4

// snapshots fetches books over REST for all the connections of a run.
type snapshots struct {
	run    *run
	base   string
	host   *budget.Share
	client *rest.Client
	slots  chan struct{}

	// mu may be taken under a connection's lock.
	mu sync.Mutex
	// orders holds who is waiting for each symbol. Each has one goroutine.
	orders map[string][]*connection
}

func newSnapshots(r *run) *snapshots {
	f := r.feed
	return &snapshots{
		run:    r,
		base:   strings.TrimSuffix(f.settings.RESTURL, "/"),
		host:   f.budgets.Join(f.settings.RESTURL, f.settings.Limits),
		client: rest.NewClient(f.network, concurrentFetches),
		slots:  make(chan struct{}, concurrentFetches),
		orders: map[string][]*connection{},
	}
}

func (s *snapshots) close() {
	s.host.Leave()
	s.client.Close()
}

// order has a snapshot sent to c. One that is yet to be fetched for another connection serves both.
func (s *snapshots) order(c *connection, symbol, path string, weight int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting, ordered := s.orders[symbol]
	waiting = slices.DeleteFunc(waiting, func(other *connection) bool { return other.ctx.Err() != nil })
	s.orders[symbol] = append(waiting, c)
	if !ordered {
		spawn(s.run.ctx, &s.run.goroutines, func(ctx context.Context) { s.fill(ctx, symbol, path, weight) })
	}
}

// fill tries until the snapshot is delivered, or nobody wants it.
func (s *snapshots) fill(ctx context.Context, symbol, path string, weight int) {
	f := s.run.feed
	for failures := 1; ; failures++ {
		err := s.try(ctx, symbol, path, weight)
		if ctx.Err() != nil || err == nil && s.finish(symbol) {
			return
		}
		if err == nil {
			failures = 0
			continue
		}
		reason := f.secrets.clean("cannot fetch the book of " + symbol + ": " + err.Error())
		f.locked(func() { f.health.noteError(reason) })
		if failures == 1 {
			f.log.Warn().Str("reason", reason).Msg("a snapshot failed; trying again")
		}
		select {
		case <-time.After(retryPause(&f.settings, failures)):
		case <-ctx.Done():
			return
		}
	}
}

// try holds its slot until the reply is queued, which bounds the memory that replies take.
func (s *snapshots) try(ctx context.Context, symbol, path string, weight int) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if wanting := s.waiting(symbol); !slices.ContainsFunc(wanting, func(c *connection) bool { return c.wantsBook(symbol) }) {
		s.release(symbol, wanting)
		return nil
	}
	if err := s.host.Wait(ctx, budget.REST, weight); err != nil {
		return err
	}
	served := s.waiting(symbol) // one that subscribes from here on could miss what the snapshot does
	body, err := s.get(ctx, path)
	if err != nil {
		return err
	}
	s.release(symbol, served) // first, since the reply may bring the next demand
	for _, c := range served {
		if c.wantsBook(symbol) {
			detail := &frame.Detail{Line: c.link.line, URL: s.run.feed.secrets.publicURL(s.base) + path}
			f := frame.Frame{Kind: frame.Reply, Conn: c.number, Time: time.Now().UnixNano(), Data: body, Detail: detail}
			_, _ = s.run.feed.pipe.Put(c.ctx, f) // given up only with the connection
		}
	}
	return nil
}

func (s *snapshots) waiting(symbol string) []*connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders[symbol])
}

// release takes connections off an order.
func (s *snapshots) release(symbol string, served []*connection) {
	s.mu.Lock()
	s.orders[symbol] = slices.DeleteFunc(s.orders[symbol], func(c *connection) bool { return slices.Contains(served, c) })
	s.mu.Unlock()
	for _, c := range served {
		c.noteFetched(symbol)
	}
}

// finish closes an order that nobody waits for, and reports whether it did.
func (s *snapshots) finish(symbol string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.orders[symbol]) > 0 {
		return false
	}
	delete(s.orders, symbol)
	return true
}

func (s *snapshots) get(ctx context.Context, path string) ([]byte, error) {
	body, err := s.client.Get(ctx, s.base+path)
	if refused, ok := errors.AsType[*transport.StatusError](err); ok {
		return nil, errors.New(holdHost(s.host, refused))
	}
	return body, err
}
