package sequence

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// A rig runs a Sequencer on its own clock. Each message holds its own number.
type rig struct {
	*Sequencer
	t        *testing.T
	now      time.Time
	day      wire.Session
	said     []string
	requests [][2]uint64
	// due is the number of the next message, once one is known.
	due uint64
}

func newRig(t *testing.T, options Options, from Position) *rig {
	options.Counts = new(Counts)
	r := &rig{Sequencer: Open(options, from), t: t, now: time.Unix(1e9, 0), due: from.Next}
	r.pass(time.Millisecond)
	r.said = nil
	return r
}

// fromTheStart returns a rig that has given messages 1 and 2.
func fromTheStart(t *testing.T, options Options) *rig {
	r := newRig(t, options, Position{})
	r.hear(1, 3)
	r.want("N1 C M1-2")
	return r
}

func (r *rig) packet(first, end uint64) Arrival {
	p := wire.Packet{Session: r.day, First: first, Count: end - first}
	for n := first; n < end; n++ {
		p.Messages = wire.AppendMessage(p.Messages, binary.BigEndian.AppendUint64(nil, n))
	}
	return Arrival{Packet: p, After: r.now}
}

func (r *rig) hear(first, end uint64) {
	r.Take(r.packet(first, end))
	r.drain()
}

func (r *rig) answer(first, end uint64) {
	a := r.packet(first, end)
	a.Answer = true
	r.Take(a)
	r.drain()
}

func (r *rig) pass(span time.Duration) {
	for end := r.now.Add(span); r.now.Before(end); r.drain() {
		r.now = r.now.Add(time.Millisecond)
		r.Advance(r.now)
	}
}

func (r *rig) drain() {
	for _, datagram := range r.Requests() {
		first := binary.BigEndian.Uint64(datagram[10:])
		r.requests = append(r.requests, [2]uint64{first, first + uint64(binary.BigEndian.Uint16(datagram[18:]))})
	}
	for r.BeginSnapshot(); ; r.BeginSnapshot() {
		f, _, ok := r.Next()
		if !ok {
			return
		}
		word := strings.TrimSuffix(fmt.Sprintf("%c %d", f.Kind, f.Number), " 0")
		switch f.Kind {
		case wire.Heartbeat:
			continue
		case wire.SessionBegins, wire.Lost, wire.SnapshotEnds:
			r.due = f.Number
		case wire.Messages:
			word += fmt.Sprint("-", r.check(f))
		case wire.SnapshotPart:
			word += fmt.Sprint(binary.BigEndian.Uint64(f.Body[2:]), "+", len(f.Body)/10)
		}
		r.said = append(r.said, strings.ReplaceAll(word, " ", ""))
	}
}

// check returns the number of the frame's last message.
func (r *rig) check(f wire.Frame) uint64 {
	if r.due == 0 {
		r.due = f.Number
	}
	for m, rest, ok := wire.Next(f.Body); ok; m, rest, ok = wire.Next(rest) {
		if got := binary.BigEndian.Uint64(m); got != r.due || f.Number != r.due {
			r.t.Fatalf("got message %d as number %d, want %d", got, f.Number, r.due)
		}
		r.due, f.Number = r.due+1, f.Number+1
	}
	return r.due - 1
}

// want compares the frames since its last call, each as its kind's letter and its numbers.
func (r *rig) want(words string) {
	r.t.Helper()
	r.drain()
	if got := strings.Join(r.said, " "); got != words {
		r.t.Errorf("got %q, want %q", got, words)
	}
	r.said = nil
}

func TestOtherLineFillsAHoleWithNoRequest(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 2, CanAsk: true})
	r.hear(6, 9)
	r.pass(time.Millisecond)
	r.hear(2, 7)
	r.pass(time.Second)
	if r.want("M3-5 M6-8"); len(r.requests) > 0 {
		t.Errorf("asked for %v, want nothing", r.requests)
	}
}

func TestRequestIsRepeatedEverMoreSlowlyAndGoesOnFromAnAnswer(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1, CanAsk: true})
	r.hear(10, 10)
	r.pass(time.Second)
	r.answer(3, 5)
	r.answer(5, 10)
	if got, want := fmt.Sprint(r.requests), "["+strings.Repeat("[3 10] ", 6)+"[5 10]]"; got != want {
		t.Errorf("asked for %s, want %s", got, want)
	}
	r.want("W M3-4 M5-9 C")
}

func TestRequestsKeepTheirPaceAndAHoleThatShrinksIsNotGivenUp(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1, CanAsk: true})
	r.hear(7500, 7500)
	began, answered := r.now, 0
	for ; r.due < 7500 && r.Counts.Lost.Load() == 0; r.pass(time.Millisecond) {
		for ; answered < len(r.requests); answered++ {
			asked := r.requests[answered]
			r.answer(asked[0], min(asked[1], asked[0]+2))
		}
	}
	if took := r.now.Sub(began); r.Counts.Lost.Load() > 0 || answered > burst+int(took.Seconds()*requestsPerSecond) {
		t.Errorf("lost %d with %d requests in %v, want none at %d a second", r.Counts.Lost.Load(), answered, took, requestsPerSecond)
	}
}

