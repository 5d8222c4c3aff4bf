package validate

import (
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A subscription can die on a connection that lives on, and its stream then looks quiet. Either another
// channel shows that (see crosscheck.go), or a probe does, which asks the venue for the value afresh.

const (
	// maxProbeDoublings caps the silence between a stream's probes, at 32 minutes by default.
	maxProbeDoublings = 4
	// probeBurst is how many probes a feed may make ahead of its share of the venue's requests.
	probeBurst = 30
)

const (
	frozenReason     = "the venue has stopped sending it: "
	unansweredReason = frozenReason + "subscribing again brought nothing"
	movedReason      = frozenReason + "a new snapshot shows changes that never came"
)

// An activity is what shows whether a source's subscription is alive. Its JSON is part of the checkpoint.
type activity struct {
	// Heard is when it last brought an event, if it has.
	Heard int64 `json:"heard,omitzero"`
	// Probed is when the probe that awaits an answer was made, and Probes how many its silence has had.
	Probed int64 `json:"probed,omitzero"`
	Probes int   `json:"probes,omitzero"`
	// Frozen is set once it was found dead: when it was last subscribed again.
	Frozen int64 `json:"frozen,omitzero"`
	// Renewed is when the venue accepted the subscription anew, if that has brought nothing yet.
	Renewed int64 `json:"renewed,omitzero"`
}

func (a *activity) hear(now int64) {
	if a.Probed == 0 {
		a.Probes = 0
	}
	a.Heard, a.Probed, a.Frozen, a.Renewed = now, 0, 0, 0
}

func (a *activity) noteSubscribed(now int64) {
	if a.Probed != 0 || a.Frozen != 0 {
		a.Renewed = now
	}
}

func (s *stream) topic() venue.Topic {
	return venue.Topic{Channel: s.validator.description.Venue.Carrier(s.channel.Name), Symbol: s.symbol.name}
}

func (s *stream) cadence() int64 {
	return int64(s.validator.description.Venue.Rules.Cadence[s.channel.Name])
}

// missesCadence reports whether the leader has left out three turns, and is also later than max_lag allows.
func (s *stream) missesCadence() bool {
	every := s.cadence()
	return every > 0 && s.leader != nil && s.condition.Actionable() && !s.isLate() &&
		s.now()-max(s.leader.activity.Heard, s.delivered) > every+max(2*every, s.validator.answerWait())
}

// watchSubscriptions acts on what has shown a subscription to be dead, and probes a long silence.
func (s *stream) watchSubscriptions() {
	for _, from := range s.sources {
		if from.activity.Frozen != 0 && s.now()-from.activity.Frozen >= askAgain {
			from.activity.Frozen = s.now()
			s.renew(from)
		}
	}
	if s.missesCadence() {
		s.freeze(frozenReason + "it is due every " + time.Duration(s.cadence()).String())
	}
	if s.condition != market.Quiet && s.contradiction.Since == 0 {
		return
	}
	if _, _, holds := s.top(); !holds && !s.canProbeFigures() || s.symbol.halt != nil {
		s.contradiction = contradiction{}
		return
	}
	switch probed := s.leader.activity.Probed; {
	case s.contradiction.Since != 0 && s.now()-s.contradiction.Since >= patience:
		s.freeze(frozenReason + "the symbol's " + string(s.contradiction.By) + " stream contradicts it")
	case probed != 0 && s.now()-probed >= askAgain && !s.validator.description.Venue.Rules.RESTSnapshots:
		s.freeze(unansweredReason)
	case s.isDueForProbe():
		s.probe()
	}
}

// canProbeFigures reports whether the stream holds figures that a new subscription would bring again.
func (s *stream) canProbeFigures() bool {
	return s.validator.description.Venue.Rules.FiguresOnSubscribing && s.channel.Fields != nil && !s.channel.IsSparse() &&
		s.leader != nil && s.condition.Actionable() && !s.isLate()
}

// freeze gives up the leader until it brings something again.
func (s *stream) freeze(reason string) {
	dead := s.leader
	dead.activity.Frozen, dead.activity.Probed, s.contradiction = s.now(), 0, contradiction{}
	if b, ok := s.checker.(*books); ok {
		if reason != unansweredReason { // which says nothing of the book itself
			b.freezeCopies()
		}
		dead.replica.queue = updateQueue{}
		b.fail(dead, FailedCheck, errors.New(reason))
	} else {
		s.validator.reject(FailedCheck, s, reason)
		s.leader, s.doubted = nil, 0
		s.set(market.Stale, reason)
	}
	s.renew(dead)
}

// freezeCopies gives up the other lines that have got no further than a book that is known to be wrong.
func (b *books) freezeCopies() {
	for _, s := range b.sources {
		if r := s.replica; s != b.leader && r.book != nil && !b.isBehind(r) {
			r.book, r.queue, r.asked = nil, updateQueue{}, b.now()
			s.activity.Frozen, s.activity.Probed, s.since = b.now(), 0, b.now()
			b.renew(s)
		}
	}
}

// renew subscribes again, unless that would interrupt every symbol for the sake of one.
func (s *stream) renew(dead *source) {
	if !s.validator.isWildcard() {
		s.validator.demands.Raise(frame.Demand{Conn: dead.conn.id, Resubscribe: s.topic()})
	}
}

// isDueForProbe spreads a feed's probes out, since each spends one of the venue's requests. A connection
// that has answered no ping may be a capture's, where no answer would come.
func (s *stream) isDueForProbe() bool {
	v, a := s.validator, &s.leader.activity
	rules, quietAfter := &v.description.Venue.Rules, int64(v.description.QuietAfter)
	canAsk := s.channel.Name == market.Books || s.canProbeFigures() || rules.QuoteOnSubscribing || rules.QuotesInBookSequence && rules.RESTSnapshots
	return canAsk && !rules.BuildsBooks && !v.isWildcard() && s.leader.conn.pace.Answers &&
		(a.Probed == 0 || rules.RESTSnapshots) && s.now()-v.probed >= quietAfter/2 &&
		v.probesPaid-s.now() <= probeBurst*v.probeCost() &&
		s.now()-max(a.Heard, a.Probed, s.delivered) >= 2*quietAfter<<min(a.Probes, maxProbeDoublings)
}

// probeCost is the time in which the venue allows four requests. A probe takes two, and so leaves half for
// resyncs, however short quiet_after is.
func (v *Validator) probeCost() (cost int64) {
	for _, rate := range v.description.Venue.Limits.ConnectionRequests {
		cost = max(cost, 4*int64(rate.Per)/int64(rate.Count))
	}
	return cost
}

func (s *stream) probe() {
	v, a := s.validator, &s.leader.activity
	v.probesPaid = max(v.probesPaid, s.now()) + v.probeCost()
	v.probed, a.Probed, a.Probes = s.now(), s.now(), a.Probes+1
	switch b, isBook := s.checker.(*books); {
	case !v.description.Venue.Rules.RESTSnapshots:
		s.renew(s.leader)
	case isBook:
		b.refresh()
	case v.description.HasREST:
		v.demands.Raise(frame.Demand{Conn: s.leader.conn.id, Fetch: venue.Fetch{Kind: venue.Snapshot, Topic: s.topic()}})
	}
}

// failsProbe reports whether a REST snapshot is ahead of a book that has had no update.
func (b *books) failsProbe(snapshot *replica) bool {
	if b.leader == nil || b.leader.activity.Probed == 0 {
		return false
	}
	b.leader.activity.Probed = 0
	return snapshot.seq > b.leader.replica.seq
}

// takeReply holds a quote that was probed against the top of a snapshot.
func (v *values) takeReply(e *event.Event) {
	if _, _, holds := v.top(); !holds || v.leader.activity.Probed == 0 || e.Kind != event.Book || e.Seq <= v.seq {
		return
	}
	book := market.NewBook()
	book.Apply(e.Bids, e.Asks)
	bid, _ := book.Bids.Best()
	if ask, _ := book.Asks.Best(); !same(bid, v.bid) || !same(ask, v.ask) {
		v.freeze(movedReason)
	}
}

func (v *values) fetchAgain(*source) {}
