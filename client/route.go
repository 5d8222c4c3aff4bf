package client

import (
	"math/rand/v2"
	"net/url"
	"time"
)

const (
	minBackoff = 200 * time.Millisecond
	// probation is how long a connection must last for the back-off to start again from its least.
	probation = 10 * time.Second
)

// A node is one address of the daemon.
type node struct {
	url       *url.URL
	token     string
	notBefore time.Time // from Retry-After
}

// A route decides where and when to connect next.
type route struct {
	nodes      []*node
	maxBackoff time.Duration

	current  int
	due      time.Time
	failures int // in a row
}

func (r *route) node() *node    { return r.nodes[r.current] }
func (r *route) triedAll() bool { return r.failures >= len(r.nodes) }

// moveOn picks the next node in turn, unless it has asked for a longer wait than another. The
// back-off doubles with each round of the nodes.
func (r *route) moveOn(lasted, retryAfter time.Duration) {
	if lasted >= probation {
		r.failures = 0
	}
	ceiling := min(r.maxBackoff, minBackoff<<min(r.failures/len(r.nodes), 20))
	r.failures++

	now, failed := time.Now(), r.current
	r.node().notBefore = now.Add(retryAfter)
	var wait time.Duration
	for step := range len(r.nodes) {
		i := (failed + 1 + step) % len(r.nodes)
		if asked := max(0, r.nodes[i].notBefore.Sub(now)); step == 0 || asked < wait {
			r.current, wait = i, asked
		}
	}
	// The jitter comes on top, so that clients who were all told the same do not return as one.
	r.due = now.Add(wait + ceiling - rand.N(ceiling/2+1))
}
