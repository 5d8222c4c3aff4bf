package broadcast

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

var errCut = errors.New("the journal was broken off by this node's own turn as the owner")

// withFeed calls do under the hub's lock.
func (p *Port) withFeed(do func(*feed)) {
	h := p.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feedNamed(p.name)
	defer h.tidy(f)
	do(f)
}

// unlessLeading is withFeed, for what a leader needs none of.
func (p *Port) unlessLeading(do func(*feed)) {
	p.withFeed(func(f *feed) {
		if !p.leading {
			do(f)
		}
	})
}

// whileIntact is withFeed, for a step that builds on those before it.
func (p *Port) whileIntact(do func(*feed) error) error {
	err := errCut
	p.withFeed(func(f *feed) {
		if p.intact {
			err = do(f)
		}
	})
	return err
}

// Expect makes the streams exist, as stale, if the feed has none yet.
func (p *Port) Expect(streams []market.Stream, reason string) {
	p.unlessLeading(func(f *feed) {
		if f.present > 0 {
			return
		}
		for _, id := range streams {
			if !id.IsPattern() {
				p.hub.restate(f, nil, &event.Event{Channel: id.Channel, Symbol: id.Symbol, Slot: -1, State: market.Stale, Reason: reason}, true)
			}
		}
	})
}

// Cut says that the journal has broken off. Every stream is stale until the next Restore.
func (p *Port) Cut(reason string) { p.unlessLeading(func(f *feed) { p.cut(f, reason) }) }

func (p *Port) cut(f *feed, reason string) {
	p.intact = false
	stale := condition{market.Stale, reason}
	for channel := range f.unseen {
		f.unseen[channel] = stale
	}
	for _, s := range slices.Concat(slices.Collect(p.hub.streams.of(f)), p.hub.streams.placeholders(f)) {
		vouched := s.id.Channel != market.Trades && s.shown.servesValue()
		if s.setStatus(stale); vouched {
			// A client that has been told stale is owed a fresh value, which a node that was not
			// cut would not send after this position.
			s.startEpoch(reason)
			s.announce()
		}
	}
}

// Remove ends every stream, since no node has the feed any more.
func (p *Port) Remove() {
	p.unlessLeading(func(f *feed) {
		p.intact = false
		p.hub.setWildcard(f, nil)
		for _, s := range slices.Collect(p.hub.streams.of(f)) {
			p.hub.remove(s, "taken out of the config")
		}
	})
}

// Positions says, for Sync, where the trades streams are. Quotes and books need only their value.
func (p *Port) Positions() map[string]Position {
	positions := map[string]Position{}
	p.unlessLeading(func(f *feed) {
		for s := range p.hub.streams.of(f) {
			if s.id.Channel == market.Trades {
				positions[s.name] = Position{s.epoch, s.seq}
			}
		}
	})
	return positions
}

// Import applies the next part of the journal, one object a line. After an error it must be Cut.
func (p *Port) Import(journal []byte) error { return p.apply(journal, nil) }

// Restore applies the state that the leader's Sync gave, one object a line.
func (p *Port) Restore(state []byte) error {
	p.unlessLeading(func(*feed) { p.intact = true })
	named := map[*stream]bool{}
	if err := p.apply(state, named); err != nil {
		return err
	}
	return p.whileIntact(func(f *feed) error {
		p.hub.retire(f, func(s *stream) bool { return !named[s] })
		return nil
	})
}

