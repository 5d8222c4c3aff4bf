package problem

import (
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/cluster"
)

// handover is how long a feed may be between owners, or between syncs, without being a problem.
const handover = time.Second

var (
	natsDown      = Declare("nats_down", Critical)
	noFeeds       = Declare("no_feeds", Critical)
	feedUnheard   = Declare("feed_unheard", Critical)
	feedOutOfSync = Declare("feed_out_of_sync", Critical)
	noStandby     = Declare("no_standby", Warning)
	nodeLeaving   = Declare("node_leaving", Info)
)

func checkCluster(s *Survey) {
	node := s.node
	if node == nil {
		return
	}
	if node.Leaving {
		s.Add(New(nodeLeaving, "cluster", "this node has been told to stop, and hands its feeds over"))
	}
	for _, feed := range node.Feeds {
		s.explained[feed.Name] = !feed.InSync
	}
	switch {
	case !node.Connected:
		s.Add(New(natsDown, "cluster", "there is no connection to NATS%s", because(node.LastError)).retriedAt(node.NextAttempt))
		return
	case len(node.Feeds)+len(node.Unheard) == 0:
		s.Add(New(noFeeds, "cluster", "this node knows no feed: its config names none, and no owner has been heard in the cluster %q", node.Name).after(handover))
	}
	for _, name := range node.Unheard {
		s.Add(New(feedUnheard, FeedSubject(name), "it is in follow, but no owner has been heard").after(handover))
	}
	for _, feed := range node.Feeds {
		subject := FeedSubject(feed.Name)
		switch {
		case !feed.InSync && feed.Owner == "" && feed.Role == cluster.Standby && node.LastError != "":
			s.Add(New(feedOutOfSync, subject, "%s%s", feed.Reason, because(node.LastError)).since(feed.Since).after(handover))
		case !feed.InSync:
			s.Add(New(feedOutOfSync, subject, "it is not in sync with an owner%s", because(feed.Reason)).since(feed.Since).after(handover))
		case !feed.NoStandbySince.IsZero():
			s.Add(New(noStandby, subject, "no node would take it over from its owner, %s", feed.Owner).since(feed.NoStandbySince))
		}
	}
}

// sharedFeed returns the zero value for a feed that is not one of a cluster's.
func (s *Survey) sharedFeed(name string) cluster.FeedStatus {
	if s.node != nil {
		if i, found := slices.BinarySearchFunc(s.node.Feeds, name, func(f cluster.FeedStatus, name string) int { return strings.Compare(f.Name, name) }); found {
			return s.node.Feeds[i]
		}
	}
	return cluster.FeedStatus{}
}
