package feed

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func snapshotOf(symbol string) venue.Fetch {
	return venue.Fetch{Kind: venue.Snapshot, Topic: venue.Topic{Channel: market.Books, Symbol: symbol}}
}

func (r *rig) demandBook(conn uint32, symbol string) {
	if _, overREST := r.protocol.(venue.Fetcher); overREST {
		r.demands.Raise(frame.Demand{Conn: conn, Fetch: snapshotOf(symbol)})
	} else {
		r.demands.Raise(frame.Demand{Conn: conn, Resubscribe: snapshotOf(symbol).Topic})
	}
}

// demandSnapshots plays a validator that wants every book anew at each frame of the given kinds.
func (r *rig) demandSnapshots(kinds ...frame.Kind) func(frame.Frame) {
	symbols := r.settings.Symbols
	return func(f frame.Frame) {
		if slices.Contains(kinds, f.Kind) {
			for _, symbol := range symbols {
				r.demandBook(f.Conn, symbol)
			}
		}
	}
}

// serveBooks makes the venue one whose books start from REST. It answers with their symbol, unless
// interfere does. The result gives the times of the calls.
func (r *rig) serveBooks(interfere func(n int, w http.ResponseWriter) bool) func() []time.Time {
	var mu sync.Mutex
	var times []time.Time
	r.protocol, r.settings.Channels = restDialect{}, []market.Channel{market.Books}
	r.onFrame = r.demandSnapshots(frame.Opened)
	r.venue.HandleREST(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		times = append(times, time.Now())
		n := len(times)
		mu.Unlock()
		if interfere == nil || !interfere(n, w) {
			_, _ = io.WriteString(w, request.URL.Query().Get("symbol"))
		}
	})
	return func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(times)
	}
}

func TestManyBooksOnTwoFeedsRecoverWithinTheHostsBudget(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols, r.settings.Limits.REST = numbered(125), venue.Rate{Count: 6000, Per: time.Minute}
		fetches := r.serveBooks(nil)
		other := r.sibling()
		other.protocol, other.onFrame = r.protocol, other.demandSnapshots(frame.Opened)
		r.start()
		other.start()
		r.pass(11 * time.Minute)

		r.wantWithin("snapshots", fetches(), venue.Rate{Count: 24, Per: time.Minute})
		for _, each := range []*rig{r, other} {
			var books []string
			for _, reply := range each.all(frame.Reply) {
				books = append(books, string(reply.Data))
				r.want("url", reply.URL, "http://rest.invalid/depth?symbol="+string(reply.Data))
				r.want("fetch", reply.Fetch, snapshotOf(string(reply.Data)))
			}
			r.want("books", slices.Sorted(slices.Values(books)), numbered(125))
		}
	})
}

func TestLinesThatAskDuringAFetchShareTheNext(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Lines = 4
		fetches := r.serveBooks(func(int, http.ResponseWriter) bool { time.Sleep(time.Second); return false })
		r.start()
		r.pass(time.Minute)
		r.wantBetween("fetches", len(fetches()), 1, 2)
		r.want("replies", len(r.all(frame.Reply)), 4)
	})
}

func TestAFailedSnapshotIsRetriedPolitely(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		fetches := r.serveBooks(func(n int, w http.ResponseWriter) bool {
			switch n {
			case 1:
				w.Header().Set("Retry-After", "120")
				w.WriteHeader(http.StatusTeapot)
			case 2:
				w.Header().Set("Location", "http://elsewhere.invalid/")
				w.WriteHeader(http.StatusFound)
			}
			return n <= 2
		})
		r.start()
		r.pass(3 * time.Minute)
		r.want("pause after a ban", fetches()[1].Sub(fetches()[0]), 2*time.Minute)
		r.want("reply", string(r.last(frame.Reply).Data), "A")
		r.want("followed the redirect", slices.ContainsFunc(r.venue.Attempts(), func(d venuetest.Attempt) bool {
			return strings.HasPrefix(d.Address, "elsewhere")
		}), false)
	})
}

func TestSnapshotsThatAreAlwaysTooOldAreFetchedEverLess(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		fetches := r.serveBooks(nil)
		r.onFrame = r.demandSnapshots(frame.Opened, frame.Reply)
		r.start()
		r.pass(5 * time.Minute)
		r.want("fetches: one, four after back-off, then two a minute", len(fetches()), 1+4+9)
	})
}

func TestAHealthyBookIsRefreshedAtOnce(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		fetches := r.serveBooks(nil)
		r.start()
		for want := 2; want < 10; want++ {
			r.pass(11 * time.Second)
			r.demandBook(r.last(frame.Opened).Conn, "A")
			r.pass(0)
			r.want("fetches", len(fetches()), want)
		}
	})
}

func TestOneBadBookIsResubscribedAloneAndPaced(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Channels = []market.Channel{market.Books}
		r.onFrame = r.demandSnapshots(frame.Subscribed)
		r.settings.Symbols = []string{"A", "B"} // only A keeps failing
		r.start()
		r.pass(time.Hour)

		count := len(r.calls()) / 2
		r.wantBetween("resyncs in the first hour", count, 12, 17)
		resyncs := slices.Repeat([]string{"unsub book A", "sub book A"}, count)
		r.want("calls", r.calls(), append([]string{"sub book A,B"}, resyncs...))
		r.want("dials and breaker", []any{r.dials(), r.feed.Status().Breaker}, []any{1, "closed"})
	})
}

func TestABookThatFailsJustAfterEachProbationIsResubscribedEverLess(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Channels = []market.Channel{market.Books}
		r.start()
		for range 120 {
			r.pass(30 * time.Second)
			r.demandBook(r.last(frame.Opened).Conn, "A")
		}
		r.wantBetween("resyncs in the first hour", len(r.calls())/2, 11, 17)
	})
}

func TestATopicOfAnyChannelIsResubscribedAloneEvenAtAVenueWithREST(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.protocol, r.settings.Channels = restDialect{}, []market.Channel{market.Trades, market.Books}
		r.start()
		r.pass(time.Second)
		conn := r.last(frame.Opened).Conn
		r.demands.Raise(frame.Demand{Conn: conn, Fetch: venue.Fetch{Kind: "list"}})
		for range 2 { // the second is held back
			r.demands.Raise(frame.Demand{Conn: conn, Resubscribe: venue.Topic{Channel: market.Trades, Symbol: "A"}})
			r.pass(100 * time.Millisecond)
		}
		r.want("calls", r.calls()[2:], []string{"unsub trades A", "sub trades A"})
		r.wantText("log", r.log(), "no REST request for a list")
	})
}
