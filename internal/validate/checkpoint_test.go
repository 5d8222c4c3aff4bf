package validate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// takeUp reads the other's checkpoint as a recording would give it.
func (r *rig) takeUp(other *rig) {
	_, state := other.Checkpoint()
	text, err := json.Marshal(state)
	var read checkpoint.State
	if err != nil || json.Unmarshal(text, &read) != nil {
		r.t.Fatalf("the checkpoint %s does not come back: %v", text, err)
	}
	r.clock = other.clock
	r.put(frame.Checkpoint, 0, frame.Detail{State: &read})
}

func (r *rig) fork() *rig {
	twin := &rig{t: r.t, Validator: New(frame.NewDemands(), func(Reject) {}), description: r.description, hears: r.hears}
	twin.redescribe(func(*frame.Description) {})
	twin.takeUp(r)
	return twin
}

// twoBadLines returns steps in which each line follows one market at its own pace, and goes wrong.
func twoBadLines(seed uint64, rules venue.Rules, channel market.Channel) (steps []func(*rig)) {
	random := rand.New(rand.NewPCG(seed, 0))
	conns, reached, next := [2]uint32{1, 2}, [2]uint64{50, 50}, uint32(3)
	steps = append(steps, func(r *rig) { r.connect(2) })
	for range 60 {
		line := random.IntN(2)
		conn, roll := conns[line], random.IntN(100)
		switch {
		case roll < 5:
			fresh := next
			conns[line], next, reached[line] = fresh, next+1, max(reached[0], reached[1])-1
			steps = append(steps, func(r *rig) { r.drop(conn) }, func(r *rig) { r.connect(fresh) })
		case roll < 9:
			steps = append(steps, func(r *rig) { r.garble(conn) })
		case roll < 28:
			span := []time.Duration{frame.TickEvery, frame.TickEvery, time.Second, 2 * time.Second, 11 * time.Second}[random.IntN(5)]
			steps = append(steps, func(r *rig) { r.wait(span) })
		default:
			reached[line] += []uint64{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 2, 2}[random.IntN(13)]
			if roll == 99 {
				reached[line] -= 5
			}
			steps = append(steps, valueAt(conn, reached[line], roll, rules, channel))
		}
	}
	return append(steps, func(r *rig) { r.wait(11 * time.Second) })
}

func valueAt(conn uint32, n uint64, roll int, rules venue.Rules, channel market.Channel) func(*rig) {
	seq, sides := n, fmt.Sprintf("100x%d|101x1", n)
	if !rules.SharedSequence {
		seq = 0
	}
	e := update(n-1, seq, sides)
	switch {
	case channel == market.Trades && roll < 31:
		e = trade(n, "0")
	case channel == market.Trades:
		e = trade(n, "100")
	case channel == market.Quotes:
		e = quote(seq, fmt.Sprint(n), "1000")
	case roll < 45 && rules.RESTSnapshots:
		return func(r *rig) { r.reply(conn, snapshot(seq, sides)) }
	case roll < 45:
		e = snapshot(seq, sides)
	}
	return func(r *rig) { r.send(conn, at(int64(n), e)) }
}

// told returns the data that was said since the last call.
func (r *rig) told() string {
	said := slices.DeleteFunc(r.said, func(word string) bool {
		return slices.Contains([]string{"waiting", "live", "quiet", "stale"}, word)
	})
	r.said = nil
	return strings.Join(said, " ")
}

func TestValidatorRestoredAtAnyMomentGoesOnAsTheOriginal(t *testing.T) {
	for name, test := range map[string]struct {
		channel market.Channel
		rules   venue.Rules
	}{
		"consecutive trades": {market.Trades, venue.Rules{TradeIDs: venue.Consecutive}},
		"unique trades":      {market.Trades, venue.Rules{TradeIDs: venue.Unique}},
		"unkeyed trades":     {market.Trades, venue.Rules{TradeIDs: venue.Unkeyed}},
		"numbered quotes":    {market.Quotes, venue.Rules{SharedSequence: true}},
		"plain quotes":       {market.Quotes, venue.Rules{}},
		"numbered books":     {market.Books, venue.Rules{SharedSequence: true}},
		"REST books":         {market.Books, venue.Rules{SharedSequence: true, RESTSnapshots: true}},
		"plain books":        {market.Books, venue.Rules{}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(5) {
				compareTwins(t, seed, test.rules, test.channel)
			}
		})
	}
}

func compareTwins(t *testing.T, seed uint64, rules venue.Rules, channel market.Channel) {
	original := newRig(t, rules, channel)
	original.redescribe(func(d *frame.Description) { d.Depth = 100 })
	var twins []*rig
	var held string // the newest book
	for i, step := range twoBadLines(seed, rules, channel) {
		twins = append(twins, original.fork())
		if opening := twins[i].told(); channel == market.Books && opening != "" && !strings.HasSuffix(opening, held) {
			t.Fatalf("seed %d: the twin of step %d opens with %s, want %s", seed, i, opening, held)
		}
		step(original)
		want := original.told()
		if at := strings.LastIndex(want, "["); at >= 0 {
			held = want[at:]
		}
		for from, twin := range twins {
			lacked := !twin.streams[0].condition.Actionable()
			step(twin)
			got, state := twin.told(), twin.streams[0].condition
			if channel == market.Books && lacked && strings.HasSuffix(got, held) {
				got = want // a twin that opened with no book needs a snapshot
			}
			if got != want || state.Actionable() && !original.streams[0].condition.Actionable() {
				t.Fatalf("seed %d, step %d: the twin of step %d said %q and is %s; want %q and %s", seed, i, from, got, state, want, original.streams[0].condition)
			}
		}
	}
}

func TestTradesAcrossAnInterruptionOfTheRecordingAreAccountedFor(t *testing.T) {
	stamped := func(second int64, id uint64) event.Event { return at(second, trade(id, "100")) }
	for name, test := range map[string]struct {
		ids                 venue.TradeIDs
		before, hole, after []event.Event
		want                string
	}{
		"ids go on":             {venue.Consecutive, []event.Event{stamped(1, 5)}, nil, []event.Event{stamped(1, 5), stamped(2, 6)}, "t5 t6"},
		"ids start over":        {venue.Consecutive, []event.Event{stamped(1, 5)}, nil, []event.Event{stamped(2, 1), stamped(2, 2)}, "t5 gap(0) t1 t2"},
		"counted":               {venue.Consecutive, []event.Event{stamped(1, 5)}, []event.Event{stamped(2, 7)}, []event.Event{stamped(2, 8)}, "t5 gap(2) t8"},
		"other recorder behind": {venue.Consecutive, []event.Event{stamped(1, 5)}, []event.Event{stamped(1, 3)}, []event.Event{stamped(1, 4), stamped(2, 6)}, "t5 t6"},
		"no ids to count by":    {venue.Unique, []event.Event{stamped(1, 5)}, []event.Event{stamped(2, 7)}, nil, "t5 gap(0)"},
	} {
		t.Run(name, func(t *testing.T) {
			rules := venue.Rules{TradeIDs: test.ids}
			replay, later := newRig(t, rules, market.Trades).fork(), newRig(t, rules, market.Trades)
			replay.send(1, test.before...)
			later.send(1, test.hole...)
			replay.takeUp(later)
			replay.send(1, test.after...)
			if got := replay.told(); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
