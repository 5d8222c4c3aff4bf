package feed

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

func TestAVenueThatHangsUpAtOnceIsDialledEverLessAndOpensTheBreaker(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.OpenFor = time.Hour
		r.venue.onOpen = (*peer).Drop
		r.start()
		r.pass(59 * time.Minute)

		dials := r.venue.Attempts()
		r.want("dials", len(dials), 5)
		for i, least := 1, 250; i < len(dials); i, least = i+1, 2*least {
			r.wantBetween("pause in ms", int(dials[i].At.Sub(dials[i-1].At).Milliseconds()), least, 2*least)
		}
		r.want("breaker", r.feed.Status().Breaker, "open")
		r.wantText("reason", r.last(frame.Dropped).Reason, "breaker open")
		r.want("warnings", strings.Count(r.log(), `"warn"`), 2)
	})
}

func TestAHalfOpenBreakerProbesOnceAndClosesAfterProbation(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.Failures = 1
		r.venue.SetUnreachable("one.invalid:80", true)
		state := func(after time.Duration) []any {
			r.pass(after)
			return []any{r.feed.Status().Breaker, r.dials()}
		}
		r.start()
		r.want("breaker and dials at 29s", state(29*time.Second), []any{"open", 1})
		r.stop()
		r.start()
		r.want("after a restart", state(0), []any{"open", 1})
		r.want("after a failed probe", state(2*time.Second), []any{"open", 2})
		r.venue.SetUnreachable("one.invalid:80", false)
		r.want("on probation", state(30*time.Second), []any{"half-open", 3})
		r.stop()
		r.start()
		r.want("after a stop, which is no failure", state(time.Second), []any{"half-open", 4})
		r.want("after probation", state(10*time.Second), []any{"closed", 4})
	})
}

func TestTheEndOfALongConnectionIsNoFailure(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.Failures = 1
		r.start()
		r.pass(time.Minute)
		r.venue.newest().Drop()
		r.pass(time.Second)
		status := r.feed.Status()
		r.want("status", []any{status.Connected, status.Breaker, status.Reconnects, status.LastError}, []any{true, "closed", 1, "connection lost"})
	})
}

func TestRetryAfterHoldsEveryFeedOfTheHost(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.Screen(func(w http.ResponseWriter, _ *http.Request) bool {
			if r.dials() > 1 {
				return false
			}
			w.Header().Set("Retry-After", "5")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		r.start()
		r.pass(time.Second)
		r.sibling().start()
		r.pass(4*time.Second - time.Millisecond)
		r.want("dials within 5s", r.dials(), 1)
		r.pass(time.Millisecond)
		r.want("dials at 5s", r.dials(), 3)
	})
}

func TestDialsStayWithinTheHostsBudget(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = numbered(10)
		r.settings.Limits = venue.Limits{TopicsPerConnection: 1, Dials: venue.Rate{Count: 3, Per: time.Second}}
		r.start()
		r.pass(1500 * time.Millisecond)
		r.want("dials in two spans", r.dials(), 6)
		r.want("connected in part", r.feed.Status().Connected, false)
		r.pass(2 * time.Second)
		r.want("connected in full", r.feed.Status().Connected, true)
	})
}

func TestAFallbackServesUntilTheFirstURLIsBack(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.URLs = []string{"ws://one.invalid/ws", "ws://two.invalid/ws"}
		r.settings.Breaker.OpenFor = time.Second // shorter than the back-off, which must not starve the fallback
		r.venue.SetUnreachable("one.invalid:80", true)
		r.start()
		r.pass(time.Minute)
		r.want("url", r.last(frame.Opened).URL, "ws://two.invalid/ws")
		r.want("dials", r.dials(), 6)

		r.venue.SetUnreachable("one.invalid:80", false)
		r.venue.newest().Drop()
		r.pass(time.Second)
		r.want("url at the next dial", r.last(frame.Opened).URL, "ws://one.invalid/ws")
	})
}

