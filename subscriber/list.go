package subscriber

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// stalledAfter is how long a subscriber may leave a ping unanswered, or data untaken, before it is
	// shown as no longer reading.
	stalledAfter = 3 * time.Second
	closesKept   = 50
)

// Info describes one connection.
type Info struct {
	ID      uint64 `json:"id"`
	Address string `json:"address"`
	// Token is the name of the subscriber's token, or the subject of its JWT.
	Token   string    `json:"token,omitzero"`
	Since   time.Time `json:"since"`
	Streams int       `json:"streams"`
	// Encoding is left out for JSON.
	Encoding string `json:"encoding,omitzero"`
	// Backlog is how many bytes wait for the subscriber, and Sent how many it has been sent. Of those,
	// Unacknowledged are still in this machine's kernel; only Linux tells.
	Backlog        int   `json:"backlog"`
	Sent           int64 `json:"sent"`
	Unacknowledged int   `json:"unacknowledged"`
	// Stalled is the sign that the subscriber has stopped reading, if there is one.
	Stalled      string    `json:"stalled,omitzero"`
	StalledSince time.Time `json:"stalled_since,omitzero"`
	// Closing is why the server is closing the connection, if it is, with that Code.
	Closing string `json:"closing,omitzero"`
	Code    int    `json:"code,omitzero"`
	// ClosedAt is set only in the list of those that were closed.
	ClosedAt time.Time `json:"closed_at,omitzero"`
}

// List describes every connection, oldest first.
func (s *Server) List() []Info {
	s.mu.Lock()
	sessions := slices.Collect(maps.Values(s.connected))
	s.mu.Unlock()
	slices.SortFunc(sessions, func(a, b *session) int { return cmp.Compare(a.id, b.id) })
	list := make([]Info, len(sessions))
	for i, c := range sessions {
		list[i] = c.describe()
		list[i].Streams, list[i].Backlog = c.outbox.Streams(), c.outbox.Backlog()
	}
	return list
}

// describe leaves out what the outbox knows, so that it takes none of the hub's locks.
func (c *session) describe() Info {
	info := Info{ID: c.id, Address: c.socket.RemoteAddr().String(), Token: c.grant.Load().Name, Since: c.since.UTC(), Sent: c.sent.Load()}
	if c.protobuf != nil {
		info.Encoding = protobufEncoding
	}
	if ending := c.ending.Load(); ending != nil {
		info.Closing, info.Code = ending.text, ending.code
	}
	var blocked time.Duration
	if info.Unacknowledged, blocked = c.socket.unacknowledged(); blocked >= stalledAfter {
		info.Stalled, info.StalledSince = "it takes no data", time.Now().Add(-blocked).UTC()
	}
	if pinged := time.Duration(c.unansweredPing.Load()); pinged != 0 && c.age()-pinged >= max(stalledAfter, blocked) {
		info.Stalled, info.StalledSince = "it does not answer pings", c.since.Add(pinged).UTC()
	}
	return info
}

// A closeLog keeps the last connections that the server closed.
type closeLog struct {
	mu          sync.Mutex
	newestFirst []Info
}

func (l *closeLog) add(info Info) {
	info.ClosedAt = time.Now().UTC()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newestFirst = slices.Insert(l.newestFirst[:min(len(l.newestFirst), closesKept-1)], 0, info)
}

// Closed describes the last connections that the server closed, newest first.
func (s *Server) Closed() []Info {
	s.closed.mu.Lock()
	defer s.closed.mu.Unlock()
	return slices.Clone(s.closed.newestFirst)
}
