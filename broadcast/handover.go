package broadcast

import (
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/market"
)

// Served lists the streams of which subscribers may hold a value.
func (r Replica) Served() (streams []market.Stream) {
	r.hub.writeTo(r.name, func(f *feed) {
		r.hub.eachOf(f, func(s *stream) {
			if s.present && s.status.ServesValue() {
				streams = append(streams, s.id)
			}
		})
	})
	return streams
}

// IsAhead reports whether a position is one that this node's copy of a stream may be about to reach.
func (o *Outbox) IsAhead(resume map[string]Position) (ahead bool) {
	if len(resume) == 0 || !o.hub.clustered.Load() {
		return false
	}
	inSlices(o.hub, slices.Collect(maps.Keys(resume)), func(name string) {
		id, _ := market.ParseStream(name) // no stream has the zero name
		if s, at := o.hub.streams.exact[id], resume[name]; s != nil && s.present && o.rights.scope.Covers(id) {
			ahead = ahead || s.feed.follows() && at.Epoch == s.epoch.name && at.Seq > s.seq
		}
	})
	return ahead
}

// Yield is Resign with no cut: the feed follows the next leader from where it stands, and is stale if that
// is silent for so long. It fails, and changes nothing, if the streams are not as the validator has left them.
func (r Replica) Yield(silence time.Duration) (done bool) {
	h := r.hub
	h.writeTo(r.name, func(f *feed) {
		h.locked(func() {
			h.checkDeadline(f)
			if done = !f.follows() && !f.isSuspended() && !f.inherits && !f.continues; done {
				f.sink, f.due = nil, never
				h.allowSilence(f, silence)
			}
		})
		if done {
			h.letGo(f)
		}
	})
	return done
}

// A Mark stands for an unbroken time of following.
type Mark int

// Mark returns the one that holds until the next Cut or Restore.
func (r Replica) Mark() (mark Mark) {
	r.hub.locked(func() { mark = Mark(r.hub.feedNamed(r.name).resumptions) })
	return mark
}

// Succeed is Lead with no cut: from the batch that Continues, the pipeline goes on in the same epochs. It
// fails, and changes nothing, if the copy has been broken off since the mark.
func (r Replica) Succeed(sink Sink, mark Mark) (done bool) {
	r.whileFollowing(func(f *feed) {
		r.hub.locked(func() {
			r.hub.checkDeadline(f)
			if done = !f.isSuspended() && Mark(f.resumptions) == mark; done {
				f.sink, f.continues = sink, true
			}
		})
	})
	return done
}
