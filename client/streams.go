package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/market"
)

// The daemon's limits on a request: its bytes, and the positions in it.
const (
	maxRequest   = 4 << 20
	maxPositions = 50_000
)

// A Position is where a stream can be resumed: the epoch of its last status, and its last seq.
type Position struct {
	Epoch string `json:"epoch"`
	Seq   uint64 `json:"seq"`
}

// A stream is what the caller has been told of one.
type stream struct {
	Position         // its epoch is empty until a status gives it
	state            market.State
	reason           string
	simulated, paced bool
	// toldBehind holds while the caller has been told that it is behind, in place of the state.
	toldBehind bool

	book           *market.Book // nil if there is none
	time, received time.Time    // of the book

	// interrupted holds from the client's stale status until the daemon next speaks of the stream.
	interrupted bool
	// faults counts the connections in a row that were given up over this stream's next message.
	faults int
}

type streams struct {
	numbered bool // mode all: seq is checked, and streams are resumed
	byName   map[string]*stream
	aliases  map[string]string // the names of streams, by the spellings that were subscribed to
}

// apply records an object that is about to be handed out. An error says why it must not be.
func (all streams) apply(o *object) error {
	if o.Stream == "" {
		return nil
	}
	s := all.byName[o.Stream]
	if s == nil {
		s = &stream{state: market.Waiting}
		all.byName[o.Stream] = s
	}
	if err := s.check(o); err != nil {
		s.faults++
		return fmt.Errorf("%s with %w", o.Stream, err)
	}
	s.interrupted, s.simulated = false, o.Simulated
	if o.Seq > s.Seq {
		s.Seq, s.faults = o.Seq, 0
	}
	switch o.Type {
	case "reset":
		*s = stream{state: market.Waiting, simulated: o.Simulated}
	case "status":
		s.state, s.reason, s.paced, s.toldBehind = o.State, o.Reason, o.Paced, false
		if all.numbered {
			s.Position = Position{o.Epoch, o.Seq}
		}
		if slices.Contains([]market.State{market.Waiting, market.Stale, market.Rejected, market.Removed}, o.State) {
			s.book = nil
		}
	case "book":
		if o.Snapshot {
			s.book = market.NewBook()
		}
		s.book.Apply(o.Bids, o.Asks)
		s.time, s.received = o.Time, o.Received
	}
	return nil
}

func (s *stream) check(o *object) error {
	status := o.Type == "status"
	switch {
	case o.unreadable != nil && (status || o.takesSeq()):
		return fmt.Errorf("a %s that cannot be read: %w", o.Type, o.unreadable)
	case o.Type == "book" && !o.Snapshot && s.book == nil:
		return errors.New("an update before any snapshot")
	case s.Epoch == "" || o.Type == "reset":
		return nil
	case status && s.Position != Position{o.Epoch, o.Seq}:
		return fmt.Errorf("a status at seq %d of epoch %s, after seq %d of epoch %s", o.Seq, o.Epoch, s.Seq, s.Epoch)
	case o.Seq == s.Seq+1:
		return nil
	case o.takesSeq() || o.Seq != 0 && o.Seq != s.Seq: // an unknown type may repeat a seq, as a status does
		return fmt.Errorf("seq %d after seq %d", o.Seq, s.Seq)
	}
	return nil
}

// restate returns the snapshot that must go before an object, if that resumes a book.
func (all streams) restate(next *object) (snapshot object, owed bool) {
	s := all.byName[next.Stream]
	if s == nil || !s.interrupted || s.book == nil || next.Type == "reset" || next.Snapshot || s.check(next) != nil {
		return object{}, false
	}
	s.interrupted = false
	return s.ownSnapshot(next.Stream, Disconnected), true
}

func (s *stream) ownSnapshot(name, code string) object {
	snapshot := s.own("book", name, code, "")
	snapshot.Snapshot, snapshot.Seq, snapshot.Time, snapshot.Received = true, s.Seq, s.time, s.received
	snapshot.Bids = slices.AppendSeq([]market.Level{}, s.book.Bids.All())
	snapshot.Asks = slices.AppendSeq([]market.Level{}, s.book.Asks.All())
	return snapshot
}

// interrupt makes every stream stale, resets those that cannot be resumed by a request with room
// for that many more bytes, and appends the messages that say so.
func (all streams) interrupt(told []object, room int) []object {
	room -= len(`,"resume":{}`)
	positions := 0
	for _, name := range slices.Sorted(maps.Keys(all.byName)) {
		s := all.byName[name]
		var void string
		switch {
		case !all.numbered:
			s.Seq, s.book = 0, nil
		case s.Epoch == "" && s.Seq != 0:
			void = "the connection was lost before the stream's epoch was known"
		case s.Epoch == "":
		case s.faults > 1:
			void = "resuming did not mend the stream"
		default:
			entry, _ := json.Marshal(map[string]Position{name: s.Position}) // always encodes
			if room, positions = room-len(entry), positions+1; room < 0 || positions > maxPositions {
				void = "there are too many streams to resume them all"
			}
		}
		if void != "" {
			*s = stream{simulated: s.simulated}
			told = append(told, s.own("reset", name, Disconnected, void))
		}
		if !s.interrupted || s.state != market.Stale {
			s.state, s.interrupted = market.Stale, true
			told = append(told, s.ownStatus(name, Disconnected, s.state, "disconnected from tickd"))
		}
	}
	return told
}

func (s *stream) ownStatus(name, code string, state market.State, reason string) object {
	status := s.own("status", name, code, reason)
	status.State, status.Epoch, status.Seq = state, s.Epoch, s.Seq
	return status
}

func (s *stream) own(kind, name, code, reason string) object {
	return object{Message: market.Message{Type: kind, Stream: name, Simulated: s.simulated, Reason: reason, Code: code}}
}

// positions are those of the streams that have yet to be resumed.
func (all streams) positions() map[string]Position {
	positions := map[string]Position{}
	for name, s := range all.byName {
		if s.interrupted && s.Epoch != "" {
			positions[name] = s.Position
		}
	}
	return positions
}
