package broadcast

import (
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/access"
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
	var lost []string
	h := o.hub
	h.locked(func() {
		o.rights = rights{grant.Scope, grant.LatestOnly}
		for pattern, t := range o.patterns {
			if !o.rights.allow(t) {
				o.dropPattern(pattern)
				lost = append(lost, pattern.String())
			}
		}
		if held = slices.Collect(maps.Keys(o.members)); len(o.patterns) > 0 {
			listed = h.streams.listed
		}
	})
	inSlices(h, held, func(s *stream) {
		if o.members[s] != nil && !o.keep(s) {
			lost = append(lost, s.name)
		}
	})
	if len(lost) > 0 {
		slices.Sort(lost)
		o.Refuse(nil, &Refusal{Code: Forbidden, Streams: lost, Message: "the token has changed, and no longer allows these as they were subscribed to"})
	}
	inSlices(h, listed, func(s *stream) {
		if s.present && o.members[s] == nil && o.termsFor(s, terms{}).mode != "" {
			o.answer(encodeReset(s.label, nowAllowed))
			o.reconcile(s)
			h.want(s.feed)
		}
	})
}

func (r rights) allow(t terms) bool { return !r.latestOnly || t.mode != All }

// keep brings a stream that is being delivered in line with new rights, and reports whether it still is.
func (o *Outbox) keep(s *stream) bool {
	old := o.members[s]
	named := old.named
	if !o.rights.allow(named) {
		named = terms{}
	}
	m, afresh := o.seat(s, named)
	switch {
	case m == nil:
		old.payReset()
		o.answer(encodeStatus(s.label, s.epoch, s.seq, condition{market.Removed, noLongerAllowed}))
	case afresh:
		o.answer(encodeReset(s.label, `the token now allows only mode "latest"`))
		m.greet()
	}
	return m != nil
}
