package chaos

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// Faults that are armed now and applied later.
const (
	frameSkipped    = "frame skipped"
	frameRepeated   = "frame repeated"
	frameCut        = "frame cut short"
	frameImpossible = "frame with a negative size"
	frameAltered    = "frame with a wrong size"
	restRefused     = "REST request refused"
	restLate        = "REST reply late"
)

var frameFaults = []string{frameSkipped, frameSkipped, frameRepeated, frameCut, frameImpossible, frameAltered}

// detects reports whether the protocol gives a reader the means to notice the fault.
func (d *Dialect) detects(fault string, c channel) bool {
	switch fault {
	case frameSkipped:
		return c == books || c == trades && d.countsTrades
	case frameAltered:
		return c == books && d.checksummed
	case frameRepeated:
		return c != liquidations
	}
	return true
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

// Disturb does one random harm to a venue or a client. Each passes by itself, or on Recover.
func (w *World) Disturb() {
	// The choice has dice of its own, so that what it finds does not change the choices after it.
	dice := rand.New(rand.NewPCG(w.dice.Uint64(), 0))
	if len(w.clients) > 0 && dice.IntN(10) == 0 {
		pick(dice, w.clients).disturb(dice)
		return
	}
	v := pick(dice, w.venues)
	v.locked(func() { v.disturb(dice) })
}

func (v *Venue) disturb(dice *rand.Rand) {
	open := v.openLines()
	if len(open) == 0 {
		return
	}
	roll := dice.IntN(100)
	switch l := pick(dice, open); {
	case roll < 10:
		v.dropLine(l)
	case roll < 13:
		v.takeDown(l.server, upTo(dice, time.Second))
	case roll < 16:
		l.stall("connection silent", time.Hour)
	case roll < 28:
		l.stall("connection stalled", 50*time.Millisecond+upTo(dice, 700*time.Millisecond))
	case roll < 31 && v.Dialect.leaving != "":
		l.send(frame{text: v.Dialect.leaving, fault: "shutdown notice"})
		time.AfterFunc(upTo(dice, time.Second), func() { v.locked(l.drop) })
	case roll >= 70 && v.Listed:
		v.disturbList(dice)
	case roll < 40 && !v.Dialect.greets:
		v.restFault = pick(dice, []string{restRefused, restLate})
	case roll >= 92 && v.Dialect.hasPages():
		v.disturbPages(dice)
	default:
		l.arm(dice)
	}
}

// SpoilFrame is Disturb for the faults that end no connection.
func (w *World) SpoilFrame() {
	dice := rand.New(rand.NewPCG(w.dice.Uint64(), 0))
	v := pick(dice, w.venues)
	v.locked(func() {
		if open := v.openLines(); len(open) > 0 {
			pick(dice, open).arm(dice)
		}
	})
}

func (l *line) arm(dice *rand.Rand) {
	for v := l.venue; ; {
		if fault, c := pick(dice, frameFaults), pick(dice, slices.Concat(channels, v.Also)); v.Dialect.detects(fault, c) {
			l.armed[c] = fault
			return
		}
	}
}

func (v *Venue) openLines() []*line {
	return slices.DeleteFunc(slices.Clone(v.lines), func(l *line) bool { return l.dropped })
}

func (v *Venue) dropLine(l *line) {
	l.drop()
	v.applied("connection dropped", l.String())
}

func (v *Venue) takeDown(server *venuetest.Venue, span time.Duration) {
	v.refuseDials(server, span)
	for _, l := range v.openLines() {
		if l.server == server {
			l.drop()
		}
	}
	v.applied("address down", server.URL())
}

func (v *Venue) refuseDials(server *venuetest.Venue, span time.Duration) {
	server.Refuse(http.StatusServiceUnavailable, nil)
	before := server.Dials()
	time.AfterFunc(span, func() {
		for range server.Dials() - before {
			v.world.Count("dial refused")
		}
		server.Admit()
	})
}

// stall holds back all that the line would send, pongs included.
func (l *line) stall(fault string, span time.Duration) {
	if time.Now().After(l.stalledUntil) {
		l.stalledUntil = time.Now().Add(span)
		l.venue.applied(fault, l.String())
	}
}

// heal disarms the faults that are yet to be applied. A silent line is for tickd to give up.
func (v *Venue) heal() {
	v.restFault, v.slowSince, v.spareListed, v.listFaults, v.pageFaults = "", time.Time{}, false, 0, 0
	for _, l := range v.lines {
		clear(l.armed)
	}
}

func (c *client) disturb(dice *rand.Rand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.socket == nil || time.Now().Before(c.idleUntil) {
		return
	}
	c.idleUntil = time.Now().Add(upTo(dice, 1500*time.Millisecond))
	if dice.IntN(3) == 0 {
		c.world.Count("client stopped reading")
		return
	}
	c.world.Count("client dropped")
	_ = c.socket.Close() // the reader finds out
}