// apply notes in restored, if that is not nil, the streams that the objects name.
func (p *Port) apply(lines []byte, restored map[*stream]bool) error {
	arrived := time.Now()
	for more := true; more; more = len(lines) > 0 { // even an empty journal shows a cut
		var err error
		if lines, err = p.importer.read(lines, restored != nil); err != nil {
			return err
		}
		err = p.whileIntact(func(f *feed) error {
			p.hub.round.arrived = arrived
			for i := range p.importer.entries {
				if err := p.enter(f, &p.importer.entries[i], restored); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Port) enter(f *feed, e *entry, restored map[*stream]bool) error {
	h := p.hub
	if e.kind == profileType {
		return h.takeProfile(f, e.object)
	}
	if e.id.Feed != p.name {
		return fmt.Errorf("%.100s is not of this feed", e.id)
	}
	s := h.streams.exact[e.id]
	known := s != nil && s.present
	switch {
	case e.State == market.Removed:
		if known {
			h.remove(s, strings.Clone(e.Reason))
		}
		return nil
	case e.kind == "reset", e.kind == "status" && (!known || e.epoch != s.epoch):
		s = h.adopt(f, e)
	case !known:
		return fmt.Errorf("%.100s has had no status", e.id)
	}

	switch {
	case e.kind == "reset":
	case e.kind == "status" && e.Seq == s.seq:
		s.importStatus(condition{e.State, strings.Clone(e.Reason)})
		if restored != nil {
			restored[s] = true
		}
	case e.kind != "status" && e.Seq == s.seq+1:
		return s.importNext(e, restored != nil)
	case e.kind != "status" && e.Seq <= s.seq && e.Snapshot && restored != nil:
		s.importValue(e)
	default:
		return fmt.Errorf("%s is at seq %d, and was sent a %.20s at %d", s.name, s.seq, e.kind, e.Seq)
	}
	return nil
}

func (h *Hub) takeProfile(f *feed, object []byte) error {
	var described profile
	if err := json.Unmarshal(object, &described); err != nil {
		return err
	}
	f.History, f.Simulated = described.History, described.Simulated
	h.setWildcard(f, described.Wildcard)
	clear(f.unseen)
	for channel, status := range described.Unseen {
		h.restateUnseen(f, &event.Event{Channel: channel, State: market.State(status[0]), Reason: status[1]})
	}
	return nil
}

// adopt puts a stream at the leader's epoch and seq. Its subscribers are greeted with its status.
func (h *Hub) adopt(f *feed, e *entry) *stream {
	s := h.streams.exact[e.id]
	if s == nil {
		s = newStream(h, market.Stream{Feed: f.Name, Channel: market.Channel(strings.Clone(string(e.id.Channel))), Symbol: strings.Clone(e.id.Symbol)})
		h.streams.exact[s.id] = s
	}
	if s.feed = f; !s.present {
		h.streams.list(s)
		f.present++
	}
	s.enterEpoch(strings.Clone(e.epoch), e.Seq, "this node has taken the stream up afresh from the feed's owner")
	return s
}

func (s *stream) importStatus(c condition) {
	if s.value.book != nil {
		s.value.owesSnapshot = false // only the leader can number one, and it does before every live
	}
	if s.shown != (condition{}) {
		s.setStatus(c)
		return
	}
	s.hub.round.commit()
	s.stated, s.doubt, s.status = c, condition{}, nil
	s.shown = s.truth()
	for _, seat := range slices.Concat(s.all, s.latest) {
		seat.member.greet()
	}
	s.hub.offerToPatterns(s)
}

func (s *stream) importNext(e *entry, refill bool) error {
	charged := flow
	if refill || e.Snapshot {
		charged = bulk
	}
	if e.kind == "book" && !e.Snapshot && s.value.book == nil {
		return fmt.Errorf("%s was sent an update before a snapshot", s.name)
	}
	object := s.number(e.object, charged)
	switch e.kind {
	case "trade", "quote":
		s.setValue(object, &e.Event)
	case "cancel", "correction":
		s.retract(object, &e.Event)
	case "book":
		s.importBook(e)
		s.valueChanged()
	}
	return nil
}

// importValue takes a last value, which has its number already.
func (s *stream) importValue(e *entry) {
	if e.kind == "book" {
		s.importBook(e)
		s.valueChanged()
	} else {
		s.setValue(append(bytes.Clone(bytes.TrimSuffix(e.object, []byte(lastValueMark))), '}'), &e.Event)
		s.value.retracted = e.kind == "cancel" || e.kind == "correction"
	}
	s.value.seq = e.Seq
}

func (s *stream) importBook(e *entry) {
	if e.Snapshot {
		s.value = value{book: market.NewBook()}
	}
	s.value.apply(&e.Event)
}
