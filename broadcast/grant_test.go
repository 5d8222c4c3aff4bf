package broadcast_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func (c client) allow(patterns ...string) *access.Grant {
	grant := &access.Grant{Scope: access.Scope{}}
	for _, pattern := range patterns {
		if err := grant.Scope.Add(pattern); err != nil {
			c.t.Fatal(err)
		}
	}
	c.Restrict(grant)
	return grant
}

func TestNoAnswerDependsOnStreamsOutsideTheGrant(t *testing.T) {
	transcript := func(wildcard []market.Channel, hidden ...string) (text string) {
		s := sourceOn(NewHub(Options{NewEpoch: func() string { return "e" }}), "x")
		s.change(func(f *record.Feed) { f.Wildcard = wildcard })
		for _, name := range append(hidden, "trades:BCpC") {
			s.send(name, waiting)
		}
		c := join(t, s, JoinOptions{})
		scope := c.allow("x:*:BCpC", "x:trades:IBN", "x:quotes:ABC").Scope
		for _, name := range []string{"x:trades:BCPC", "x:trades:bcpc", "x:trades:IBM", "x:trades:IBN", "x:quotes:ABC", "x:trade:*", "*:*:bcpc", "*:*:*"} {
			r := all(name)
			r.Resume = map[string]Position{"x:trades:ibm": {"e", 0}}
			c.Subscribe(r)
			c.Unsubscribe(r)
			objects, refusals := s.hub.Snapshot(r.Streams, scope)
			for _, refusal := range refusals {
				objects = append(objects, refusal.Encode(nil))
			}
			text += fmt.Sprintf("%s\n%s\n", c.raw(), objects)
		}
		return text + fmt.Sprintf("%s", s.hub.Statuses(scope))
	}
	for _, wildcard := range [][]market.Channel{nil, {market.Trades}} {
		synctest.Test(t, func(t *testing.T) { // so that statuses have the same time
			if got, want := transcript(wildcard, "trades:BCPC", "trades:IBM", "quotes:AbC"), transcript(wildcard); got != want {
				t.Errorf("with hidden streams got\n%s\nwant as without\n%s", got, want)
			}
		})
	}
}

func TestPatternFollowsTheGrantAsItChanges(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	s.start("trades:B", trade(1))
	c := join(t, s, JoinOptions{})
	c.allow("x:*:A", "x:*:C")
	c.Subscribe(all("*:*:*", "x:trades:A", "x:trades:B", "x:book:C"))
	c.expect("forbidden x:trades:B", "unknown_stream x:book:C", "subscribed x:trades:A", "trade* A 1", "live A 1")
	s.send("trades:C", waiting)
	s.send("trades:D", waiting)
	c.expect("waiting C 0")

	c.allow("x:*:B", "x:*:C")
	s.send("trades:A", trade(2))
	s.send("trades:B", trade(2))
	c.expect("removed A 1", "forbidden x:trades:A", "reset B", "trade* B 1", "live B 1", "trade B 2")
}

func TestLatestOnlyEndsAndRefusesModeAll(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	c := follow(t, s, all("x:*:*"))
	c.Restrict(&access.Grant{LatestOnly: true})
	c.expect("removed A 1", "forbidden x:*:*")
	c.Subscribe(all("x:trades:A"))
	c.Subscribe(latest("x:trades:A"))
	c.expect("forbidden x:trades:A", "subscribed x:trades:A", "trade* A 1", "live A 1")
}
