package metrics

import "github.com/tickd/tickd/internal/admin"

var (
	socketPackets = describe("feed_socket_packets_total", "Packets read from one of a feed's UDP lines.", "feed", "url")
	socketDrops   = describe("feed_socket_drops_total", "Packets that this machine dropped, since a UDP line's receive buffer was full.", "feed", "url")
	socketBuffer  = describe("feed_socket_buffer_bytes", "The receive buffer that the system granted a UDP line.", "feed", "url")
	rerequests    = describe("feed_rerequests_total", "Requests for messages that no line had brought.", "feed")
	lostMessages  = describe("feed_lost_messages_total", "Messages that neither a line nor the re-request server brought.", "feed")
	snapshots     = describe("feed_snapshots_total", "Snapshots of all books that were taken and used.", "feed")
)

// transport is for the feeds that repair their own losses. One with UDP lines has only one connection.
func (s scrape) transport(feed admin.Feed) {
	var requests, lost, taken uint64
	reported := false
	for _, connection := range feed.Connections {
		report := connection.Transport
		if report == nil {
			continue
		}
		reported, requests, lost, taken = true, requests+report.Requests, lost+report.Lost, taken+report.Snapshots
		for _, socket := range report.Sockets {
			s.counter(socketPackets, socket.Packets, feed.Name, socket.URL)
			s.counter(socketDrops, socket.Drops, feed.Name, socket.URL)
			s.gauge(socketBuffer, float64(socket.Buffer), feed.Name, socket.URL)
		}
	}
	if reported {
		s.counter(rerequests, requests, feed.Name)
		s.counter(lostMessages, lost, feed.Name)
		s.counter(snapshots, taken, feed.Name)
	}
}
