package subscriber

import (
	"net"
	"testing"
	"time"

	"github.com/tickd/tickd/broadcast"
)

type panickyConn struct{ net.Conn }

func (panickyConn) Write([]byte) (int, error) { panic("in a write") }

func TestPanicAnywhereInASessionEndsThatSessionAlone(t *testing.T) {
	for name, spoil := range map[string]func(*session){
		"work of the hub's": func(c *session) { c.spawn(func() { panic("in the hub") }) },
		"a request": func(c *session) {
			c.enqueue(pending{parse: func(*request) *broadcast.Refusal { panic("in a request") }})
		},
		"the drain":    func(c *session) { c.socket.Conn = panickyConn{c.socket.Conn} },
		"a timed turn": func(c *session) { c.writer.fragments = panickyWriter{} },
		"expiry":       func(c *session) { c.outbox = nil; c.closeOnExpiry(time.Now()) },
		"overflow":     func(c *session) { c.outbox = nil; c.wake(broadcast.Overflowed) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, r *rig) {
				victim, c := r.follow(book), r.only()
				other := r.follow(trades)
				r.only()
				c.flusher.mu.Lock() // which orders the change before the next turn
				spoil(c)
				c.flusher.mu.Unlock()
				go func() {
					for _, err := victim.message(); err == nil; _, err = victim.message() {
					}
				}()
				time.AfterFunc(2*heartbeatAfter, func() { r.publish(trade()) })
				other.readUpTo(2)
				if got := r.children.Active(); got != 1 || len(r.smallWorkers.free) != len(r.flushers)+1 {
					t.Errorf("%d subscribers and %d free workers, want 1 and %d", got, len(r.smallWorkers.free), len(r.flushers)+1)
				}
			})
		})
	}
}
