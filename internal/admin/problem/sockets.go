package problem

import (
	"time"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/transport"
)

// lineSilence is several of a UDP line's heartbeats.
const lineSilence = 5 * time.Second

var socketDrops = Declare("socket_drops", Warning)

// checkSockets looks at the UDP lines of a feed that is connected.
func (s *Survey) checkSockets(feed *admin.Feed, sockets []transport.SocketReport) {
	subject := FeedSubject(feed.Name)
	var heard time.Time
	for _, socket := range sockets {
		heard = latest(heard, socket.HeardAt)
	}
	for _, socket := range sockets {
		if heard.Sub(socket.HeardAt) >= lineSilence {
			s.Add(New(lineDown, subject, "nothing is heard on %s, and another line covers it", socket.URL).since(socket.HeardAt))
		}
		if s.Now.Sub(socket.DroppedAt) < window {
			s.Add(New(socketDrops, subject, "this machine has dropped %d packets of %s, whose receive buffer is %d KiB; raise net.core.rmem_max",
				socket.Drops, socket.URL, socket.Buffer>>10).since(socket.DroppedAt))
		}
	}
}
