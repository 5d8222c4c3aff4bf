package chaos

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// wideFeed starts tickd with so many live streams, x:trades:S0 and on, from one connection.
func wideFeed(t *testing.T, streams int, serverTable string) (*daemontest.Daemon, *venuetest.Venue) {
	venue := venuetest.Start(t)
	venue.Respond(func(request string) []string {
		if strings.Contains(request, `"auth"`) {
			return []string{`[{"T":"success","msg":"authenticated"}]`}
		}
		frames := []string{`[{"T":"subscription"}]`}
		for n := range streams {
			frames = append(frames, fmt.Sprintf(`[{"T":"t","S":"S%d","i":1,"x":"N","p":100,"s":1}]`, n))
		}
		return frames
	})
	d := daemontest.Exec(t, subject().program(t), serverTable+fmt.Sprintf(
		"[[feed]]\nname = 'x'\nvenue = 'alpaca'\nurl = %q\nkey = 'mock-key'\nsecret = 'mock-secret'\nsymbols = ['*']\nchannels = ['trades']\nquiet_after = '1h'\n", venue.URL()))
	last := d.Subscribe(fmt.Sprint("x:trades:S", streams-1))
	last.Until("live")
	return d, venue
}

// A crowd is clients that read as fast as they can, answer pings, and count statuses.
type crowd struct {
	members             []*daemontest.Subscriber
	live, stale, closed atomic.Int64
	firstClose          atomic.Value
}

func newCrowd(d *daemontest.Daemon, size int) *crowd {
	c := new(crowd)
	for range size {
		c.members = append(c.members, d.Dial(""))
		go c.read(c.members[len(c.members)-1])
	}
	return c
}

func (c *crowd) read(member *daemontest.Subscriber) {
	var text bytes.Buffer
	for {
		_, message, err := member.Socket.NextReader()
		if text.Reset(); err == nil {
			_, err = text.ReadFrom(message)
		}
		if err != nil {
			c.firstClose.CompareAndSwap(nil, err.Error())
			c.closed.Add(1)
			return
		}
		c.live.Add(int64(bytes.Count(text.Bytes(), []byte(`"live"`))))
		c.stale.Add(int64(bytes.Count(text.Bytes(), []byte(`"stale"`))))
	}
}

func (c *crowd) subscribe(pattern string) {
	for _, member := range c.members {
		member.Send(fmt.Sprintf(`{"op":"subscribe","streams":[%q]}`, pattern))
	}
}

// await waits until the count is one for each stream of each member, and nobody may be closed first.
func (c *crowd) await(t *testing.T, count *atomic.Int64, streams int) {
	t.Helper()
	want := int64(streams * len(c.members))
	testkit.Within(3*time.Minute, func() bool { return count.Load() >= want || c.closed.Load() > 0 })
	c.requireOpen(t)
	if got := count.Load(); got < want {
		t.Fatalf("statuses = %d, want %d", got, want)
	}
}

func (c *crowd) requireOpen(t *testing.T) {
	t.Helper()
	if closed := c.closed.Load(); closed > 0 {
		t.Fatalf("%d of %d prompt clients were closed, the first with: %v", closed, len(c.members), c.firstClose.Load())
	}
}

func TestBystanderIsServedWhileACrowdSubscribesToEverything(t *testing.T) {
	longOnly(t)
	// A client that is thought not to answer pings is closed after 30 s.
	const size, streams, limit, pingsSpan = 1000, 10_000, time.Second, 35 * time.Second
	d, _ := wideFeed(t, streams, "")
	everyone, bystanders := newCrowd(d, size), newCrowd(d, 1)
	began := time.Now()
	everyone.subscribe("x:trades:*")
	asked := time.Now()
	bystanders.subscribe("x:trades:S0")
	bystanders.await(t, &bystanders.live, 1)
	waited := time.Since(asked).Round(time.Millisecond)
	if t.Logf("the bystander was served after %v", waited); waited > limit {
		t.Errorf("want it served within %v", limit)
	}
	everyone.await(t, &everyone.live, streams)
	t.Logf("%d clients had %d streams each after %v, and %d statuses were stale", size, streams, time.Since(began).Round(time.Millisecond), everyone.stale.Load())
	time.Sleep(pingsSpan - time.Since(began))
	everyone.requireOpen(t)
	bystanders.requireOpen(t)
	peakMemory(t, d)
}

func TestBurstOfStatusesIsNotHeldAgainstPromptSubscribers(t *testing.T) {
	longOnly(t)
	const size, streams = 10, 75_000
	// Loopback drains a burst so fast that the default limit would hardly be reached.
	d, venue := wideFeed(t, streams, "[server]\nmax_backlog = '1MiB'\n")
	everyone := newCrowd(d, size)
	everyone.subscribe("x:trades:*")
	everyone.await(t, &everyone.live, streams)
	everyone.stale.Store(0)
	dropped := time.Now()
	venue.Down()
	everyone.await(t, &everyone.stale, streams)
	t.Logf("%d clients each had %d streams as stale after %v", size, streams, time.Since(dropped).Round(time.Millisecond))
	peakMemory(t, d)
}
