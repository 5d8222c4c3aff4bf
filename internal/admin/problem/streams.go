package problem

import (
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/market"
)

const (
	// recoveryWait is how long a stream may be stale, or wait for what is owed to it, without being a problem.
	recoveryWait = 10 * time.Second
	// silenceWait is that for a stream whose market may simply have had nothing to say.
	silenceWait = 2 * time.Minute
	// maxReasons are told apart for each feed and kind. A venue may give each symbol a reason of its own.
	maxReasons = 3
)

var (
	ownerFeedDown   = Declare("owner_feed_down", Critical)
	streamsRejected = Declare("streams_rejected", Warning)
	streamsStale    = Declare("streams_stale", Warning)
	streamsWaiting  = Declare("streams_waiting", Warning)
	streamsSilent   = Declare("streams_silent", Info)
)

// A group is streams of one feed that are unusable for one cause.
type group struct {
	kind Kind
	// reason is the first stream's. mixed means that others have other reasons.
	reason      string
	mixed       bool
	first       market.Stream
	count       int
	since, next time.Time
}

func (g *group) add(u *broadcast.Unusable, next time.Time) {
	if g.count++; g.count == 1 {
		g.first, g.reason = u.Stream, u.Reason
	}
	g.mixed = g.mixed || u.Reason != g.reason
	g.since, g.next = earliest(g.since, u.Since), earliest(g.next, next)
}

// unusableStreams are those of one feed.
type unusableStreams struct {
	// overdue are grouped by cause. failed are all that something has gone wrong with, however lately.
	overdue []group
	failed  group
	// lastFailure is when the last of those lost its value.
	lastFailure time.Time
	// merelyWaiting counts the others.
	merelyWaiting int
	// attempts are the feed's next for each stream that it waits to retry.
	attempts map[market.Stream]time.Time
}

func checkStreams(s *Survey) {
	byFeed := map[string]*unusableStreams{}
	for i := range s.Feeds {
		byFeed[s.Feeds[i].Name] = &unusableStreams{attempts: attemptsOf(&s.Feeds[i])}
	}
	usable := s.hub.EachUnusable(func(u broadcast.Unusable) {
		if s.explained[u.Stream.Feed] {
			return
		}
		if byFeed[u.Stream.Feed] == nil {
			byFeed[u.Stream.Feed] = new(unusableStreams)
		}
		byFeed[u.Stream.Feed].add(&u, s.Now)
	})
	for name, streams := range byFeed {
		shared := s.sharedFeed(name)
		if shared.InSync && shared.Role != cluster.Owner && streams.failed.count > 0 && usable[name]+streams.merelyWaiting == 0 {
			s.Add(New(ownerFeedDown, FeedSubject(name), "its owner, %s, has no data to give%s", shared.Owner, because(streams.failed.reason)).
				since(streams.lastFailure).retriedAt(shared.NextAttempt).of(streams.failed.count))
			continue
		}
		for _, g := range streams.overdue {
			s.Add(g.problem())
		}
	}
}

func attemptsOf(f *admin.Feed) map[market.Stream]time.Time {
	attempts := make(map[market.Stream]time.Time, len(f.Waits))
	for _, wait := range f.Waits {
		attempts[market.Stream{Feed: f.Name, Channel: wait.Topic.Channel, Symbol: wait.Topic.Symbol}] = wait.NextAttempt
	}
	return attempts
}

func (all *unusableStreams) add(u *broadcast.Unusable, now time.Time) {
	if u.State == market.Waiting && u.Reason == "" {
		all.merelyWaiting++
	} else {
		all.failed.add(u, time.Time{})
		all.lastFailure = latest(all.lastFailure, u.Since)
	}
	if kind, grace := classify(u); grace == 0 || now.Sub(u.Since) >= grace {
		all.groupFor(kind, u.Reason).add(u, all.attempts[u.Stream])
	}
}

func classify(u *broadcast.Unusable) (kind Kind, grace time.Duration) {
	switch {
	case u.State == market.Rejected:
		return streamsRejected, 0
	case u.State == market.Stale:
		return streamsStale, recoveryWait
	case u.IsBook || u.Reason != "":
		return streamsWaiting, recoveryWait
	}
	return streamsSilent, silenceWait
}

// groupFor puts reasons past the limit into the last group of their kind.
func (all *unusableStreams) groupFor(kind Kind, reason string) *group {
	var last *group
	reasons := 0
	for i := range all.overdue {
		if g := &all.overdue[i]; g.kind == kind {
			if last, reasons = g, reasons+1; g.reason == reason {
				return g
			}
		}
	}
	if reasons == maxReasons {
		return last
	}
	all.overdue = append(all.overdue, group{kind: kind})
	return &all.overdue[len(all.overdue)-1]
}

func (g *group) problem() Problem {
	verb := "is"
	if g.count > 1 {
		verb = "are"
	}
	state := map[Kind]string{streamsRejected: "rejected", streamsStale: "stale", streamsWaiting: "waiting", streamsSilent: "waiting"}[g.kind]
	reason := because(g.reason)
	switch {
	case g.mixed:
		reason = ", for several reasons" + reason
	case g.kind == streamsSilent:
		reason = ": the venue has sent nothing, as when a market is closed"
	case reason == "" && g.kind == streamsWaiting:
		reason = " for a snapshot"
	}
	return New(g.kind, FeedSubject(g.first.Feed), "%s %s %s%s", andOthers(g.first.String(), g.count), verb, state, reason).
		since(g.since).retriedAt(g.next).of(g.count)
}
