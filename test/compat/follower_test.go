package compat

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/market"
)

// A follower is a client of a risingVenue's streams, and fails the test if the promise is broken.
type follower struct {
	*client.Client
	t     *testing.T
	venue *risingVenue
	// steps has the newest of each stream. For trades it is 0 once the client has been told of a loss.
	steps map[string]int
	// losses counts those times.
	losses int
	// objects has the text of each one that is numbered, by its stream and seq.
	objects map[string]string
}

func follow(t *testing.T, venue *risingVenue, addresses ...string) *follower {
	c, err := client.New(client.Options{URLs: addresses, Streams: []string{"x:*:*"}})
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return &follower{Client: c, t: t, venue: venue, steps: map[string]int{}, objects: map[string]string{}}
}

// until reads and checks until the condition holds.
func (f *follower) until(statement string, holds func() bool) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), testkit.Patience)
	defer cancel()
	for !holds() {
		m, err := f.Next(ctx)
		if err != nil {
			f.t.Fatalf("the streams are at %v, want that %s: %v", f.steps, statement, err)
		}
		f.check(m)
	}
}

// catchUp reads until every stream is live, with a value that the venue has yet to send.
func (f *follower) catchUp() {
	f.t.Helper()
	goal := f.venue.step() + 10
	isBehind := func(stream string) bool { return f.State(stream) != market.Live || f.steps[stream] < goal }
	f.until(fmt.Sprint("all are live at ", goal), func() bool {
		return !slices.ContainsFunc([]string{tradesStream, quotesStream, bookStream}, isBehind)
	})
}

// sitOutAnOutage takes the venue down until the client has been told, and catches up.
func (f *follower) sitOutAnOutage() {
	f.t.Helper()
	f.venue.Down()
	f.until("the book is stale", func() bool { return f.State(bookStream) == market.Stale })
	f.venue.Up()
	f.catchUp()
}

func (f *follower) check(m market.Message) {
	f.t.Helper()
	var step int
	before := f.steps[m.Stream]
	switch m.Type {
	case "gap", "reset":
		if f.steps[m.Stream] = 0; m.Stream == tradesStream {
			f.losses++
		}
		return
	case "trade":
		if step = stepOf(m.Price); m.ID != m.Price.String() || before != 0 && step != before+1 {
			f.t.Fatalf("after trade %d came %s", before, f.Raw())
		}
	case "quote":
		step = stepOf(m.Bid)
	case "book":
		bids := slices.Collect(f.Book(m.Stream).Bids.All())
		if len(bids) != 3 || stepOf(bids[0].Price) != stepOf(bids[2].Price)+2 {
			f.t.Fatalf("the bids are %v after %s, want three in a row", bids, f.Raw())
		}
		step = stepOf(bids[0].Price)
	default:
		return
	}
	if step < before {
		f.t.Fatalf("after step %d came %s", before, f.Raw())
	}
	if f.steps[m.Stream] = step; !m.Snapshot {
		f.objects[fmt.Sprint(m.Stream, " ", m.Seq)] = string(f.Raw())
	}
}

func stepOf(price market.Decimal) int {
	step, _ := strconv.Atoi(price.String()) // 0 is no step
	return step
}
