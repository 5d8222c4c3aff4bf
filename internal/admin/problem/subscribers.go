package problem

import (
	"fmt"
	"time"

	"github.com/tickd/tickd/subscriber"
)

// tokenEnded is the close code of a token that has expired or was revoked, which is as intended.
const tokenEnded = 4001

var (
	subscriberStalled = Declare("subscriber_stalled", Warning)
	subscriberCutOff  = Declare("subscriber_cut_off", Warning)
)

// A crowd is subscribers that have one thing wrong.
type crowd struct {
	first string
	count int
	since time.Time
}

func (c crowd) with(info *subscriber.Info, since time.Time) crowd {
	if c.count == 0 {
		if c.first = info.Address; info.Token != "" {
			c.first += fmt.Sprintf(" (%.60s)", info.Token)
		}
	}
	return crowd{c.first, c.count + 1, earliest(c.since, since)}
}

func checkSubscribers(s *Survey) {
	connected, closed := s.daemon.Subscribers(), s.daemon.ClosedSubscribers()
	var stalled crowd
	for i := range connected {
		if info := &connected[i]; info.Stalled != "" && info.Closing == "" {
			stalled = stalled.with(info, info.StalledSince)
		}
	}
	if stalled.count > 0 {
		s.Add(New(subscriberStalled, "subscribers", "%s stopped reading; see /v1/subscribers", andOthers(stalled.first, stalled.count)).
			since(stalled.since).of(stalled.count))
	}

	byReason := map[string]crowd{}
	for i := range closed {
		if info := &closed[i]; info.Code != tokenEnded && s.Now.Sub(info.ClosedAt) < lossShownFor {
			byReason[info.Closing] = byReason[info.Closing].with(info, info.ClosedAt)
		}
	}
	for reason, c := range byReason {
		s.Add(New(subscriberCutOff, "subscribers", "tickd cut off %s%s", andOthers(c.first, c.count), because(reason)).since(c.since).of(c.count))
	}
}
