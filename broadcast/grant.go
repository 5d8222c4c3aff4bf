package broadcast

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	notAllowed      = "the token does not allow the stream"
	noLongerAllowed = "the token no longer allows the stream"
	nowAllowed      = "the token now allows the stream"
)

// rights are what an outbox may be sent. The zero value is everything.
type rights struct {
	scope      access.Scope
	latestOnly bool
}

// Restrict limits the outbox to what a grant allows, in place of any earlier limit. It counts as a
// request. A stream that is lost gets a last status, and one that a pattern gains starts with a reset.
func (o *Outbox) Restrict(grant *access.Grant) {
	var held, listed []*stream
	var ended []string // subscriptions
	h := o.hub
	h.locked(func() {
		o.rights = rights{grant.Scope, grant.LatestOnly}
		for pattern, t := range o.patterns.All() {
			if !o.rights.allow(t) {
				o.dropPattern(pattern)
				ended = append(ended, pattern.String())
			}
		}
		if held = o.takenStreams(); len(o.patterns) > 0 {
			listed = h.streams.listed
		}
	})
	inSlices(h, held, func(s *stream) {
		named := o.named[s]
		if o.takes(s) {
			o.review(s, named)
		}
		if o.named[s] != named {
			ended = append(ended, s.name)
		}
	})
	if len(ended) > 0 {
		slices.Sort(ended)
		o.Refuse(nil, &Refusal{Code: Forbidden, Streams: ended, Message: "the token has changed, and no longer allows these subscriptions"})
	}
	inSlices(h, listed, func(s *stream) {
		if s.present && !o.takes(s) && o.termsFor(s, terms{}).mode != "" {
			o.answer(codec.Reset(s.label, nowAllowed))
			o.reconcile(s)
			h.want(s.feed)
		}
	})
}

func (r rights) allow(t terms) bool { return !r.latestOnly || t.mode != All }

// review brings a stream that is being delivered in line with new rights.
func (o *Outbox) review(s *stream, named terms) {
	old := o.latest[s]
	if !o.rights.allow(named) {
		named = terms{}
	}
	taken, afresh := o.seat(s, named)
	switch {
	case !taken:
		if old != nil {
			old.payReset()
		}
		o.answer(o.hub.encoder.Status(s.label, s.epoch.name, s.seq, record.Status{State: market.Removed, Reason: noLongerAllowed}, time.Now().UnixNano()))
	case afresh:
		o.answer(codec.Reset(s.label, `the token now allows only mode "latest"`))
		o.greet(s)
	}
}
