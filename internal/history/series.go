package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

// A state is what a series has on the shelf besides its objects and gaps.
type state struct {
	// MaxLag is how long a failure of the feed can go unnoticed, or 0 if there is no bound.
	MaxLag time.Duration `json:"max_lag,omitzero"`
	// From is when the gap that is still open began, or 0 if there is none.
	From   int64  `json:"from,omitzero"`
	Reason string `json:"reason,omitzero"`
	// Doubt means that the open gap is none if the stream comes back in its epoch, since a log then
	// says itself what it has lost.
	Doubt bool `json:"doubt,omitzero"`
	// Bookmark is for candles.
	Bookmark bookmark `json:"bookmark,omitzero"`
}

func readState(shelf Shelf, n name) (s state, found bool, err error) {
	e, err := newest(shelf, n.list(stateList))
	if err != nil || e.Value == nil {
		return s, false, err
	}
	if err := json.Unmarshal(e.Value, &s); err != nil {
		return s, false, fmt.Errorf("the state of %q is damaged: %w", n, err)
	}
	return s, true, nil
}

// A series writes the history of one stream. Times are in Unix nanoseconds.
type series struct {
	shelf   Shelf
	name    name
	objects string // its list
	channel *channel.Channel
	state
	saved *state

	// These are of the newest object.
	epoch    string
	seq      uint64
	received int64
	// floor is the earliest time for the next gap, or for the next object if it is no candle. It keeps
	// them in the order in which they came, whatever the clock does.
	floor int64
	// gapsEnd is when the newest gap ended.
	gapsEnd int64
	// oldest and latest bound the times of the objects.
	oldest, latest int64
	// inherited is the latest start that a candle of an earlier epoch may have.
	inherited int64
	// mayRepeat means that the trades of this epoch may still be those of an earlier one.
	mayRepeat bool
	// caughtUp means that they have reached that one's last trade.
	caughtUp bool
	// interrupted means that trades may be missing before the next object. outage is then for the keeper to take.
	interrupted bool
	outage      *outage
	seam        *seam
}

func newSeries(shelf Shelf, n name) *series {
	return &series{shelf: shelf, name: n, objects: n.list(objectsList), channel: n.channel(), oldest: math.MaxInt64}
}

func loadSeries(shelf Shelf, n name) (s *series, err error) {
	s = newSeries(shelf, n)
	if s.state, _, err = readState(shelf, n); err != nil {
		return nil, err
	}
	s.saved, s.oldest = new(s.state), 0
	last, err := newest(shelf, s.objects)
	if err != nil {
		return nil, err
	}
	s.epoch, s.seq, s.received, s.latest = epochOf(last.Value), seqOf(last.Value), timeOf(last.Value, "received"), last.Time
	if !s.isCandles() {
		s.floor = last.Time
	}
	gap, err := newest(shelf, n.list(gapsList))
	s.gapsEnd = gap.Time
	return s, err
}

func (s *series) isCandles() bool { return s.channel.Interval > 0 }

// known returns the last time at which the objects show that data came. A candle may be sent long after its trades.
func (s *series) known() int64 {
	if s.isCandles() {
		return s.latest
	}
	return s.received
}

func (s *series) apply(c change) error {
	if s.MaxLag = c.maxLag; c.object == nil && s.seam != nil && !s.seam.sealed { // its claim goes with the status
		if err := s.putSeam(); err != nil {
			return err
		}
	}
	switch c.kind {
	case usable:
		if err := s.closeGap(c.at); err != nil {
			return err
		}
		s.From, s.Reason, s.Doubt = 0, "", false
		return s.save()
	case unusable:
		s.openGap(c.at, c.reason)
		return s.save()
	case lost, removed:
		return s.lose(c.at, c.reason)
	}
	return s.take(c)
}

// save writes the state, if it has changed.
func (s *series) save() error {
	if s.saved != nil && *s.saved == s.state {
		return nil
	}
	s.saved = new(s.state)
	value, _ := json.Marshal(s.state) // it holds nothing that cannot be encoded
	return s.shelf.Put(s.name.list(stateList), Entry{Value: value})
}

