package feed

import (
	"slices"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/tickd/tickd/internal/transport"
)

// Status is a feed as an operator sees it. It holds no secret.
type Status struct {
	Name      string `json:"name"`
	Venue     string `json:"venue"`
	Simulated bool   `json:"simulated"`
	// Connected means that every topic has a connection, and Since is when that last changed.
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since"`
	// Standby means that another node of the cluster runs the feed, so this one dials nothing.
	Standby bool `json:"standby,omitzero"`
	// Breaker is the healthiest of the feed's breakers: closed, half-open or open.
	Breaker string `json:"breaker"`
	// NextAttempt is the earliest of the connections'.
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	// LastError stays after the feed has recovered.
	LastError   string    `json:"last_error"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// Reconnects counts connections made in place of one that was gone.
	Reconnects  int                `json:"reconnects"`
	Connections []ConnectionStatus `json:"connections"`
	// Waits are the oldest of the topics that wait, and Waiting counts them all.
	Waits   []Wait `json:"waits,omitempty"`
	Waiting int    `json:"waiting,omitzero"`
	// List is nil if the feed fetches no list of instruments.
	List *ListStatus `json:"list,omitzero"`
	// Replay is nil unless the feed is a replay that has started.
	Replay *ReplayProgress `json:"replay,omitzero"`
	// Sources are those of a consolidated feed.
	Sources []SourceStatus `json:"sources,omitempty"`
}

// SourceStatus is one of the feeds that a consolidated feed is made from.
type SourceStatus struct {
	Name string `json:"name"`
	// Offered counts the consolidated symbols that it has quotes of, and Used those in which it counts now.
	Offered int `json:"offered"`
	Used    int `json:"used"`
}

// ConnectionStatus is one of the connections that a feed keeps or is trying to make.
type ConnectionStatus struct {
	Line int `json:"line"`
	// URL is the one last tried, and Breaker is that URL's.
	URL       string `json:"url"`
	Breaker   string `json:"breaker"`
	Connected bool   `json:"connected"`
	// Topics is how many it carries.
	Topics int `json:"topics"`
	// NextAttempt is the next dial, whatever holds it back. It is zero during a dial, while
	// connected, and in a feed that is stopped.
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	// Transport is there for a feed that repairs its own losses.
	Transport *transport.Report `json:"transport,omitempty"`
}

// health is the part of Status that has a history.
type health struct {
	connected   bool
	since       time.Time
	lastError   string
	lastErrorAt time.Time
	reconnects  int
}

func (h *health) noteError(reason string) {
	h.lastError, h.lastErrorAt = reason, time.Now()
}

// noteConnected follows a change in the links. The feed's lock is held.
func (f *Feed) noteConnected() {
	connected := len(f.shards) > 0 || f.run != nil && f.roster.list != nil && f.roster.settings.Listing.OnDemand > 0 // it is only idle
	for _, s := range f.shards {
		connected = connected && slices.ContainsFunc(s.links, func(l *link) bool { return l.up > 0 })
	}
	if connected != f.health.connected {
		f.health.connected, f.health.since = connected, time.Now()
	}
}

// Status returns the feed's state, whether it is running or not.
func (f *Feed) Status() Status {
	waits := f.waits()
	f.mu.Lock()
	defer f.mu.Unlock()
	status := Status{
		Name: f.settings.Name, Venue: f.settings.Venue.Name, Simulated: f.settings.Venue.Simulated,
		Connected: f.health.connected, Since: f.health.since.UTC(), Reconnects: f.health.reconnects,
		LastError: f.health.lastError, LastErrorAt: f.health.lastErrorAt.UTC(), Connections: []ConnectionStatus{},
		Waits: waits[:min(len(waits), maxWaits)], Waiting: len(waits), List: f.listStatus(),
	}
	healthiest := gobreaker.StateOpen // the states count up from closed
	for _, s := range f.shards {
		for _, l := range s.links {
			for _, route := range l.routes {
				healthiest = min(healthiest, route.state())
			}
			next := l.nextDial()
			if !next.IsZero() && (status.NextAttempt.IsZero() || next.Before(status.NextAttempt)) {
				status.NextAttempt = next
			}
			status.Connections = append(status.Connections, ConnectionStatus{
				Line: l.line, URL: l.url, Breaker: l.route.state().String(),
				Connected: l.up > 0, Topics: len(s.load().topics), NextAttempt: next, Transport: l.report(),
			})
		}
	}
	status.Breaker = healthiest.String()
	return status
}

// report is nil if the link's transport has none. The feed's lock is held.
func (l *link) report() *transport.Report {
	if l.reporter == nil {
		return nil
	}
	return new(l.reporter.Report())
}
