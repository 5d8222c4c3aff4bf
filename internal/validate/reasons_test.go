package validate

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestOnlyAStreamThatWaitsWithNoReasonIsGivenOne(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	r.trades(1, 1)
	r.expect("t1 live")
	for _, reason := range []string{"first", "second"} {
		r.put(frame.Overdue, 1, frame.Detail{Topics: r.description.Topics(), Reason: reason})
	}
	r.expect("waiting")
	if got := r.symbols["X"].stream(market.Quotes).told.Reason; got != "first" {
		t.Errorf("reason = %q, want the first", got)
	}
}

func TestAFailedFetchLeavesAGoodBookAloneUnlessItsSymbolIsGone(t *testing.T) {
	r := newRig(t, venue.Rules{RESTSnapshots: true, SharedSequence: true}, market.Books)
	failed := frame.Detail{Fetch: venue.Fetch{Kind: venue.Snapshot, Topic: r.description.Topics()[0]}, Reason: "HTTP 500"}
	gone := failed
	gone.Topics = r.description.Topics()
	snapshot := event.Event{Kind: event.Book, Channel: market.Books, Symbol: "X", Snapshot: true, Seq: 5}
	book := r.symbols["X"].stream(market.Books).checker.(*books)
	state := func(want market.State) {
		t.Helper()
		if book.told.State != want {
			t.Errorf("state = %s, want %s", book.told.State, want)
		}
	}

	r.put(frame.FetchFailed, 1, failed)
	r.expect("waiting")
	r.reply(1, snapshot)
	book.refresh()
	r.put(frame.FetchFailed, 1, failed)
	state(market.Live)
	r.put(frame.FetchFailed, 1, gone)
	state(market.Rejected)
	r.reply(1, snapshot)
	state(market.Live)
}
