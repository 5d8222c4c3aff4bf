package problem

import (
	"cmp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
)

var (
	feedDown        = Declare("feed_down", Critical)
	feedQuarantined = Declare("feed_quarantined", Critical)
	feedHeldUp      = Declare("feed_held_up", Critical)
	replayFailed    = Declare("replay_failed", Critical)
	lineDown        = Declare("line_down", Warning)
)

func checkFeeds(s *Survey) {
	for i := range s.Feeds {
		s.checkFeed(&s.Feeds[i])
	}
}

// checkFeed names the first cause that keeps a feed of this node's config from being served.
func (s *Survey) checkFeed(feed *admin.Feed) {
	subject, shared := FeedSubject(feed.Name), s.sharedFeed(feed.Name)
	heldUp, heldSince := s.hub.Suspension(feed.Name)
	switch {
	case feed.Quarantined:
		s.Add(New(feedQuarantined, subject, "its data crashed the pipeline twice, so it is shut out; to try it again, stop and start %s", subject))
	case s.node != nil && shared.Role != cluster.Owner:
		return
	case s.notRunning["feeds"], s.notRunning[subject]:
	case heldUp != "":
		s.Add(New(feedHeldUp, subject, "its streams are stale%s", because(heldUp)).since(heldSince))
	default:
		s.checkConnections(feed, shared.Since)
		s.checkList(feed)
		s.checkSources(feed)
		return
	}
	s.explained[feed.Name] = true
}

// checkConnections is for a feed that this node has run since that time, which is zero outside a cluster.
func (s *Survey) checkConnections(feed *admin.Feed, owned time.Time) {
	subject, down := FeedSubject(feed.Name), 0
	var next time.Time
	for _, connection := range feed.Connections {
		if !connection.Connected {
			down, next = down+1, earliest(next, connection.NextAttempt)
		} else if connection.Transport != nil {
			s.checkSockets(feed, connection.Transport.Sockets)
		}
	}
	var p Problem
	switch all := len(feed.Connections); {
	case all == 0: // a replay, whose streams wait until somebody subscribes
		if s.explained[feed.Name] = !feed.Connected; !feed.Connected && feed.LastError != "" {
			s.Add(New(replayFailed, subject, "the replay has failed%s", because(feed.LastError)).since(feed.LastErrorAt))
		}
		return
	case down == 0:
		return
	case feed.Connected:
		s.Add(New(lineDown, subject, "%d of %d connections are down, and the others cover them%s", down, all, because(feed.LastError)).
			retriedAt(next).after(settling))
		return
	case down < all:
		p = New(feedDown, subject, "%d of %d connections are down%s", down, all, because(feed.LastError))
	case feed.Breaker == "open":
		p = New(feedDown, subject, "it has no connection, and its breaker is open%s", because(strings.TrimPrefix(feed.LastError, "breaker open: ")))
	default:
		p = New(feedDown, subject, "it has no connection%s", because(cmp.Or(feed.LastError, "the first attempt is still under way")))
	}
	if feed.LastError == "" {
		p = p.after(settling)
	}
	s.explained[feed.Name] = down == len(feed.Connections)
	s.Add(p.since(latest(feed.Since, owned)).retriedAt(earliest(feed.NextAttempt, next)))
}
