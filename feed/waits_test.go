package feed

import (
	"net/http"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestNextAttemptIsTheNextDialWhateverHoldsItBack(t *testing.T) {
	for name, hold := range map[string]func(*rig){
		"back-off":    func(r *rig) { r.settings.Backoff.Min = 10 * time.Second },
		"breaker":     func(r *rig) { r.settings.Breaker.Failures = 1 },
		"budget":      func(r *rig) { r.settings.Limits.Dials = venue.Rate{Count: 1, Per: time.Hour} },
		"refused key": func(r *rig) { r.venue.Refuse(http.StatusUnauthorized, nil) },
		"Retry-After": func(r *rig) { r.venue.Refuse(http.StatusTooManyRequests, http.Header{"Retry-After": {"600"}}) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				r.venue.onOpen = (*peer).Drop
				hold(r)
				r.start()
				r.pass(5 * time.Second)
				status := r.feed.Status()
				r.want("the connection's next attempt", status.Connections[0].NextAttempt, status.NextAttempt)
				r.pass(time.Until(status.NextAttempt) - time.Millisecond)
				r.want("dials just before", r.dials(), 1)
				r.pass(time.Millisecond)
				r.want("dials at next_attempt", r.dials(), 2)
				r.stop()
				r.want("next attempt of a stopped feed", r.feed.Status().NextAttempt, time.Time{})
			})
		})
	}
}

func TestABreakerIsNotHalfOpenWhileNothingIsDialled(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.Failures = 1
		r.venue.Refuse(http.StatusUnauthorized, nil)
		r.start()
		r.pass(5 * time.Minute)
		status := r.feed.Status()
		r.want("breakers", []string{status.Breaker, status.Connections[0].Breaker}, []string{"open", "open"})
	})
}

func TestRefusedSymbolsAreListedAsWaitsUpToALimit(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = numbered(maxWaits + 50)
		r.venue.onCall = func(p *peer, c call) {
			p.tell(venue.Notice{Kind: venue.Refused, Request: c.ID, Symbols: c.Symbols, Reason: "no such pair"})
		}
		r.start()
		r.pass(6 * time.Minute)
		status := r.feed.Status()
		r.want("listed, and in all", []int{len(status.Waits), status.Waiting}, []int{maxWaits, maxWaits + 50})
		r.want("first", status.Waits[0], Wait{
			venue.Topic{Channel: market.Trades, Symbol: "S000"}, "the venue refused the symbol: no such pair",
			r.began.UTC(), r.began.Add(15 * time.Minute).UTC(),
		})
		r.want("next dial of a connected feed", status.NextAttempt, time.Time{})
	})
}

func TestABookWaitsUntilItsSnapshotComes(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.serveBooks(func(n int, w http.ResponseWriter) bool {
			if n == 1 {
				w.Header().Set("Retry-After", "120")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return n == 1
		})
		r.start()
		r.pass(time.Minute)
		wait := r.feed.Status().Waits[0]
		r.wantText("reason", wait.Reason, "HTTP 429")
		r.want("since and next", []time.Duration{wait.Since.Sub(r.began), wait.NextAttempt.Sub(r.began)}, []time.Duration{0, 2 * time.Minute})
		r.pass(time.Minute)
		r.want("waits at the end", len(r.feed.Status().Waits), 0)
	})
}

func TestABookThatKeepsFailingHasWaitedSinceItFirstFailed(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Channels = []market.Channel{market.Books}
		r.onFrame = r.demandSnapshots(frame.Subscribed)
		r.start()
		r.pass(10 * time.Minute)
		wait, calls := r.feed.Status().Waits[0], len(r.calls())
		r.want("since", wait.Since.Sub(r.began), time.Duration(0))
		r.pass(time.Until(wait.NextAttempt))
		r.want("calls at next_attempt", r.calls()[calls:], []string{"unsub book A", "sub book A"})
	})
}
