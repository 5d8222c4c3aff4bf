package metrics

import (
	"cmp"

	"github.com/tickd/tickd/subscriber"
)

var (
	subscribers    = describe("subscribers", "Subscribers that are connected.")
	backlog        = describe("subscriber_backlog_bytes", "Data that waits to be sent, summed over subscribers.")
	largestBacklog = describe("subscriber_largest_backlog_bytes", "Data that waits for the subscriber that is furthest behind.")
	sent           = describe("subscriber_sent_bytes_total", "Payload sent to subscribers.")
	closes         = describe("subscriber_closes_total", "Subscribers' connections that have ended.", "reason")
	delay          = describe("delivery_delay_seconds", "Time from the receipt of a message's oldest event to the write of the message, in mode all.")
)

// closeReasons names the close codes. With 0, the subscriber left by itself.
var closeReasons = map[int]string{
	0:    "left",
	1001: "shutdown",
	1008: "unresponsive",
	1009: "request_too_large",
	1011: "internal_error",
	4001: "token_ended",
	4008: "too_slow",
	4029: "too_many_requests",
}

const otherReason = "other"

func (s scrape) subscribers(list []subscriber.Info, stats subscriber.Stats) {
	var total, largest int
	for _, info := range list {
		total, largest = total+info.Backlog, max(largest, info.Backlog)
	}
	s.gauge(subscribers, float64(len(list)))
	s.gauge(backlog, float64(total))
	s.gauge(largestBacklog, float64(largest))
	s.counter(sent, stats.Bytes)

	// A counter that first appeared at 1 would hide that close from increase().
	byReason := map[string]uint64{otherReason: 0}
	for _, reason := range closeReasons {
		byReason[reason] = 0
	}
	for code, count := range stats.Closes {
		byReason[cmp.Or(closeReasons[code], otherReason)] += count
	}
	for reason, count := range byReason {
		s.counter(closes, count, reason)
	}
	s.histogram(delay, stats.Delays)
}
