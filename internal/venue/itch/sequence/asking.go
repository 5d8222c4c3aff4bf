package sequence

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// A request that has no answer is repeated after firstRetry, and then ever more slowly.
	firstRetry, lastRetry = 25 * time.Millisecond, 400 * time.Millisecond
	// otherLineWait is how long the other line has before a message is asked for.
	otherLineWait = 3 * time.Millisecond
	// An answer is one packet, so a long hole is asked for in stretches of this many messages at once.
	stretch                  = 256
	stretchesAtOnce          = 32
	requestsPerSecond, burst = 1000, 32
)

// asking is the state of the re-requests.
type asking struct {
	pace *rate.Limiter
	// due is keyed by the first message of a request.
	due map[uint64]request
	// answered means that an answer has come since the holes were last looked at, which was at looked.
	answered bool
	looked   time.Duration
}

type request struct{ at, pause time.Duration }

// Requests returns the datagrams that are due to go to the re-request server.
func (s *Sequencer) Requests() (datagrams [][]byte) {
	a := &s.asking
	if !s.CanAsk || s.phase != following || s.next == s.end || !a.answered && s.clock-a.looked < time.Millisecond {
		return nil
	}
	if a.pace == nil {
		a.pace = rate.NewLimiter(requestsPerSecond, burst)
	}
	fresh := request{at: s.clock, pause: firstRetry}
	if s.Lines > 1 && !a.answered {
		fresh.at += otherLineWait
	}
	before := a.due
	a.due, a.answered, a.looked = nil, false, s.clock
	for first, end := range s.held.Holes(s.next, s.end) {
		for ; first < end; first += stretch - first%stretch {
			if a.due == nil {
				a.due = map[uint64]request{}
			} else if len(a.due) == stretchesAtOnce {
				return datagrams
			}
			r, known := before[first]
			if !known {
				r = fresh
			}
			if r.at <= s.clock && a.pace.AllowN(s.now, 1) {
				r = request{at: s.clock + r.pause, pause: min(2*r.pause, lastRetry)}
				datagrams = append(datagrams, wire.MoldRequest(s.session, first, uint16(min(end-first, stretch-first%stretch))))
				s.Counts.Requests.Add(1)
			}
			a.due[first] = r
		}
	}
	return datagrams
}
