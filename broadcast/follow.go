package broadcast

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

var errCut = errors.New("this node's copy of the feed was broken off, by a delay or its own turn as the owner")

// whileFollowing calls do as the feed's writer, unless this node leads it.
func (r Replica) whileFollowing(do func(*feed)) {
	r.hub.writeTo(r.name, func(f *feed) {
		if f.follows() {
			do(f)
		}
	})
}

// Expect makes the streams exist, as stale, if the feed has none yet. The offer may be nil.
func (r Replica) Expect(streams []market.Stream, offer *instrument.Offer, reason string) {
	r.whileFollowing(func(f *feed) {
		if f.present > 0 || f.Offer != nil {
			return
		}
		r.hub.locked(func() { f.Offer, f.reoffered = offer, offer != nil })
		inSlices(r.hub, streams, func(id market.Stream) {
			if !id.IsPattern() {
				stream := &record.Record{Channel: channel.Named(id.Channel), Symbol: id.Symbol, Slot: -1}
				r.hub.applyStatus(f, nil, stream, record.Status{State: market.Stale, Reason: reason})
			}
		})
	})
}

// Cut says that the leader's records have broken off. Every stream is stale until the next Restore.
func (r Replica) Cut(reason string) { r.whileFollowing(func(f *feed) { r.hub.cut(f, reason) }) }

func (h *Hub) cut(f *feed, reason string) {
	h.locked(func() {
		f.resume() // so that this reason replaces any other
		h.suspend(f, reason)
		for channel := range f.unseen {
			f.unseen[channel] = f.suspension
		}
	})
	h.Expire()
}

// Remove ends every stream, since no node has the feed any more.
func (r Replica) Remove() {
	const reason = "taken out of the config"
	r.whileFollowing(func(f *feed) {
		r.hub.locked(func() { r.hub.setFeed(f, &record.Feed{}) })
		r.hub.eachOf(f, func(s *stream) { r.hub.remove(s, reason, 0) })
		r.hub.cut(f, reason)
	})
}

// Positions says, for the leader's State, where the logs are. The other streams need only their value.
func (r Replica) Positions() map[string]Position {
	positions := map[string]Position{}
	r.whileFollowing(func(f *feed) {
		r.hub.eachOf(f, func(s *stream) {
			if s.present && s.channel.Keeps == channel.Log {
				positions[s.name] = Position{s.epoch.name, s.seq}
			}
		})
	})
	return positions
}

// Timing is how current the leader's records are.
type Timing struct {
	// Delay is how much longer than usual they were on their way.
	Delay time.Duration
	// Silence is the longest that may pass before the next, if only an empty run, unless max_lag is less.
	Silence time.Duration
}

// Follow applies records that the leader has numbered, a run at a time. After an error it must be Cut.
func (r Replica) Follow(runs iter.Seq2[[]record.Record, error], timing Timing) error {
	return r.follow(runs, timing, Span{}, nil)
}

// Restore is Follow for the leader's State, whose first span ends a Cut. The streams beyond stay stale.
func (r Replica) Restore(runs iter.Seq2[[]record.Record, error], timing Timing, span Span) error {
	return r.follow(runs, timing, span, map[*stream]bool{})
}

// follow notes in restored, if that is not nil, the streams that the records name.
func (r Replica) follow(runs iter.Seq2[[]record.Record, error], timing Timing, span Span, restored map[*stream]bool) error {
	h, arrived, err := r.hub, time.Now(), errCut
	r.whileFollowing(func(f *feed) {
		renew := func() {
			h.setDeadlines(f, arrived, timing.Delay, false)
			h.allowSilence(f, timing.Silence)
			if f.MaxLag > 0 && timing.Delay > f.MaxLag {
				h.suspend(f, behindReason)
			}
			if err = nil; f.isSuspended() {
				err = errCut
			}
		}
		h.locked(func() {
			if restored != nil && span.After == "" {
				f.resume()
			}
			renew()
		})
		if err != nil {
			return
		}
		for records, unreadable := range runs {
			err = cmp.Or(unreadable, h.inTurns(f, records, func(r *record.Record, applied *market.Book) error {
				if f.isSuspended() {
					return errCut
				}
				return h.enter(f, r, applied, restored)
			}))
			if err != nil {
				return
			}
			if restored != nil { // a large state may take longer than max_lag, and the journal behind it says so
				arrived = time.Now()
				h.locked(renew)
			}
		}
		if restored != nil && err == nil {
			h.retire(f, func(s *stream) bool { return !restored[s] && span.has(s.name) })
		}
	})
	return err
}

