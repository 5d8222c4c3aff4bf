package validate

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// maxShadowed bounds the records that a successor holds of all its logs.
const maxShadowed = 250_000

func (sp *splice) movedReason() string {
	return "the feed moved to another node, and " + string(sp.channel.Name) + " may have been missed"
}

// holdsAny reports whether there are objects that the owner may or may not have delivered. The splice may be nil.
func (sp *splice) holdsAny() bool { return sp != nil && len(sp.held) > 0 }

// hold keeps a copy of a log's record. Of any other stream, the checker has the newest value.
func (sp *splice) hold(r *record.Record) {
	if sp.valued = true; r.Channel.Keeps != channel.Log {
		return
	}
	own, hash := *r, uint64(0)
	switch body := r.Body.(type) {
	case *record.Trade:
		trade := *body
		trade.ID, trade.Replaces, trade.Exchange = strings.Clone(body.ID), strings.Clone(body.Replaces), strings.Clone(body.Exchange)
		trade.Conditions = convert(body.Conditions, strings.Clone)
		own.Body = &trade
	case record.Figures:
		own.Body = slices.Clone(body)
	}
	if isData(r) {
		hash = sp.successor.validator.printOf(r)
	}
	if len(sp.held) >= maxHeld || sp.successor.held >= maxShadowed && len(sp.held) >= tailLength {
		sp.letGo(len(sp.held) / 2)
		sp.overflowed, sp.covered = true, false
	}
	sp.held, sp.prints = append(sp.held, own), append(sp.prints, hash)
	sp.successor.held++
}

func (sp *splice) letGo(n int) {
	sp.held, sp.prints = slices.Delete(sp.held, 0, n), slices.Delete(sp.prints, 0, n)
	sp.successor.held -= n
}

// beginLog makes the splice at once if it can, and announces a loss that nothing could disprove.
func (sp *splice) beginLog() {
	left, supplied := sp.left, len(sp.supply().sources) > 0
	after, _ := sp.findTail()
	unsure, counted := after == 0 && !sp.covered && !left.Idle, false
	switch c := sp.checker.(type) {
	case *trades:
		if !sp.valued && left.Key != 0 && (!supplied || sp.covered && !left.Changed) {
			c.anchor = anchor{left.Key, fingerprint(left.Terms)}
			sp.validator.seen.add(c.anchor.key, c.anchor.terms)
		}
		if after == 0 && left.Serial != nil && c.serials.before > left.Serial.Last { // the ids show a loss that neither connection did
			sp.covered, unsure = false, true
		}
		if counted = c.takeCount(left); unsure {
			if c.owed = sp.movedReason(); supplied && !counted {
				c.settle()
			}
		}
	case *entries:
		if unsure {
			if c.owed = sp.movedReason(); supplied {
				c.settle()
			}
		}
	}
	sp.time = max(sp.time, left.Time)
	switch unbroken := sp.covered || after > 0; {
	case !supplied, sp.condition == market.Stale, sp.condition == market.Rejected:
	case unbroken && left.Condition.Actionable() && left.State != market.Stale && (left.Halt == nil || sp.symbol.halt != nil):
		sp.takeCondition()
	case sp.condition == market.Live:
		sp.condition = market.Quiet // until an object passes
	}
	if sp.overflowed = false; counted || !supplied && !sp.validator.description.Venue.Rules.ReplaysTrades {
		sp.successor.end(sp.key()) // the checker knows what is new
	} else {
		sp.tryLog()
	}
}

// takeCount goes on with the owner's count of trades, and reports whether this node's was no further on.
func (t *trades) takeCount(left *handover.Stream) bool {
	if t.lastPrice.IsZero() {
		t.lastPrice = left.Price
	}
	if left.Serial == nil {
		return false
	}
	s, last := &t.serials, event.Serial(*left.Serial)
	if s.known && (!near(s.last, last) || s.last.Last > last.Last) {
		return false
	}
	s.known, s.last = true, last
	return true
}

