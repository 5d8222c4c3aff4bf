package broadcast_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const modelStream = "x:book:B"

// A follower keeps a book by the protocol's rules alone, and checks them as it goes.
type follower struct {
	client
	mode       Mode
	at         Position
	positioned bool
	book       *market.Book
	state      market.State
}

func (f *follower) reconnect(s *source, resume bool) {
	f.Close()
	f.Outbox, f.state = s.hub.Join(JoinOptions{}), ""
	r := Request{Streams: []string{"*:*:*"}, Mode: f.mode}
	if resume && f.mode == All && f.at.Epoch != "" {
		r.Resume = map[string]Position{modelStream: f.at}
	} else {
		f.forget()
	}
	f.Subscribe(r)
}

func (f *follower) forget() { f.at, f.positioned, f.book, f.state = Position{}, false, nil, "" }

func (f *follower) apply(m market.Message) {
	switch m.Type {
	case "reset":
		f.forget()
	case "status":
		if f.at.Epoch != "" && m.Epoch != f.at.Epoch || f.mode == All && f.positioned && m.Seq != f.at.Seq {
			f.t.Fatalf("status at %s/%d, want the position %v", m.Epoch, m.Seq, f.at)
		}
		f.at, f.positioned, f.state = Position{Epoch: m.Epoch, Seq: m.Seq}, true, m.State
		if m.State == market.Stale || m.State == market.Waiting {
			f.book = nil
		} else if m.State.Actionable() && f.book == nil {
			f.t.Fatalf("%s with no book", sketch(m))
		}
	case "book":
		if f.mode == All && f.positioned && m.Seq != f.at.Seq+1 {
			f.t.Fatalf("seq %d follows %d, want a rise of 1", m.Seq, f.at.Seq)
		}
		if f.at.Seq, f.positioned = m.Seq, true; m.Snapshot {
			f.book = market.NewBook()
		} else if f.book == nil {
			f.t.Fatalf("got %s, want a snapshot first", sketch(m))
		}
		f.book.Apply(m.Bids, m.Asks)
	}
}

// check reads all that waits, and reports whether there was a live book to compare.
func (f *follower) check(truth *market.Book) bool {
	for _, m := range f.messages() {
		f.apply(m)
	}
	if !f.state.Actionable() {
		return false
	}
	if got, want := fmt.Sprint(slices.Collect(f.book.Bids.All())), fmt.Sprint(slices.Collect(truth.Bids.All())); got != want {
		f.t.Fatalf("in mode %s the live book is %s, want %s", f.mode, got, want)
	}
	return true
}

func TestWhoeverJoinsOrResumesAtAnyMomentHoldsTheTrueBook(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { runBookModel(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func runBookModel(t *testing.T, random *rand.Rand) {
	s, truth := newSource(), market.NewBook()
	s.feed.History = 4096
	send := func(events ...record.Record) { s.send("book:B", events...) }
	whole := func() record.Record { return bookOf(slices.Collect(truth.Bids.All())) }
	send(waiting)
	var followers []*follower
	for _, mode := range []Mode{All, All, All, Latest} {
		f := &follower{client: join(t, s, JoinOptions{}), mode: mode}
		f.reconnect(s, false)
		followers = append(followers, f)
	}

	checks := 0
	for range 800 {
		f, change := followers[random.IntN(len(followers))], update(fmt.Sprintf("%d=%d", 1+random.IntN(15), random.IntN(3)))
		switch roll := random.IntN(100); {
		case roll < 40:
			truth.Apply(change.Body.(*record.Update).Bids, nil)
			send(change)
		case roll < 53:
			send(whole(), live)
		case roll < 55:
			send(stale)
		case roll < 56:
			truth.Apply(change.Body.(*record.Update).Bids, nil)
			s.hub.Interrupt("x", "lost")
		case roll < 57:
			s.hub.Suspend("x", "down")
		case roll < 63:
			s.restate("book:B", whole(), live)
		case roll < 64:
			send(removed, waiting)
		case roll < 65:
			s.change(func(f *record.Feed) { f.Origin += "." })
		case roll < 75:
			f.reconnect(s, roll > 67)
		default:
			pass(2 * DefaultInterval)
			if f.check(truth) {
				checks++
			}
		}
	}
	if checks == 0 {
		t.Error("no follower was ever live")
	}
}
