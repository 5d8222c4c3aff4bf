package metrics

import "github.com/tickd/tickd/internal/cluster"

var (
	natsConnected = describe("cluster_connected", "Whether the node has a connection to NATS.")
	sentBytes     = describe("cluster_sent_bytes_total", "Bytes sent to other nodes.")
	receivedBytes = describe("cluster_received_bytes_total", "Bytes received from other nodes.")
	owns          = describe("cluster_feed_owned", "Whether this node runs the feed.", "feed")
	inSync        = describe("cluster_feed_in_sync", "Whether this node runs the feed, or has all that its owner has sent.", "feed")
	syncs         = describe("cluster_feed_syncs_total", "Times that the feed's owner has brought this node up to date.", "feed")
	terms         = describe("cluster_feed_terms_total", "Times that this node has become the feed's owner.", "feed")
)

func (s scrape) cluster(node *cluster.Status) {
	if node == nil {
		return
	}
	s.flag(natsConnected, node.Connected)
	s.counter(sentBytes, node.Sent)
	s.counter(receivedBytes, node.Received)
	for _, feed := range node.Feeds {
		s.flag(owns, feed.Role == cluster.Owner, feed.Name)
		s.flag(inSync, feed.InSync, feed.Name)
		s.counter(syncs, feed.Syncs, feed.Name)
		s.counter(terms, feed.Terms, feed.Name)
	}
}