// findTail returns how many of the held records lead up to the owner's last, or 0 if that is not among them.
// Where equal objects leave a choice, it takes the last, so that none is repeated, and is not sure.
func (sp *splice) findTail() (after int, sure bool) {
	if sp.mayBeWithinTail() {
		return 0, false
	}
	longest := 0
	for end := len(sp.prints); end > 0; end-- {
		length := overlap(sp.prints[:end], sp.left.Tail)
		switch {
		case length > 0 && after == 0:
			after, sure, longest = end, true, length
		case length > 0 && length >= min(longest, tailLength/4):
			return after, false
		}
	}
	return after, sure
}

// mayBeWithinTail reports whether all that is held could come before the owner's last, as the first of equal trades does.
func (sp *splice) mayBeWithinTail() bool {
	for end := len(sp.prints); end < len(sp.left.Tail); end++ {
		if overlap(sp.prints, sp.left.Tail[:end]) == len(sp.prints) {
			return true
		}
	}
	return false
}

// overlap returns the length of the shorter run if it is the end of the other, and otherwise 0. Gaps are passed over.
func overlap(prints, tail []uint64) (length int) {
	for i := len(prints) - 1; i >= 0 && length < len(tail); i-- {
		switch {
		case prints[i] == tail[len(tail)-1-length]:
			length++
		case prints[i] != 0 || length == 0:
			return 0
		}
	}
	return length
}

// tryLog looks for the owner's last object, or for a sign that this node's connection began after it.
func (sp *splice) tryLog() {
	if after, sure := sp.findTail(); after > 0 {
		sp.release(after, sure)
		return
	}
	left := sp.left
	for !left.Changed && len(sp.held) > 0 && sp.held[0].Flags&record.Backfill != 0 && sp.held[0].Time <= left.Time {
		sp.letGo(1) // the venue's answer to the subscription
	}
	oldest := slices.IndexFunc(sp.held, func(r record.Record) bool { return isData(&r) })
	newer := slices.IndexFunc(sp.held, func(r record.Record) bool {
		return isData(&r) && (r.Time > left.Time || !left.Changed && (r.Time == 0 || r.Flags&record.Late != 0))
	})
	if newer >= 0 && slices.Contains(left.Tail, sp.prints[newer]) {
		newer = -1 // only its stamp is
	}
	switch {
	case newer >= 0 && newer == oldest:
		sp.release(0, !sp.overflowed)
	case newer >= 0:
		sp.release(newer, false)
	case oldest < 0:
		if sp.pass(0); sp.age() >= longestLag {
			sp.successor.end(sp.key())
		}
	case sp.now()-max(sp.held[oldest].Received, sp.successor.continued) >= sp.validator.leaderPatience():
		if c, isTrades := sp.checker.(*trades); isTrades {
			c.anchor = anchor{} // a repair from there would repeat what the owner has delivered since
		}
		sp.letGo(len(sp.held))
		sp.gap(sp.movedReason(), 0)
	}
}

// release makes the splice before the held record at that place.
func (sp *splice) release(place int, sure bool) {
	if !sure {
		sp.gap(sp.movedReason(), 0)
	}
	if sp.isLate() {
		sp.announce()
	}
	isNews := func(r record.Record) bool { return isData(&r) && r.Flags&(record.Late|record.Backfill) == 0 }
	news := slices.ContainsFunc(sp.held[place:], isNews)
	sp.pass(place)
	sp.successor.end(sp.key())
	if news && sp.condition.Actionable() {
		sp.condition, sp.delivered = market.Live, sp.now()
		sp.announce()
	}
}

// pass gives subscribers the held records from that place on.
func (sp *splice) pass(place int) {
	for i, r := range sp.held[place:] {
		if gap, isGap := r.Body.(*record.Gap); isGap && i == 0 {
			gap.Missed = 0 // the owner may have counted them too
		}
		sp.emit(r.Body, r.Time, r.Received, r.Flags)
	}
	sp.letGo(len(sp.held))
}
