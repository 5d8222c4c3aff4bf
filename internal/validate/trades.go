package validate

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const (
	// jumpShare is the move from the last trade that earns a flag. The excess over a tenth keeps a
	// move of exactly 10% from being rounded across the line.
	jumpShare = 0.1 + 1e-12
	// maxHeld bounds the trades that wait for another line, or for REST.
	maxHeld = 10_000

	rejectedReason = "a trade was rejected: "
	lateReason     = "trades came too late to be delivered in order"
	reusedIDReason = "the venue gave one id to different trades"
	silentReason   = "the connection went silent, and trades may have been missed"
)

// unreadableFrame is the kind of a held event that stands for a frame that could not be read.
const unreadableFrame event.Kind = 0

// trades delivers each trade once and in order, or covers it with a gap. How it can tell depends
// on the venue's ids: see serials.go for those that count up, and keys.go for those that are only
// unique. With neither, it follows one source. repair.go fetches those that were lost.
type trades struct {
	*stream
	serials serials
	recent  recentSerials
	// owed is the reason for a gap that is due unless the next ids prove that nothing was lost.
	owed      string
	lastPrice market.Decimal
	// settled is the reason of the last gap that was owed.
	settled string
	// resumable means that the gap is owed only for a dropped connection.
	resumable bool
	// repair is nil unless lost trades are being fetched.
	repair *repair
	anchor anchor
}

type tradeSource struct {
	// reached is the serial of its newest trade, and old means that it was below the stream's.
	reached uint64
	old     bool
	// joined means that its trades are known to follow on from those delivered. Until then they
	// are held, with the frames that could not be read in their places.
	joined bool
	held   []event.Event
	// behind means that it may yet bring trades from within a gap. time is the venue's stamp on its
	// newest trade.
	behind bool
	time   int64
}

func (t *trades) isUnkeyed() bool {
	return t.validator.description.Venue.Rules.TradeIDs == venue.Unkeyed
}

func (t *trades) take(from *source, e *event.Event) {
	if e.Kind != event.Cancel && e.Kind != event.LastTrade && e.Kind != event.Invalid && !e.Withheld && !t.validator.possible(e.Price, e.Size) {
		e.Kind, e.Reason = event.Invalid, impossibility(e.Price, e.Size)
	}
	if e.Kind == event.Invalid {
		t.validator.reject(Impossible, t.stream, e.Reason)
		e.Reason = rejectedReason + e.Reason
	}

	ids := t.validator.description.Venue.Rules.TradeIDs
	amends := e.Kind == event.Cancel || e.Kind == event.Correction
	switch {
	case ids == venue.Consecutive && e.Serial.Count > 0 && !amends && !hasNoID(e):
		t.takeSerial(from, e)
	case e.Kind == event.LastTrade:
	case ids != venue.Unkeyed && e.ID != "" && e.Kind == event.Trade, ids == venue.Unique && e.ID != "" && e.Kind == event.Invalid:
		t.takeKeyed(from, e)
	case t.leader != nil && t.leader != from && (ids == venue.Unkeyed || e.Kind != event.Invalid):
		t.passOver(from, e.Time > t.time)
	case e.MayRepeat && from.trades.behind && e.Time <= t.time:
		t.validator.counts.Repeats++ // a connection that did not resume is replaying the day
	case e.Kind == event.Invalid && t.serials.known:
		t.gap(e.Reason, 0) // the next id gives the count
	case e.Kind == event.Invalid && ids != venue.Unkeyed && len(t.sources) > 1:
		t.gap(e.Reason, 0) // another line may have the same trade, good or bad
	case e.Kind == event.Invalid:
		t.gap(e.Reason, 1)
	default:
		if e.MayRepeat {
			from.trades.behind, t.time = false, e.Time
		}
		t.settle()
		t.accept(from, e)
	}
}

