package metrics

import (
	"strconv"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/market"
)

var (
	feedInfo    = describe("feed_info", "Always 1. The labels describe the feed.", "feed", "venue", "simulated")
	connected   = describe("feed_connected", "Whether all of the feed's streams have a connection.", "feed")
	standby     = describe("feed_standby", "Whether the feed is idle because another node of the cluster serves it.", "feed")
	connections = describe("feed_connections", "Connections that the feed has (up) or is trying to make (down).", "feed", "state")
	breaker     = describe("feed_breaker_state", "1 for the state of the feed's healthiest breaker, and 0 for the others.", "feed", "state")
	quarantined = describe("feed_quarantined", "Whether the feed is shut out for crashing the pipeline.", "feed")
	lag         = describe("feed_lag_seconds", "Time from the venue's timestamp on the newest event to its receipt, or the lag that pongs show.", "feed")
	publishing  = describe("feed_publish_delay_seconds", "Time from the reading of a batch's oldest frame to its publishing.", "feed")
	frames      = describe("feed_frames_total", "Messages received from the venue.", "feed")
	events      = describe("feed_events_total", "Events that passed validation.", "feed")
	repeats     = describe("feed_repeats_total", "Events dropped because they had been seen before.", "feed")
	rejects     = describe("feed_rejects_total", "Frames or events that failed validation.", "feed", "reason")
	gaps        = describe("feed_gaps_total", "Gaps announced on trades streams.", "feed")
	backfilled  = describe("feed_backfilled_trades_total", "Lost trades that were fetched and delivered.", "feed")
	backfills   = describe("feed_backfills_total", "Holes in trades that were fetched for, by whether that left no gap (repaired) or one (failed).", "feed", "outcome")
	resyncs     = describe("feed_resyncs_total", "Books that had to be fetched again.", "feed")
	reconnects  = describe("feed_reconnects_total", "Connections made in place of one that was gone.", "feed")
	streams     = describe("streams", "Streams by the state that subscribers are told.", "feed", "state")
	recorded    = describe("recording_written_frames_total", "Frames written to the feed's recording.", "feed")
	unrecorded  = describe("recording_dropped_frames_total", "Frames left out of the feed's recording.", "feed")
)

// Every state has a series from the start, so that a query never has to tell absent from zero.
var (
	breakerStates = []string{"closed", "half-open", "open"}
	streamStates  = []market.State{market.Waiting, market.Live, market.Quiet, market.Stale, market.Halted, market.Rejected, market.Ended}
)

func (s scrape) feeds(feeds []admin.Feed) {
	for _, feed := range feeds {
		s.health(feed)
		s.traffic(feed)
		s.transport(feed)
	}
}

// feedNames has those of the config, and those that other nodes run.
func feedNames(feeds []admin.Feed, node *cluster.Status) map[string]bool {
	names := map[string]bool{}
	for _, feed := range feeds {
		names[feed.Name] = true
	}
	if node != nil {
		for _, feed := range node.Feeds {
			names[feed.Name] = true
		}
	}
	return names
}

func (s scrape) streams(feeds map[string]bool, census map[string]map[market.State]int) {
	for feed := range feeds {
		for _, state := range streamStates {
			s.gauge(streams, float64(census[feed][state]), feed, string(state))
		}
	}
}

func (s scrape) health(feed admin.Feed) {
	s.gauge(feedInfo, 1, feed.Name, feed.Venue, strconv.FormatBool(feed.Simulated))
	s.flag(connected, feed.Connected, feed.Name)
	s.flag(standby, feed.Standby, feed.Name)
	s.flag(quarantined, feed.Quarantined, feed.Name)
	s.gauge(lag, feed.LagSeconds, feed.Name)
	for _, state := range breakerStates {
		s.flag(breaker, feed.Breaker == state, feed.Name, state)
	}
	up := 0
	for _, connection := range feed.Connections {
		if connection.Connected {
			up++
		}
	}
	s.gauge(connections, float64(up), feed.Name, "up")
	s.gauge(connections, float64(len(feed.Connections)-up), feed.Name, "down")
}

func (s scrape) traffic(feed admin.Feed) {
	s.histogram(publishing, feed.Delays, feed.Name)
	s.counter(frames, feed.Frames, feed.Name)
	s.counter(events, feed.Events, feed.Name)
	s.counter(repeats, feed.Repeats, feed.Name)
	s.counter(gaps, feed.Gaps, feed.Name)
	s.counter(backfilled, feed.Backfilled, feed.Name)
	s.counter(backfills, feed.Repaired, feed.Name, "repaired")
	s.counter(backfills, feed.Unrepaired, feed.Name, "failed")
	s.counter(resyncs, feed.Resyncs, feed.Name)
	s.counter(reconnects, uint64(feed.Reconnects), feed.Name)
	for reason, count := range feed.Rejects {
		s.counter(rejects, count, feed.Name, reason)
	}
	if feed.Recording != nil {
		s.counter(recorded, feed.Recording.Written, feed.Name)
		s.counter(unrecorded, feed.Recording.Dropped, feed.Name)
	}
}
