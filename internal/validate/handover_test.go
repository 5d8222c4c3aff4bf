package validate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var tradeRules = map[string]venue.Rules{"counted": countedIDs, "unique": {TradeIDs: venue.Unique}, "unkeyed": {}}

func (r *rig) step(step handover.Step) handover.Step {
	r.put(frame.Handover, 0, frame.Detail{Step: &step})
	return step
}

// A pair is an owner and its successor, on one clock.
type pair struct {
	owner, next *rig
	subscribed  int64
}

// shadowing returns a pair whose successor has yet to connect.
func shadowing(owner *rig) *pair {
	next := &rig{t: owner.t, clock: owner.clock, description: owner.description, hears: owner.hears}
	next.Validator = New(frame.NewDemands(), func(Reject) {})
	owner.step(handover.Step{Action: handover.Watch})
	next.step(handover.Step{Action: handover.Shadow})
	next.redescribe(func(*frame.Description) {})
	return &pair{owner: owner, next: next}
}

func (p *pair) connect() *pair {
	p.next.connect(1)
	p.subscribed = p.next.clock
	return p
}

// wait lets time pass on connections that answer their pings.
func (p *pair) wait(span time.Duration) {
	for ; span > 0; span -= frame.TickEvery {
		for _, r := range []*rig{p.owner, p.next} {
			r.wait(frame.TickEvery)
			r.put(frame.Pong, 1, frame.Detail{})
		}
	}
}

// overlapping is long enough for a silent connection to cover the successor's subscription.
const overlapping = 4 * time.Second

func (p *pair) both(events ...event.Event) {
	for _, e := range events {
		p.owner.send(1, e)
		p.next.send(1, e)
	}
}

func (p *pair) pass() {
	p.owner.t.Helper()
	p.next.expect("")
	text, err := json.Marshal(p.owner.step(handover.Step{Action: handover.Yield, Since: p.subscribed}).State)
	var state handover.State
	if err != nil || json.Unmarshal(text, &state) != nil || !p.next.step(handover.Step{Action: handover.Continue, State: &state, Since: p.subscribed}).Done {
		p.owner.t.Fatalf("the successor did not take %s: %v", text, err)
	}
}

func stamped(id uint64) event.Event {
	e := at(0, trade(id, "100"))
	e.Time += int64(id)
	return e
}

func (r *rig) stamped(ids ...uint64) {
	for _, id := range ids {
		r.send(1, stamped(id))
	}
}

func TestSuccessorDeliversEachTradeThatTheOwnerDidNot(t *testing.T) {
	for name, rules := range tradeRules {
		for _, c := range []struct {
			name                string
			owner, before, then []uint64
			want                string
		}{
			{"ahead", []uint64{2, 3}, []uint64{3, 4, 5}, []uint64{6}, "live t4 t5 t6"},
			{"level", []uint64{2, 3}, []uint64{2, 3}, []uint64{4}, "live t4"},
			{"behind", []uint64{2, 3, 4}, []uint64{2}, []uint64{3, 4, 5}, "live t5"},
			{"far behind", []uint64{2, 3}, nil, []uint64{2, 3, 4}, "live t4"},
			{"silent", nil, nil, []uint64{2}, "live t2"},
			{"subscribed after the last", []uint64{2}, []uint64{3}, []uint64{4}, "live t3 t4"},
		} {
			t.Run(name+" "+c.name, func(t *testing.T) {
				owner := newRig(t, rules, market.Trades)
				owner.stamped(1)
				p := shadowing(owner).connect()
				p.wait(overlapping)
				owner.stamped(c.owner...)
				p.next.stamped(c.before...)
				p.pass()
				owner.said = nil
				owner.stamped(9)
				owner.expect("")
				p.next.stamped(c.then...)
				p.wait(11 * time.Second)
				if p.next.expect(c.want); p.next.successor != nil {
					t.Error("the handover has not ended")
				}
			})
		}
	}
}

func TestTradesThatNeitherNodeCanVouchForAreAGap(t *testing.T) {
	for name, rules := range tradeRules {
		t.Run(name, func(t *testing.T) {
			owner := newRig(t, rules, market.Trades)
			owner.stamped(1)
			p := shadowing(owner).connect()
			p.next.stamped(5)
			p.pass() // before the owner's connection has shown that it is current
			p.next.expect("live gap(0) t5")
		})
	}
}

func TestEqualTradesThatLeaveAChoiceAreAGapAndNoRepeat(t *testing.T) {
	p := shadowing(newRig(t, venue.Rules{}, market.Trades)).connect()
	p.wait(overlapping)
	p.both(stamped(1))
	p.next.stamped(1, 2)
	p.pass()
	p.next.expect("live gap(0) t2")
}