func (t *trades) accept(from *source, e *event.Event) {
	if from != nil {
		t.leader = from
	}
	if e.Withheld {
		return
	}
	body := t.validator.out.NewTrade()
	body.Kind, body.ID, body.Replaces, body.Exchange = e.Kind, e.ID, e.Replaces, e.Exchange
	body.Price, body.Size, body.Side, body.Conditions, body.VolumeOnly = e.Price, e.Size, e.Side, e.Conditions, e.VolumeOnly
	var flags record.Flags
	if e.Kind != event.Trade || e.Late { // neither says anything of the market now
		if e.Late {
			flags = record.Late
		}
		t.validator.counts.Events++
		t.emit(body, e.Time, e.Received, flags)
		return
	}
	if e.Backfill && t.repair == nil {
		t.validator.counts.Events++
		t.emit(body, e.Time, e.Received, record.Backfill)
		t.lastPrice, t.delivered, t.time = e.Price, t.now(), e.Time
		return
	}
	if last := t.lastPrice.Float64(); last != 0 && math.Abs(e.Price.Float64()-last) > math.Abs(last)*jumpShare {
		flags = record.Jump
	}
	if t.lastPrice = e.Price; t.repair != nil {
		t.giveInRepair(e, body, flags)
		return
	}
	e.Delay += t.now() - e.Received // it may have been held back
	t.deliver(e, body, flags)
}

func (t *trades) restate() { t.restateLog() }

// settle sends the gap that is owed, if any.
func (t *trades) settle() {
	if t.owed != "" {
		t.gap(t.owed, 0)
		t.owed, t.settled = "", t.owed
	}
}

func (t *trades) lastGap() string { return cmp.Or(t.owed, t.settled) }

// kept returns a copy of the event that outlives its batch.
func kept(e *event.Event) event.Event {
	own := *e
	own.Conditions, own.Bids, own.Asks = slices.Clone(e.Conditions), slices.Clone(e.Bids), slices.Clone(e.Asks)
	own.Figures = slices.Clone(e.Figures)
	return own
}

func (t *trades) attached(added *source) {
	added.trades.joined = len(t.sources) == 1 || t.isUnkeyed()
	added.trades.behind = true
}

func (t *trades) detached(gone *source) {
	const reason = "the connection changed, and trades may have been missed"
	t.resumable = t.resumable && gone.conn.dropped
	if t.repair != nil && len(t.sources) == 0 {
		t.repair.outage = true
	}
	switch {
	case len(t.sources) == 0, t.isUnkeyed() && (gone == t.leader || t.leader == nil):
		t.releaseSerials()
		t.owed = reason
	case t.joinedSource() == nil:
		t.jumpTo(t.sources[0], reason)
	default:
		t.releaseSerials()
	}
	if gone == t.leader {
		t.leader = nil
	}
}

func (t *trades) doubt(from *source, mangled bool) {
	const reason = "a frame could not be read, and may have held trades"
	switch {
	case t.serials.known:
		if mangled {
			t.suspect(reason) // the next id will tell
		}
	case t.isUnkeyed():
		if t.leader == nil || t.leader == from {
			t.owed = reason
		}
	case len(from.trades.held) > 0:
		if held := from.trades.held; held[len(held)-1].Kind != unreadableFrame {
			from.trades.held = append(held, event.Event{Kind: unreadableFrame})
		}
	default:
		// Another source covers the loss, unless it is in doubt too.
		if from.trades.joined, from.since = false, t.now(); t.joinedSource() == nil {
			t.jumpTo(t.sources[max(0, slices.IndexFunc(t.sources, func(s *source) bool { return len(s.trades.held) > 0 }))], reason)
		}
	}
}

func (t *trades) expire(reason string) {
	if t.owed == reason {
		t.settle()
	} else {
		t.gap(reason, 0)
	}
}

func (t *trades) promote(to *source) {
	t.leader, t.owed = to, silentReason
}

func (t *trades) lost(reason string) {
	if t.holdsKeyed() { // the loss may lie before those, or after
		t.abandonRepair()
	}
	t.owed = reason
	t.settle()
}

func (t *trades) tick() {
	t.release()
	t.watchOldSerials()
	t.joinOverlapping()
	switch {
	case len(t.sources) == 0, t.serials.known:
	case !t.mayFetchOwed():
		t.settle()
	case t.condition.Actionable(): // the fetch takes a next trade, and a stream that is trusted cannot wait long for one
		t.suspect(t.owed)
	}
}
