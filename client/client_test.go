package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/market"
)

const name = "a:b:C"

func about(kind, fields string) string {
	return fmt.Sprintf(`{"type":%q,"stream":%q,%s}`, kind, name, fields)
}
func tradeAt(seq int) string { return about("trade", fmt.Sprintf(`"seq":%d,"id":"%[1]d"`, seq)) }
func liveAt(seq int) string {
	return about("status", fmt.Sprintf(`"epoch":"e1","seq":%d,"state":"live"`, seq))
}

func TestResumeStartsFromWhatWasHandedOut(t *testing.T) {
	lastValue, reset := about("trade", `"seq":5,"id":"5","snapshot":true`), about("reset", `"reason":"x"`)
	for title, test := range map[string]struct {
		frames []any
		words  string
		resume int // 0 for none
	}{
		"too slow":                     {[]any{liveAt(5), tradeAt(6), 4008}, "live t6 !error !stale", 6},
		"gap after the last value":     {[]any{lastValue, liveAt(6), 1001}, "t5 live !error !stale", 6},
		"last value without a status":  {[]any{lastValue, 1001}, "t5 !error !reset !stale", 0},
		"reset without a status":       {[]any{liveAt(5), reset, 1001}, "live reset !error !stale", 0},
		"unknown type":                 {[]any{liveAt(5), about("auction", `"seq":6,"price":{}`), 1001}, "live auction !error !stale", 6},
		"unknown type repeating a seq": {[]any{liveAt(5), about("note", `"seq":5`), tradeAt(6), 1001}, "live note t6 !error !stale", 6},
		"seq skipped":                  {[]any{liveAt(5), tradeAt(6) + "," + tradeAt(8)}, "live t6 !error !stale", 6},
		"seq repeated":                 {[]any{liveAt(5), tradeAt(5)}, "live !error !stale", 5},
		"status ahead of the data":     {[]any{liveAt(5), liveAt(6)}, "live !error !stale", 5},
		"unreadable trade":             {[]any{liveAt(5), about("trade", `"seq":6,"price":"x"`)}, "live !error !stale", 5},
		"update without a book":        {[]any{liveAt(5), about("book", `"seq":6`)}, "live !error !stale", 5},
		"not JSON":                     {[]any{liveAt(5), "<html>"}, "live !error !stale", 5},
	} {
		t.Run(title, func(t *testing.T) {
			s := startScript(t, test.frames, []any{`{"type":"subscribed"}`})
			call(t, Options{}, s.url).expect(test.words + " subscribed")
			want := `{"op":"subscribe","streams":["*:*:*"],"mode":"all"`
			if test.resume != 0 {
				want += fmt.Sprintf(`,"resume":{%q:{"epoch":"e1","seq":%d}}`, name, test.resume)
			}
			<-s.requests
			if got := <-s.requests; got != want+"}" {
				t.Errorf("got %s, want %s}", got, want)
			}
		})
	}
}

func TestAFaultThatResumingRepeatsEndsInAReset(t *testing.T) {
	s := startScript(t, []any{liveAt(5), tradeAt(7)}, []any{tradeAt(7)}, []any{liveAt(9)})
	call(t, Options{}, s.url).expect("live !error !stale !error !reset !stale live")
}

func TestPositionsPastTheRequestLimitAreReset(t *testing.T) {
	all := streams{numbered: true, byName: map[string]*stream{}}
	for i := range 12_000 {
		all.byName[fmt.Sprintf("a:b:%0400d", i)] = &stream{Position: Position{"e1", 7}}
	}
	resets := len(all.interrupt(nil, maxRequest-len(Options{}.request(nil)))) - len(all.byName)
	kept := all.positions()
	if size := len(Options{}.request(kept)); size > maxRequest || size < maxRequest*9/10 || resets+len(kept) != len(all.byName) {
		t.Errorf("got %d bytes, %d positions and %d resets; want nearly %d bytes, and one or the other for each stream", size, len(kept), resets, maxRequest)
	}
}

func TestSilenceIsTakenForADeadDaemon(t *testing.T) {
	c := call(t, Options{Timeout: 500 * time.Millisecond}, startScript(t, []any{liveAt(5)}).url)
	if got := c.expect("live !error").Text; !strings.Contains(got, "silent for 500ms") || c.State(name) != market.Stale {
		t.Errorf("got %q and the state %s, want silence and stale", got, c.State(name))
	}
}