func TestHoleIsGivenUpAfterItsWaitButNotForAPauseOfTheProcess(t *testing.T) {
	for canAsk, limit := range map[bool]time.Duration{false: lineLimit, true: answerLimit} {
		r := fromTheStart(t, Options{Lines: 2, CanAsk: canAsk})
		r.hear(5, 6)
		r.now = r.now.Add(time.Minute)
		r.pass(limit - longestStep)
		r.want("W")
		r.hear(6, 6)
		r.pass(time.Millisecond)
		r.want("L5 M5-5 C")
	}
}

func TestHoleTooLargeGoesToASnapshotAtOnce(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1, CanAsk: true, CanSnapshot: true})
	r.hear(500_000, 500_001)
	r.want("L500000 B M500000-500000")
}

func TestLateStartHoldsPacketsAndGoesOnFromTheSnapshot(t *testing.T) {
	r := newRig(t, Options{Lines: 1, CanSnapshot: true}, Position{})
	r.hear(50, 60)
	r.want("W N B")
	r.SnapshotArrived(40)
	r.pass(leastPause + time.Millisecond)
	r.want("F B")
	r.SnapshotArrived(62)
	r.want("")
	r.hear(60, 65)
	r.want("E62 C M62-64")
}

func TestRepairHoldsNothingUpAndBringsItsSnapshotUpToDate(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1, CanSnapshot: true})
	r.Repair()
	r.hear(3, 9)
	r.want("B M3-8")
	r.SnapshotArrived(5)
	r.want("S5+4 E9")
}

func TestNextSessionFollowsAnEndAtOnceAndOtherwiseAfterASilence(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1})
	end := r.packet(3, 3)
	end.Last = true
	r.Take(end)
	r.want("Z")
	r.day[0] = 2
	r.hear(1, 2)
	r.Take(end) // from a slower line
	r.want("N1 M1-1")

	r.day[0] = 3
	r.hear(1, 4)
	r.pass(silenceLimit)
	r.want("")
	r.hear(4, 4)
	r.want("N1 M1-3")
}

func TestStrayPacketFromFarAheadDoesNotSilenceTheFeedForGood(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 1})
	r.hear(1e15, 1e15)
	for range 8 {
		r.pass(time.Second)
		r.hear(3, 3)
	}
	r.hear(3, 4)
	r.want("W L1000000000000000 C W W N C M3-3")
}

func TestLinesThatFallSilentAreOwnedUpToUnlessTheDayHasEnded(t *testing.T) {
	r := fromTheStart(t, Options{Lines: 2})
	r.pass(unheardLimit - time.Millisecond)
	r.want("")
	r.pass(time.Millisecond)
	r.want("W")
	r.hear(3, 3)
	r.want("C")

	end := r.packet(3, 3)
	end.Last = true
	r.Take(end)
	r.pass(2 * unheardLimit)
	r.want("Z")
}

func TestLateStartThatGetsNoSnapshotForgetsWhatItNoLongerHolds(t *testing.T) {
	r := newRig(t, Options{Lines: 1, CanSnapshot: true}, Position{})
	for end := uint64(50); end < 150; end++ {
		r.hear(end, end)
		r.pass(markEvery)
	}
	if !r.IsJoining() || len(r.marks) > 1 {
		t.Errorf("got %d marks with no message held, want 1 in a late start", len(r.marks))
	}
}

func TestResumedConnectionIsLateUntilItHasWhatItMissed(t *testing.T) {
	r := newRig(t, Options{Lines: 1, CanAsk: true}, Position{Next: 7})
	r.hear(10, 12)
	r.answer(7, 10)
	r.want("M7-9 C M10-11")
}

func FuzzPacketsInAnyOrderGiveEachMessageOnce(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		dice := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, Options{Lines: 2, CanAsk: seed&1 == 0, CanSnapshot: seed&2 == 0}, Position{})
		for newest := uint64(1); newest < 800; newest += dice.Uint64N(12) {
			first := newest - dice.Uint64N(min(newest, 30))
			switch dice.IntN(8) {
			case 0:
				r.pass(time.Duration(dice.IntN(100)) * time.Millisecond)
			case 1:
				r.answer(first, first+dice.Uint64N(20))
			case 2:
				if r.IsFetching() {
					r.SnapshotArrived(first)
				}
			default:
				r.hear(first, first+dice.Uint64N(10))
			}
		}
		if r.pass(answerLimit + time.Second); !r.IsJoining() && (r.next != r.end || r.held.Size() != 0) {
			t.Errorf("it stands at %d of %d with %d bytes held, want all given or given up", r.next, r.end, r.held.Size())
		}
	})
}
