package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/config"
)

// A puppet plays the owner of a feed with no streams to one mirror.
type puppet struct {
	*mirror
	started time.Time
	sent    uint64
}

func newPuppet() *puppet {
	hub := broadcast.NewHub(broadcast.Options{})
	node := New(config.Cluster{}, hub, nil, zerolog.Nop())
	return &puppet{mirror: newMirror(node, "x"), started: time.Now()}
}

// beat sends the next heartbeat, and reports whether the mirror asked for a sync.
func (p *puppet) beat() (asked bool) {
	time.Sleep(heartbeatEvery)
	before := p.asked
	p.sent++
	p.take(&envelope{Kind: journalKind, Term: "t", Number: p.sent, Age: time.Since(p.started)}, nil)
	return p.asked != before
}

func (p *puppet) answer(delay time.Duration) {
	state := &envelope{Kind: stateKind, Term: "t", Number: p.sent, Attempt: p.attempt, Age: time.Since(p.started)}
	time.Sleep(delay)
	p.take(state, nil)
}

func TestStateThatWasLongOnItsWayIsNotServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.beat()
		if p.answer(2 * silence); p.inSync {
			t.Error("the mirror is in sync, want it stale")
		}
	})
}

func TestAnswerCountsThoughTheQuestionWasRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.beat()
		first := p.attempt
		if !p.beat() || p.attempt != first {
			t.Errorf("attempt = %d, want %d asked again", p.attempt, first)
		}
	})
}

func TestMirrorRecoversFromAnOwnerWhoseClockStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.beat()
		p.answer(0)
		p.started = p.started.Add(2 * silence)
		for range 2 * steady / heartbeatEvery {
			if p.beat() {
				p.answer(0)
			}
		}
		if p.beat(); !p.inSync {
			t.Error("the mirror is stale, want it in sync")
		}
	})
}

func TestMirrorThatKeepsLosingMessagesAsksLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, syncs := newPuppet(), 0
		for range time.Minute / heartbeatEvery {
			if p.sent++; p.beat() {
				p.answer(0)
				syncs++
			}
		}
		if syncs < 15 || syncs > 20 {
			t.Errorf("syncs in a minute = %d, want 15 to 20", syncs)
		}
	})
}

func TestMirrorGoesOnWithASuccessorOnlyFromItsOwnersLastJournal(t *testing.T) {
	for name, c := range map[string]struct {
		before, after int // how many of the owner's last two journals come before the successor's, and after
		want          bool
	}{"in order": {2, 0, true}, "overtaken": {0, 2, true}, "one is lost": {1, 0, false}} {
		synctest.Test(t, func(t *testing.T) {
			p := newPuppet()
			p.beat()
			p.answer(0)
			first := envelope{Kind: journalKind, Term: "u", Rank: 1, Number: 1, Follows: "t", At: p.sent + 2}
			for range c.before {
				p.beat()
			}
			p.take(&first, nil)
			p.take(&envelope{Kind: journalKind, Term: "u", Rank: 1, Number: 2}, nil)
			for range c.after {
				p.beat()
			}
			if got := p.inSync && p.term == "u" && p.number == 2; got != c.want {
				t.Errorf("%s: in sync with the successor = %v, want %v", name, got, c.want)
			}
		})
	}
}
