// Package budget keeps tickd within what venues allow. They ban addresses, not connections, so all
// the feeds of one host and port draw on one budget.
package budget

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

// A Kind is something that a host counts.
type Kind int

// The kinds.
const (
	Dials    Kind = iota
	Requests      // on connections that are open
	REST          // by weight
	kinds
)

// Hosts holds the budget of every host. What was spent there outlives the feeds that spent it, so
// a reload gains nothing. It is safe for concurrent use.
type Hosts struct {
	mu    sync.Mutex
	hosts map[string]*host
}

// NewHosts returns budgets of which nothing is spent.
func NewHosts() *Hosts {
	return &Hosts{hosts: map[string]*host{}}
}

type host struct {
	// turns line up those who wait, so that nobody is overtaken for ever.
	turns [kinds]chan struct{}

	mu        sync.Mutex
	shares    map[*Share]struct{}
	windows   [kinds]Window
	heldUntil time.Time
	heldFor   string
	// claimed is the REST weight that is set aside for those who go first.
	claimed int
	// dialEvery is a pace that the venue has asked for, or 0.
	dialEvery time.Duration
	nextDial  time.Time
	// loosened is closed, and replaced, when a share leaves.
	loosened chan struct{}
}

// A Share is one feed's access to a host's budget. Until it leaves, its limits bind all who share
// the host.
type Share struct {
	host       *host
	rates      [kinds]venue.Rate
	blockedFor time.Duration
}

// Join returns a share in the budget of the URL's host and port.
func (h *Hosts) Join(rawURL string, limits venue.Limits) *Share {
	share := &Share{
		host:       h.at(address(rawURL)),
		rates:      [kinds]venue.Rate{Dials: limits.Dials, Requests: limits.Requests, REST: limits.REST},
		blockedFor: limits.BlockedFor,
	}
	share.host.mu.Lock()
	defer share.host.mu.Unlock()
	share.host.shares[share] = struct{}{}
	return share
}

func (h *Hosts) at(address string) *host {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hosts[address] == nil {
		fresh := &host{shares: map[*Share]struct{}{}, loosened: make(chan struct{})}
		for kind := range fresh.turns {
			fresh.turns[kind] = make(chan struct{}, 1)
		}
		h.hosts[address] = fresh
	}
	return h.hosts[address]
}

func address(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	port := "80"
	if u.Scheme == "wss" || u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// Leave lifts the share's limits from the host.
func (s *Share) Leave() {
	h := s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.shares, s)
	close(h.loosened)
	h.loosened = make(chan struct{})
}

// Take spends weight and returns 0, or spends nothing and returns when to ask again.
func (s *Share) Take(kind Kind, weight int) time.Duration {
	delay, _ := s.host.take(kind, weight)
	return delay
}

// Delay returns how long it is until weight may be spent, if nobody else spends first.
func (s *Share) Delay(kind Kind, weight int) time.Duration {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.host.delay(time.Now(), kind, weight)
}

// Wait spends weight as soon as the budget allows, unless ctx ends first.
func (s *Share) Wait(ctx context.Context, kind Kind, weight int) error {
	select {
	case s.host.turns[kind] <- struct{}{}:
		defer func() { <-s.host.turns[kind] }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		delay, loosened := s.host.take(kind, weight)
		if delay == 0 {
			return nil
		}
		select {
		case <-time.After(delay):
		case <-loosened:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (h *host) take(kind Kind, weight int) (delay time.Duration, loosened <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if delay = h.delay(now, kind, weight); delay == 0 {
		h.windows[kind].Spend(now, weight)
		if kind == Dials {
			h.nextDial = now.Add(h.dialEvery)
		}
	}
	return delay, h.loosened
}

func (h *host) delay(now time.Time, kind Kind, weight int) (delay time.Duration) {
	if kind != Requests {
		delay = max(0, h.heldUntil.Sub(now))
	}
	if kind == Dials {
		delay = max(delay, h.nextDial.Sub(now))
	}
	for share := range h.shares {
		delay = max(delay, h.windows[kind].Delay(now, weight, share.rates[kind]))
	}
	return delay
}