func TestAnEndedTokenMakesStreamsStaleAndEndsTheClient(t *testing.T) {
	c := call(t, Options{}, startScript(t, []any{liveAt(5), 4001}).url)
	c.expect("live !stale")
	if err := c.end(); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestTheTokenGoesInAHeaderAndIntoNoError(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "Bearer hunter2" || r.RequestURI != streamPath {
				t.Errorf("got %q at %s, want the token in the header alone", got, r.RequestURI)
			}
			w.WriteHeader(status)
		}))
		defer server.Close()
		trust := &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
		err := call(t, Options{TLS: trust}, server.URL+"?token=hunter2").end()
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), fmt.Sprint(status)) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a refusal with %d and without the token", err, status)
		}
	}
}

func TestAFullNodeIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	full := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	c := call(t, Options{FailFast: true}, full, startScript(t, []any{liveAt(5), 1001}, []any{liveAt(5)}).url)
	c.expect("!error live !error !stale")
	if got := c.next(); got.State != market.Live {
		t.Errorf("got %s, want the second node again", c.Raw())
	}
	if err := call(t, Options{FailFast: true}, full, full).end(); !strings.Contains(err.Error(), "503") {
		t.Errorf("with FailFast got %v, want the 503", err)
	}
}

func TestBackoffDoublesToItsLimitAndStartsAgainAfterAGoodConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := route{nodes: []*node{{}}, maxBackoff: time.Second}
		for i, step := range []struct{ lasted, asked, ceiling time.Duration }{
			{0, 0, minBackoff}, {0, 0, 2 * minBackoff}, {time.Second, 0, 4 * minBackoff}, {0, 0, time.Second},
			{0, time.Minute, time.Second}, {probation, 0, minBackoff},
		} {
			r.moveOn(step.lasted, step.asked)
			if got := time.Until(r.due) - step.asked; got < step.ceiling/2 || got > step.ceiling {
				t.Errorf("wait %d = %v, want from half to all of %v", i, got, step.ceiling)
			}
		}
	})
}

func TestShortDeadlinesLoseNothingAndCloseEndsAWait(t *testing.T) {
	c := call(t, Options{}, startScript(t, []any{liveAt(5)}).url)
	for c.State(name) != market.Live && c.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(c.ctx, 100*time.Microsecond)
		if _, err := c.Next(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		cancel()
	}
	time.AfterFunc(time.Millisecond, func() { c.Close() })
	if _, err := c.Next(c.ctx); !errors.Is(err, ErrClosed) || c.State(name) != market.Stale {
		t.Errorf("got %v and the state %s, want ErrClosed and stale", err, c.State(name))
	}
}

func TestAddressWorksHoweverItIsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		" localhost:8080 ":               "ws://localhost:8080/v1/stream",
		"[::1]:8080/v1/stream":           "ws://[::1]:8080/v1/stream",
		"HTTP://localhost:8080/":         "ws://localhost:8080/v1/stream",
		"ws://localhost:8080/v1/stream/": "ws://localhost:8080/v1/stream",
		"https://a.example/ticks?x=1":    "wss://a.example/ticks/v1/stream?x=1",
	} {
		if got, err := parseNode(typed); err != nil || got.url.String() != want {
			t.Errorf("parseNode(%q) = %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestBadOptionsAreExplainedWithoutTheToken(t *testing.T) {
	for want, options := range map[string]Options{
		"no stream is named":   {},
		"feed:channel:symbol":  {Streams: []string{"BTC-USD"}},
		`use "all" or`:         {Mode: "newest"},
		`needs mode "latest"`:  {Depth: 5},
		"may be negative":      {Timeout: -1},
		"give 100ms or more":   {MaxLag: time.Millisecond},
		`needs mode "all"`:     {Mode: Latest, Resume: map[string]Position{name: {}}},
		"and a TokenFunc":      {Token: "hunter2", TokenFunc: func(context.Context) (string, error) { return "", nil }},
		"control character":    {Token: "hunter2\nx"},
		"write host:port":      {Streams: []string{name}, URLs: []string{"ws://a b?token=hunter2"}},
		"holds a subscription": {Streams: []string{name}, URLs: []string{"a?token=hunter2&streams=a:b:c"}},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
