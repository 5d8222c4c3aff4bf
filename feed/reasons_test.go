package feed

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

func (r *rig) refuseDials(status int, body string) {
	r.venue.Screen(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, body, status)
		return true
	})
}

func TestARefusedDialQuotesTheVenue(t *testing.T) {
	const key = "k3y-of-the-feed"
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{451, `{"code":0,"msg":"Not from there."}`, "HTTP 451: Not from there. (move); leaving the host alone for 1m0s"},
		{451, strings.Repeat("long ", 1000), "… (move)"},
		{404, "", "HTTP 404 (check the feed's URLs)"},
		{502, "<html><TITLE>Down &amp; out</TITLE><body>…", "HTTP 502: Down & out"},
		{400, "no\x1b[2J\nsuch " + key, "HTTP 400: no [2J such [hidden]"},
		{400, `{"why":7}`, `HTTP 400: {"why":7}`},
		{401, `{"error":"Invalid API key"}`, "the venue refused the credentials: HTTP 401: Invalid API key"},
		{403, `{"error":"Expired"}`, "the venue refused the credentials: HTTP 403: Expired"},
		{403, `<title>Blocked</title>`, "answered with HTTP 403: Blocked; leaving the host alone"},
	} {
		onFakeTime(t, func(r *rig) {
			r.settings.Key, r.settings.Venue.Hints = key, map[int]string{451: "move"}
			r.protocol = dialect{opening: venue.Opening{URL: "ws://one.invalid/ws?token=" + key}}
			r.refuseDials(test.status, test.body)
			r.start()
			r.pass(0)
			r.wantText("reason", r.last(frame.Dropped).Reason, test.want)
			r.want("rejected", len(r.all(frame.Refused)) > 0, strings.Contains(test.want, "credentials"))
		})
	}
}

func TestUnfamiliarWordsReachTheReason(t *testing.T) {
	const words = "account under review"
	login := dialect{opening: venue.Opening{AwaitReady: true}}
	tell := func(kind venue.NoticeKind) func(*peer) {
		return func(p *peer) { p.tell(venue.Notice{Kind: kind, Reason: words}) }
	}
	for name, test := range map[string]struct {
		protocol dialect
		says     func(*peer)
		want     frame.Kind
	}{
		"text for a login":        {login, func(p *peer) { p.Send("hello", words) }, frame.Dropped},
		"text before hanging up":  {login, func(p *peer) { p.Send(words); p.after(time.Second, p.Drop) }, frame.Dropped},
		"a refusal of the login":  {login, tell(venue.Refused), frame.Refused},
		"text for a subscription": {dialect{}, func(p *peer) { p.Send(words) }, frame.Overdue},
		"an unknown status":       {dialect{}, func(p *peer) { p.after(15*time.Second+time.Millisecond, func() { tell(venue.Alive)(p) }) }, frame.Overdue},
		"a refusal of no request": {dialect{}, func(p *peer) { p.after(15*time.Second+time.Millisecond, func() { tell(venue.Refused)(p) }) }, frame.Overdue},
		"too fast":                {dialect{}, func(p *peer) { p.after(time.Second, func() { tell(venue.Throttled)(p) }) }, frame.Overdue},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				r.protocol, r.venue.onOpen, r.venue.onCall = test.protocol, test.says, func(*peer, call) {}
				r.start()
				r.pass(r.settings.Timeout + time.Second/10)
				r.wantText("reason", r.last(test.want).Reason, words)
				r.want("topics", len(r.last(test.want).Topics), 1)
			})
		})
	}
}

func TestDataThatComesWithNoAnswerIsNotQuoted(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, _ call) { p.stream(time.Second) }
		r.start()
		r.pass(time.Minute)
		r.want("reason", r.last(frame.Overdue).Reason, "the subscription got no answer")
	})
}

func TestAFeedThatAnotherHasGotBlockedSaysSo(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Limits.BlockedFor = 10 * time.Minute
		r.refuseDials(http.StatusForbidden, "too many")
		r.start()
		r.pass(time.Second)
		other := r.sibling()
		other.start()
		r.pass(9 * time.Minute)
		r.want("reason", other.last(frame.Dropped).Reason, "cannot connect: leaving the host alone after HTTP 403: too many")
		r.want("dials", r.dials(), 1)
	})
}

func TestABlockedRESTHostIsLeftAloneAndEveryBookSaysWhy(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusUnavailableForLegalReasons} {
		onFakeTime(t, func(r *rig) {
			r.settings.Symbols = numbered(20)
			fetches := r.serveBooks(func(_ int, w http.ResponseWriter) bool {
				if time.Since(r.began) >= time.Minute {
					return false
				}
				w.WriteHeader(status)
				_, _ = io.WriteString(w, "go away")
				return true
			})
			r.start()
			r.pass(time.Minute - time.Second)
			r.wantBetween("requests", len(fetches()), 1, concurrentFetches)
			told := map[string]bool{}
			for _, failed := range r.all(frame.FetchFailed) {
				r.wantText("reason", failed.Reason, "go away")
				told[failed.Fetch.Topic.Symbol] = true
			}
			r.want("books told", len(told), 20)
			r.pass(2 * time.Second)
			r.want("snapshots after the block", len(r.all(frame.Reply)), 20)
		})
	}
}

func TestASymbolThatRESTDoesNotKnowIsRarelyAskedForAndStaysRefusedAfterAReconnect(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Venue.RefusesSymbol = func(body string) bool { return body == "no such symbol" }
		fetches := r.serveBooks(func(_ int, w http.ResponseWriter) bool {
			http.Error(w, "no such symbol", http.StatusBadRequest)
			return true
		})
		r.start()
		r.pass(time.Minute)
		r.venue.newest().Drop()
		r.pass(3 * time.Minute)
		r.want("requests", len(fetches()), 1)
		r.want("refused", r.symbols(frame.FetchFailed), []string{"A", "A"})
		r.want("connection told", r.last(frame.FetchFailed).Conn, r.last(frame.Opened).Conn)
	})
}

func TestABookWhoseSnapshotsAreOfNoUseSaysSo(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.serveBooks(nil)
		r.onFrame = r.demandSnapshots(frame.Opened, frame.Reply)
		r.start()
		r.pass(5 * time.Second)
		r.wantText("reason", r.last(frame.Overdue).Reason, "nothing usable")
	})
}