// allowSilence sets by when the leader must be heard again.
func (h *Hub) allowSilence(f *feed, silence time.Duration) {
	h.setDeadline(f, h.now+min(silence, max(cmp.Or(f.MaxLag, never), leastSilence)))
}

func (h *Hub) enter(f *feed, r *record.Record, applied *market.Book, restored map[*stream]bool) error {
	if profile, ok := r.Body.(*record.Profile); ok {
		h.setFeed(f, &profile.Feed)
		clear(f.unseen)
		for channel, status := range profile.Unseen {
			h.applyUnseenStatus(f, channel, status)
		}
		return nil
	}
	s := h.find(f, r)
	switch body := r.Body.(type) {
	case *record.Reset:
		if uint64(len(body.Past)) > r.Seq {
			return fmt.Errorf("%.20s:%.100s has more past than seq %d allows", r.Channel.Name, r.Symbol, r.Seq)
		}
		h.adopt(f, r, body.Epoch).recall(body.Past)
		return nil
	case *record.NumberedStatus:
		return h.enterStatus(f, s, r, body, restored)
	}
	_, isUpdate := r.Body.(*record.Update)
	switch {
	case s == nil:
		return fmt.Errorf("%.20s:%.100s has had no status", r.Channel.Name, r.Symbol)
	case isUpdate && s.value.book == nil:
		return fmt.Errorf("%s was sent an update before a snapshot", s.name)
	case r.Seq == s.seq+1:
		s.publish(r, applied)
	case r.Seq <= s.seq && r.Last && restored != nil:
		object := codec.UnmarkLast(r.Object)
		s.keep(r, object, nil)
		if s.value.seq = r.Seq; s.tap != nil {
			s.tap.LastValue(object)
		}
	default:
		return fmt.Errorf("%s is at seq %d, and was sent %d", s.name, s.seq, r.Seq)
	}
	return nil
}

func (h *Hub) enterStatus(f *feed, s *stream, r *record.Record, numbered *record.NumberedStatus, restored map[*stream]bool) error {
	status := numbered.Status
	if status.State == market.Removed {
		if s != nil {
			h.remove(s, status.Reason, r.Received)
		}
		return nil
	}
	if s == nil || numbered.Epoch != s.epoch.name {
		s = h.adopt(f, r, numbered.Epoch)
	}
	if r.Seq != s.seq {
		return fmt.Errorf("%s is at seq %d, and was sent a status at %d", s.name, s.seq, r.Seq)
	}
	if restored != nil {
		restored[s] = true
	}
	if s.status.State != "" {
		s.setStatus(status, r.Received)
		return nil
	}
	h.round.commit()
	s.noteStatus(status, r.Received)
	for _, o := range s.outboxes() {
		o.greet(s)
	}
	h.offerToPatterns(s)
	s.offerStatus()
	return nil
}

// recall puts the objects that lead up to the stream's seq in its history, which is empty.
func (s *stream) recall(past [][]byte) {
	s.seq -= uint64(len(past))
	for _, object := range past {
		s.seq++
		s.feed.history.add(s, object, false)
	}
}

// adopt puts a stream at the leader's epoch and seq. Its subscribers are greeted with its status.
func (h *Hub) adopt(f *feed, r *record.Record, epoch string) *stream {
	id := market.Stream{Feed: f.name, Channel: r.Channel.Name, Symbol: strings.Clone(r.Symbol)}
	s := h.streams.exact[id]
	if s == nil {
		s = newStream(h, id)
		h.streams.exact[id] = s
	}
	if s.feed = f; !s.present {
		h.streams.list(s)
	}
	s.enterEpoch(epoch, r.Seq, "this node has taken the stream up afresh from the feed's owner")
	return s
}
