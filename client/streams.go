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

// A position is where a stream can be resumed. Its epoch is empty until a status gives it.
type position struct {
	Epoch string `json:"epoch"`
	Seq   uint64 `json:"seq"`
}

// A stream is what the caller has been told of one.
type stream struct {
	position
	state     market.State
	simulated bool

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
		if s.state = o.State; all.numbered {
			s.position = position{o.Epoch, o.Seq}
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
	case status && s.position != position{o.Epoch, o.Seq}:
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
	snapshot = s.own("book", next.Stream, "")
	snapshot.Snapshot, snapshot.Seq, snapshot.Time, snapshot.Received = true, s.Seq, s.time, s.received
	snapshot.Bids = slices.AppendSeq([]market.Level{}, s.book.Bids.All())
	snapshot.Asks = slices.AppendSeq([]market.Level{}, s.book.Asks.All())
	return snapshot, true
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
			entry, _ := json.Marshal(map[string]position{name: s.position}) // always encodes
			if room, positions = room-len(entry), positions+1; room < 0 || positions > maxPositions {
				void = "there are too many streams to resume them all"
			}
		}
		if void != "" {
			*s = stream{simulated: s.simulated}
			told = append(told, s.own("reset", name, void))
		}
		if !s.interrupted {
			s.state, s.interrupted = market.Stale, true
			status := s.own("status", name, "disconnected from tickd")
			status.State, status.Epoch, status.Seq = s.state, s.Epoch, s.Seq
			told = append(told, status)
		}
	}
	return told
}

func (s *stream) own(kind, name, reason string) object {
	return object{Message: market.Message{Type: kind, Stream: name, Simulated: s.simulated, Reason: reason, Code: Disconnected}}
}

// positions are those of the streams that have yet to be resumed.
func (all streams) positions() map[string]position {
	positions := map[string]position{}
	for name, s := range all.byName {
		if s.interrupted && s.Epoch != "" {
			positions[name] = s.position
		}
	}
	return positions
}

// known returns those of the names, however spelled, whose streams the caller has been told of.
func (all streams) known(names []string) []string {
	told := map[market.Stream]bool{}
	for name := range all.byName {
		told[fold(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !told[fold(name)] })
}

func fold(name string) market.Stream {
	id, _ := market.ParseStream(name) // each has been parsed before, here or by the daemon
	id.Symbol = market.FoldSymbol(id.Symbol)
	return id
}
