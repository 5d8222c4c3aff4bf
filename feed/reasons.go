package feed

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// longestWords leaves room in a reason for the hint that follows the venue's words.
	longestWords = 200
	// remarkEvery keeps a talkative venue from having all of its topics reported with each remark.
	remarkEvery = time.Second
	maxUnplaced = 3
)

// hints hold at every venue that has none of its own for the status.
var hints = map[int]string{
	http.StatusMovedPermanently:           "tickd follows no redirect, so check the feed's URLs",
	http.StatusFound:                      "tickd follows no redirect, so check the feed's URLs",
	http.StatusNotFound:                   "check the feed's URLs",
	http.StatusProxyAuthRequired:          "check the user and password in the proxy's URL",
	http.StatusUnavailableForLegalReasons: "the venue does not serve this location",
}

// quoting adds the venue's words, if it had any, to ours.
func quoting(ours, theirs string) string {
	if theirs == "" {
		return ours
	}
	return ours + ": " + theirs
}

// describeReply gives a refusal's status, the venue's words, and a hint if one is known.
func (f *Feed) describeReply(refused *transport.StatusError) string {
	reason := quoting(refused.Error(), f.secrets.cleanTo(longestWords, refused.Words()))
	if status := refused.Reply.StatusCode; f.settings.Venue.Hints[status] != "" || hints[status] != "" {
		reason += " (" + cmp.Or(f.settings.Venue.Hints[status], hints[status]) + ")"
	}
	return reason
}

// holdHost leaves the host alone for as long as a refusal asks, and describes the refusal.
func (f *Feed) holdHost(host *budget.Share, refused *transport.StatusError) string {
	reason := f.describeReply(refused)
	if hold := host.Obey(refused.Reply, "leaving the host alone after "+reason); hold > 0 {
		return fmt.Sprintf("%s; leaving the host alone for %v", reason, hold.Round(time.Second))
	}
	return reason
}

// holdUnlessPath is holdHost, but for a refusal that may be for one path alone, and must not hold snapshots back.
func (f *Feed) holdUnlessPath(host *budget.Share, refused *transport.StatusError) string {
	if refused.Reply.StatusCode == http.StatusForbidden && f.settings.Limits.BlockedFor == 0 {
		return f.describeReply(refused)
	}
	return f.holdHost(host, refused)
}

// A remark is something from the venue that its protocol cannot act on. It may be why nothing comes.
type remark struct {
	words string
	// unplaced counts the messages that passed for market data when none could be due yet.
	unplaced int
	// nextReport is the earliest that another may be passed on.
	nextReport time.Duration
}

// after adds the remark, if there is one, to the reason for a failure.
func (r *remark) after(reason string) string {
	if r.words == "" {
		return reason
	}
	return reason + "; the venue had said: " + r.words
}

// noteUnplaced takes a message for a remark, until their number shows that they are data after all.
func (c *connection) noteUnplaced(data []byte) {
	r := &c.requests.remark
	r.unplaced, r.words = r.unplaced+1, ""
	if r.unplaced <= maxUnplaced && utf8.Valid(data) {
		r.words = c.feed.secrets.cleanTo(longestWords, string(data))
	}
}

// noteRemark passes the venue's words on to whichever streams have had nothing.
func (r *requests) noteRemark(words string, now time.Duration) {
	if words == "" {
		return
	}
	if r.remark.words = words; now >= r.remark.nextReport {
		r.remark.nextReport = now + remarkEvery
		r.explain(r.assigned.topics, "the venue said: "+words)
	}
}

// explain gives a reason to those of the topics that are waiting without one.
func (r *requests) explain(topics []venue.Topic, reason string) {
	if len(topics) > 0 {
		r.reporter.announce(frame.Overdue, topics, reason)
	}
}

// lost is the ending of a connection that broke. A venue may say why just before it hangs up.
func (c *connection) lost(err error) *ending {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requests.served {
		return &ending{reason: err.Error()}
	}
	return &ending{reason: c.requests.remark.after(err.Error())}
}
