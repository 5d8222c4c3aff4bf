package feed

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func (r *rig) callTimes() (times []time.Time) {
	for _, c := range r.venue.allCalls() {
		times = append(times, c.at)
	}
	return times
}

func TestRequestsAreGroupedAndPaced(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		perSecond, perMinute := venue.Rate{Count: 2, Per: time.Second}, venue.Rate{Count: 5, Per: time.Minute}
		r.settings.Symbols, r.settings.Channels = numbered(10), []market.Channel{market.Trades, market.Quotes}
		r.settings.Limits = venue.Limits{TopicsPerRequest: 3, ConnectionRequests: []venue.Rate{perSecond}, Requests: perMinute}
		r.start()
		r.pass(2 * time.Minute)

		r.want("first calls", r.calls()[:2], []string{"sub trades S000,S001,S002", "sub quotes S000,S001,S002"})
		r.want("calls and topics", []int{len(r.calls()), len(r.symbols(frame.Subscribed))}, []int{8, 20})
		r.wantWithin("requests", r.callTimes(), perSecond)
		r.wantWithin("requests", r.callTimes(), perMinute)
	})
}

func TestSubscriptionsWaitForTheLogin(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.protocol = dialect{opening: venue.Opening{Send: [][]byte{[]byte(`{"Op":"login"}`)}, AwaitReady: true}}
		r.venue.onCall = func(p *peer, c call) {
			if c.Op == "login" && p.number > 1 {
				p.tell(venue.Notice{Kind: venue.Ready})
			}
		}
		r.start()
		r.pass(20 * time.Second)
		r.want("calls", r.calls(), []string{"login  ", "login  ", "sub trades A"})
		r.want("reason", r.last(frame.Dropped).Reason, "the venue did not answer the login in 15s")
	})
}

func TestAnInOrderVenueGetsOneRequestAtATimeEvenIfAnAnswerIsMissing(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.protocol = dialect{opening: venue.Opening{Acks: venue.InOrder}}
		r.settings.Symbols, r.settings.Limits.TopicsPerRequest = numbered(3), 1
		r.venue.onCall = func(p *peer, c call) {
			if c.ID != 2 {
				p.after(time.Second, func() { p.accept(call{}) })
			}
		}
		r.start()
		r.pass(time.Minute)
		r.want("times", r.callTimes(), []time.Time{r.began, r.began.Add(time.Second), r.began.Add(16 * time.Second)})
		r.want("subscribed", r.symbols(frame.Subscribed), numbered(3))
	})
}

func TestThrottledTopicsAreAskedForAgainMoreSlowly(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols, r.settings.Limits.TopicsPerRequest = numbered(25), 1
		r.venue.onCall = func(p *peer, c call) {
			if c.ID > 15 && c.ID <= 25 {
				p.after(time.Millisecond, func() { p.tell(venue.Notice{Kind: venue.Throttled, Request: c.ID}) })
			} else {
				p.accept(c)
			}
		}
		r.start()
		r.pass(999 * time.Millisecond)
		r.want("subscribed at first", r.symbols(frame.Subscribed), numbered(15))
		r.pass(5 * time.Second)
		r.want("subscribed in the end", r.symbols(frame.Subscribed), numbered(25))
		r.wantWithin("retries", r.callTimes()[25:], venue.Rate{Count: 1, Per: fastestPace})
		r.want("dials", r.dials(), 1)
	})
}

// A refusingVenue is one way of answering a request that names a delisted symbol.
type refusingVenue struct {
	acks   venue.Acks
	refuse func(p *peer, c call, delisted string)
}

func symbolBySymbol(named bool) func(*peer, call, string) {
	return func(p *peer, c call, delisted string) {
		for _, symbol := range c.Symbols {
			notice := venue.Notice{Kind: venue.Accepted, Request: c.ID, Symbols: []string{symbol}}
			if symbol == delisted {
				notice.Kind = venue.Refused
			}
			if symbol == delisted && !named {
				notice.Symbols = nil
			}
			p.tell(notice)
		}
	}
}

