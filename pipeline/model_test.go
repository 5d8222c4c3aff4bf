package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/market"
)

// A holder keeps one stream's value by the protocol's rules alone, and checks them as it goes.
type holder struct {
	outbox  *broadcast.Outbox
	channel market.Channel
	mode    broadcast.Mode

	seq   uint64
	state market.State
	// value is the newest trade's id, the quote's bid, or how many levels the book has.
	value   int
	dropped bool
}

func (h *holder) apply(m market.Message) error {
	previous, next := h.seq, h.seq+1
	switch h.seq = m.Seq; m.Type {
	case "subscribed", "reset":
		h.value, h.dropped = 0, true
		return nil
	case "status":
		h.state, next = m.State, previous
		h.dropped = h.dropped || m.State == market.Stale || m.State == market.Waiting
		if m.State.Actionable() && h.dropped && h.channel != market.Trades {
			return errors.New("it is fit to act on, with no value")
		}
	case "book":
		if m.Snapshot {
			h.value = 0
		} else if h.dropped {
			return errors.New("an update came before a snapshot")
		}
		h.value, h.dropped = h.value+len(m.Bids), false
	default:
		h.value, _ = strconv.Atoi(cmp.Or(m.ID, m.Bid.String()))
		h.dropped = false
	}
	if previous != 0 && h.mode == broadcast.All && m.Seq != next {
		return fmt.Errorf("a %s at seq %d followed seq %d", m.Type, m.Seq, previous)
	}
	return nil
}

func TestWhateverDelaysComeSubscribersEndWithTheTruth(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			run(t, func(r *rig) { runDelayModel(r, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func runDelayModel(r *rig, random *rand.Rand) {
	r.start("a")
	truth := map[market.Channel]int{market.Trades: 100, market.Quotes: 100, market.Books: 1}
	var holders []*holder
	for name := range truth {
		for _, request := range []broadcast.Request{{Mode: broadcast.All}, {Mode: broadcast.Latest, Depth: 1000}} {
			h := &holder{outbox: r.hub.Join(broadcast.JoinOptions{}), channel: name, mode: request.Mode}
			request.Streams = []string{"a:" + string(name) + ":X"}
			h.outbox.Subscribe(request)
			holders = append(holders, h)
		}
	}
	read := func() {
		for _, h := range holders {
			for _, m := range takeLate(r.t, h.outbox) {
				if err := h.apply(m); err != nil {
					r.t.Fatalf("%s in mode %s: %v", h.channel, h.mode, err)
				}
			}
		}
	}
	upTo := func(span time.Duration) time.Duration { return time.Duration(random.Int64N(int64(span))) }
	send := func(format string, args ...any) {
		f := frame.Frame{Conn: 1, Time: time.Now().UnixNano(), Data: fmt.Appendf(nil, format, args...)}
		if random.IntN(8) == 0 {
			f.Waited = upTo(maxLag * 3 / 2)
		}
		r.Open("a").Report(f)
	}
	next := func(name market.Channel) int {
		truth[name]++
		return truth[name]
	}

	stopped := ""
	for range 60 {
		switch step := random.IntN(14); {
		case step < 2:
			send("%d", next(market.Trades))
		case step < 4:
			send("quote %d", next(market.Quotes))
		case step < 6:
			send("bid %d", 100+next(market.Books))
		case step < 7:
			time.Sleep(upTo(2 * maxLag))
		case step < 9:
			r.pass(upTo(maxLag))
		case step < 10 && stopped == "":
			stopped = r.stages[random.IntN(stages)].name
			r.must(r.Supervisor().Terminate(stopped))
		case step < 10:
			r.must(r.Supervisor().Restart(stopped))
			stopped = ""
		case step < 11:
			send("%s", []string{"halt", "resume"}[random.IntN(2)])
		case step < 12:
			r.describe("a", "X")
		default:
			read()
		}
	}
	if stopped != "" {
		r.must(r.Supervisor().Restart(stopped))
	}
	r.pass(maxLag * 3 / 2)
	r.send("a", "resume")
	r.pass(time.Second)
	read()
	if len(r.Open("a").Demands().Take()) > 0 {
		return // the connection was given up, and nobody is here to redial
	}
	for _, h := range holders {
		if h.state == market.Stale || h.state.Actionable() && h.value != truth[h.channel] {
			r.t.Errorf("%s in mode %s ends as %s with %d, want %d and not stale", h.channel, h.mode, h.state, h.value, truth[h.channel])
		}
	}
}