func TestSuccessorThatDialsAfterTheOwnerHasHungUpGoesOnAsAfterAReconnect(t *testing.T) {
	for _, c := range []struct {
		rules venue.Rules
		next  uint64
		want  string
	}{
		{countedIDs, 2, "stale waiting t2 live"},
		{countedIDs, 4, "stale waiting gap(2) t4 live"},
		{venue.Rules{}, 2, "stale waiting gap(0) t2 live"},
	} {
		owner := newRig(t, c.rules, market.Trades)
		owner.stamped(1)
		p := shadowing(owner)
		owner.put(frame.Stopped, 0, frame.Detail{Reason: "moving"})
		p.pass()
		p.connect().next.stamped(c.next)
		p.next.expect(c.want)
	}
}

func TestSuccessorNeverTakesAValueBackInTime(t *testing.T) {
	for name, value := range map[string]func(n int64) event.Event{
		"numbered": func(n int64) event.Event { return quote(uint64(n), fmt.Sprint(n), "9") },
		"timed":    func(n int64) event.Event { return at(n, quote(0, fmt.Sprint(n), "9")) },
	} {
		for _, c := range []struct {
			name         string
			before, then []int64
			pause        time.Duration
			want         string
		}{
			{"ahead", []int64{3, 4, 5}, nil, 0, "live q5/9"},
			{"level", []int64{3}, []int64{4}, 0, "live q4/9"},
			{"behind", []int64{1}, []int64{2, 3, 4}, 0, "live q4/9"},
			{"with none", nil, []int64{2, 3, 4}, 0, "live q4/9"},
			{"long behind", []int64{1}, []int64{2, 3}, 3 * time.Second, "live stale q3/9 live"},
		} {
			t.Run(name+" "+c.name, func(t *testing.T) {
				p := shadowing(newRig(t, venue.Rules{}, market.Quotes)).connect()
				p.wait(overlapping)
				p.owner.send(1, value(3))
				for _, n := range c.before {
					p.next.send(1, value(n))
				}
				p.pass()
				p.wait(c.pause)
				for _, n := range c.then {
					p.next.send(1, value(n))
				}
				p.next.expect(c.want)
			})
		}
	}
}

func TestQuoteThatHasStoodSinceBeforeTheSuccessorIsKeptAndTurnsQuiet(t *testing.T) {
	owner := newRig(t, venue.Rules{}, market.Quotes)
	owner.send(1, quote(1, "1", "9"))
	p := shadowing(owner).connect()
	p.wait(overlapping)
	p.pass()
	p.wait(time.Minute)
	p.next.expect("live quiet")
}

func TestBookGoesOnFromASnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		before int
		want   string
	}{
		"behind": {0, "live snapshot[4x1,3x1,2x1|9x1] update[5x1|]"},
		"level":  {1, "live snapshot[4x1,3x1,2x1|9x1] update[5x1|]"},
		"ahead":  {3, "live snapshot[5x1,4x1,3x1,2x1|9x1]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := shadowing(newRig(t, venue.Rules{SharedSequence: true}, market.Books)).connect()
			served := handover.Step{Action: handover.Compare, Streams: []market.Stream{{Channel: market.Books, Symbol: "X"}}}
			if p.next.step(served).Done {
				t.Error("the successor is in step with no book")
			}
			if p.both(snapshot(2, "2x1|9x1")); !p.next.step(served).Done {
				t.Error("the successor has the book, and is not in step")
			}
			p.owner.send(1, update(2, 3, "3x1|"))
			updates := []event.Event{update(2, 3, "3x1|"), update(3, 4, "4x1|"), update(4, 5, "5x1|")}
			p.next.send(1, updates[:c.before]...)
			p.pass()
			for _, e := range updates[c.before:] {
				p.next.send(1, e)
			}
			p.next.expect(c.want)
		})
	}
}

func TestSuccessorKnowsOfAHaltUnlessItHasHeardOfItsEnd(t *testing.T) {
	for _, symbol := range []string{"X", market.Any} {
		for _, early := range []bool{false, true} {
			owner := newRig(t, venue.Rules{}, market.Trades)
			owner.stamped(1)
			owner.send(1, event.Event{Kind: event.Halt, Symbol: symbol, Reason: "news"})
			p := shadowing(owner).connect()
			p.wait(overlapping)
			resume := event.Event{Kind: event.Resume, Symbol: symbol}
			if early {
				p.next.send(1, resume)
			}
			if p.pass(); !early {
				p.wait(time.Minute)
				p.next.expect("halted")
				p.next.send(1, resume)
				p.next.expect("waiting")
			} else {
				p.next.expect("halted waiting")
			}
		}
	}
}