func TestRefusedCredentialsAreReportedOnceAndTriedRarely(t *testing.T) {
	for name, refuse := range map[string]func(*script){
		"in band": func(v *script) {
			v.onOpen = func(p *peer) { p.tell(venue.Notice{Kind: venue.Denied, Reason: "auth failed"}); p.Drop() }
		},
		"at the upgrade": func(v *script) {
			v.Screen(func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusUnauthorized)
				return true
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				refuse(r.venue)
				r.start()
				r.pass(14 * time.Minute)
				r.want("kinds", r.kinds(frame.Refused, frame.Dropped), []frame.Kind{frame.Refused, frame.Dropped})
				r.pass(2 * time.Minute)
				r.want("dials", r.dials(), 2)
				r.want("log lines", strings.Count(r.log(), "check the feed's key"), 1)
			})
		})
	}
}

func TestAKeyInUseElsewhereIsLeftAloneForAWhile(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, _ call) { p.tell(venue.Notice{Kind: venue.Busy, Reason: "connection limit exceeded"}) }
		r.start()
		r.pass(59 * time.Second)
		r.want("dials", r.dials(), 1)
		r.wantText("reason", r.last(frame.Dropped).Reason, "connection limit exceeded")
		r.pass(time.Minute + time.Second)
		r.want("dials later", r.dials(), 2)
	})
}

func TestAnExclusiveVenueNeverHasTwoConnections(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Limits = venue.Limits{Exclusive: true, TopicsPerConnection: 1, MaxAge: time.Minute}
		r.start()
		r.pass(90 * time.Second)
		r.venue.newest().tell(venue.Notice{Kind: venue.Leaving})
		r.settings.Symbols = []string{"B", "C"}
		r.feed.Update(r.settings)
		r.pass(time.Second)
		r.stop()
		r.sibling().start()
		r.pass(time.Second)

		_, most := r.venue.Sockets()
		r.want("dials, and most sockets at once", []int{r.dials(), most}, []int{4, 1})
	})
}

func TestAConnectionIsReplacedBeforeTheVenueCutsIt(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Limits.MaxAge = 50 * time.Second
		r.venue.onOpen = func(p *peer) { p.after(time.Minute, p.Drop) }
		r.start()
		r.pass(2 * time.Minute)

		r.want("kinds", r.kinds(frame.Subscribed, frame.Dropped), []frame.Kind{
			frame.Subscribed, frame.Subscribed, frame.Dropped, frame.Subscribed, frame.Dropped,
		})
		r.want("overlap", r.when(r.last(frame.Dropped))-r.when(r.last(frame.Subscribed)), longestOverlap)
		status := r.feed.Status()
		r.want("status", []any{status.Since.Sub(r.began), status.Reconnects, status.LastError}, []any{time.Duration(0), 0, ""})
	})
}

func TestTheOldConnectionStaysWhileItsSuccessorFails(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, c call) {
			if p.accept(c); p.number == 2 || p.number == 3 {
				p.after(time.Second, p.Drop)
			}
		}
		r.start()
		r.pass(time.Minute)
		old := r.last(frame.Opened).Conn
		r.venue.newest().tell(venue.Notice{Kind: venue.Leaving})
		r.pass(time.Minute)

		r.want("drops", len(r.all(frame.Dropped)), 3)
		r.want("the last to drop", r.last(frame.Dropped).Conn, old)
		r.want("connected since", r.feed.Status().Since.Sub(r.began), time.Duration(0))
	})
}

func TestAVenueThatIsAlwaysLeavingCausesNoStorm(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, c call) { p.accept(c); p.tell(venue.Notice{Kind: venue.Leaving}) }
		r.start()
		r.pass(5 * time.Minute)
		r.wantBetween("dials", r.dials(), 5, 15)
	})
}

func TestAStopInterruptsAHandshake(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.Screen(func(_ http.ResponseWriter, request *http.Request) bool {
			<-request.Context().Done()
			return true
		})
		r.start()
		r.pass(20 * time.Second)
		r.want("reason", r.last(frame.Dropped).Reason, "cannot connect: no answer in 15s")
		r.stop()
		r.want("stopped at", r.when(r.last(frame.Stopped)), 20*time.Second)
	})
}