func inWhole(withID, named bool) func(*peer, call, string) {
	return func(p *peer, c call, delisted string) {
		notice := venue.Notice{Kind: venue.Refused}
		if withID {
			notice.Request = c.ID
		}
		if named {
			notice.Symbols = []string{delisted}
		}
		p.tell(notice)
	}
}

func TestOneDelistedSymbolLeavesTheRestServed(t *testing.T) {
	const withID, noID, named, unnamed, delisted = true, false, true, false, "S007"
	for name, way := range map[string]refusingVenue{
		"the request, by id":        {venue.ByID, inWhole(withID, unnamed)},
		"the request, with no id":   {venue.ByID, inWhole(noID, unnamed)},
		"the request, by symbol":    {venue.ByID, inWhole(noID, named)},
		"the request, in order":     {venue.InOrder, inWhole(noID, unnamed)},
		"each symbol":               {venue.ByID, symbolBySymbol(named)},
		"each symbol, save the bad": {venue.ByID, symbolBySymbol(unnamed)},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				r.protocol = dialect{opening: venue.Opening{Acks: way.acks}}
				r.settings.Symbols, r.settings.Limits.TopicsPerRequest = numbered(25), 10
				r.venue.onCall = func(p *peer, c call) {
					if slices.Contains(c.Symbols, delisted) {
						way.refuse(p, c, delisted)
					} else {
						p.accept(c)
					}
				}
				r.start()
				r.pass(3 * time.Second)
				r.want("refused", r.symbols(frame.Refused), []string{delisted})
				r.want("subscribed", r.symbols(frame.Subscribed), slices.Delete(numbered(25), 7, 8))
				r.want("dials", r.dials(), 1)
			})
		})
	}
}

func TestARefusalIsRememberedAndRetriedRarelyAndAlone(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		var listed atomic.Bool
		r.settings.Symbols = []string{"A", "B"}
		r.venue.onCall = func(p *peer, c call) {
			if slices.Contains(c.Symbols, "B") && !listed.Load() {
				p.tell(venue.Notice{Kind: venue.Refused, Request: c.ID, Symbols: []string{"B"}, Reason: "no such pair"})
			} else {
				p.accept(c)
			}
		}
		r.start()
		r.pass(time.Minute)
		r.venue.newest().Drop()
		r.pass(time.Minute)
		r.want("refused on the new connection", r.last(frame.Refused).Conn, r.last(frame.Opened).Conn)
		r.wantText("reason", r.last(frame.Refused).Reason, "no such pair")
		r.pass(12 * time.Minute)
		r.want("calls", r.calls(), []string{"sub trades A,B", "sub trades A", "sub trades A", "sub trades B"})
		r.want("log lines", strings.Count(r.log(), "refused a symbol"), 1)

		listed.Store(true)
		r.pass(2 * time.Minute)
		r.want("subscribed", r.symbols(frame.Subscribed), []string{"A", "A", "B"})
	})
}

func TestSilenceIsConsentButARefusalStillCounts(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.protocol = dialect{opening: venue.Opening{Acks: venue.NoAnswer}}
		r.settings.Symbols, r.settings.Limits.TopicsPerRequest = numbered(5), 1
		r.venue.onCall = func(p *peer, c call) {
			if c.ID > 3 {
				p.tell(venue.Notice{Kind: venue.Refused, Reason: "too many symbols"})
			}
		}
		r.start()
		r.pass(time.Minute)
		r.venue.newest().tell(venue.Notice{Kind: venue.Refused, Symbols: []string{"S001"}, Reason: "delisted"})
		r.pass(0)
		r.want("refused", r.symbols(frame.Refused), []string{"S001", "S003", "S004"})
		r.pass(6 * time.Minute)
		r.want("subscribed, with no flicker on a retry", r.symbols(frame.Subscribed), numbered(5))
	})
}