// openGap begins a gap for trouble that was noticed at that time, unless one is open.
func (s *series) openGap(noticed int64, reason string) {
	if s.From != 0 {
		return
	}
	if s.From = max(s.known(), s.floor, s.gapsEnd, 1); s.MaxLag > 0 {
		s.From = max(s.From, noticed-int64(s.MaxLag))
	}
	s.Reason, s.Doubt = reason, s.channel.Keeps == channel.Log
}

// lose opens a gap that nothing can make good.
func (s *series) lose(noticed int64, reason string) error {
	s.openGap(noticed, reason)
	s.interrupted, s.seam, s.caughtUp = true, nil, false
	if s.Doubt || reason == downReason {
		s.From = max(s.From, s.floor) // a log may have gone on since
		s.Reason, s.Doubt = reason, false
	}
	if s.mayRepeat = s.channel.Name == market.Trades; s.isCandles() {
		if err := s.breakOffCandle(); err != nil {
			return err
		}
	}
	return s.save()
}

// closeGap ends the open gap, unless that is only a doubt.
func (s *series) closeGap(at int64) error {
	if s.From == 0 || s.Doubt {
		return nil
	}
	s.gapsEnd, s.floor = max(at, s.From+1, s.gapsEnd+1), max(s.floor, s.From+1)
	gap := Entry{Position{Time: s.gapsEnd}, gapObject(s.name, s.Reason, s.From, s.gapsEnd)}
	s.From, s.Reason = 0, ""
	return s.shelf.Put(s.name.list(gapsList), gap)
}

// take writes an object. The state goes first, so that a crash leaves no object without one.
func (s *series) take(c change) error {
	t, seq, received := c.tap, seqOf(c.object), timeOf(c.object, "received")
	if t.epoch == s.epoch && seq <= s.seq {
		return nil
	}
	if c.kind == published {
		if err := s.closeGap(received); err != nil {
			return err
		}
	}
	previous := s.known()
	if s.Doubt && isGap(c.object) && !isCounted(c.object) {
		previous = s.From
	}
	s.epoch, s.seq, s.received = t.epoch, seq, max(s.received, received)
	if t.seen.kind == unusable && s.channel.Keeps == channel.Log { // a log goes on while it is stale
		s.openGap(received, t.seen.reason)
	}
	if err := s.save(); err != nil {
		return err
	}
	object := withEpoch(c.object, t.epoch)
	switch {
	case isGap(object):
		return cmp.Or(s.disownCandles(object), s.takeGap(object, previous))
	case s.isCandles():
		return s.followCandle(c, object)
	}
	if repeat, err := s.isRepeat(object); repeat || err != nil {
		return err
	}
	if s.floor = max(s.floor, received); c.kind == restated && s.From != 0 {
		s.floor = max(s.floor, s.From+1) // after the gap, in which it may have come
	}
	at := Position{s.floor, seq}
	return cmp.Or(s.noteTradesResumed(object, at), s.put(Entry{at, object}))
}

// takeGap writes one of the stream's own gaps. It reaches back to the previous object, or, if
// it is only a suspicion, to the start of the outage.
func (s *series) takeGap(object []byte, from int64) error {
	s.floor = max(s.floor, cmp.Or(from, s.received))
	s.gapsEnd = max(s.gapsEnd, s.floor, s.received)
	return s.shelf.Put(s.name.list(gapsList), Entry{Position{s.gapsEnd, s.seq}, withSpan(object, s.floor, s.gapsEnd)})
}

func (s *series) put(e Entry) error {
	s.oldest, s.latest = min(s.oldest, e.Time), max(s.latest, e.Time)
	return s.shelf.Put(s.objects, e)
}

func (s *series) trim(cutoff int64) error {
	if s.oldest >= cutoff {
		return nil
	}
	s.oldest = cutoff
	if err := s.shelf.Trim(s.objects, Position{Time: cutoff}); err != nil {
		return err
	}
	return s.shelf.Trim(s.name.list(gapsList), Position{Time: cutoff})
}

// isOver reports whether all that is kept of the series is one gap that has not ended.
func (s *series) isOver(cutoff int64) bool {
	return s.From != 0 && max(s.From, s.latest) < cutoff
}