func TestLiquidationsGoOnWithNoGap(t *testing.T) {
	forced := func(price string) event.Event {
		return event.Event{Kind: event.Figures, Channel: market.Liquidations, Symbol: "X", Figures: []event.Figure{
			event.SideFigure(market.Buy), {Given: true, Decimal: decimal(price)}, {Given: true, Decimal: decimal("1")},
		}}
	}
	p := shadowing(newRig(t, venue.Rules{}, market.Liquidations)).connect()
	p.wait(overlapping)
	p.both(forced("7"))
	p.next.send(1, forced("8"))
	p.pass()
	p.next.expect("live f8")
}

// One node that never stops is the model, whichever of the two is ahead at the handover.
func TestFinalCandlesAreThoseOfOneNode(t *testing.T) {
	finals := func(words []string) []string {
		return slices.DeleteFunc(words, func(word string) bool {
			return !strings.Contains(word, "F") && word != "stale" && !strings.HasPrefix(word, "gap")
		})
	}
	for name, rules := range tradeRules {
		for seed := range uint64(20) {
			dice := rand.New(rand.NewPCG(seed, 0))
			model, owner := newRig(t, rules, market.Trades), newRig(t, rules, market.Trades)
			for _, r := range []*rig{model, owner} {
				r.hears = "candles-1m"
				r.redescribe(func(d *frame.Description) { d.Candles = []*channel.Channel{channel.Named(r.hears)} })
			}
			rigs, joinAt, lead := []*rig{model, owner}, 70+dice.Int64N(100), dice.IntN(2)
			var p *pair
			for second, id := int64(1), uint64(0); second < 300; second++ {
				if second == joinAt {
					p = shadowing(owner).connect()
					rigs = append(rigs, p.next)
				}
				var events []event.Event
				for range dice.IntN(3) {
					id++
					e := at(second, trade(id, fmt.Sprint(100+dice.IntN(5))))
					e.Time += int64(id)
					events = append(events, e)
				}
				for _, r := range rigs {
					r.wait(time.Second)
					r.put(frame.Pong, 1, frame.Detail{})
				}
				if second == joinAt+5 {
					rigs[1+lead].send(1, slices.Clone(events)...)
					p.pass()
					rigs = []*rig{model, rigs[2-lead], rigs[1+lead]}
				}
				for i, r := range rigs {
					if second != joinAt+5 || i < 2 {
						r.send(1, slices.Clone(events)...)
					}
				}
			}
			if got, want := finals(append(owner.said, p.next.said...)), finals(model.said); !slices.Equal(got, want) || len(want) < 4 {
				t.Errorf("%s, seed %d: the final candles are\n got: %v\nwant: %v", name, seed, got, want)
			}
		}
	}
}

func TestFeedCanMoveOnAgainBeforeEveryStreamIsSpliced(t *testing.T) {
	first := shadowing(newRig(t, venue.Rules{}, market.Trades)).connect()
	first.wait(overlapping)
	first.owner.stamped(1, 2)
	first.pass()
	second := shadowing(first.next).connect()
	second.wait(overlapping)
	second.pass()
	second.next.stamped(2, 3)
	second.next.expect("live t3")
}

func TestWildcardSuccessorTakesTheSymbolsThatItHasNotMet(t *testing.T) {
	owner := newRig(t, venue.Rules{}, market.Trades)
	owner.redescribe(func(d *frame.Description) { d.Symbols = []string{market.Any} })
	owner.connect(1)
	owner.stamped(1)
	p := shadowing(owner).connect()
	p.wait(overlapping)
	other := stamped(7)
	other.Symbol = "Y"
	p.next.send(1, other)
	p.pass()
	p.next.stamped(2)
	p.next.expect("*:waiting Y:waiting live Y:t7 Y:live t2")
}

func TestSuccessorFetchesTheTradesOfABreak(t *testing.T) {
	for _, rules := range []venue.Rules{countedIDs, {TradeIDs: venue.Unique}} {
		p := shadowing(newRepairRig(t, rules))
		p.owner.put(frame.Stopped, 0, frame.Detail{Reason: "moving"})
		p.pass()
		p.connect().next.send(1, timed(3)...)
		p.next.page(p.next.asked(), timed(1, 2, 3)...)
		p.next.expect("stale waiting stale t2+backfill t3 live")
	}
}

func TestTradeWithAnIDIsKnownThoughEachConnectionStampsIt(t *testing.T) {
	p := shadowing(newRig(t, venue.Rules{TradeIDs: venue.Unique}, market.Trades)).connect()
	p.wait(overlapping)
	p.owner.stamped(1, 2)
	p.pass()
	for id := range uint64(3) {
		p.next.send(1, at(1, trade(id+1, "100")))
	}
	p.next.expect("live t3")
}
