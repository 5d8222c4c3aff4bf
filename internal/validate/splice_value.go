package validate

import (
	"cmp"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const behindOwnerReason = "the feed moved to a node whose connection is behind"

// An order is how a successor's value stands to the owner's last.
type order int

const (
	behind order = iota - 1
	level
	ahead
	unordered
)

// beginValue takes the owner's value where the venue has sent this node none, and would have sent a newer one.
func (sp *splice) beginValue() {
	v, isValue := sp.checker.(*values)
	left := sp.left
	resumed := left.Halt != nil && sp.symbol.halt == nil
	if !isValue || sp.valued || !sp.covered || sp.isDerived() || sp.condition != market.Waiting || left.Value == nil || resumed {
		return
	}
	v.keep(restoreQuote(left.Value))
	if v.time, v.ordered, v.owesValue = left.Time, left.Seq != nil, false; v.ordered {
		v.seq = *left.Seq
	}
	sp.takeCondition()
}

// tryValue makes the splice once that takes no subscriber back in time.
func (sp *splice) tryValue() {
	expired, held := sp.age() >= longestLag, sp.shown.ServesValue()
	if !sp.valued || !sp.condition.Actionable() || sp.isLate() {
		if expired {
			sp.end()
		}
		return
	}
	switch order := sp.order(); {
	case order == level && held:
		sp.end()
	case order == level, order == ahead, order == unordered && (!held || sp.age() >= lineWait), expired:
		sp.end()
		sp.checker.restate()
	case sp.age() >= sp.validator.leaderPatience() && held:
		sp.tell(record.Status{State: market.Stale, Reason: behindOwnerReason})
	}
}

func (sp *splice) end() {
	sp.successor.end(sp.key())
	sp.owesValue = true // two connections' books may differ in their depths
}

func (sp *splice) order() order {
	left, same := sp.left, false
	switch c := sp.checker.(type) {
	case *values:
		if c.ordered && left.Seq != nil {
			return order(cmp.Compare(c.seq, *left.Seq))
		}
		same = left.Value != nil && c.holds(restoreQuote(left.Value))
	case *books:
		if c.leader != nil && c.compares(c.leader.replica) && left.Seq != nil {
			return order(cmp.Compare(c.seq, *left.Seq))
		}
	}
	standing, timed := sp.covered && !left.Changed, sp.time != 0 && left.Time != 0
	switch {
	case timed && sp.time < left.Time && !standing:
		return behind
	case same:
		return level
	case standing, timed && sp.time > left.Time:
		return ahead
	}
	return unordered
}
